"""Cosine neighbourhoods on likes."""

from functools import cached_property
from typing import Annotated, Literal

from recgrid import Adapter, Array, Block, Count, Histories, Profile, Search, Train, kernels

from ._weights import ItemWeights

BYTES_PER_NEIGHBOUR, BYTES_PER_LIKE = 28, 16
SPARSE_BELOW, SMALL_K = 0.002, 50
"""Where fewer than this share of all pairs are likes, most overlaps are of one like, and a few neighbours are noise."""


class UserCF(Adapter):
    """An item scores the summed similarity of those of your k nearest users who have it."""

    name = "usercf"
    deterministic = True
    thread_safe = True
    k: Annotated[Count, Search(5, 1000, log=True)] = 20

    def fit(self, train: Train) -> None:
        self.likes, self.seed = train.matrix, train.seed
        self.neighbours = self.nearest(self.likes, train.histories.users, train.threads)

    @cached_property
    def nearest(self) -> "kernels.Nearest":
        return kernels.Nearest(self.likes, self.likes.T.tocsr(), self.k, self.seed)

    @cached_property
    def scores(self) -> "kernels.Product":
        return kernels.Product(self.neighbours, self.likes)

    def score(self, users: Array) -> Block:
        return self.scores(users)

    def score_histories(self, histories: Histories) -> Block:
        return kernels.Product(self.nearest(histories.matrix, histories.users), self.likes)()

    def advice(self, data: Profile) -> str | None:
        return _larger_k(self.name, self.k, data)

    def memory(self, data: Profile) -> float:
        return BYTES_PER_NEIGHBOUR * data.users * min(self.k, data.users) + BYTES_PER_LIKE * data.interactions


class ItemCF(ItemWeights):
    """An item scores its summed similarity to your items, among each item's k nearest."""

    name = "itemcf"
    k: Annotated[Count, Search(5, 2000, log=True)] = 20
    neighbours: Annotated[Literal["target", "history"], Search()] = "target"
    """Whose k nearest count: those of the item being scored, or those of each item that you have."""

    def fit(self, train: Train) -> None:
        nearest = kernels.nearest(train.matrix.T.tocsr(), train.matrix, self.k, train.seed, train.threads)
        self.use(train.matrix, nearest if self.neighbours == "history" else nearest.T.tocsr())

    def advice(self, data: Profile) -> str | None:
        return _larger_k(self.name, self.k, data)

    def memory(self, data: Profile) -> float:
        return BYTES_PER_NEIGHBOUR * data.items * min(self.k, data.items) + BYTES_PER_LIKE * data.interactions


def _larger_k(name: str, k: int, data: Profile) -> str | None:
    if k <= SMALL_K and data.interactions < SPARSE_BELOW * data.users * data.items:
        return f"on data this sparse, a larger k can do far better; try {name}:k=100,500"
    return None
