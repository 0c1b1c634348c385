"""Nested records as flat columns with dotted names, and lists of events as rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.errors import RecgridError
from recgrid.read.columns import keys, plain, usual_roles
from recgrid.read.table import Table, is_list
from recgrid.terminal import command_line

MOST_FIELDS = 1000
"""A record with more has data for its keys, and stays whole."""


def unnested(table: Table, wanted: Mapping[str, str]) -> Table:
    """With a row for each entry of the lists that hold the items or the users. Other lists stay whole."""
    table = flattened(table)
    while (column := _list_of_events(table, wanted)) is not None:
        table = flattened(_exploded(table, column))
    return table


def flattened(table: Table, most_fields: int = MOST_FIELDS) -> Table:
    def fields(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray]]:
        if pa.types.is_struct(column.type) and 0 < column.type.num_fields <= most_fields:
            for field, values in zip(column.type, column.flatten(), strict=True):
                yield from fields(_dotted(name, field.name), values)
        else:
            yield name, column

    if table.names is None:
        return table
    flat = [field for pair in zip(table.names, table.columns, strict=True) for field in fields(*pair)]
    return replace(table, names=[name for name, _ in flat], columns=[column for _, column in flat])


def _dotted(record: str, field: str) -> str:
    """MongoDB wraps a value in a record that only gives its type."""
    return record if field in ("$oid", "$date", "$numberLong", "$numberInt") else f"{record}.{field}"


def _paths(name: str, kind: pa.DataType) -> list[str]:
    """The names that a column's values would have, once all its lists and records were opened."""
    if is_list(kind):
        return _paths(name, kind.value_type)
    if pa.types.is_struct(kind):
        return [path for field in kind for path in _paths(_dotted(name, field.name), field.type)]
    return [name]


def _list_of_events(table: Table, wanted: Mapping[str, str]) -> int | None:
    """The column of lists that holds the item or the user. With no item in sight, a lone list is opened to show it."""
    lists = [at for at, column in enumerate(table.columns) if is_list(column.type)]
    if not lists:
        return None
    owners = {path: at for at, column in enumerate(table.columns) for path in _paths(table.label(at), column.type)}
    paths = {role: list(owners)[at] for role, at in usual_roles(list(owners)).items()} | dict(wanted)
    if "item" in paths and "item" not in wanted:
        _check_one_list(table, owners, paths["item"])
    places = {plain(path): at for path, at in owners.items()}
    places |= {str(number): at for number, at in enumerate(owners.values(), 1)}
    held = [places.get(plain(part)) for role in ("item", "user") for part in paths.get(role, "").split("+")]
    return next((at for at in held if at in lists), lists[0] if len(lists) == 1 and "item" not in paths else None)


def _check_one_list(table: Table, owners: Mapping[str, int], item: str) -> None:
    """A record may list its clicks and its purchases apart."""
    names = dict(zip(owners, keys(list(owners)), strict=True))
    twins = [path for path in owners if names[path] == names[item]]
    if len({owners[path] for path in twins}) > 1:
        flags = " or ".join(command_line(["--columns", f"item={path}"]) for path in twins)
        raise RecgridError(f"{table.source} has items in several lists; unite them in a .sql query, or give {flags}")


def _exploded(table: Table, at: int) -> Table:
    """Lists that are as long in every row, such as the events' times, are opened alongside."""
    lengths, place = pc.list_value_length(table.columns[at]).fill_null(0), table.place
    rows = np.repeat(np.arange(len(table)), lengths.to_numpy())

    def opened(column: pa.ChunkedArray) -> pa.ChunkedArray:
        is_alongside = is_list(column.type) and pc.list_value_length(column).fill_null(0).equals(lengths)
        return pc.list_flatten(column) if is_alongside else column.take(rows)

    form = f"{table.form}, a row for each entry of {table.label(at)}"
    if empty := int((lengths.to_numpy() == 0).sum()):
        table = table.noting(f"dropped {empty:,} rows with nothing in {table.label(at)}")
    return replace(table, columns=list(map(opened, table.columns)), form=form, place=lambda row: place(int(rows[row])))
