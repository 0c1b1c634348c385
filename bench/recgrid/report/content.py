"""The report's tables."""

from dataclasses import replace

import numpy as np

from recgrid.cell import metrics as m
from recgrid.report.summary import Line, Summary
from recgrid.report.tables import Table, figure
from recgrid.report.verdict import best_tuned

MARKS = "* best; = not shown to be worse (paired over users, Holm-corrected); ± 95% interval."
WHY_POOR = (
    "Models trained on ratings rank poorly because they learn how much you would like an item if you chose it, "
    "not whether you would choose it, so obscure items with a few top ratings fill their lists."
)


def main_tables(summary: Summary) -> list[Table]:
    """The rating table, then a ranking table for each list length."""
    tables = []
    if columns := [name for name in summary.metrics if m.needs_ratings(name)]:
        tables.append(_table(summary, "Rating prediction", [*columns, "no_opinion"], MARKS))
    lists = [name for name in summary.metrics if m.needs_lists(name)]
    for top in dict.fromkeys(map(m.length, lists)):
        columns = sorted((name for name in lists if m.length(name) == top), key=lambda name: not m.is_accuracy(name))
        rating_models = any("no_opinion" in line.mean for line in summary.ranked(columns[0]))
        tables.append(_table(summary, f"Ranking, top {top}", columns, f"{MARKS} {WHY_POOR * rating_models}".strip()))
    return tables


def for_terminal(table: Table) -> Table:
    """Only the columns that fit in 100 characters beside a long label; the files have them all."""
    figures = [name for name in table.header[2:] if name not in ("±", *m.COSTS, "no_opinion")]
    short = table.without([*figures[2:], "no_opinion"])
    return replace(short, header=[name.replace("precision", "prec") for name in short.header])


def _table(summary: Summary, title: str, columns: list[str], caption: str) -> Table:
    lead, *others = columns
    rows = [
        [
            _mark(summary, lead, line),
            line.label + " (stale)" * (line.status == "stale"),
            figure(line.mean[lead]),
            figure(line.estimates[lead].margin) if lead in line.estimates else "",
            *(figure(line.mean.get(name, np.nan), 2 if m.kind(name) == "novelty" else 4) for name in others),
            *(figure(line.mean[name], 0 if name == "peak_mb" else 3) for name in m.COSTS),
        ]
        for line in summary.ranked(lead)
    ]
    return Table(title, ["", "adapter", lead, "±", *others, *m.COSTS], rows, caption, text_columns=2)


def _mark(summary: Summary, metric: str, line: Line) -> str:
    comparison = summary.comparisons.get(metric)
    if not comparison or not comparison.level(line.label):
        return ""
    return "*" if comparison.best == line.label else "="


def segment_tables(summary: Summary) -> list[Table]:
    tables = []
    for metric in summary.headlines.values():
        lines = summary.ranked(metric)
        segments = [name for name in lines[0].folds[1].segments if lines[0].segment(name, "users")]
        counts = (
            f"{name}: {lines[0].segment(name, 'users'):,.0f} users, {lines[0].segment(name, 'rows'):,.0f} rows"
            for name in segments
        )
        caption = (
            f"Held out per fold. {'; '.join(counts)}. New users have no training rows, and heavy users more than "
            "the median; the long tail is all but the most popular fifth of the items."
        )
        rows = [[line.label, *(figure(line.segment(name, metric)) for name in segments)] for line in lines]
        tables.append(Table(f"Segments, {metric}", ["adapter", *segments], rows, caption))
    return tables


def tuning_tables(summary: Summary) -> list[Table]:
    tuned = [line for line in summary.lines if "tune_s" in line.mean]
    rows = [[line.label, best_tuned(line), figure(line.mean["tune_s"], 1)] for line in tuned]
    caption = "Each fold chose its own values; these gained most on validation data. trials.csv has every trial."
    return [Table("Tuning", ["adapter", "values", "tune_s"], rows, caption, text_columns=2)] if rows else []
