"""The base of models that score by a product of user and item vectors."""

import numpy as np

from recgrid import Adapter, Array


class Factors(Adapter):
    """`fit` sets the vectors, a row for each user and item. Biases are extra columns: see `with_biases`."""

    thread_safe = True
    user_vectors: Array
    item_vectors: Array

    def score(self, users: Array) -> Array:
        scores: Array = self.user_vectors[users] @ self.item_vectors.T
        return scores

    def predict(self, users: Array, items: Array) -> Array:
        pieces = zip(*(np.array_split(each, len(users) // 10_000 + 1) for each in (users, items)), strict=True)
        return np.concatenate([np.einsum("pf,pf->p", self.user_vectors[u], self.item_vectors[i]) for u, i in pieces])


class KnownFactors(Factors):
    """Has no opinion on a user or item without training rows."""

    known: tuple[Array, Array]

    def score(self, users: Array) -> Array:
        return self.score_vectors(self.user_vectors[users], self.known[0][users])

    def score_vectors(self, vectors: Array, known: Array) -> Array:
        scores: Array = vectors @ self.item_vectors.T
        scores[~known] = scores[:, ~self.known[1]] = -np.inf
        return scores

    def predict(self, users: Array, items: Array) -> Array:
        return np.where(self.known[0][users] & self.known[1][items], super().predict(users, items), -np.inf)


def with_biases(users: Array, user_biases: Array, items: Array, item_biases: Array) -> tuple[Array, Array]:
    """Vectors whose products also add the two biases."""
    return (
        np.column_stack([users, user_biases, np.ones_like(user_biases)]),
        np.column_stack([items, np.ones_like(item_biases), item_biases]),
    )


def rescaled(users: Array, items: Array, slope: float, offset: float) -> tuple[Array, Array]:
    """Vectors whose products are the old ones times `slope`, plus `offset`."""
    return with_biases(slope * users, np.full(len(users), offset), items, np.zeros(len(items)))
