"""Noticing an export that lies beside a copy of itself, or beside a later export that holds the same rows and more."""

from collections.abc import Hashable, Sequence

from recgrid.errors import RecgridError
from recgrid.read.table import Table
from recgrid.read.values import strings

END_ROWS, END_CHARACTERS = 20, 100_000
FEWEST_ROWS = 3
"""Two files of fewer rows may well be the same by chance."""


class Copies:
    """Of the files so far, it keeps the first rows and the last. Two files that share either hold the same events."""

    def __init__(self) -> None:
        self.files_by_end: dict[Hashable, str] = {}

    def check_text(self, name: str, text: str) -> None:
        head, tail = (end.strip().splitlines() for end in (text[:END_CHARACTERS], text[-END_CHARACTERS:]))
        self._check(name, head[1 : END_ROWS + 1], tail[1:][-END_ROWS:])

    def check_table(self, table: Table) -> None:
        starts = (0, max(len(table) - END_ROWS, 0))
        ends = ([strings(column.slice(start, END_ROWS)) for column in table.columns] for start in starts)
        self._check(table.source, *(list(zip(*columns, strict=True)) for columns in ends))

    def _check(self, name: str, *ends: Sequence[Hashable]) -> None:
        telling = {tuple(rows) for rows in ends if len(set(rows)) >= FEWEST_ROWS}
        for rows in telling & self.files_by_end.keys():
            raise RecgridError(
                f"{name} and {self.files_by_end[rows]} begin or end with the same rows, which would count twice; "
                "remove the copy, or name the other files by a pattern with *"
            )
        self.files_by_end |= dict.fromkeys(telling, name)
