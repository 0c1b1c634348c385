"""EASE (Steck, 2019)."""

from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Positive, Profile, Search, Skip, Train, kernels
from recgrid.arrays import row


class Ease(Adapter):
    """Ridge regression of each item on all the others, in closed form."""

    name = "ease"
    libraries = {"scipy.linalg": "scipy"}
    lighter = "itemcf"
    thread_safe = True
    reg: Annotated[Positive, Search(1, 20_000, log=True)] = 500

    def fit(self, train: Train) -> None:
        from scipy.linalg import lapack

        self.likes = train.matrix
        gram = kernels.gram(train.matrix.T.tocsr(), train.matrix, train.threads)
        np.fill_diagonal(gram, gram.diagonal() + self.reg)
        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise Skip(f"reg={self.reg:g} is too small to invert this data's Gram matrix; raise it")
        inverse = kernels.mirror(lapack.spotri(factor, lower=True, overwrite_c=True)[0].T)
        inverse /= -inverse.diagonal()
        np.fill_diagonal(inverse, 0)
        self.weights = inverse

    def score(self, users: Array) -> Array:
        return kernels.sum_rows(self.likes, users, self.weights)

    def explain(self, user: int, items: Array) -> Array:
        terms: Array = self.weights[np.ix_(row(self.likes, user), items)].T
        return terms

    def memory(self, data: Profile) -> float:
        return 4.2 * data.items**2 + 16 * data.interactions
