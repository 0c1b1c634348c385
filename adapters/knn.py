"""Rating kNN with similarities computed in blocks."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Profile, Train, kernels

from ._neighbours import RatingKnn, means, residuals, working_memory

USER_DAMPING, ITEM_DAMPING, SWEEPS = 15, 10, 10
"""Surprise's settings for baselines."""


class Knn(RatingKnn):
    """The predictions of surprise-knn, much faster and with no n x n matrix."""

    name = "knn"
    default_rows = ()
    extra_rows = ("based=user,item:sim=pearson-baseline:center=baseline",)

    def fit(self, train: Train) -> None:
        baselines = _baselines(train.ratings) if "baseline" in self.sim + self.center else None
        values = residuals(train.ratings, *baselines) if baselines and "baseline" in self.sim else train.ratings
        own, other = (values, values.T.tocsr()) if self.based == "user" else (values.T.tocsr(), values)
        similar = partial(kernels.rating_similarity, own, other, measure=self.sim, threads=train.threads)
        self.assemble(train, similar, baselines)

    def memory(self, data: Profile) -> float:
        return working_memory(data.users, data.items, data.interactions, self.based == "user")


def _baselines(ratings: csr_array) -> tuple[Array, Array]:
    """Damped user and item biases by alternating least squares."""
    mean = np.full(ratings.shape[0], ratings.data.mean())
    users, items = mean, np.zeros(ratings.shape[1])
    for _ in range(SWEEPS):
        items = means(residuals(ratings, users, 0 * items), 1, ITEM_DAMPING)
        users = mean + means(residuals(ratings, mean, items), 0, USER_DAMPING)
    return users, items
