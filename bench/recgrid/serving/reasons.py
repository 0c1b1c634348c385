"""Which of a user's items lie behind each recommendation."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from recgrid import kernels
from recgrid.contract.arrays import Array, Distinct, among, dense, pair_keys, row_of_entries
from recgrid.serving.item_similarity import ItemSimilarity

SHOWN = 3
BLOCK_ENTRIES = 4_000_000
EXACT, SIMILAR, REPEAT, NO_HISTORY = "contributions", "most similar", "repeat", "no history"
Link = Callable[[Array, Array], Array]
"""It weighs pairs of a like and a recommended item."""


class Reasons:
    """Recommendation i is of `items[i]`, to the user in row `owners[i]` of `likes`. `owners` is sorted."""

    def __init__(self, similarity: ItemSimilarity, likes: csr_array, owners: Array, items: Array) -> None:
        self.similarity, self.likes, self.owners, self.items = similarity, likes, owners, items
        self.found, self.weights = np.full((len(items), SHOWN), -1), np.zeros((len(items), SHOWN))

    def texts(self, links: Link | None, titles: Array) -> tuple[list[str], Array | str]:
        """The strongest few of the likes for each recommendation, and the basis of those."""
        if links is None:
            is_repeat = among(pair_keys(self.owners, self.items), self._like_keys)
            self._most_similar(np.flatnonzero(~is_repeat))
            names = titles[self.found[self.weights > 0]].tolist()
            bases = np.select([is_repeat, self._sizes[self.owners] == 0], [REPEAT, NO_HISTORY], SIMILAR)
            return self._joined(names), bases.astype(object)
        self._strongest(np.arange(len(self.items)), links)
        shown = self.weights > 0
        terms = zip(titles[self.found[shown]].tolist(), self.weights[shown].tolist(), strict=True)
        return self._joined([f"{name} ({weight:+.3g})" for name, weight in terms]), EXACT

    def _joined(self, names: list[str]) -> list[str]:
        """Items that share a title are named once."""
        ends = (self.weights > 0).sum(axis=1).cumsum().tolist()
        return ["; ".join(dict.fromkeys(names[start:end])) for start, end in pairwise([0, *ends])]

    def _most_similar(self, entries: Array) -> None:
        items = self.items[entries]
        distinct, step = np.unique(items), max(1, BLOCK_ENTRIES // self.likes.shape[1])
        for start in range(0, len(distinct), step):
            part = distinct[start : start + step]
            cosines = dense(self.similarity.cosines(part))
            self._strongest(entries[np.isin(items, part)], partial(_looked_up, cosines, part))

    def _strongest(self, entries: Array, link: Link) -> None:
        step = max(1, BLOCK_ENTRIES // max(int(self._sizes.max()), 1))
        for start in range(0, len(entries), step):
            part = entries[start : start + step]
            sizes, items = self._sizes[self.owners[part]], self.items[part]
            indptr = np.append(0, sizes.cumsum()).astype(np.int32)
            if indptr[-1]:
                places = np.arange(indptr[-1]) + np.repeat(self.likes.indptr[self.owners[part]] - indptr[:-1], sizes)
                liked = self.likes.indices[places]
                weights = link(liked, np.repeat(items, sizes))
                block = Distinct((weights, liked, indptr), (len(part), self.likes.shape[1]))
                self.found[part], self.weights[part] = kernels.top_n(block, SHOWN, 0, items)

    @property
    def _like_keys(self) -> Array:
        return pair_keys(row_of_entries(self.likes), self.likes.indices)

    @cached_property
    def _sizes(self) -> Array:
        sizes: Array = np.diff(self.likes.indptr)
        return sizes


def _looked_up(cosines: Array, rows: Array, likes: Array, items: Array) -> Array:
    """`rows` names the item of each row of the cosines."""
    found: Array = cosines[np.searchsorted(rows, items), likes]
    return found
