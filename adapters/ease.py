"""EASE (Steck, 2019), with the dropout of his EDLAE (2020), and a sparse form for large catalogues."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Block, Count, Limit, NonNegative, Positive, Profile, Search, Skip, Train, kernels

from ._graph import scaled
from ._weights import ItemWeights

FEW_USERS = 0.6
"""Below this many users for each item, inverting the users' Gram matrix is the cheaper way."""
PRIOR_LIKES = 1
"""With fewer recent likes than this, an item shows no trend."""


class Ease(ItemWeights):
    """Ridge regression of each item on all the others, in closed form."""

    name = "ease"
    libraries = {"scipy.linalg": "scipy"}
    reg: Annotated[Positive, Search(1, 20_000, log=True)] = 500
    dropout: Annotated[float, Limit(0, 0.99), Search(0, 0.9)] = 0
    """Adds a penalty that grows with an item's popularity."""
    neighbours: Count | None = None
    """Regress each item on only this many nearest by cosine, which needs no items x items matrix."""
    recency: NonNegative = 0
    """Scales each item's score by this power of how far its recent sales exceed its usual ones."""

    @property
    def needs(self) -> tuple[str, ...]:
        return ("order",) if self.recency else ()

    @property
    def lighter(self) -> str:
        return "itemcf" if self.neighbours else "ease:neighbours=100:reg=100:dropout=0.5"

    def fit(self, train: Train) -> None:
        likes, by_item = train.matrix, train.matrix.T.tocsr()
        penalties = self.reg + self.dropout / (1 - self.dropout) * np.diff(by_item.indptr)
        weights: Block
        if self.neighbours:
            nearest = kernels.nearest(by_item, likes, self.neighbours, train.seed, train.threads)
            weights = kernels.local_ridge(by_item, nearest, penalties, train.threads).T.tocsr()
        else:
            weights = self._dense_weights(likes, by_item, penalties, train.threads)
        if self.recency:
            boosts = _trends(train) ** self.recency
            weights = scaled(weights, columns=boosts) if self.neighbours else np.multiply(weights, boosts, out=weights)
        self.use(likes, weights)

    def _dense_weights(self, likes: csr_array, by_item: csr_array, penalties: Array, threads: int) -> Array:
        if self._by_users(*likes.shape):  # the same inverse, times reg, through Woodbury's identity
            solved = kernels.sum_rows(by_item, self._inverse(likes, by_item, self.reg, threads))
            inverse = kernels.sum_rows(by_item, -solved.T)
            np.fill_diagonal(inverse, inverse.diagonal() + 1)
        else:
            inverse = self._inverse(by_item, likes, penalties, threads)
        inverse /= -inverse.diagonal()
        np.fill_diagonal(inverse, 0)
        return inverse

    def _by_users(self, users: int, items: int) -> bool:
        return users < FEW_USERS * items and not self.dropout

    def _inverse(self, rows: csr_array, transposed: csr_array, penalties: Array | float, threads: int) -> Array:
        """Of the rows' Gram matrix with the penalties added to its diagonal."""
        from scipy.linalg import lapack

        gram = kernels.gram(rows, transposed, threads)
        np.fill_diagonal(gram, gram.diagonal() + penalties)
        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise Skip(f"reg={self.reg:g} is too small to invert this data's Gram matrix; raise it")
        return kernels.mirror(lapack.spotri(factor, lower=True, overwrite_c=True)[0].T)

    def memory(self, data: Profile) -> float:
        shared = 16 * data.interactions + (100 * data.events if self.recency else 0)
        if self.neighbours:
            overlaps = min(8 * data.items * data.interactions / 500, 250e6)  # with the most popular items
            nearest = 32 * data.items * min(self.neighbours, data.items)
            return shared + nearest + overlaps + 16 * data.interactions + 30e6
        solved = 12 * data.users * data.items if self._by_users(data.users, data.items) else 0
        return shared + 4.2 * data.items**2 + solved


def _trends(train: Train) -> Array:
    """Each item's share of the recent likes over its share of all, pulled towards 1."""
    recent, ever = train.histories.trend(), train.histories.trend(np.inf)
    expected = ever * recent.sum() / ever.sum()
    return np.asarray((recent + PRIOR_LIKES) / (expected + PRIOR_LIKES), np.float32)
