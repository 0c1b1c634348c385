"""The base of models that score by weights between items."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, issparse

from recgrid import Adapter, Array, Block, Histories, kernels


class ItemWeights(Adapter):
    """An item scores the sum of the weights that lead to it from your likes. `fit` ends with `use`."""

    deterministic = True
    thread_safe = True

    def use(self, likes: csr_array, weights: Block) -> None:
        """The weights are items x items, dense or sparse."""
        self.likes, self.weights = likes, weights

    @cached_property
    def scores(self) -> Callable[[Array | None], Block]:
        return self._scorer(self.likes)

    def score(self, users: Array) -> Block:
        return self.scores(users)

    def score_histories(self, histories: Histories) -> Block:
        return self._scorer(histories.matrix)(None)

    def links(self, likes: Array, items: Array) -> Array:
        return np.asarray(self.weights[likes, items])

    def _scorer(self, likes: csr_array) -> Callable[[Array | None], Block]:
        """It takes the rows of `likes` to score."""
        if issparse(self.weights):
            return kernels.Product(likes, self.weights)
        return partial(kernels.sum_rows, likes, self.weights)
