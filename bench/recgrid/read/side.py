"""From a table to side features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.errors import RecgridError
from recgrid.read import values
from recgrid.read.columns import USUAL, columns_flag, plain, position
from recgrid.read.ids import read_ids
from recgrid.read.kinds import kind_of, split_tags
from recgrid.read.leaks import event_columns, shared_roles
from recgrid.read.numbers import numbers_of
from recgrid.read.reading import Reading
from recgrid.read.table import BadValue, Table

TITLES = ("title", "name", "movietitle", "itemname", "productname", "booktitle", "gametitle")


@dataclass(frozen=True)
class Side:
    """A features file: one entry for each distinct id."""

    ids: Array
    features: Features
    note: str


def read_side(table: Table, role: str, wanted: Mapping[str, str], events: Reading) -> Side:
    """Of the users or the items. `wanted` may name the columns `id` and `title`."""
    if not len(table):
        raise RecgridError(f"{table.source} has no rows")
    named = {each: position(table, column, f"--{role}-columns") for each, column in wanted.items()}
    columns = [values.strings(column) for column in table.columns]
    known = set(events.data.user_ids if role == "user" else events.data.item_ids)
    key = named["id"] if "id" in named else _id_column(table, columns, role, events, known)
    ids = read_ids(table, key)
    columns[key] = ids.texts[ids.codes]
    if known.isdisjoint(columns[key]):
        raise _no_match(table, columns, role, named, known)
    rows = _Rows(columns[key])

    of_events = event_columns(table, columns, key, role, events)
    title = named["title"] if "title" in named else _title_column(table, columns, key)
    if title in of_events and "title" not in named:
        title = None
    groups: dict[str, dict[str, Array]] = {"categories": {}, "tags": {}, "numbers": {}, "texts": {}}
    unread = []
    for place, column in enumerate(columns):
        if place in (key, title, *of_events) or (table.names and not table.names[place]):
            continue
        if table.label(place).endswith(":token_seq"):
            column = np.array([entry.replace(" ", "|") for entry in column], object)
        if kind := kind_of(plain(table.label(place)), column):
            try:
                groups[kind][_name(table, place)] = rows.merged(column, kind)
            except BadValue as bad:
                raise bad.located(table, place) from None
        else:
            unread.append(_name(table, place))

    listed = {"id": [_name(table, key)], "title": [] if title is None else [_name(table, title)], **groups}
    facts = [f"{table.source}: {table.form}", *(f"{kind}={', '.join(own)}" for kind, own in listed.items() if own)]
    if unread:
        facts.append(f"not read: {', '.join(unread)}")
    if left_out := [_name(table, place) for place in sorted(of_events - {title})]:
        facts.append(f"not read, as they describe events: {', '.join(left_out)}")
    nameless = sum(any(column[row] for column in columns) for row in np.flatnonzero(columns[key] == ""))
    if nameless:
        facts.append(f"dropped {nameless:,} rows with no id")
    if repeats := sum(map(len, rows.of_id.values())) - len(rows.of_id):
        facts.append(f"{repeats:,} repeated ids merged")
    facts += [*ids.notes, f"covers {len(known.intersection(rows.of_id)):,} of {len(known):,} {role}s"]
    features = Features(len(rows.of_id), None if title is None else rows.merged(columns[title], "texts"), **groups)
    return Side(np.array(list(rows.of_id), object), features, "; ".join(facts))


class _Rows:
    """The rows that each id has."""

    def __init__(self, ids: Array) -> None:
        self.of_id: dict[str, list[int]] = {}
        for row, each in enumerate(ids):
            if each:
                self.of_id.setdefault(each, []).append(row)

    def merged(self, column: Array, kind: str) -> Array:
        """An entry for each id: all its tags, or else its first value."""
        if kind == "tags":
            tags = split_tags(column)
            united = ({tag for row in own for tag in tags[row] if tag} for own in self.of_id.values())
            return np.array(["|".join(sorted(each)) for each in united], object)
        firsts = [next((row for row in own if column[row]), own[0]) for own in self.of_id.values()]
        if kind == "numbers":
            texts, codes = np.unique(column, return_inverse=True)
            column = numbers_of(codes, texts.tolist())
        return column[firsts]


def _name(table: Table, place: int) -> str:
    """Without RecBole's type suffix."""
    return table.label(place).partition(":")[0]


def _matches(column: Array, known: set[str]) -> int:
    return len(known & {*column, *(entry.removesuffix(".0") for entry in column)})


def _id_column(table: Table, columns: list[Array], role: str, events: Reading, known: set[str]) -> int:
    """Of the columns named like an id, or as the events name it, the one with the most known ids; else the first."""
    shared = shared_roles(table, events)
    if "user" in shared and "item" in shared:
        return shared[role]
    plainly = [plain(name) for name in table.names or []]
    candidates = [shared[role]] if role in shared else []
    candidates += [plainly.index(name) for name in (*USUAL[role], "id", *TITLES) if name in plainly]
    matches = {place: _matches(columns[place], known) for place in candidates}
    return max(matches, key=lambda place: matches[place]) if any(matches.values()) else 0


def _no_match(table: Table, columns: list[Array], role: str, named: Mapping[str, int], known: set[str]) -> RecgridError:
    best = max(range(len(columns)), key=lambda place: _matches(columns[place], known))
    if not _matches(columns[best], known):
        return RecgridError(f"no id in {table.source} is one of the data's {role}s, such as {min(known)!r}")
    flag = columns_flag(table, {**named, "id": best}, f"--{role}-columns")
    return RecgridError(f"{table.source}: the data's {role}s seem to be in {table.label(best)}; if so, give {flag}")


def _title_column(table: Table, columns: list[Array], key: int) -> int | None:
    if table.names:
        plainly = [plain(name) for name in table.names]
        return next((plainly.index(name) for name in TITLES if name in plainly), None)
    if len(columns) > 1 and len(set(columns[1])) > 0.8 * len(set(columns[key])):
        return None if kind_of("", columns[1]) in ("numbers", "tags") else 1
    return None
