"""Non-negative matrix factorisation under generalised Kullback-Leibler divergence."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Array, Count, NonNegative, Profile, Search, Train, occupied, row_of_entries, with_data

from ._factors import Factors, KnownFactors, rescaled

TINY = 1e-12


class NmfKl(KnownFactors):
    """Non-negative factors fitted to the observed ratings only, by multiplicative updates."""

    name = "nmf-kl"
    default_rows = ()
    predicts_ratings = True
    factors: Annotated[Count, Search(2, 100, log=True)] = 15
    epochs: Annotated[Count, Search(20, 300, log=True)] = 100
    reg: Annotated[NonNegative, Search(0.1, 100, log=True)] = 3
    """Pulls each vector towards the flat one that predicts the mean, as this many ratings would."""

    def fit(self, train: Train) -> None:
        lowest, random = min(train.scale[0], 0), np.random.default_rng(train.seed)
        ratings = with_data(train.ratings, train.ratings.data - lowest)
        self.known = occupied(ratings)
        flat = np.sqrt(ratings.data.mean() / self.factors)
        self.user_vectors, self.item_vectors = (
            flat * random.uniform(0.5, 1.5, (n, self.factors)) for n in ratings.shape
        )
        rated, users = with_data(ratings, np.ones(ratings.nnz)), row_of_entries(ratings)

        def ratios() -> csr_array:
            return with_data(ratings, ratings.data / (Factors.predict(self, users, ratings.indices) + TINY))

        def updated(vectors: Array, others: Array, ratio: csr_array, mask: csr_array) -> Array:
            numerator = vectors * (ratio @ others) + self.reg * flat**2
            return np.asarray(numerator / (mask @ others + self.reg * flat + TINY))

        for _ in range(self.epochs):
            self.user_vectors = updated(self.user_vectors, self.item_vectors, ratios(), rated)
            self.item_vectors = updated(self.item_vectors, self.user_vectors, ratios().T, rated.T)
        if lowest:
            self.user_vectors, self.item_vectors = rescaled(self.user_vectors, self.item_vectors, 1, lowest)

    def memory(self, data: Profile) -> float:
        return 40 * self.factors * (data.users + data.items) + 48 * data.interactions
