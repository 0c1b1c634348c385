"""From a table to side features."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.dataset import PrivateNote
from recgrid.errors import RecgridError
from recgrid.read import values
from recgrid.read.columns import USUAL, columns_flag, keys, plain, position
from recgrid.read.composite import with_composites
from recgrid.read.ids import Ids, read_ids
from recgrid.read.kinds import as_feature, could_be_titles
from recgrid.read.leaks import event_columns, shared_roles
from recgrid.read.nested import flattened
from recgrid.read.reading import Reading
from recgrid.read.table import BadValue, Table
from recgrid.read.titles import is_poor_join, respellings

TITLES = ("title", "name", "movietitle", "itemname", "productname", "booktitle", "gametitle")
MOST_FIELDS = 30
"""A record with more is a bag of odd details, and is not read."""


@dataclass(frozen=True)
class Side:
    """A features file: one entry for each distinct id."""

    ids: Array
    features: Features
    note: str
    doubt: str | None = None


def read_side(table: Table, role: str, wanted: Mapping[str, str], events: Reading) -> Side:
    """Of the users or the items. `wanted` may name the columns `id` and `title`."""
    if not len(table):
        raise RecgridError(f"{table.source} has no rows")
    table = with_composites(flattened(table, MOST_FIELDS), wanted, f"--{role}-columns")
    named = {each: position(table, column, f"--{role}-columns") for each, column in wanted.items()}
    known = set(events.data.user_ids if role == "user" else events.data.item_ids)
    table, columns, key = _keyed(table, role, named, events, known)
    rows: dict[str, list[int]] = {}
    for row, each in enumerate(columns[key]):
        rows.setdefault(each, []).append(row)

    of_events = event_columns(table, columns, key, role, events)
    title = named["title"] if "title" in named else _title_column(table, columns, key)
    if title in of_events and "title" not in named:
        title = None
    groups: dict[str, dict[str, Array]] = {"categories": {}, "tags": {}, "numbers": {}, "texts": {}}
    unread = []
    for place, column in enumerate(columns):
        if place in (key, title, *of_events) or (table.names and not table.names[place]):
            continue
        if feature := _feature(table, place, column):
            kind, entries = feature
            if kind == "categories" and _has_several(entries, rows, None if title is None else columns[title]):
                kind = "tags"
            groups[kind][_name(table, place)] = _united(entries, rows) if kind == "tags" else _firsts(entries, rows)
        else:
            unread.append(_name(table, place))
    features = Features(len(rows), None if title is None else _firsts(columns[title], rows), **groups)

    listed = {"id": [_name(table, key)], "title": [] if title is None else [_name(table, title)], **groups}
    facts = [f"{table.source}: {table.form}", *(f"{kind}={', '.join(own)}" for kind, own in listed.items() if own)]
    if unread:
        facts.append(f"not read: {', '.join(unread)}")
    if left_out := [_name(table, place) for place in sorted(of_events - {title})]:
        facts.append(f"not read, as they describe events: {', '.join(left_out)}")
    facts += [note for note in table.notes if not isinstance(note, PrivateNote)]
    if repeats := len(table) - len(rows):
        facts.append(f"{repeats:,} repeated ids merged")
    facts.append(f"covers {len(known.intersection(rows)):,} of {len(known):,} {role}s")
    doubt = None
    if role == "item" and "id" not in named and is_poor_join(rows, known):
        flag = columns_flag(table, {**named, "id": key}, "--item-columns")
        doubt = (
            f"{table.source} {facts[-1]}, and lacks {min(known.difference(rows))!r}, for example. If it spells titles "
            f"differently, people would be offered what they have. Join by an id, or give {flag} to keep this join"
        )
    return Side(np.array(list(rows), object), features, "; ".join(facts), doubt)


def _keyed(
    table: Table, role: str, named: Mapping[str, int], events: Reading, known: set[str]
) -> tuple[Table, list[Array], int]:
    """The rows that have an id, their columns as text, and the place of the ids among those."""
    texts = [values.strings(column) for column in table.columns]
    key = named["id"] if "id" in named else _id_column(table, texts, role, events, known)
    ids = read_ids(table, key)
    if role == "item" and (respelt := respellings(ids.texts, known | events.before_where.get(role, set()))):
        texts_as_known = np.array([respelt.get(text, text) for text in ids.texts], object)
        note = f"{len(respelt):,} ids joined despite their case or punctuation"
        ids = Ids(ids.codes, texts_as_known, (*ids.notes, note))
    if known.isdisjoint(ids.texts):
        raise _no_match(table, texts, role, named, known)
    has_id = ids.texts[ids.codes] != ""
    table = replace(table.keeping(has_id), notes=ids.notes)
    if nameless := int(np.any([column[~has_id] != "" for column in texts], axis=0).sum()):
        table = table.noting(f"dropped {nameless:,} rows with no id")
    columns = [_replaced(column[has_id], "\N{NO-BREAK SPACE}", " ") for column in texts]
    columns[key] = ids.texts[ids.codes[has_id]]
    return table, columns, key


def _feature(table: Table, place: int, column: Array) -> tuple[str, Array] | None:
    if table.label(place).endswith(":token_seq"):  # RecBole's lists
        column = _replaced(column, " ", "|")
    try:
        return as_feature(plain(table.label(place)), column)
    except BadValue as bad:
        raise bad.located(table, place) from None


def _replaced(column: Array, old: str, new: str) -> Array:
    return np.array([entry.replace(old, new) for entry in column], object)


def _firsts(entries: Array, rows: Mapping[str, list[int]]) -> Array:
    """For each id, the first entry that its rows give."""
    given = entries != "" if entries.dtype == object else ~np.isnan(entries)
    return entries[[next((row for row in own if given[row]), own[0]) for own in rows.values()]]


def _has_several(entries: Array, rows: Mapping[str, list[int]], titles: Array | None) -> bool:
    """Whether some id has a row for each of its values. Rows that differ in their title are a clash, and no list."""
    lists = (own for own in rows.values() if len(own) > 1 and (titles is None or len(set(titles[own]) - {""}) <= 1))
    return any(len(set(entries[own]) - {""}) > 1 for own in lists)


def _united(entries: Array, rows: Mapping[str, list[int]]) -> Array:
    """For each id, the tags of all its rows."""
    united = ({tag for row in own for tag in entries[row].split("|") if tag} for own in rows.values())
    return np.array(["|".join(sorted(tags)) for tags in united], object)


def _name(table: Table, place: int) -> str:
    """Without RecBole's type suffix."""
    return table.label(place).partition(":")[0]


def _matches(column: Array, known: set[str]) -> int:
    return len(known & {*column, *(re.sub(r"\.0+$", "", entry) for entry in column)})


def _id_column(table: Table, columns: list[Array], role: str, events: Reading, known: set[str]) -> int:
    """Of the columns named like an id, or as the events name it, the one with the most known ids; else the first."""
    shared = shared_roles(table, events)
    plainly = keys(table.names or [])
    candidates = [shared[role]] if role in shared else []
    candidates += [plainly.index(name) for name in (*USUAL[role], "id", *TITLES) if name in plainly]
    if table.names is None:
        candidates.append(0)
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
        return 1 if could_be_titles(columns[1]) else None
    return None
