"""Rating kNN with similarities computed in blocks."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Histories, Profile, Train, kernels, occupied

from ._neighbours import Neighbourhood, RatingKnn, means, residuals, similarities, working_memory

USER_DAMPING, ITEM_DAMPING, SWEEPS = 15, 10, 10
"""Surprise's settings for baselines."""


class Knn(RatingKnn):
    """The predictions of surprise-knn, much faster and with no n x n matrix."""

    name = "knn"
    default_rows = ()
    extra_rows = ("based=user,item:sim=pearson-baseline:center=baseline",)

    def fit(self, train: Train) -> None:
        ratings, self.threads = train.ratings, train.threads
        self.mean = ratings.data.mean()
        needs_baselines = self.sim == "pearson-baseline" or self.center == "baseline"
        self.baselines = _baselines(ratings, self.mean) if needs_baselines else None
        by_user = self._compared(ratings, self.baselines)
        self.by_item = by_user.T.tocsr()
        matrix, transposed = (by_user, self.by_item) if self.based == "user" else (self.by_item, by_user)
        self.assemble(train, partial(similarities, matrix, transposed, self.sim, train.threads), self.baselines)

    def score_histories(self, histories: Histories) -> Array:
        ratings, baselines = histories.ratings, None
        if self.baselines:
            baselines = _user_baselines(ratings, self.mean, self.baselines[1]), self.baselines[1]
        offsets, _ = self.centres(ratings, baselines)
        values, similar = self.neighbourhood.values, self.neighbourhood.similar
        if self.based == "user":
            compared = self._compared(ratings, baselines)
            similar = partial(kernels.rating_similarity, compared, self.by_item, measure=self.sim, threads=self.threads)
        else:
            values = residuals(ratings, offsets, self.offsets[1])
        deviations = Neighbourhood(values, self.based == "user", self.k, similar).rows(np.arange(len(histories)))
        return self.finish(deviations, offsets[:, None], occupied(ratings)[0][:, None], slice(None))

    def _compared(self, ratings: csr_array, baselines: tuple[Array, Array] | None) -> csr_array:
        """The values that the similarity is taken over."""
        return residuals(ratings, *baselines) if baselines and self.sim == "pearson-baseline" else ratings

    def memory(self, data: Profile) -> float:
        return working_memory(data.users, data.items, data.interactions, self.based == "user")


def _baselines(ratings: csr_array, mean: float) -> tuple[Array, Array]:
    """Damped user and item biases by alternating least squares. The users' include the mean."""
    users, items = np.full(ratings.shape[0], mean), np.zeros(ratings.shape[1])
    for _ in range(SWEEPS):
        items = means(residuals(ratings, users, np.zeros_like(items)), 1, ITEM_DAMPING)
        users = _user_baselines(ratings, mean, items)
    return users, items


def _user_baselines(ratings: csr_array, mean: float, items: Array) -> Array:
    return mean + means(residuals(ratings, np.full(ratings.shape[0], mean), items), 0, USER_DAMPING)
