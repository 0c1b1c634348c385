"""The files that a fitted model is given: histories, and lists of items."""

import os
import unicodedata
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from recgrid.data.dataset import Dataset
from recgrid.errors import RecgridError
from recgrid.options import DataOptions
from recgrid.read import files, values
from recgrid.read.columns import BASKET, ID_ENDINGS, plain, reference, usual_roles
from recgrid.read.dialect import records
from recgrid.read.feeds import in_memory, locate
from recgrid.read.formats import READERS, WORKBOOKS, sheet_text
from recgrid.read.reading import read_events
from recgrid.read.roles import assign_roles
from recgrid.read.table import Hints, Table
from recgrid.read.where import filtered

Matches = Callable[[str], list[int]]
"""The items that a text names."""
_SEPARATORS = ("\0", ",", ";", "\t", "|")
"""The first is in no text, and so takes each line whole."""


def read_histories(options: DataOptions) -> Dataset:
    """Events as any others, but that a basket or an order may stand for the user."""
    feed = locate(options.dataset, options)
    if isinstance(feed.events, Dataset):
        return feed.events
    table, wanted = filtered(feed.table(options), options.where), dict(feed.wanted)
    names = table.names or []
    baskets = [place for place, name in enumerate(names) if BASKET.fullmatch(plain(name))]
    if baskets and "user" not in wanted and "user" not in usual_roles(names):
        wanted["user"] = reference(table, baskets[0])
    return read_events(feed.name, table, assign_roles(table, wanted), is_test=True).data


def read_item_list(given: Any, matches: Matches) -> list[str]:
    """The ids or titles in a file or a DataFrame: one on each line, all on one line, or one column of a table."""
    if not isinstance(given, str | os.PathLike):
        return _items(_rows(in_memory(given)), "the DataFrame", matches)
    listed = []
    for file in files.members(Path(given).expanduser()):
        if files.suffix(file) in WORKBOOKS:
            rows = _rows_of_text(sheet_text(file)[0], file.name, matches)
        elif reader := READERS.get(files.suffix(file)):
            rows = _rows(reader(file, Hints()))
        else:
            rows = _rows_of_text(files.read_text(file, None)[0], file.name, matches)
        listed += _items(rows, file.name, matches)
    return listed


def _rows_of_text(text: str, source: str, matches: Matches) -> list[list[str]]:
    """Under the separator that shows a known item on the most lines."""
    text = unicodedata.normalize("NFC", text)
    readings = (list(records(text, separator, quoting=True)) for separator in _SEPARATORS)
    found = max(readings, key=lambda own: sum(any(map(matches, record.fields)) for record in own))
    if found and "\n" in found[-1].fields[-1] and text.count('"') % 2:
        raise RecgridError(f"{source}, line {found[-1].first_line}: a quote is not closed")
    return [record.fields for record in found]


def _rows(table: Table) -> list[list[str]]:
    rows = [list(row) for row in zip(*map(values.strings, table.columns), strict=True)]
    return [table.names, *rows] if table.names else rows


def _items(rows: list[list[str]], source: str, matches: Matches) -> list[str]:
    rows = [row for row in rows if any(row)]
    if not rows:
        return []
    if rows[0] == ["", "0"]:  # pandas's index, and its unnamed column
        rows[0] = ["", "item"]
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    named = _named_column(rows[0])
    if named is not None and not matches(rows[0][named]):
        return list(filter(None, columns[named][1:]))
    if len(rows) == 1 and all(matches(text) != matches(rows[0][0]) for text in rows[0][1:]):
        return list(filter(None, rows[0]))
    for row in rows:
        own = set(matches(row[0]))
        if any(other and own.isdisjoint(other) for other in map(matches, row[1:])):
            raise RecgridError(
                f"{source}: cannot tell which column holds the items, as in {', '.join(row)[:60]!r}; "
                "put the header item above it, or give one item on each line"
            )
    return list(filter(None, columns[0]))


def _named_column(header: list[str]) -> int | None:
    """Beside another such name, a column called stock holds quantities."""
    names = [plain(name) for name in header]
    usual = usual_roles([name if name != "stock" else "" for name in names]).get("item")
    general = (names.index(name) for name in (*ID_ENDINGS, "name", "stock") if name in names)
    return next(general, None) if usual is None else usual
