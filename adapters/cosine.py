"""Cosine neighbourhoods on likes."""

from typing import Annotated, Literal

from recgrid import Adapter, Array, Block, Count, Profile, Search, Train, kernels
from recgrid.contract.arrays import row

BYTES_PER_NEIGHBOUR, BYTES_PER_LIKE = 28, 16


class UserCF(Adapter):
    """An item scores the summed similarity of those of your k nearest users who have it."""

    name = "usercf"
    thread_safe = True
    k: Annotated[Count, Search(5, 1000, log=True)] = 20

    def fit(self, train: Train) -> None:
        nearest = kernels.nearest(train.matrix, train.matrix.T.tocsr(), self.k, train.seed, train.threads)
        self.scores = kernels.Product(nearest, train.matrix)

    def score(self, users: Array) -> Block:
        return self.scores(users)

    def memory(self, data: Profile) -> float:
        return BYTES_PER_NEIGHBOUR * data.users * min(self.k, data.users) + BYTES_PER_LIKE * data.interactions


class ItemCF(Adapter):
    """An item scores its summed similarity to your items, among each item's k nearest."""

    name = "itemcf"
    thread_safe = True
    k: Annotated[Count, Search(5, 2000, log=True)] = 20
    neighbours: Annotated[Literal["target", "history"], Search()] = "target"
    """Whose k nearest count: those of the item being scored, or those of each item that you have."""

    def fit(self, train: Train) -> None:
        nearest = kernels.nearest(train.matrix.T.tocsr(), train.matrix, self.k, train.seed, train.threads)
        self.likes = train.matrix
        self.weights = nearest if self.neighbours == "history" else nearest.T.tocsr()
        self.scores = kernels.Product(self.likes, self.weights)

    def score(self, users: Array) -> Block:
        return self.scores(users)

    def explain(self, user: int, items: Array) -> Array:
        terms: Array = self.weights[row(self.likes, user)][:, items].toarray().T
        return terms

    def memory(self, data: Profile) -> float:
        return BYTES_PER_NEIGHBOUR * data.items * min(self.k, data.items) + BYTES_PER_LIKE * data.interactions
