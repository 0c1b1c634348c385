"""One booktabs table for a paper: a row for each model, and a group of columns for each folder."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from recgrid.cell import metrics as m
from recgrid.errors import RecgridError, unknown
from recgrid.report.statistics import FEWEST_USERS, LEVEL, UNSEEN_HITS
from recgrid.report.summary import Summary
from recgrid.report.tables import figure
from recgrid.terminal import printable

BETTER, WORSE = "*", r"\dagger"
NAMES = {"hit": "HR"} | {kind: kind.upper() for kind in ("rmse", "mae", "ndcg", "map", "mrr")}
_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_WORDS |= {"`": "asciigrave", "'": "quotesingle"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
"""In Unicode's order. pdflatex has them only in mathematics, and has no omicron."""
_ESCAPES = str.maketrans(
    {mark: rf"\text{word}{{}}" for mark, word in _WORDS.items()}
    | {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {chr(code): rf"$\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1)}
    | {"\N{GREEK SMALL LETTER OMICRON}": "o", "[": "{[}", "*": "{*}", '"': r"\texttt{\char34}"}
)


def escaped(text: str) -> str:
    """Hyphens are kept apart, or they would join into a dash."""
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_ESCAPES))


@dataclass(frozen=True)
class Column:
    summary: Summary
    metric: str
    against: str | None

    @property
    def heading(self) -> str:
        kind, at, length = self.metric.partition("@")
        return NAMES.get(kind, kind.capitalize()) + at + length

    @cached_property
    def figures(self) -> dict[str, str]:
        """By label, best first."""
        rows = (row for row in self.summary.ranked(self.metric) if not math.isnan(row.mean[self.metric]))
        return {row.label: figure(row.mean[self.metric]) for row in rows}

    @property
    def runs(self) -> dict[str, int]:
        """By label."""
        return {label: self.summary.row(label).runs for label in self.figures}

    @cached_property
    def rivals(self) -> list[str]:
        return [label for label in self.figures if self.summary.row(label).competes]

    def cell(self, label: str) -> str:
        """Figures that read the same share a place."""
        if label not in self.figures:
            return "--"
        text = self.figures[label]
        if label not in self.rivals:
            return f"({text})"
        places = dict.fromkeys(self.figures[rival] for rival in self.rivals)
        styles = dict(zip(places, ("textbf", "underline"), strict=False))
        return (rf"\{styles[text]}{{{text}}}" if text in styles else text) + self._mark(label)

    @property
    def has_reference(self) -> bool:
        """The row that `--against` names competes here."""
        return self.against in self.rivals

    def _mark(self, label: str) -> str:
        """It takes no width, so that the digits stay in line."""
        if comparison := self.summary.comparisons.get(self.metric):
            reference = self.against if self.against and self.has_reference else comparison.best
            for mark, shown in ((BETTER, comparison.shown_better), (WORSE, comparison.shown_worse)):
                if shown(label, than=reference):
                    return rf"\rlap{{$^{{{mark}}}$}}"
        return ""


def paper_table(
    folders: dict[str, Summary], metrics: Sequence[str], against: str | None, renamings: Iterable[str]
) -> str:
    """`metrics` are full names; with none, each folder shows its accuracy metrics. `renamings` are ROW=NAME."""
    groups = {
        heading: columns
        for heading, summary in _headings(folders).items()
        if (columns := [Column(summary, metric, against) for metric in _metrics(summary, metrics)])
    }
    columns = [column for group in groups.values() for column in group]
    if not columns:
        raise RecgridError("no model has figures to put in a table; `recgrid report` without --latex says why")
    labels = list(dict.fromkeys(label for column in columns for label in column.figures))
    known = {row.label: None for summary in folders.values() for row in summary.rows}
    names = {label: label for label in labels} | dict(_renaming(text, list(known)) for text in renamings)
    if against is not None and not any(column.has_reference for column in columns):
        if against in known:
            raise RecgridError(f"{against} has no current figures in this table; run it, or choose another --against")
        raise unknown("model", against, labels)
    body = [[escaped(names[label]), *(column.cell(label) for column in columns)] for label in labels]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_caption(groups, names, against)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
        r"\toprule",
        *(_group_headings(groups) if len(folders) > 1 else []),
        _row(["Model", *(column.heading for column in columns)]),
        r"\midrule",
        *map(_row, body),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _metrics(summary: Summary, asked: Sequence[str]) -> list[str]:
    if asked:
        return [name for name in asked if name in summary.metrics]
    suited = [name for name in summary.shown if m.is_accuracy(name)] or summary.shown
    kinds = [m.kind(name) for name in suited]
    return sorted(suited, key=lambda name: (m.needs_ratings(name), kinds.index(m.kind(name)), m.length(name)))


def _headings(folders: dict[str, Summary]) -> dict[str, Summary]:
    """The data's name; or with the split, or else the folder's, where that is needed to tell them apart."""
    by_data = {each.record["data"]["name"]: each for each in folders.values()}
    by_split = {each.title: each for each in folders.values()}
    return next(named for named in (by_data, by_split, folders) if len(named) == len(folders))


