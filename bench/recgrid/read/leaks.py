"""Keeping events out of side features.

An export of events can also serve as a features file. Most of its columns then tell who did what, held-out events
included, and a model that saw them would be reading the answers.
"""

from collections.abc import Mapping

import numpy as np

from recgrid.contract.arrays import Array, among, pair_keys
from recgrid.data.dataset import Dataset
from recgrid.read.columns import plain, usual_roles
from recgrid.read.ids import positions
from recgrid.read.reading import Reading
from recgrid.read.table import Table

MOSTLY = 0.9


def event_columns(table: Table, columns: list[Array], key: int, role: str, events: Reading) -> set[int]:
    """The columns of a features table that tell of events, and not of the `role` whose ids are in column `key`."""
    other_role = "user" if role == "item" else "item"
    roles = shared_roles(table, events)
    partner = roles.get(other_role)
    other_ids = events.data.user_ids if role == "item" else events.data.item_ids
    if partner is None or set(other_ids).isdisjoint(columns[partner]):
        partner = _partner_by_content(columns, key, role, events.data)
    if partner is None or partner == key:
        return set()

    found = {partner}
    for known in (usual_roles(table.names or []), roles):
        found |= {known[each] for each in ("rating", "count", "time") if each in known}
    others = [place for place in range(len(columns)) if place != key]
    if _has_repeats(columns[key]):
        found |= {place for place in others if not _is_fixed_by(columns[key], columns[place])}
    elif _has_repeats(columns[partner]):  # one event was kept for each id, so ask what describes the partner
        found |= {place for place in others if _is_fixed_by(columns[partner], columns[place])}
    return found - {key}


def shared_roles(table: Table, events: Reading) -> Mapping[str, int]:
    """Where this table has the columns that were read from the events' own."""
    if table.source == events.source and table.names is None:
        return events.roles
    if table.names is None or events.names is None:
        return {}
    places = {plain(name): place for place, name in enumerate(table.names)}
    names = {role: plain(events.names[place]) for role, place in events.roles.items()}
    return {role: places[name] for role, name in names.items() if name in places}


def _partner_by_content(columns: list[Array], key: int, role: str, data: Dataset) -> int | None:
    """A column that, whatever its name, makes the data's own (user, item) pairs with the ids."""
    own_ids, other_ids = (data.item_ids, data.user_ids) if role == "item" else (data.user_ids, data.item_ids)
    own = positions(columns[key], own_ids)
    known = own >= 0
    events = data.whole().events

    def share_of_events(others: Array) -> float:
        users, items = (others, own[known]) if role == "item" else (own[known], others)
        return float(among(pair_keys(users, items), events.keys).mean())

    for place, column in enumerate(columns):
        others = positions(column[known], other_ids)
        if place == key or (others >= 0).mean() < MOSTLY:
            continue
        # In dense data any small numbers make pairs, so the column must do better than the same values shifted.
        share, by_chance = share_of_events(others), share_of_events(np.roll(others, len(others) // 2))
        if share >= MOSTLY and 1 - share < (1 - by_chance) / 10:
            return place
    return None


def _has_repeats(ids: Array) -> bool:
    return len(set(ids)) < len(ids)


def _is_fixed_by(ids: Array, column: Array) -> bool:
    """Whether each id has one value. A blank is a value, or a remark on a few events would pass."""
    pairs = {(each, value) for each, value in zip(ids, column, strict=True) if each}
    return len(pairs) == len({each for each, _ in pairs})
