"""Data that is not laid out as one event to a row, rearranged so that it is."""

import csv
import io
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError
from recgrid.read.columns import BASKET, is_named_as, plain
from recgrid.read.table import Table, text_column
from recgrid.read.values import MISSING, strings

PAIR = {"user": 0, "item": 1}
TRIPLE = PAIR | {"rating": 2}
TOTALS = ("total", "grand total", "row total", "column total")


def from_lists(text: str, source: str) -> Table:
    """A user, then that user's items in order, on each line."""
    separator = next((each for each in "\t;|," if each in text), " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    lists: dict[str, list[str]] = {}
    last_line = 0
    try:
        for fields in reader:
            if reader.line_num > last_line + 1:
                raise csv.Error
            last_line = reader.line_num
            lists[f"line {last_line}"] = fields
    except csv.Error:
        raise RecgridError(f"{source}, line {last_line + 1}: a stray or unclosed quote; correct it") from None
    return _from_lists(lists, source)


def from_table_of_lists(table: Table) -> Table:
    """The same from a workbook or a data frame, where a column may hold whole lists."""
    rows = zip(*map(strings, table.columns), strict=True)
    return _from_lists({f"row {number}": list(fields) for number, fields in enumerate(rows, 1)}, table.source)


def _from_lists(lists: dict[str, list[str]], source: str) -> Table:
    """From the fields at each place in the source."""
    lists = {place: fields for place, fields in lists.items() if any(map(str.strip, fields))}
    notes = []
    if lists and _heads_users(plain(lists[first := next(iter(lists))][0])):
        notes.append(f"took {first} as a header")
        del lists[first]
    if all(len(fields) <= 2 for fields in lists.values()):  # the items share one field, as in `u1,a b c`
        shared = "".join(field for fields in lists.values() for field in fields[1:])
        inner = next((each for each in "|;," if each in shared), None)
        lists = {place: [user, *"".join(rest).strip("[]").split(inner)] for place, (user, *rest) in lists.items()}
    users, items, places = [], [], []
    for place, (user, *own) in lists.items():
        own = [item for item in own if item.strip()] or [""]  # a user with no items is dropped later, and counted
        users += [user] * len(own)
        items += own
        places += [place] * len(own)
    columns = [text_column(users), text_column(items)]
    form = "a user and then that user's items on each line"
    order = np.arange(len(users))
    return Table(source, columns, ["user", "item"], form, places.__getitem__, PAIR, order, notes=tuple(notes))


def _heads_users(name: str) -> bool:
    return name == "id" or is_named_as("user", name) or bool(BASKET.fullmatch(name))


def from_matrix(table: Table) -> Table:
    """A row for each user and a column for each item. An empty cell is no event; if none is empty, a zero is none."""
    names = table.names or []
    cells = np.column_stack([strings(column) for column in table.columns])
    filled = [at for at, name in enumerate(names) if name or any(cells[:, at])]
    if len(filled) < 2 or len({names[at] for at in filled}) < len(filled):
        raise RecgridError(f"{table.source}: --layout matrix needs a header that names each item once")
    users, items = cells[:, filled[0]], np.array(names, object)[filled[1:]]
    cells = cells[:, filled[1:]]

    texts = set(cells.ravel())
    nothing = {text for text in texts if text.lower() in MISSING}
    present = ~_among(cells, nothing)
    if present[users != ""].all():
        present = ~_among(cells, nothing | {text for text in texts if re.fullmatch(r"0([.,]0*)?|false", text.lower())})
    user_totals, item_totals = (np.array([name.lower() in TOTALS for name in each], bool) for each in (users, items))
    rows, places = np.nonzero(present & np.outer(~user_totals, ~item_totals))
    columns = [text_column(users[rows]), text_column(items[places]), text_column(cells[rows, places])]
    notes = [f"left out {name!r}, as a total" for name in (*users[user_totals], *items[item_totals])]
    if idle := int(((users != "") & ~present.any(axis=1)).sum()):
        notes.append(f"dropped {idle:,} rows with no item")
    return replace(
        table,
        columns=columns,
        names=["user", "item", "value"],
        form=f"{table.form}, as users x items",
        place=lambda row: f"{table.place(int(rows[row]))}, under {items[places[row]]!r}",
        roles=TRIPLE,
        notes=tuple(notes),
    )


def _among(cells: Array, texts: set[str]) -> Array:
    return np.array([cell in texts for cell in cells.flat], bool).reshape(cells.shape)


def from_baskets(text: str, source: str) -> Table:
    """A JSON object that gives each user a list of baskets. An event's order is its basket's number."""
    events = [
        (user, str(item), number)
        for user, baskets in json.loads(text).items()
        for number, basket in enumerate(baskets)
        for item in basket
    ]
    users, items, numbers = zip(*events, strict=True)
    columns = [text_column(users), text_column(items)]
    return Table(source, columns, ["user", "item"], "each user's baskets", roles=PAIR, order=np.array(numbers))


def from_sparse(matrix: Any, source: str) -> Table:
    """A SciPy matrix of users x items. As everywhere in SciPy, repeats add up and a stored zero is no entry."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise RecgridError(f"{source} must hold real numbers, with a row for each user and a column for each item")
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    entries = entries.tocoo()
    columns = [pa.chunked_array([part]) for part in (entries.row, entries.col, entries.data)]
    form = f"a sparse matrix of {matrix.shape[0]:,} x {matrix.shape[1]:,}"
    return Table(source, columns, ["row", "column", "value"], form, lambda row: f"entry {row + 1}", TRIPLE)
