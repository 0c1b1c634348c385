"""Side features of users or items."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from recgrid.contract.arrays import Array, frozen

BINS = 8
GROUPS = {"categories": object, "tags": object, "numbers": float, "texts": object}


@dataclass(frozen=True)
class Features:
    """Columns with one entry for each user or item. A missing entry is "" (NaN among numbers)."""

    size: int
    titles: Array | None = None
    categories: dict[str, Array] = field(default_factory=dict)
    tags: dict[str, Array] = field(default_factory=dict)
    """Each entry joins its tags with "|"."""
    numbers: dict[str, Array] = field(default_factory=dict)
    texts: dict[str, Array] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.titles is not None or self.attributes or self.texts)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The columns that `indicators` can encode."""
        return (*self.categories, *self.tags, *self.numbers)

    @cached_property
    def tag_count(self) -> int:
        """About how many ones `indicators` gives."""
        tags = sum(entry.count("|") for column in self.tags.values() for entry in column)
        return tags + self.size * len(self.attributes)

    @cached_property
    def value_count(self) -> int:
        """About how many columns it gives."""
        return sum(len({value for entry in self._values(name) for value in entry}) for name in self.attributes)

    @cached_property
    def text_length(self) -> int:
        """The characters in `documents`."""
        return sum(len(entry) for column in self._text_columns for entry in column)

    def indicators(self, *names: str) -> csr_array:
        """size x values, a one for each value held: of the named attributes, or of all. Numbers are binned."""
        blocks = [incidence(self._values(name)) for name in names or self.attributes]
        return hstack(blocks, format="csr") if blocks else csr_array((self.size, 0), dtype=np.float32)

    def documents(self) -> list[str]:
        """Each entry's title and free text, joined."""
        columns = self._text_columns
        return [" ".join(column[row] for column in columns) for row in range(self.size)]

    def take(self, rows: Array) -> "Features":
        """These entries, read-only; -1 stands for an id with no features."""

        def pick(column: Array) -> Array:
            return frozen(np.append(column, "" if column.dtype == object else np.nan)[rows])

        groups = (self.categories, self.tags, self.numbers, self.texts)
        picked = ({name: pick(column) for name, column in group.items()} for group in groups)
        return Features(len(rows), None if self.titles is None else pick(self.titles), *picked)

    def as_lists(self) -> dict[str, Any]:
        """The titles and each group of columns, for a file or a fingerprint."""
        groups = {group: {name: column.tolist() for name, column in getattr(self, group).items()} for group in GROUPS}
        return {"titles": None if self.titles is None else self.titles.tolist()} | groups

    @classmethod
    def from_lists(cls, size: int, lists: Mapping[str, Any]) -> "Features":
        """A group may also be a list of names and columns, and a missing number None."""
        groups = {
            group: {name: np.array(column, kind).reshape(size) for name, column in dict(lists[group]).items()}
            for group, kind in GROUPS.items()
        }
        return cls(size, None if lists["titles"] is None else np.array(lists["titles"], object).reshape(size), **groups)

    def plus(self, other: "Features") -> "Features":
        """These entries, then the other's, which has the same columns but perhaps no titles."""
        lists, more = self.as_lists(), other.as_lists()
        if self.titles is not None:
            lists["titles"] += more["titles"] or [""] * other.size
        for group in GROUPS:
            for name in lists[group]:
                lists[group][name] += more[group][name]
        return Features.from_lists(self.size + other.size, lists)

    @property
    def _text_columns(self) -> list[Array]:
        return [*([] if self.titles is None else [self.titles]), *self.texts.values()]

    def _values(self, name: str) -> Iterable[list[str]]:
        if name in self.tags:
            return (entry.split("|") for entry in self.tags[name])
        if name in self.categories:
            return [[entry] for entry in self.categories[name]]
        numbers = self.numbers[name]
        known = np.isfinite(numbers)
        levels = np.unique(numbers[known])
        edges = levels if len(levels) <= BINS else np.quantile(numbers[known], np.arange(1, BINS) / BINS)
        bins = np.searchsorted(edges, numbers)
        return [[str(level)] if present else [] for level, present in zip(bins, known, strict=True)]


def incidence(entries: Iterable[Iterable[str]]) -> csr_array:
    """entries x distinct values, a one where the entry holds the value."""
    columns: dict[str, int] = {}
    rows = [sorted({columns.setdefault(value, len(columns)) for value in entry if value}) for entry in entries]
    indices = np.array([column for row in rows for column in row], np.int32)
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return csr_array((np.ones(len(indices), np.float32), indices, indptr), shape=(len(rows), len(columns)))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
