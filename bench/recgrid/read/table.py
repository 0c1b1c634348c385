"""A table as read from any format, before its columns have meanings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError


@dataclass(frozen=True)
class Hints:
    """What the user has said about a file, which is then not worked out."""

    encoding: str | None = None
    named: tuple[str, ...] = ()
    """Names of columns, which mark a header as the usual names do."""
    separator: str | None = None
    header: bool | None = None
    literal_quotes: bool = False


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[pa.ChunkedArray]
    names: list[str] | None
    form: str
    """How it was read, for people: the format, or the separator and encoding."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a person finds a row in the source."""
    roles: Mapping[str, int] | None = None
    """Each role's column, where the format itself says."""
    order: Array | None = None
    """Integers that order each user's rows, where the order has a meaning."""
    separator: str | None = None
    """Of delimited text."""
    is_header_settled: bool = False
    """Whether the user has said if there is one."""
    files: int = 1
    notes: tuple[str, ...] = ()
    """What has been left out so far."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def label(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def keeping(self, rows: Array) -> "Table":
        """The rows that a mask chooses."""
        if rows.all():
            return self
        place = self.place  # and not `self`, whose columns can then be freed
        return replace(
            self,
            columns=[column.filter(rows) for column in self.columns],
            place=lambda row: place(int(np.flatnonzero(rows)[row])),
            order=None if self.order is None else self.order[rows],
        )


def text_column(values: Sequence[str] | Array) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(values, pa.string())])


class BadValue(Exception):
    """A value that cannot be read, by its row in the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row

    def located(self, table: Table, column: int) -> RecgridError:
        name = f" ({table.names[column]})" if table.names else ""
        return RecgridError(f"{table.source}, {table.place(self.row)}, column {column + 1}{name}: {self}")
