"""The items that a blend chooses among, and what each member says of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recgrid.cell.rank import Ranking, Request
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, Distinct, padded_rows, pair_keys
from recgrid.contract.train import Train
from recgrid.data.events import changes

PROPOSED, HEARD = 50, 200
"""Each member proposes its best items as candidates, and has a say on those that are among many more of its best."""


@dataclass(frozen=True)
class Candidates:
    """Query q's items are `items[indptr[q]:indptr[q + 1]]`. Values for candidates are arrays in that order."""

    indptr: Array
    items: Array

    @classmethod
    def proposed_by(cls, opinions: Iterable["Opinion"]) -> "Candidates":
        lists = np.hstack([opinion.lists[:, :PROPOSED] for opinion in opinions])
        keys = np.sort(pair_keys(np.arange(len(lists))[:, None], lists)[lists >= 0])
        keys = keys[changes(keys)]
        return cls(np.searchsorted(keys >> 32, np.arange(len(lists) + 1)), keys.astype(np.int32))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def owners(self) -> Array:
        """Each candidate's query."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr))

    def of(self, chosen: Array) -> "Candidates":
        """Of the queries that a mask chooses."""
        return Candidates(np.append(0, np.diff(self.indptr)[chosen].cumsum()), self.items[chosen[self.owners]])

    def reduced(self, how: np.ufunc, values: Array) -> Array:
        """One value for each query; 0 for a query with no candidates."""
        filled = np.diff(self.indptr) > 0
        result = np.zeros(len(self), values.dtype)
        result[filled] = how.reduceat(values, self.indptr[:-1][filled])
        return result

    def spread(self, values: Array) -> Array:
        """From a value for each query, one for each candidate."""
        return np.repeat(values, np.diff(self.indptr))

    def look_up(self, matrix: csr_array) -> Array:
        """Each candidate's entry in a matrix of queries x items."""
        if not len(self.items):
            return np.zeros(0, matrix.dtype)
        entries: Array = matrix[self.owners, self.items]
        return entries

    def block(self, values: Array, width: int) -> Distinct:
        return Distinct((values, self.items, self.indptr.astype(np.int32)), shape=(len(self), width))


@dataclass(frozen=True)
class Opinion:
    """One member's lists for some queries, in which -1 pads."""

    lists: Array
    gaps: Array
    """How far each of the first `HEARD` scores lies above the last of them."""
    width: int

    @classmethod
    def of(cls, member: Adapter, request: Request, train: Train) -> "Opinion":
        ranking = Ranking(replace(request, top=max(request.top, HEARD))).fill(member, train)
        scores, listed = ranking.scores[:, :HEARD], ranking.lists[:, :HEARD] >= 0
        last = np.min(scores, axis=1, keepdims=True, where=listed, initial=np.inf)
        return cls(ranking.lists, np.where(listed, scores - last, 0).astype(np.float32), len(request.allowed))

    def take(self, queries: Array) -> "Opinion":
        return Opinion(self.lists[queries], self.gaps[queries], self.width)

    def places(self, depth: int) -> csr_array:
        """queries x items: each item's place from 1, among the first `depth` of its list."""
        lists = self.lists[:, :depth]
        places = padded_rows(lists, np.broadcast_to(np.arange(1, lists.shape[1] + 1), lists.shape), self.width)
        places.sort_indices()
        return csr_array(places)

    def features(self, candidates: Candidates) -> Array:
        """candidates x 2: the gap, standardised within its query, and the logarithm of the place.

        Neither depends on the member's scale, which changes when it is fitted again. An unlisted item has no gap.
        """
        places = candidates.look_up(self.places(HEARD))
        gaps = np.where(places > 0, self.gaps[candidates.owners, places - 1], 0)
        means, deviations = self.gaps.mean(axis=1), self.gaps.std(axis=1)
        deviations[deviations == 0] = 1
        standardised = (gaps - candidates.spread(means)) / candidates.spread(deviations)
        return np.column_stack([standardised, -np.log(np.where(places > 0, places, 2 * HEARD), dtype=np.float32)])
