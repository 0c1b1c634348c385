"""RP3beta (Paudel et al., 2017)."""

from typing import Annotated

import numpy as np

from recgrid import Count, NonNegative, Profile, Search, Train, kernels

from ._graph import degrees, scaled
from ._weights import ItemWeights


class Rp3Beta(ItemWeights):
    """A random walk from your items through their users to other items, with popular ones held back."""

    name = "rp3beta"
    k: Annotated[Count, Search(10, 1000, log=True)] = 100
    alpha: Annotated[NonNegative, Search(0, 1.5)] = 0.75
    """How much less a user with many items counts."""
    beta: Annotated[NonNegative, Search(0, 1)] = 0.3
    """How much a popular item is held back."""

    def fit(self, train: Train) -> None:
        likes = train.matrix
        steps = scaled(likes, degrees(likes, 0) ** -self.alpha, degrees(likes, 1) ** -self.beta)
        walks = kernels.strongest(likes.T.tocsr(), steps, self.k, train.seed, train.threads)
        sums = walks.sum(axis=1)
        self.use(likes, scaled(walks, rows=1 / np.where(sums > 0, sums, 1)))

    def memory(self, data: Profile) -> float:
        return 32 * data.items * min(self.k, data.items) + 32 * data.interactions
