"""Showing a table's columns to a person who must say which is which."""

from collections.abc import Mapping

import numpy as np
from tabulate import tabulate

from recgrid.contract.arrays import Array
from recgrid.read import values
from recgrid.read.columns import BASKET, keys, plain
from recgrid.read.numbers import is_number
from recgrid.read.table import Table
from recgrid.terminal import printable

MOST_COLUMNS, SAMPLE_ROWS = 60, 50


def view(table: Table, found: Mapping[str, int]) -> str:
    """A line for each column: its distinct count, two of its values, and any role that it was given."""
    roles = {column: role for role, column in found.items()}
    rows = []
    for at, column in enumerate(table.columns[:MOST_COLUMNS]):
        texts = [text for text in dict.fromkeys(values.distinct(column)[1]) if text]
        examples = ", ".join(repr(text if len(text) <= 28 else f"{text[:25]}...") for text in texts[:2])
        number = "" if at in table.composites else at + 1
        rows.append([number, printable(table.label(at)), f"{len(texts):,}", examples, roles.get(at, "")])
    headers = ["", "column", "distinct", "such as", "role" if roles else ""]
    lines = tabulate(rows, headers, "plain", disable_numparse=True, colalign=("right", "left", "right"))
    more = len(table.columns) - len(rows)
    return f"{lines}\nand {more:,} more columns" if more else lines


def layout_advice(table: Table) -> str | None:
    """If the table does not seem to have an event on each row."""
    if is_like_lists(table) or (len(table.columns) == 2 and plain(table.label(1)).endswith("s")):
        first, *rest = _opening(table)
        if len(rest) > 1 and len(set(first)) < len(first):
            return "if each line is a basket of items, put a number before each and give --layout lists"
        return "if each line is a user and then that user's items, give --layout lists"
    if _is_like_a_matrix(table):
        return "if it has a row for each user and a column for each item, give --layout matrix"
    return None


def basket_column(table: Table) -> int | None:
    return next((at for at, name in enumerate(keys(table.names or [])) if BASKET.fullmatch(name)), None)


def is_like_lists(table: Table) -> bool:
    """Rows of many lengths are padded at their ends, and the same values turn up in different columns."""
    if len(table.columns) < 3 or len(table) < 3:
        return False
    _, *rest = _opening(table)
    filled = np.array([[cell.lower() not in values.MISSING for cell in column] for column in rest])
    is_padded = (filled[:-1] >= filled[1:]).all() and filled[-1].mean() < 0.8
    return bool(is_padded and set(rest[0][filled[0]]) & set(rest[1]))


def _is_like_a_matrix(table: Table) -> bool:
    """Each row has its own first value, and the rest are numbers, of which many are blank or zero or all are small."""
    if len(table.columns) < 4 or len(table) < 2:
        return False
    first, *rest = (column[1:] for column in _opening(table))
    cells = np.concatenate(rest)
    given = [cell for cell in cells if cell.lower() not in values.MISSING and cell not in ("0", "0.0")]
    is_sparse_or_small = len(given) < 0.7 * len(cells) or all(len(cell) <= 3 for cell in given)
    return len(set(first)) == len(first) and all(map(is_number, given)) and is_sparse_or_small


def _opening(table: Table) -> list[Array]:
    return [values.strings(column.slice(0, SAMPLE_ROWS)) for column in table.columns[:MOST_COLUMNS]]
