"""How alike two items are, whatever the model."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from recgrid import kernels
from recgrid.contract.arrays import Array, Block, dense, occupied
from recgrid.contract.features import incidence, words
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset

PRIOR_USERS = 5
"""Each audience counts as this much larger, or two items with one buyer in common would be perfectly alike."""


class ItemSimilarity:
    """An item is a position in `with_new_items`, which begins with the model's. Only those are ever found similar."""

    def __init__(self, train: Train, data: Dataset) -> None:
        self.train, self.data = train, data

    def cosines(self, items: Array) -> Block:
        """Between the items' audiences; for a new item, which has none, between their features."""
        is_new = ~self.is_liked(items)
        if not is_new.any():
            return self._by_audience(items)
        by_content = dense(self._by_content(items))[:, : len(self._liked)]
        return np.where(is_new[:, None], by_content, dense(self._by_audience(np.where(is_new, 0, items))))

    def is_liked(self, items: Array) -> Array:
        liked: Array = (items < len(self._liked)) & self._liked.take(items, mode="clip")
        return liked

    @cached_property
    def with_new_items(self) -> Dataset:
        return self.data.with_new_items()

    @cached_property
    def _liked(self) -> Array:
        return occupied(self.train.matrix)[1]

    @cached_property
    def _by_audience(self) -> "kernels.Product":
        return _cosines(self.train.matrix.T.tocsr(), PRIOR_USERS)

    @cached_property
    def _by_content(self) -> "kernels.Product":
        features = self.with_new_items.item_features
        return _cosines(hstack([features.indicators(), incidence(map(words, features.documents()))], format="csr"))


def _cosines(vectors: csr_array, prior: int = 0) -> "kernels.Product":
    units = (diags_array(np.maximum(vectors.sum(axis=1) + prior, 1) ** -0.5) @ vectors).tocsr()
    return kernels.Product(units, units.T.tocsr())