def _renaming(text: str, labels: list[str]) -> tuple[str, str]:
    """Both sides may hold `=`, so the label is the longest one that fits."""
    label = max((label for label in labels if text.startswith(f"{label}=")), key=len, default=None)
    if label and (name := text.removeprefix(f"{label}=")):
        return label, name
    if label or text in labels or "=" not in text:
        raise RecgridError(f"cannot read --label {text!r}; write the model, = and its name, as in ease:reg=50=EASE")
    raise unknown("model", text.rpartition("=")[0], labels)


def _group_headings(groups: dict[str, list[Column]]) -> list[str]:
    cells, rules, last = [""], [], 1
    for heading, columns in groups.items():
        first, last = last + 1, last + len(columns)
        cells.append(rf"\multicolumn{{{len(columns)}}}{{c}}{{{escaped(heading)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
    return [_row(cells), " ".join(rules)]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _caption(groups: dict[str, list[Column]], names: dict[str, str], against: str | None) -> str:
    columns = [column for group in groups.values() for column in group]
    titles = "; ".join(dict.fromkeys(column.summary.title for column in columns))
    sentences = [f"Results on {escaped(titles)}.", "The best is in bold and the second is underlined."]
    sentences.append(_runs(groups, names))
    if tested := [column for column in columns if column.metric in column.summary.comparisons]:
        sentences += [_marks(tested, against and escaped(names[against])), _variance(tested), _corrections(tested)]
    if any(column.summary.comparisons[column.metric].too_few for column in tested):
        sentences.append(f"Columns with under {FEWEST_USERS} users are not tested.")
    if untested := dict.fromkeys(column.heading for column in columns if not m.is_accuracy(column.metric)):
        sentences.append(f"There is no test for {', '.join(untested)}.")
    if any(len(column.rivals) < len(column.figures) for column in columns):
        sentences.append(
            "Figures in brackets are not compared: the code has changed since, there was no history, "
            "or only a sample of the items was ranked."
        )
    return " ".join(filter(None, sentences))


def _runs(groups: dict[str, list[Column]], names: dict[str, str]) -> str:
    """Names the rows that are means of runs, with the group where a row's count differs between groups."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for heading, columns in groups.items():
        for label, runs in (each for column in columns for each in column.runs.items()):
            counts[label][heading] = runs
    by_runs: dict[int, dict[str, None]] = defaultdict(dict)
    for label, by_group in counts.items():
        for heading, runs in by_group.items():
            where = f" on {heading}" if len(set(by_group.values())) > 1 else ""
            by_runs[runs][escaped(names[label] + where)] = None
    if len(by_runs) == 1:
        return "" if 1 in by_runs else f"Every figure is the mean of {max(by_runs)} runs."
    means = (f"the mean of {runs} runs for {', '.join(by_runs[runs])}" for runs in sorted(by_runs) if runs > 1)
    return f"A figure is {'; '.join(means)}{'; and from one run otherwise' if 1 in by_runs else ''}."


def _marks(tested: list[Column], against: str | None) -> str:
    marks = f"$^{{{WORSE}}}$ marks a figure significantly worse than the best"
    if against:
        marks = f"$^{{{BETTER}}}$ and $^{{{WORSE}}}$ mark figures significantly better and worse than {against}"
        if not all(column.has_reference for column in tested):
            marks += ", or than the best where it has no figure"
    return f"{marks} ($p<{LEVEL}$)."


def _variance(tested: list[Column]) -> str:
    splits = [column.summary.protocol.split for column in tested]
    changes = {
        "multiplied by Nadeau and Bengio's factor for a held-out part": any(not split.crossed for split in splits),
        "doubled where folds train on each other's test data": any(split.crossed for split in splits),
    }
    additions = {
        "the folds of held-out items": any(split.cold == "items" for split in splits),
        "any repeated runs": any(max(column.runs.values()) > 1 for column in tested),
        f"{UNSEEN_HITS} more hits for lists": any(column.metric not in m.ERRORS for column in tested),
    }
    changed, added = (" and ".join(text for text, applies in each.items() if applies) for each in (changes, additions))
    plus = f", plus that of {added}" if added else ""
    return f"The test is a paired $t$ test over users, with its variance {changed}{plus}."


def _corrections(tested: list[Column]) -> str:
    """As `Comparison.adjusted` makes them."""
    named = [
        column.has_reference and column.against != column.summary.comparisons[column.metric].best for column in tested
    ]
    sentences = []
    if any(named):
        sentences.append("Comparisons with that model take Holm's correction.")
    if not all(named):
        sentences.append(
            "Comparisons with the best remove the most clearly worse model first, as in a model confidence set, "
            "with Bonferroni's correction over the pairs that remain."
        )
    return " ".join(sentences)
