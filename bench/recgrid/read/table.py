"""A table as read from any format, before its columns have meanings."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from recgrid.errors import RecgridError


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[pa.ChunkedArray]
    names: list[str] | None
    form: str
    """How it was read: the format, or the separator and encoding."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a person finds a row in the source."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def title(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"


class BadValue(Exception):
    """A value that cannot be read, by its row in the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row

    def located(self, table: Table, column: int) -> RecgridError:
        name = f" ({table.names[column]})" if table.names else ""
        return RecgridError(f"{table.source}, {table.place(self.row)}, column {column + 1}{name}: {self}")
