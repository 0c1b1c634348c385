"""The cells of one row.

Those in the row's folder are the ones that tables show. What could not replace them without loss (a failure, or
part of a rerun with other code) waits in `pending/`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from recgrid.store.archive import Damaged
from recgrid.store.cells import Cell, read_cell
from recgrid.store.folder import Store


@dataclass(frozen=True, order=True)
class Slot:
    """A cell's place in its row. Both count from 0."""

    fold: int
    run: int = 0

    @property
    def file(self) -> str:
        return f"fold-{self.fold + 1}-run-{self.run + 1}.npz" if self.run else f"fold-{self.fold + 1}.npz"

    def __str__(self) -> str:
        return f"fold {self.fold + 1}, run {self.run + 1}" if self.run else f"fold {self.fold + 1}"


class RowCells:
    def __init__(self, store: Store, row: str) -> None:
        self.store, self.path, self.folds = store, store.path / "cells" / row, len(store.record["folds"])
        self.damage: list[str] = []
        self.shown, self.pending = self._read_all(self.path), self._read_all(self.path / "pending")

    def slots(self, runs: int) -> list[Slot]:
        return [Slot(fold, run) for run in range(runs) for fold in range(self.folds)]

    @property
    def whole_runs(self) -> int:
        """How many runs, from the first, have a finished cell for every fold, all of a kind."""
        runs = 0
        while all(self._in_step(Slot(fold, runs)) for fold in range(self.folds)):
            runs += 1
        return runs

    def read(self, path: Path) -> Cell | None:
        """None if it is missing, damaged or of another experiment."""
        try:
            cell = read_cell(path)
        except Damaged:
            self.damage.append(f"{path.parent.name}/{path.name} is damaged")
            return None
        if cell and cell.experiment not in self.store.experiments:
            self.damage.append(f"{path.parent.name}/{path.name} is of other data or another protocol")
            return None
        return cell

    def _in_step(self, slot: Slot) -> bool:
        cell = self.shown.get(slot)
        return cell is not None and cell.ok and cell.belongs_with(self.shown[Slot(0)])

    def _read_all(self, folder: Path) -> dict[Slot, Cell]:
        cells = {}
        for path in sorted(folder.glob("fold-*.npz")):
            named = re.fullmatch(r"fold-([0-9]+)(?:-run-([0-9]+))?", path.stem)
            if named and (cell := self.read(path)):
                cells[Slot(int(named[1]) - 1, int(named[2] or 1) - 1)] = cell
        return dict(sorted(cells.items()))
