"""A table as read from any format, before its columns have meanings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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
    composites: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """The columns that were added by joining others, with their parts."""
    chosen_by: tuple[int, ...] = ()
    """The columns of which the user has listed the values to keep."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def label(self, column: int) -> str:
        if column in self.composites:
            return "+".join(map(self.label, self.composites[column]))
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def unused(self, roles: Mapping[str, int]) -> list[int]:
        used = {part for column in roles.values() for part in self.composites.get(column, [column])}
        return [at for at in range(len(self.columns)) if at not in used and at not in self.composites]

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


def from_arrow(source: str, stream: Any, form: str) -> Table:
    """From anything with Arrow's stream interface."""
    table = pa.table(stream)
    # pandas stores an index with no name as a column, and then it is only the rows' old numbers.
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    columns = [column.cast(_without_views(column.type)) for column in table.columns]
    return Table(source, columns, list(table.column_names), form)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars keeps text and bytes as views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_without_views(each.type)) for each in kind])
    if is_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


class BadValue(Exception):
    """A value that cannot be read, by its row in the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row

    def located(self, table: Table, column: int) -> RecgridError:
        name = f" ({table.names[column]})" if table.names else ""
        number = "+".join(str(part + 1) for part in table.composites.get(column, [column]))
        return RecgridError(f"{table.source}, {table.place(self.row)}, column {number}{name}: {self}")
