"""Keeping events out of side features.

An export of events can also serve as a features file. Most of its columns then tell who did what, held-out events
included, and a model that saw them would be reading the answers.
"""

import re
from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array
from recgrid.data.dataset import Dataset, place_of
from recgrid.read.columns import plain, usual_roles
from recgrid.read.ids import positions
from recgrid.read.reading import Reading
from recgrid.read.table import Table

MOSTLY = 0.9
SURE, LEAST_LIFT = 5, 0.1
"""A column that names partners in only some rows must beat chance by this many standard errors, and by this share."""
FEWEST_VALUES, FEWEST_HOLDERS = 8, 3


def event_columns(table: Table, columns: list[Array], key: int, role: str, events: Reading) -> set[int]:
    """The columns of a features table that tell of events, and not of the `role` whose ids are in column `key`."""
    roles, pairs = shared_roles(table, events), _Pairs(events.data, role, columns[key])
    others = [place for place in range(len(columns)) if place != key]
    partners = [place for place in others if pairs.are_named_by(columns[place])]
    namesake = roles.get("user" if role == "item" else "item")
    if namesake in others and not set(pairs.partner_ids).isdisjoint(columns[namesake]):
        partners.insert(0, namesake)
    if not partners:
        return set()
    found = set(partners)
    for known in (usual_roles(table.names or []), roles):
        found |= {known[each] for each in ("rating", "count", "time") if each in known}
    if _has_repeats(columns[key]):
        found |= {place for place in others if not _is_fixed_by(columns[key], columns[place])}
    elif _has_repeats(columns[partners[0]]):  # one event was kept for each id, so ask what describes the partner
        found |= {place for place in others if _is_fixed_by(columns[partners[0]], columns[place])}
    return found - {key}


def shared_roles(table: Table, events: Reading) -> Mapping[str, int]:
    """Where this table has the columns that were read from the events' own."""
    if table.source == events.source and table.names is None:
        return {role: place for role, place in events.roles.items() if place < len(table.columns)}
    if table.names is None or events.names is None:
        return {}
    places = {plain(name): place for place, name in enumerate(table.names)}
    names = {role: plain(events.names[place]) for role, place in events.roles.items()}
    return {role: places[name] for role, name in names.items() if name in places}


class _Pairs:
    """The data's (user, item) pairs, as a matrix from the rows of a features table to their partners."""

    def __init__(self, data: Dataset, role: str, ids: Array) -> None:
        events, self.of_users = data.whole().events, role == "user"
        shape = len(data.user_ids), len(data.item_ids)
        matrix = csr_array((np.ones(len(events), bool), (events.users, events.items)), shape=shape)
        own = positions(ids, data.user_ids if self.of_users else data.item_ids)
        self.known, self.own = own >= 0, own[own >= 0]
        self.matrix = matrix if self.of_users else matrix.T.tocsr()
        self.partner_ids = data.item_ids if self.of_users else data.user_ids
        titles = (data.item_features if self.of_users else data.user_features).titles
        self.places = {} if titles is None else {title.casefold(): at for at, title in enumerate(titles) if title}
        self.places |= {each.casefold(): at for at, each in enumerate(self.partner_ids)}

    def are_named_by(self, column: Array) -> bool:
        """Whether a column, whatever it is called, says whom or what its rows were paired with."""
        entries = column[self.known]
        return self._lists_partners(entries) or (self.of_users and self._stands_for_items(entries))

    def _lists_partners(self, entries: Array) -> bool:
        """By their ids or titles: one or several in an entry, and in all the rows or only some."""
        named = {entry: self._partners_in(entry) for entry in set(entries)}
        rows = np.repeat(np.arange(len(entries)), [len(named[entry]) for entry in entries])
        if not len(rows):
            return False
        partners = np.array([partner for entry in entries for partner in named[entry]])
        # In dense data any small numbers make pairs, so the column must do better than the same values shifted.
        share = self.matrix[self.own[rows], partners].mean()
        by_chance = self.matrix[np.roll(self.own, len(self.own) // 2)[rows], partners].mean()
        if len(rows) >= MOSTLY * (entries != "").sum() and share >= MOSTLY and 1 - share < (1 - by_chance) / 10:
            return True
        error = np.sqrt((share * (1 - share) + by_chance * (1 - by_chance)) / len(rows))
        return bool(len(rows) >= FEWEST_VALUES and share - by_chance > max(SURE * error, LEAST_LIFT))

    def _partners_in(self, entry: str) -> list[int]:
        whole = place_of(entry.casefold(), self.places)
        if whole >= 0:
            return [whole]
        parts = (place_of(part.strip(" []'\""), self.places) for part in re.split("[|,;]", entry.casefold()))
        return [place for place in parts if place >= 0]

    def _stands_for_items(self, entries: Array) -> bool:
        """By names that the data does not know: all the users with one value have one item, which few others have."""
        owners, firsts = np.unique(self.own, return_index=True)
        values, codes, sizes = np.unique(entries[firsts], return_inverse=True, return_counts=True)
        is_judged = (sizes >= FEWEST_HOLDERS) & (values != "")
        if is_judged.sum() < FEWEST_VALUES:
            return False
        owned, codes = self.matrix[owners[is_judged[codes]]].astype(np.float32), codes[is_judged[codes]]
        shuffled = np.random.default_rng(0).permutation(codes)
        lift, by_chance = _best_lift(owned, codes), _best_lift(owned, shuffled)
        return lift >= MOSTLY and 1 - lift < (1 - by_chance) / 4


def _best_lift(owned: csr_array, groups: Array) -> float:
    """The mean over users of their group's best item's lift: 1 if all of the group have it, 0 if as many as usual."""
    members = csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))
    shares, usual = members @ owned, owned.mean(axis=0)
    shares.data = (shares.data - usual[shares.indices]) / np.maximum(1 - usual[shares.indices], 1e-3)
    return float(shares.max(axis=1).toarray()[groups].mean())


def _has_repeats(ids: Array) -> bool:
    return len(set(ids)) < len(ids)


def _is_fixed_by(ids: Array, column: Array) -> bool:
    """Whether each id has one value. A blank is a value, or a remark on a few events would pass."""
    pairs = {(each, value) for each, value in zip(ids, column, strict=True) if each}
    return len(pairs) == len({each for each, _ in pairs})
