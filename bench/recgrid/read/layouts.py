"""Data that is not laid out as one event to a row, rearranged so that it is."""

import csv
import io
import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read.columns import USUAL, plain
from recgrid.read.table import Table, text_column

PAIR = {"user": 0, "item": 1}


def from_lists(text: str, source: str) -> Table:
    """A user, then that user's items in order, on each line."""
    users, items, lines = [], [], []
    for line, (user, *own) in _lists(text, source):
        if plain(user) in USUAL["user"]:  # a header
            continue
        own = [item for item in own if item] or [""]  # a user with no items is dropped later, and counted
        users += [user] * len(own)
        items += own
        lines += [line] * len(own)
    columns = [text_column(users), text_column(items)]
    form = "a user and then that user's items on each line"
    return Table(source, columns, ["user", "item"], form, lambda row: f"line {lines[row]}", PAIR, np.arange(len(users)))


def _lists(text: str, source: str) -> list[tuple[int, list[str]]]:
    """The number and the fields of each line that is not empty."""
    separator = next((each for each in "\t;|," if each in text), " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        lists = [(reader.line_num, fields) for fields in reader if any(map(str.strip, fields))]
    except csv.Error as error:
        raise RecgridError(f"{source}, line {reader.line_num}: {error}; look for an unclosed quote") from None
    if all(len(fields) <= 2 for _, fields in lists):  # the items share one field, as in `u1,a b c`
        return [(line, [user, *re.split(r"[\s,;|]+", " ".join(rest))]) for line, (user, *rest) in lists]
    return lists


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
    return Table(
        source, columns, ["row", "column", "value"], form, lambda row: f"entry {row + 1}", PAIR | {"rating": 2}
    )
