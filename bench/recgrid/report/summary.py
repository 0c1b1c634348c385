"""What a folder's cells add up to."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.job import Result
from recgrid.contract import grammar
from recgrid.experiment.row import Row, Staleness
from recgrid.report.statistics import Comparison, Estimate, compare, estimate
from recgrid.store.cells import Cell, Damaged, read_cell
from recgrid.store.folder import Store

OFTEN = 0.1
"""From this share, short lists and fallbacks to the mean are flagged."""
DIAGNOSTICS = ("no_opinion", "short_lists")


@dataclass
class Line:
    """One row over all folds."""

    folder: str
    record: dict[str, Any]
    label: str
    status: str
    note: str = ""
    folds: dict[int, Result] = field(default_factory=dict)
    """By fold number, from 1."""
    commands: list[str] = field(default_factory=list)
    mean: dict[str, float] = field(default_factory=dict)
    sd: dict[str, float] = field(default_factory=dict)
    estimates: dict[str, Estimate] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return self.mean["fit_s"] + self.mean["score_s"]

    def segment(self, name: str, figure: str) -> float:
        """The mean over the folds that have it."""
        values = [fold.segments[name].get(figure, math.nan) for fold in self.folds.values()]
        return m.mean(np.array([value for value in values if not math.isnan(value)]))


@dataclass(frozen=True)
class Summary:
    run: dict[str, Any]
    lines: list[Line]

    @cached_property
    def metrics(self) -> list[str]:
        """Every stored metric: those of the latest command first."""
        stored = {name for line in self.lines for name in line.mean if m.kind(name) in m.KINDS}
        rest = sorted(stored, key=lambda name: (m.length(name), m.KINDS.index(m.kind(name))))
        return [name for name in dict.fromkeys([*self.run["metrics"], *rest]) if name in stored]

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """For each accuracy metric, among the rows that are `ok`."""
        current = [line for line in self.lines if line.status == "ok"]
        rows = {
            name: {line.label: line.estimates[name] for line in current if name in line.estimates}
            for name in self.metrics
        }
        return {name: compare(name, estimates) for name, estimates in rows.items() if estimates}

    @cached_property
    def headlines(self) -> dict[str, str]:
        """The metric that decides "ratings", and the one that decides "ranking", where there is one."""
        kinds = {"ratings": m.ERRORS, "ranking": m.HITS}
        found = {task: [name for name in self.metrics if m.kind(name) in own] for task, own in kinds.items()}
        return {task: names[0] for task, names in found.items() if names}

    def ranked(self, metric: str) -> list[Line]:
        """The rows that have a metric, best first."""
        having = (line for line in self.lines if metric in line.mean)
        return sorted(
            having, key=lambda line: (np.nan_to_num(-m.sign(metric) * line.mean[metric], nan=np.inf), line.label)
        )

    def line(self, label: str) -> Line:
        return next(line for line in self.lines if line.label == label)


def summarise(store: Store, rows: Sequence[Row] = ()) -> Summary:
    """Every row stored in the folder, and any of `rows` that has no cell yet."""
    stale, current = Staleness(rows), {row.folder: row.record for row in rows}
    found = (_line(store, folder, current.get(folder), stale) for folder in sorted({*store.rows(), *current}))
    lines = list(found)
    uses = Counter(line.label for line in lines)
    for line in lines:
        if uses[line.label] > 1 and line.folder not in current and line.record:  # a default has changed since
            line.label = grammar.join(line.record["name"], line.record["parameters"]) + f" [{line.folder[-8:]}]"
    summary = Summary(store.run, lines)
    for line in lines:
        line.note = "; ".join(filter(None, [line.note, *_flags(line, summary)]))
    return summary


def _line(store: Store, folder: str, record: dict[str, Any] | None, stale: Staleness) -> Line:
    total = len(store.run["folds"])
    cells: dict[int, Cell] = {}
    damage = []
    for fold in range(total):
        try:
            if cell := read_cell(store.cell(folder, fold)):
                if cell.data != store.run["data"]["fingerprint"]:
                    raise Damaged(f"{folder}/fold-{fold + 1}.npz is of other data")
                cells[fold + 1] = cell
        except Damaged as error:
            damage.append(str(error))
    record = next((cell.row for cell in cells.values()), record or {})
    results = {fold: cell.result for fold, cell in cells.items()}
    line = Line(
        folder, record, record.get("label", folder), "ok", folds=results, commands=[c.command for c in cells.values()]
    )
    worst = [
        (fold, r) for status in ("failed", "timeout", "skipped") for fold, r in results.items() if r.status == status
    ]
    if worst:
        fold, result = worst[0]
        line.status, line.note = (result.status, ("" if len(worst) == total else f"fold {fold}: ") + result.note)
    elif len(cells) < total or len({cell.key for cell in cells.values()}) > 1:
        progress = (
            f"{len(cells)} of {total} folds are stored" if len(cells) < total else "some folds are from an earlier run"
        )
        line.status, line.note = "incomplete", f"{'; '.join(damage) or progress}; run it again to finish"
    else:
        _add_figures(line)
        if stale(record):
            line.status, line.note = "stale", "its code or libraries have changed since; run it again"
    line.folds = {fold: replace(result, per_user={}) for fold, result in results.items()}
    return line


def _add_figures(line: Line) -> None:
    results = list(line.folds.values())
    for name in results[0].values:
        if all(name in result.values for result in results):
            values = np.array([result.values[name] for result in results])
            line.mean[name] = float(values.mean())
            line.sd[name] = float(values.std(ddof=1)) if len(values) > 1 else math.nan
            if m.is_accuracy(name):
                line.estimates[name] = estimate(name, results)


def _flags(line: Line, summary: Summary) -> Iterable[str]:
    metric = summary.headlines.get("ranking", "")
    floor = next((other.mean.get(metric, 0) for other in summary.lines if other.label == "popularity"), 0)
    if line.mean.get(metric, math.inf) < floor and line.label != "random":
        yield "ranks below popularity"
    if line.mean.get("short_lists", 0) >= OFTEN:
        yield f"{line.mean['short_lists']:.0%} of its lists are short"
    if line.mean.get("no_opinion", 0) >= OFTEN:
        yield f"falls back to the mean for {line.mean['no_opinion']:.0%} of ratings"
