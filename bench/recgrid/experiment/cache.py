"""What of a row is stored already, and storing more of it without ever losing a finished figure."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from recgrid.cell.metrics import COSTS
from recgrid.cell.result import Result
from recgrid.experiment.row import Row
from recgrid.options import Options
from recgrid.plugins.folder import digest
from recgrid.plugins.staleness import Staleness
from recgrid.store.cells import Cell, move_cell, remove_cell, write_cell
from recgrid.store.folder import Store
from recgrid.store.row_cells import RowCells, Slot
from recgrid.terminal import say


class RowCache:
    def __init__(self, store: Store, row: Row, asked: Iterable[str], options: Options, stale: Staleness) -> None:
        self.store, self.row, self.stale, self.force = store, row, stale, options.force
        self.shelf, self.lock = RowCells(store, row.folder), threading.Lock()
        for damage in self.shelf.damage:
            say(f"{damage}; running it again")
        inputs = row.recipe.input_digests
        self.key = digest([store.experiment, row.folder, row.source, inputs, options.threads, options.device])

        stored = [cell.metrics for cell in self.shelf.shown.values() if cell.ok]
        in_tables = [name for own in stored[:1] for name in own if all(name in other for other in stored)]
        self.needed = set(filter(row.can_measure, [*asked, *in_tables]))
        every_metric = dict.fromkeys([*asked, *(name for own in stored for name in own)])
        self.metrics = tuple(filter(row.can_measure, every_metric))
        """What a cell measures if it runs: a narrower command must not lose what a wider one found."""
        self.slots = self.shelf.slots(1 if row.adapter.deterministic else max(options.runs, self.shelf.whole_runs))
        self.setbacks: dict[Slot, Result] = {}
        """The cells of this command that did not finish."""

    @property
    def seconds(self) -> float | None:
        """What one of its cells took before."""
        if not self.row.is_timed:
            return None
        return next((cell.result.seconds for cell in self.shelf.shown.values() if cell.ok), None)

    def due(self) -> list[Slot]:
        if self.force:
            return self.slots
        cells = self.shelf.shown, self.shelf.pending
        return [slot for slot in self.slots if not any(self._is_final(own.get(slot)) for own in cells)]

    def current(self, slot: Slot) -> Result | None:
        """The stored result, if it is finished and up to date."""
        cells = (own.get(slot) for own in (self.shelf.pending, self.shelf.shown))
        return next((cell.result for cell in cells if cell and self._is_current(cell)), None)

    def save(self, slot: Slot, result: Result) -> None:
        if not self.row.is_timed:  # reading a file's lists back says nothing of what the model costs
            result = replace(result, values=result.values | dict.fromkeys(COSTS, math.nan))
        cell = self._cell(self.key, self.metrics, result)
        with self.lock:
            self.setbacks.pop(slot, None)
            if not cell.ok:
                self.setbacks[slot] = result
            if self._can_show(slot, cell):
                write_cell(self.shelf.path / slot.file, cell)
                self.shelf.shown[slot] = cell
            else:
                write_cell(self._pending(slot), cell)
                self.shelf.pending[slot] = cell

    def settle(self) -> None:
        """Once every slot has a current cell, those that wait are shown, and what they outdate goes."""
        shown, pending = self.shelf.shown, self.shelf.pending
        replacing = [slot for slot in self.slots if not self._is_current(shown.get(slot))]
        if not all(self._is_current(pending.get(slot)) for slot in replacing):
            return
        for slot in replacing:
            move_cell(self._pending(slot), self.shelf.path / slot.file)
        for slot in pending.keys() - self.setbacks.keys():
            remove_cell(self._pending(slot))
        for slot in shown.keys() - set(self.slots):
            if not (shown[slot].ok and shown[slot].key == self.key):
                remove_cell(self.shelf.path / slot.file)

    def trial(self, fold: int, number: int, values: dict[str, Any], run: Callable[[], Result]) -> Result:
        """The stored trial, if it is of these values; else the result of `run`, which is stored."""
        path = self.shelf.path / "trials" / f"fold-{fold + 1}-trial-{number + 1}.npz"
        key, stored = digest([self.key, values]), self.shelf.read(path)
        reusable = stored and stored.ok and stored.key == key and not self.stale(self.row.record, stored.result.code)
        if stored and reusable and not self.force:
            return stored.result
        result = run()
        if result.status == "ok" or not reusable:
            write_cell(path, self._cell(key, (self.row.aim,), result))
        return result

    def _is_current(self, cell: Cell | None) -> bool:
        if cell is None or not cell.ok or cell.key != self.key or not self.needed <= set(cell.metrics):
            return False
        return not self.stale(self.row.record, cell.result.code)

    def _is_final(self, cell: Cell | None) -> bool:
        return cell is not None and self._is_current(cell) and not _cut_short(cell)

    def _can_show(self, slot: Slot, cell: Cell) -> bool:
        finished = {place: other for place, other in self.shelf.shown.items() if other.ok}
        if not all(cell.belongs_with(other) for other in finished.values()):
            return False
        if slot not in finished:
            return True
        return cell.ok and (_cut_short(finished[slot]) or not _cut_short(cell))

    def _pending(self, slot: Slot) -> Path:
        return self.shelf.path / "pending" / slot.file

    def _cell(self, key: str, metrics: tuple[str, ...], result: Result) -> Cell:
        return Cell(self.row.record, self.store.experiment, key, list(metrics), self.store.run["command"], result)


def _cut_short(cell: Cell) -> bool:
    """Its search lost trials to the time limit."""
    return cell.result.tuning is not None and cell.result.tuning.timeouts > 0
