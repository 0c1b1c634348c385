"""The files that a fitted model is given: histories, and lists of items."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from recgrid.data.dataset import Dataset
from recgrid.errors import RecgridError
from recgrid.options import DataOptions
from recgrid.read import files, values
from recgrid.read.columns import ID_ENDINGS, is_known, plain, reference, usual_roles
from recgrid.read.dialect import records
from recgrid.read.feeds import in_memory, locate
from recgrid.read.formats import READERS, WORKBOOKS, sheet_text
from recgrid.read.reading import read_events
from recgrid.read.roles import assign_roles
from recgrid.read.table import Hints, Table

_BASKET = re.compile(rf"(basket|cart|order|invoice|transaction|history|query|list)({'|'.join(ID_ENDINGS)})?")
_SEPARATORS = (",", ";", "\t", "|", "\0")
"""The last is in no text, and so takes each line whole."""


def read_histories(options: DataOptions) -> Dataset:
    """Events as any others, but that a basket or an order may stand for the user."""
    feed = locate(options.dataset, options)
    if isinstance(feed.events, Dataset):
        return feed.events
    table, wanted = feed.table(options), dict(feed.wanted)
    names = table.names or []
    baskets = [place for place, name in enumerate(names) if _BASKET.fullmatch(plain(name))]
    if baskets and "user" not in wanted and "user" not in usual_roles(names):
        wanted["user"] = reference(table, baskets[0])
    return read_events(feed.name, table, assign_roles(table, wanted), is_test=True).data


def read_item_list(given: Any, is_item: Callable[[str], bool]) -> list[str]:
    """The ids or titles in a file or a DataFrame: one on each line, or one column of a table."""
    if not isinstance(given, str | os.PathLike):
        return _item_column(_rows(in_memory(given)), is_item)
    listed = []
    for file in files.members(Path(given).expanduser()):
        if files.suffix(file) in WORKBOOKS:
            listed += _items_in_text(sheet_text(file)[0], file.name, is_item)
        elif reader := READERS.get(files.suffix(file)):
            listed += _item_column(_rows(reader(file, Hints())), is_item)
        else:
            listed += _items_in_text(files.read_text(file, None)[0], file.name, is_item)
    return listed


def _items_in_text(text: str, source: str, is_item: Callable[[str], bool]) -> list[str]:
    """Under the separator that gives the most known items."""
    text, readings = unicodedata.normalize("NFC", text), []
    for separator in _SEPARATORS:
        found = list(records(text, separator, quoting=True))
        items = _item_column([record.fields for record in found], is_item)
        readings.append((sum(map(is_item, items)), items, found))
    _, items, found = max(readings, key=lambda reading: reading[0])
    unclosed = [record.first_line for record in found if "\n" in record.fields[-1] and record is found[-1]]
    if unclosed and text.count('"') % 2:
        raise RecgridError(f"{source}, line {unclosed[0]}: a quote is not closed")
    return items


def _rows(table: Table) -> list[list[str]]:
    rows = [list(row) for row in zip(*map(values.strings, table.columns), strict=True)]
    return [table.names, *rows] if table.names else rows


def _item_column(rows: list[list[str]], is_item: Callable[[str], bool]) -> list[str]:
    """The column that is named like an item's; or else the first that holds a known item. Less any header."""
    rows = [row for row in rows if any(row)]
    if not rows:
        return []
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(max(map(len, rows)))]
    named = usual_roles(rows[0]).get("item")
    preferred = [] if named is None else [columns[named]]
    unnamed_index = len(columns) > 1 and not rows[0][0]
    choices = [*preferred, *columns[1:]] if unnamed_index else [*preferred, *columns]
    first, *rest = next((column for column in choices if any(map(is_item, column))), choices[0])
    is_header = is_known(plain(first)) or (unnamed_index and first == "0")
    return [text for text in (rest if is_header and (unnamed_index or not is_item(first)) else [first, *rest]) if text]
