"""Events as parallel arrays, their canonical order, and the merging of repeats."""

from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import pairwise

import numpy as np

from recgrid.contract.arrays import Array, pair_keys
from recgrid.machine import together

THREADS_FROM = 2_000_000
PIECE = 1024


@dataclass(frozen=True)
class Events:
    """One entry an event. Users and items are int32 positions in the data set's sorted ids.

    Methods that speak of pairs need the canonical order, which `sorted` gives and `take` keeps.
    """

    users: Array
    items: Array
    ratings: Array | None = None
    counts: Array | None = None
    """Zero for a non-event, and negative for a return."""
    times: Array | None = None
    """Seconds."""
    order: Array | None = None
    """Integers that order each user's events and are no clock: places in a file, or basket numbers."""

    def __len__(self) -> int:
        return len(self.users)

    @property
    def columns(self) -> dict[str, Array]:
        return {each.name: column for each in fields(self) if (column := getattr(self, each.name)) is not None}

    @property
    def keys(self) -> Array:
        """A number for each event's (user, item) that sorts as the pair does."""
        return pair_keys(self.users, self.items)

    @property
    def chronology(self) -> list[Array]:
        """The columns that say what came first, the more telling first; none if the data does not say."""
        return [column for column in (self.times, self.order) if column is not None]

    def take(self, chosen: Array) -> "Events":
        """By positions or by a mask."""
        return Events(**_take(self.columns, chosen))

    def plus(self, other: "Events") -> "Events":
        """These events, then the other's. If the other lacks times it takes the last, and ones for any other column."""
        theirs, ones = other.columns, np.ones(len(other))
        if self.times is not None and other.times is None:
            theirs["times"] = ones * self.times.max()
        joined = {name: np.concatenate([column, theirs.get(name, ones)]) for name, column in self.columns.items()}
        return Events(**joined)

    def sorted(self) -> "Events":
        """In the canonical order: by user, then item, then chronology. Other repeats keep their order."""
        # Sorted users follow from their counts, which spares one scattered read of every event.
        others = _take({name: column for name, column in self.columns.items() if name != "users"}, self.by_pair())
        sizes = np.bincount(self.users)
        result = Events(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), **others)
        firsts = result.firsts()
        if self.chronology and not firsts.all():
            repeated = _repeated(firsts)
            earliest_first = sort_order(firsts[repeated].cumsum(), *(column[repeated] for column in result.chronology))
            for column in others.values():
                column[repeated] = column[repeated[earliest_first]]
        return result

    def by_pair(self) -> Array:
        """The positions that sort the events by user, then item; repeats keep their order."""
        width = int(self.items.max(initial=0)) + 1
        keys = self.users.astype(np.int64)
        keys *= width
        keys += self.items
        shift = len(self).bit_length()
        if int(keys.max(initial=0)).bit_length() + shift > 63:
            return np.argsort(keys, kind="stable")
        # Sorting (pair, position) as one integer is several times faster than a stable argsort.
        keys <<= shift
        keys += np.arange(len(self), dtype=np.int32)
        keys.sort()
        keys &= (1 << shift) - 1
        return keys

    def firsts(self) -> Array:
        """Which events are the first of their pair."""
        return changes(self.users, self.items)

    def echoes(self) -> Array:
        """Which events repeat the one before at the very same moment, as two lines of one order do."""
        return ~changes(self.users, self.items, *self.chronology[:1], self.positive())

    def positive(self) -> Array:
        """Which events are neither a return nor a count of zero. Where there are ratings, each is a rating."""
        if self.counts is None or self.ratings is not None:
            return np.ones(len(self), bool)
        return self.counts > 0

    def standing(self) -> Array:
        """Which events are positive, and of a pair that returns do not cancel."""
        positive = self.positive()
        if positive.all():
            return positive
        firsts = self.firsts()
        standing: Array = positive & (self._summed_counts(firsts) > 0)[firsts.cumsum() - 1]
        return standing

    @property
    def has_returns(self) -> bool:
        return self.counts is not None and bool((self.counts < 0).any())

    def seen(self) -> Array:
        """Which events show that the user has had the item, if only to return it."""
        if self.counts is None or self.ratings is not None:
            return np.ones(len(self), bool)
        seen: Array = self.counts != 0
        return seen

    def seen_pairs(self) -> "Events":
        return Events(self.users, self.items).take(self.seen()).merged()

    def merged(self) -> "Events":
        """One entry for each pair that stands: the first time, the latest rating and the counts' sum."""
        firsts = self.firsts()
        pairs = self
        if not firsts.all():
            pairs = self.take(firsts)
            if self.ratings is not None:
                pairs = replace(pairs, ratings=self.ratings[np.append(firsts[1:], True)])
            if self.counts is not None:
                pairs = replace(pairs, counts=self._summed_counts(firsts))
        if pairs.counts is None or (pairs.counts > 0).all():
            return pairs
        if pairs.ratings is None:
            return pairs.take(pairs.counts > 0)
        return replace(pairs, counts=np.maximum(pairs.counts, 0))

    def _summed_counts(self, firsts: Array) -> Array:
        assert self.counts is not None
        sums: Array = self.counts[firsts]
        repeated = _repeated(firsts)
        if len(repeated):
            # Summed in ascending order, so that rounding cannot depend on the order of the file.
            counts = self.counts[repeated]
            ascending = counts[sort_order(firsts[repeated].cumsum(), counts)]
            starts = np.flatnonzero(firsts[repeated])
            repeats_before = starts - np.arange(len(starts))
            sums[repeated[starts] - repeats_before] = np.add.reduceat(ascending, starts)
        return sums


def sort_order(*keys: Array) -> Array:
    """The stable order by several columns, the first deciding first."""
    first = keys[0]
    if len(first) <= PIECE or (first[1:] < first[:-1]).any():
        return np.lexsort(keys[::-1])
    # The first column is in order already, so the rest can be sorted in pieces that stay in the processor's cache.
    edges = np.unique(np.append(np.searchsorted(first, first[::PIECE]), len(first))).tolist()
    pieces = (start + np.lexsort([key[start:stop] for key in keys[::-1]]) for start, stop in pairwise(edges))
    return np.concatenate(list(pieces))


def changes(*columns: Array) -> Array:
    """Which entries differ in some column from the entry before. The first entry does."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def _repeated(firsts: Array) -> Array:
    """The positions of all the events of pairs that have several."""
    return np.flatnonzero(~firsts | np.append(~firsts[1:], False))


def _take(columns: dict[str, Array], chosen: Array) -> dict[str, Array]:
    def pick(column: Array) -> Array:
        return column[chosen] if chosen.dtype == bool else column.take(chosen)

    if len(chosen) < THREADS_FROM:
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen  # a mask is slow, so it is read once
        return {name: column.take(places) for name, column in columns.items()}
    return dict(zip(columns, together(*(partial(pick, column) for column in columns.values())), strict=True))
