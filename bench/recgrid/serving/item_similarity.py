"""How alike two items are, whatever the model."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from recgrid import kernels
from recgrid.contract.arrays import Array, Block, dense, occupied
from recgrid.contract.features import incidence, words
from recgrid.contract.train import Train

PRIOR_USERS = 5
"""Each audience counts as this much larger, or two items with one buyer in common would be perfectly alike."""


class ItemSimilarity:
    def __init__(self, train: Train) -> None:
        self.train = train

    def cosines(self, items: Array) -> Block:
        """len(items) x all items: between their audiences; for new stock, which has none, between their features."""
        is_new = ~self.liked[items]
        if not is_new.any():
            return self._by_audience(items)
        return np.where(is_new[:, None], dense(self._by_content(items)), dense(self._by_audience(items)))

    @cached_property
    def liked(self) -> Array:
        return occupied(self.train.matrix)[1]

    @cached_property
    def _by_audience(self) -> "kernels.Product":
        return _cosines(self.train.matrix.T.tocsr(), PRIOR_USERS)

    @cached_property
    def _by_content(self) -> "kernels.Product":
        features = self.train.item_features
        return _cosines(hstack([features.indicators(), incidence(map(words, features.documents()))], format="csr"))


def _cosines(vectors: csr_array, prior: int = 0) -> "kernels.Product":
    units = (diags_array(np.maximum(vectors.sum(axis=1) + prior, 1) ** -0.5) @ vectors).tocsr()
    return kernels.Product(units, units.T.tocsr())
