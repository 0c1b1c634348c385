"""From a table to side features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.errors import RecgridError
from recgrid.read import values
from recgrid.read.columns import USUAL, plain
from recgrid.read.leaks import event_columns, shared_roles
from recgrid.read.reading import Reading
from recgrid.read.table import BadValue, Table

TITLES = ("title", "name", "movietitle", "itemname", "productname", "booktitle", "gametitle")
TAGS = ("genres", "genre", "tags", "keywords", "categories")
CODES = ("id", "zip", "zipcode", "postcode", "postalcode", "occupation", "region", "category")
TEXTS = ("description", "summary", "overview", "plot", "text", "bio")
MISSING = {"", "-", "?", "na", "n/a", "nan", "null", "none", "tbd", "unknown", "#n/a"}


@dataclass(frozen=True)
class Side:
    """A features file: one entry for each distinct id."""

    ids: Array
    features: Features
    note: str


def read_side(table: Table, role: Literal["user", "item"], events: Reading) -> Side:
    known = events.data.user_ids if role == "user" else events.data.item_ids
    if not len(table):
        raise RecgridError(f"{table.source} has no rows")
    columns = [_strings(table, place) for place in range(len(table.columns))]
    names = [table.title(place).partition(":")[0] for place in range(len(columns))]
    shared = shared_roles(table, events)
    key = shared[role] if shared.keys() >= {"user", "item"} else _id_column(names, columns, role, known)
    of_events = event_columns(table, columns, key, role, events)
    title = _title_column(table, columns, key)
    if title in of_events:
        title = None
    lines: dict[str, list[int]] = {}
    for line, each in enumerate(columns[key]):
        if each:
            lines.setdefault(each, []).append(line)

    def firsts(column: Array) -> Array:
        return np.array([next(filter(None, column[own]), "") for own in lines.values()], object)

    groups: dict[str, dict[str, Array]] = {"categories": {}, "tags": {}, "numbers": {}, "texts": {}}
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        if place in (key, title, *of_events) or not any(column) or (table.names and not table.names[place]):
            continue
        if table.names and table.names[place].endswith(":token_seq"):
            column = np.array([entry.replace(" ", "|") for entry in column], object)
        kind = _kind(plain(name), column)
        if kind == "tags":
            united = ({tag.strip() for line in own for tag in column[line].split("|")} for own in lines.values())
            groups[kind][name] = np.array(["|".join(sorted(tags - {""})) for tags in united], object)
        else:
            groups[kind][name] = _numbers(firsts(column)) if kind == "numbers" else firsts(column)

    roles = {"id": [names[key]], "title": [] if title is None else [names[title]], **groups}
    note = f"{table.source}: {table.form}; " + "; ".join(f"{k}={', '.join(v)}" for k, v in roles.items() if v)
    if of_events:
        note += f"; not read, as they describe events: {', '.join(names[place] for place in sorted(of_events))}"
    if repeats := sum(map(len, lines.values())) - len(lines):
        note += f"; {repeats:,} repeated ids merged"
    features = Features(len(lines), None if title is None else firsts(columns[title]), **groups)
    return Side(np.array(list(lines), object), features, note)


def _strings(table: Table, place: int) -> Array:
    try:
        return values.strings(table.columns[place])
    except BadValue as bad:
        raise bad.located(table, place) from None


def _id_column(names: list[str], columns: list[Array], role: str, known: Array) -> int:
    """Of the columns named like an id, and the first, the one that holds the most known ids."""
    plainly = [plain(name) for name in names]
    candidates = [plainly.index(name) for name in (*USUAL[role], "id", *TITLES) if name in plainly]
    wanted = set(known)
    matches = {place: len(wanted.intersection(columns[place])) for place in candidates}
    return max(matches, key=lambda place: matches[place]) if any(matches.values()) else 0


def _title_column(table: Table, columns: list[Array], key: int) -> int | None:
    if table.names:
        plainly = [plain(name) for name in table.names]
        return next((plainly.index(name) for name in TITLES if name in plainly), None)
    if len(columns) > 1 and len(set(columns[1])) > 0.8 * len(set(columns[key])):
        return None if _kind("", columns[1]) in ("numbers", "tags") else 1
    return None


def _kind(name: str, column: Array) -> str:
    present = [entry for entry in column if entry.lower() not in MISSING]
    if name in TEXTS:
        return "texts"
    if name in TAGS or sum("|" in entry for entry in present) > 0.01 * len(present):
        return "tags"
    if present and name not in CODES and not name.endswith("id") and np.isfinite(_numbers(present)).mean() > 0.95:
        return "numbers"
    wordy = sum(len(entry.split()) for entry in present) > 3 * len(present)
    return "texts" if wordy and len(set(present)) > len(present) / 2 else "categories"


def _numbers(column: Array | list[str]) -> Array:
    return np.array([values.number_or_nan(entry) for entry in column])
