"""The floors that every table needs."""

import numpy as np

from recgrid import Adapter, Array, Train


class Popularity(Adapter):
    """The items with the most likes, for everyone."""

    name = "popularity"
    personalised = False
    thread_safe = True

    def fit(self, train: Train) -> None:
        self.likes = train.matrix.sum(axis=0)

    def score(self, users: Array) -> Array:
        return np.broadcast_to(self.likes, (len(users), len(self.likes)))


class Random(Adapter):
    """Every item scores the same, so the evaluator's seeded tie-break draws the list."""

    name = "random"
    personalised = False
    thread_safe = True

    def fit(self, train: Train) -> None:
        self.width = len(train.item_ids)

    def score(self, users: Array) -> Array:
        return np.zeros((len(users), self.width), np.float32)
