"""The items that a blend chooses among, and what each member says of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recgrid.cell.result import Answers
from recgrid.cell.run import DEPTH
from recgrid.contract.arrays import Array, Distinct, padded_rows, pair_keys
from recgrid.data.events import changes

PROPOSED = 50
"""Each member proposes this many of its best items as candidates."""


@dataclass(frozen=True)
class Candidates:
    """Query q's items are `items[indptr[q]:indptr[q + 1]]`. Values for candidates are arrays in that order."""

    indptr: Array
    items: Array

    @classmethod
    def proposed_by(cls, members: Iterable[Answers]) -> "Candidates":
        lists = np.hstack([answers.lists[:, :PROPOSED] for answers in members])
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

    def features(self, answers: Answers, width: int) -> Array:
        """candidates x 2, from one member: the score, standardised within its query, and the logarithm of the rank.

        Neither depends on the member's scale, which changes when it is fitted again. An unlisted item scores as the
        last listed one.
        """
        scores, listed = answers.scores[:, :DEPTH].astype(np.float32), answers.lists[:, :DEPTH] >= 0
        gaps = np.where(listed, scores - np.min(scores, axis=1, keepdims=True, where=listed, initial=np.inf), 0)
        ranks = self.look_up(ranks_of(answers.lists[:, :DEPTH], width))
        means, deviations = gaps.mean(axis=1), gaps.std(axis=1)
        deviations[deviations == 0] = 1
        of_candidates = np.where(ranks > 0, gaps[self.owners, ranks - 1], 0)
        standardised = (of_candidates - self.spread(means)) / self.spread(deviations)
        return np.column_stack([standardised, -np.log(np.where(ranks > 0, ranks, 2 * DEPTH), dtype=np.float32)])


def ranks_of(lists: Array, width: int) -> csr_array:
    """queries x items: each listed item's rank, from 1."""
    ranks = padded_rows(lists, np.broadcast_to(np.arange(1, lists.shape[1] + 1), lists.shape), width)
    ranks.sort_indices()
    return csr_array(ranks)
