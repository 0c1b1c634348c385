"""The report's tables, and what their columns mean."""

from collections import Counter

import numpy as np

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.report.row import Row
from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable, figure

MARKS = "* marks the best, and = those whose gap to it could be chance."
WHY_POOR = (
    "Models trained on ratings rank poorly because they learn how much you would like an item if you chose it, "
    "not whether you would choose it, so obscure items with a few top ratings fill their lists."
)
SEGMENTS = ("new users", "light users", "heavy users", "long-tail items")
OF_SEGMENTS = (
    "New users have no history, and heavy users more than the median; the long tail is all but the most popular "
    "fifth of the items."
)
REPEATS = ("repeat items", "new items")
OF_REPEATS = "A repeat item is in the user's history, and a new item is not. Both are sought in the same list."
_MEANINGS = {
    "rmse": "the typical error of a predicted rating, with large errors counting extra; lower is better",
    "mae": "the average error of a predicted rating; lower is better",
    "ndcg": "the hits in the top {k}, early ones counting most; 0 is none, and 1 a perfect list",
    "precision": "the share of the top {k} that are hits",
    "recall": "the share of a user's held-out items that are in the top {k}",
    "map": "the precision at each hit in the top {k}, averaged; 1 is a perfect list",
    "mrr": "1 over the place of the first hit, or 0 if the top {k} has none",
    "hit": "the hit rate, or the share of lists with a hit in the top {k}",
    "coverage": "the share of items that reach someone's top {k}",
    "gini": "how unequally items are listed, from 0 for all alike to 1 for always the same few",
    "novelty": "how little known the listed items are; 1 more is half as popular",
    m.RATED: "of a user's {k} best-predicted held-out items, the share of those called good that are rated so",
    "no_opinion": "the share of ratings that the model left to the mean",
    "±": "the 95% interval of the figure to its left",
    "fit_s": "seconds to train",
    "score_s": "seconds to answer for all users",
    "peak_mb": "memory, in MB",
    "tune_s": "seconds to search, for one fold",
}
SHARE = "Shares go by what each member adds to all the others on validation data."


def main_tables(summary: Summary, metrics: list[str]) -> list[TextTable]:
    """A ranking table for each list length, then the rating table."""
    tables = []
    lists = [name for name in metrics if m.needs_lists(name)]
    for top in dict.fromkeys(map(m.length, lists)):
        columns = sorted((name for name in lists if m.length(name) == top), key=lambda name: not m.is_accuracy(name))
        has_rating_models = any("no_opinion" in row.mean and not row.is_baseline for row in summary.ranked(columns[0]))
        caption = f"{MARKS} {WHY_POOR}" if has_rating_models else MARKS
        tables.append(_table(summary, f"Ranking, top {top}", columns, caption))
    if columns := [name for name in metrics if m.needs_ratings(name)]:
        tables.append(_table(summary, "Rating prediction", [*columns, "no_opinion"], MARKS))
    return tables


def for_terminal(table: TextTable) -> TextTable:
    """Only the columns that fit in 100 characters beside a long label; the files have them all."""
    figures = [name for name in table.header[2:] if name not in ("±", *m.COSTS, "no_opinion")]
    return table.without([*figures[2:], "no_opinion"])


def _table(summary: Summary, title: str, columns: list[str], caption: str) -> TextTable:
    lead, *others = columns
    body = [
        [
            _mark(summary, lead, row),
            row.marked_label,
            figure(row.mean[lead]),
            figure(row.estimates[lead].margin) if lead in row.estimates else "",
            *(figure(row.mean.get(name, np.nan), 2 if m.kind(name) == "novelty" else 4) for name in others),
            *(figure(row.mean[name], 0 if name == "peak_mb" else 3) for name in m.COSTS),
        ]
        for row in summary.ranked(lead)
    ]
    header = ["", "model", lead, "±", *others, *m.COSTS]
    return TextTable(title, header, body, caption, text_columns=2, meanings=meanings(header))


def _mark(summary: Summary, metric: str, row: Row) -> str:
    comparison = summary.comparisons.get(metric)
    if not comparison or not comparison.level(row.label):
        return ""
    return "*" if comparison.best == row.label else "="


def segment_tables(summary: Summary) -> list[TextTable]:
    tables = [_segments(summary, "Segments", metric, SEGMENTS, OF_SEGMENTS) for metric in summary.headlines.values()]
    if summary.protocol.seen == "allow" and "ranking" in summary.headlines:
        ranking = summary.headlines["ranking"]
        recall = f"recall@{m.length(ranking)}"
        metric = recall if recall in summary.metrics else ranking
        tables.append(_segments(summary, "Repeat and new items", metric, REPEATS, OF_REPEATS))
    return tables


def _segments(summary: Summary, title: str, metric: str, names: tuple[str, ...], meaning: str) -> TextTable:
    rows = summary.ranked(metric)
    segments = [name for name in names if rows[0].segment(name, "users")]
    counts = (
        f"{name}: {rows[0].segment(name, 'users'):,.0f} users, {rows[0].segment(name, 'rows'):,.0f} rows"
        for name in segments
    )
    body = [[row.label, *(figure(row.segment(name, metric)) for name in segments)] for row in rows]
    caption = f"Held out per fold. {'; '.join(counts)}. {meaning}"
    return TextTable(f"{title}, {metric}", ["model", *segments], body, caption, meanings=meanings([metric]))


def tuning_tables(summary: Summary) -> list[TextTable]:
    tuned = [row for row in summary.rows if "tune_s" in row.mean]
    body = [
        [row.label, grammar.join(row.spec.name, row.final_spec.parameters), figure(row.mean["tune_s"], 1)]
        for row in tuned
    ]
    caption = "Each fold chose its own values; these are the last fold's. trials.csv has every trial."
    header = ["model", "values", "tune_s"]
    return [TextTable("Tuning", header, body, caption, text_columns=2, meanings=meanings(header))] if body else []


def meanings(columns: list[str]) -> dict[str, str]:
    """Of those columns that hold figures."""
    return {name: _MEANINGS[m.kind(name)].format(k=m.length(name)) for name in columns if m.kind(name) in _MEANINGS}


def blend_tables(summary: Summary) -> list[TextTable]:
    return [_members(row) for row in summary.rows if row.mean and row.blendings]


def _members(row: Row) -> TextTable:
    count = len(row.blendings)
    body = [
        [label, f"{share:.0%}", f"{sum(label in each.shares for each in row.blendings)} of {count}"]
        for label, share in row.shares.items()
    ]
    caption = [*_methods(row), SHARE, *_left_out(row)]
    return TextTable(f"Members of {row.label}", ["model", "share", "fits that kept it"], body, " ".join(caption))


def _methods(row: Row) -> list[str]:
    uses = Counter(each.method for each in row.blendings).most_common()
    if len(uses) == 1:
        return [f"It is {uses[0][0]}."]
    return [f"In {count} of {len(row.blendings)} fits it is {method}." for method, count in uses]


def _left_out(row: Row) -> list[str]:
    faults = {label: fault for each in row.blendings for label, fault in each.faults.items()}
    sentences = [f"{label} was left out: {fault}." for label, fault in faults.items()]
    if idle := len(row.spec.members) - len(row.shares.keys() | faults.keys()):
        sentences.append(f"Of its {len(row.spec.members)} models, it left out {idle} that added nothing sure.")
    return sentences
