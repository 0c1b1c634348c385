"""EASE (Steck, 2019)."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Array, Histories, Positive, Profile, Search, Skip, Train, columns_of, kernels

FEW_USERS = 0.6
"""Below this many users for each item, inverting the users' Gram matrix is the cheaper way."""


class Ease(Adapter):
    """Ridge regression of each item on all the others, in closed form."""

    name = "ease"
    libraries = {"scipy.linalg": "scipy"}
    lighter = "itemcf"
    deterministic = True
    thread_safe = True
    reg: Annotated[Positive, Search(1, 20_000, log=True)] = 500

    def fit(self, train: Train) -> None:
        self.likes, by_item = train.matrix, train.matrix.T.tocsr()
        users, items = self.likes.shape
        if users < FEW_USERS * items:  # the same inverse, times reg, through Woodbury's identity
            solved = kernels.sum_rows(by_item, self._inverse(self.likes, by_item, train.threads))
            inverse = kernels.sum_rows(by_item, -solved.T)
            np.fill_diagonal(inverse, inverse.diagonal() + 1)
        else:
            inverse = self._inverse(by_item, self.likes, train.threads)
        inverse /= -inverse.diagonal()
        np.fill_diagonal(inverse, 0)
        self.weights = inverse

    def _inverse(self, rows: csr_array, transposed: csr_array, threads: int) -> Array:
        """Of the rows' Gram matrix plus reg on its diagonal."""
        from scipy.linalg import lapack

        gram = kernels.gram(rows, transposed, threads)
        np.fill_diagonal(gram, gram.diagonal() + self.reg)
        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise Skip(f"reg={self.reg:g} is too small to invert this data's Gram matrix; raise it")
        return kernels.mirror(lapack.spotri(factor, lower=True, overwrite_c=True)[0].T)

    def score(self, users: Array) -> Array:
        return kernels.sum_rows(self.likes, self.weights, users)

    def score_histories(self, histories: Histories) -> Array:
        return kernels.sum_rows(histories.matrix, self.weights)

    def explain(self, user: int, items: Array) -> Array:
        terms: Array = self.weights[np.ix_(columns_of(self.likes, user), items)].T
        return terms

    def memory(self, data: Profile) -> float:
        solved = 12 * data.users * data.items if data.users < FEW_USERS * data.items else 0
        return 4.2 * data.items**2 + solved + 16 * data.interactions
