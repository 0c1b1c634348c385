"""What of a row is stored already, and storing more of it without ever losing a finished figure."""

import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from recgrid.cell.metrics import COSTS
from recgrid.cell.result import Result
from recgrid.contract.spec import Spec, digest
from recgrid.exchange.adapter import Predicted
from recgrid.experiment.plan import Plan
from recgrid.plugins.staleness import Staleness
from recgrid.store.cells import Cell, move_cell, remove_cell, write_cell
from recgrid.store.folder import Store
from recgrid.store.row_cells import RowCells, Slot
from recgrid.terminal import say


class RowCache:
    def __init__(self, store: Store, plan: Plan, spec: Spec, asked: Iterable[str], stale: Staleness) -> None:
        self.store, self.spec, self.stale, self.force = store, spec, stale, plan.options.force
        self.cells, self.lock = RowCells(store, spec.folder), threading.Lock()
        for damage in self.cells.damage:
            say(f"{damage}; running it again")
        self.key = cell_key(store, plan, spec)
        stored = [cell.metrics for cell in self.cells.shown.values() if cell.ok]
        in_tables = [name for first in stored[:1] for name in first if all(name in other for other in stored)]
        can_measure = partial(plan.models.can_measure, spec)
        self.needed = set(filter(can_measure, [*asked, *in_tables]))
        self.metrics = tuple(filter(can_measure, dict.fromkeys(chain(asked, *stored))))
        """What a cell measures if it runs: a narrower command must not lose what a wider one found."""
        runs = 1 if plan.models.is_deterministic(spec) else max(plan.options.runs, self.cells.whole_runs)
        self.slots = self.cells.slots(runs)
        self.unfinished: dict[Slot, Result] = {}
        """The cells of this command that were skipped, failed or timed out."""

    @property
    def seconds(self) -> float | None:
        """What one of its cells took before."""
        return next((cell.result.seconds for cell in self.cells.shown.values() if cell.result.seconds > 0), None)

    def due(self) -> list[Slot]:
        if self.force:
            return self.slots
        cells = self.cells.shown, self.cells.pending
        return [slot for slot in self.slots if not any(self._is_final(each.get(slot)) for each in cells)]

    def current(self, slot: Slot) -> Result | None:
        """The stored result, if it is finished and up to date."""
        cells = (each.get(slot) for each in (self.cells.pending, self.cells.shown))
        return next((cell.result for cell in cells if cell and self._is_current(cell)), None)

    def save(self, slot: Slot, result: Result) -> None:
        if self.spec.name == Predicted.name:  # reading a file's lists back says nothing of what the model costs
            result = replace(result, values=result.values | dict.fromkeys(COSTS, math.nan))
        cell = self.store.cell(self.spec, self.key, self.metrics, result)
        with self.lock:
            self.unfinished.pop(slot, None)
            if not cell.ok:
                self.unfinished[slot] = result
            if self._can_show(slot, cell):
                write_cell(self.cells.path / slot.file, cell)
                self.cells.shown[slot] = cell
            else:
                write_cell(self._pending(slot), cell)
                self.cells.pending[slot] = cell

    def settle(self) -> None:
        """Once every slot has a current cell, show the pending cells, and remove the cells that they replace."""
        shown, pending = self.cells.shown, self.cells.pending
        replacing = [slot for slot in self.slots if not self._is_current(shown.get(slot))]
        if not all(self._is_current(pending.get(slot)) for slot in replacing):
            return
        for slot in replacing:
            move_cell(self._pending(slot), self.cells.path / slot.file)
        for slot in pending.keys() - self.unfinished.keys():
            remove_cell(self._pending(slot))
        for slot in shown.keys() - set(self.slots):
            if not (shown[slot].ok and shown[slot].key == self.key):
                remove_cell(self.cells.path / slot.file)

    def _is_current(self, cell: Cell | None) -> bool:
        if cell is None or not cell.ok or cell.key != self.key or not self.needed <= set(cell.metrics):
            return False
        return not self.stale(self.spec, cell.result.code)

    def _is_final(self, cell: Cell | None) -> bool:
        return cell is not None and self._is_current(cell) and not _cut_short(cell)

    def _can_show(self, slot: Slot, cell: Cell) -> bool:
        finished = {place: other for place, other in self.cells.shown.items() if other.ok}
        if not all(cell.belongs_with(other) for other in finished.values()):
            return False
        if slot not in finished:
            return True
        return cell.ok and (_cut_short(finished[slot]) or not _cut_short(cell))

    def _pending(self, slot: Slot) -> Path:
        return self.cells.path / "pending" / slot.file


def cell_key(store: Store, plan: Plan, spec: Spec) -> str:
    """The digest of all that a cell is given."""
    sources = [plan.models.sources[part.label] for part in spec.parts]
    given = [(source.key, source.input_digests) for source in sources]
    return digest([store.experiment, spec.fit_key, given, plan.options.threads, plan.options.device])


def _cut_short(cell: Cell) -> bool:
    """Its search lost trials to the time limit."""
    return cell.result.tuning is not None and cell.result.tuning.timeouts > 0
