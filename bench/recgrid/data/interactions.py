"""Interactions as parallel arrays, their canonical order, and the merging of repeats."""

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from recgrid.arrays import Array

THREADS_FROM = 2_000_000


@dataclass(frozen=True)
class Interactions:
    """One entry a row. Users and items are int32 positions in the data set's sorted ids."""

    users: Array
    items: Array
    ratings: Array | None = None
    counts: Array | None = None
    times: Array | None = None

    def __len__(self) -> int:
        return len(self.users)

    @property
    def columns(self) -> dict[str, Array]:
        return {each.name: column for each in fields(self) if (column := getattr(self, each.name)) is not None}

    @property
    def pairs(self) -> Array:
        """A number for each (user, item) that sorts as the pair does."""
        return pair_keys(self.users, self.items)

    def take(self, rows: Array) -> "Interactions":
        """By positions or by a mask."""
        return Interactions(**_take(self.columns, rows))

    def plus(self, other: "Interactions") -> "Interactions":
        """These rows, then the other's. A column that the other lacks is filled with ones."""
        theirs, ones = other.columns, np.ones(len(other))
        return Interactions(**{k: np.concatenate([v, theirs.get(k, ones)]) for k, v in self.columns.items()})

    def order(self) -> Array:
        """Rows by user, then item; repeats keep their order."""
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

    def sorted(self) -> "Interactions":
        # Sorted users follow from their counts, which spares one scattered read of every row.
        others = _take({name: own for name, own in self.columns.items() if name != "users"}, self.order())
        sizes = np.bincount(self.users)
        return Interactions(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), **others)

    def merged(self) -> "Interactions":
        """One row a pair, from sorted rows: the first time, the latest (else last) rating, the counts' sum."""
        first = np.ones(len(self), bool)
        first[1:] = (self.items[1:] != self.items[:-1]) | (self.users[1:] != self.users[:-1])
        if first.all():
            return self
        result = self.take(first)
        repeated = np.flatnonzero(~first | np.append(~first[1:], False))
        starts = np.flatnonzero(first[repeated])
        groups = repeated[starts] - (starts - np.arange(len(starts)))
        latest = repeated
        if self.times is not None and result.times is not None:
            result.times[groups] = np.minimum.reduceat(self.times[repeated], starts)
            latest = repeated[np.lexsort((self.times[repeated], first[repeated].cumsum()))]
        if self.ratings is not None and result.ratings is not None:
            result.ratings[groups] = self.ratings[latest[np.append(starts[1:], len(repeated)) - 1]]
        if self.counts is not None and result.counts is not None:
            # Summed in sorted order, so that rounding cannot depend on the order of the file.
            ascending = repeated[np.lexsort((self.counts[repeated], first[repeated].cumsum()))]
            result.counts[groups] = np.add.reduceat(self.counts[ascending], starts)
        return result


def _take(columns: dict[str, Array], rows: Array) -> dict[str, Array]:
    def pick(column: Array) -> Array:
        return column[rows] if rows.dtype == bool else column.take(rows)

    if len(rows) < THREADS_FROM:
        return {name: pick(column) for name, column in columns.items()}
    return dict(zip(columns, together(*(partial(pick, column) for column in columns.values())), strict=True))


def together(*steps: Callable[[], Any]) -> list[Any]:
    """Work on columns runs side by side, as Arrow and NumPy release the interpreter."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(operator.call, steps))


def pair_keys(users: Array, items: Array) -> Array:
    keys: Array = (users.astype(np.int64) << 32) + items
    return keys


def among(keys: Array, ascending: Array) -> Array:
    """Which keys occur in a sorted array."""
    if not len(ascending):
        return np.zeros(keys.shape, bool)
    found: Array = ascending.take(np.searchsorted(ascending, keys), mode="clip") == keys
    return found
