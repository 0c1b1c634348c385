"""One row's stored cells, added up."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.result import Blending, Curve, Result
from recgrid.contract.spec import Spec
from recgrid.plugins.staleness import Staleness
from recgrid.report.statistics import Design, Estimate, estimate
from recgrid.store.cells import Cell
from recgrid.store.row_cells import RowCells, Slot
from recgrid.terminal import printable

BASELINES = {
    "popularity": "gives everyone the most popular items",
    "trending": "gives everyone the items that are popular lately",
    "mean": "guesses the mean rating for everything",
    "random": "draws items at random",
}
"""The adapters that learn nothing about a user, and what each does."""
MOST_NAMED = 4
NOT_COMPARABLE = "NOT COMPARABLE"
"""In a cell's note, it says that the lists were ranked among candidates that give the answers away."""


@dataclass(eq=False)
class Row:
    """One row over all its folds and runs."""

    folder: str
    spec: Spec
    label: str
    status: str = "ok"
    notes: list[str] = field(default_factory=list)
    cells: dict[Slot, Result] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    mean: dict[str, float] = field(default_factory=dict)
    sd: dict[str, float] = field(default_factory=dict)
    """Over folds."""
    estimates: dict[str, Estimate] = field(default_factory=dict)

    @property
    def note(self) -> str:
        return printable("; ".join(self.notes))

    @property
    def marked_label(self) -> str:
        if self.status == "stale":
            return f"{self.label} (stale)"
        return f"{self.label} (not comparable)" if self.sampled else self.label

    @property
    def is_baseline(self) -> bool:
        return self.spec.name in BASELINES

    @property
    def behaviour(self) -> str:
        """What a baseline does."""
        return BASELINES[self.spec.name]

    @property
    def blendings(self) -> list[Blending]:
        return [result.blending for result in self.cells.values() if result.blending]

    @property
    def shares(self) -> dict[str, float]:
        """Of each member that a blend kept in any cell, the largest first."""
        labels = {label for each in self.blendings for label in each.shares}
        means = {label: float(np.mean([each.shares.get(label, 0) for each in self.blendings])) for label in labels}
        return dict(sorted(means.items(), key=lambda item: (-item[1], item[0])))

    @property
    def last_fold(self) -> Result:
        """Of the first run."""
        return self.cells[max(slot for slot in self.cells if not slot.run)]

    @property
    def final_spec(self) -> Spec:
        """With the tuned values, the epochs and the members of the last fold."""
        result, spec = self.last_fold, self.spec
        if result.tuning and result.tuning.best:
            spec = spec.with_values(result.tuning.best.values)
        members = result.blending.members if result.blending else ()
        return replace(spec, epochs=result.best_epoch, members=members)

    @property
    def runs(self) -> int:
        return len({slot.run for slot in self.cells})

    @property
    def seconds(self) -> float:
        return self.mean["fit_s"] + self.mean["score_s"]

    @property
    def is_timed(self) -> bool:
        """Predictions that were made elsewhere are not."""
        return not math.isnan(self.seconds)

    @property
    def blind(self) -> bool:
        return bool(self.mean) and all(result.blind for result in self.cells.values())

    @property
    def sampled(self) -> bool:
        """Its lists were ranked among the targets and a sample of other items, if any."""
        return any(NOT_COMPARABLE in result.note for result in self.cells.values())

    @property
    def curves(self) -> list[Curve]:
        return [result.curve for result in self.cells.values() if result.curve]

    @property
    def competes(self) -> bool:
        return self.status == "ok" and not self.blind and not self.sampled

    def by_fold(self, name: str) -> list[float]:
        """Each fold's mean over the runs."""
        figures = np.array([result.values[name] for result in self.cells.values()])
        means: list[float] = figures.reshape(-1, self.runs).mean(axis=1).tolist()
        return means

    @property
    def segments(self) -> list[str]:
        return list(self.cells[Slot(0)].segments)

    def segment(self, name: str, figure: str) -> float:
        """The mean over the cells that have it."""
        values = [result.segments[name].get(figure, math.nan) for result in self.cells.values()]
        return m.mean(np.array([value for value in values if not math.isnan(value)]))


def some_of(rows: list[Row]) -> str:
    """A short phrase for any number of rows. Where they are many, those of one adapter are counted together."""
    sizes = Counter(row.spec.name for row in rows)
    phrases: Counter[str] = Counter()
    for row in rows:
        name = row.spec.name
        together = len(rows) > MOST_NAMED and name and sizes[name] > 1
        phrases[f"{sizes[name]} {name} models" if together else row.label] += 1
    named = list(phrases)
    if len(named) > MOST_NAMED:
        named[MOST_NAMED - 1 :] = [f"{sum(phrases[each] for each in named[MOST_NAMED - 1 :])} more"]
    return listed(named)


def listed(phrases: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def read_row(row_cells: RowCells, spec: Spec | None, design: Design, stale: Staleness) -> Row:
    """`spec` is None unless this command runs the row."""
    runs = row_cells.whole_runs
    latest = row_cells.shown | row_cells.pending
    cells = {slot: row_cells.shown[slot] for slot in sorted(row_cells.slots(runs))} or latest
    spec = next((cell.spec for cell in cells.values()), spec or Spec(row_cells.path.name, ""))
    row = Row(row_cells.path.name, spec, spec.label)
    row.cells = {slot: cell.result for slot, cell in cells.items()}
    row.commands = [cell.command for cell in cells.values()]
    if runs:
        _add_figures(row, design)
        if advice := cells[Slot(0)].result.note:
            row.notes.append(advice)
        if any(stale(spec, cell.result.code) for cell in cells.values()):
            row.status = "stale"
            row.notes.append("its code or libraries have changed since; run it again")
        if failure := _failure(latest):
            row.notes.append(f"keeps its earlier figures, as the latest attempt ended in {': '.join(failure)}")
    elif failure := _failure(cells):
        row.status, row.notes = failure[0], [failure[1]]
    else:
        row.status, row.notes = "incomplete", [f"{_what_is_missing(row_cells, cells)}; run it again to finish"]
    row.cells = {slot: replace(result, per_query={}) for slot, result in row.cells.items()}
    return row


def _failure(cells: dict[Slot, Cell]) -> tuple[str, str] | None:
    """The worst status among the cells, and its note; None if all finished."""
    unfinished = [(slot, cell.result) for slot, cell in cells.items() if not cell.ok]
    if not unfinished:
        return None
    slot, result = min(unfinished, key=lambda pair: ("failed", "timeout", "skipped").index(pair[1].status))
    return result.status, result.note if len(unfinished) == len(cells) else f"{slot}: {result.note}"


def _what_is_missing(row_cells: RowCells, cells: dict[Slot, Cell]) -> str:
    finished = sum(slot in cells for slot in row_cells.slots(1))
    if row_cells.damage:
        return "; ".join(row_cells.damage)
    if finished < row_cells.folds:
        return f"{finished} of {row_cells.folds} folds are stored"
    return "some folds are from an earlier run"


def _add_figures(row: Row, design: Design) -> None:
    results = list(row.cells.values())
    by_run = [results[run :: row.runs] for run in range(row.runs)]
    for name in results[0].values:
        if all(name in result.values for result in results):
            folds = np.array(row.by_fold(name))
            row.mean[name] = float(folds.mean())
            row.sd[name] = float(folds.std(ddof=1)) if len(folds) > 1 else math.nan
            if m.is_accuracy(name):
                row.estimates[name] = estimate(name, by_run, design)
