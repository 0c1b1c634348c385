"""The baselines that every table needs."""

import numpy as np

from recgrid import Array, Train

from ._unpersonalised import Unpersonalised


class Popularity(Unpersonalised):
    """The items with the most likes, for everyone."""

    name = "popularity"
    deterministic = True

    def fit(self, train: Train) -> None:
        self.scores = train.matrix.sum(axis=0)


class Random(Unpersonalised):
    """Every item scores the same, so the evaluator's seeded tie-break draws the list."""

    name = "random"

    def fit(self, train: Train) -> None:
        self.scores = np.zeros(len(train.item_ids), np.float32)


class Mean(Unpersonalised):
    """The mean of the training ratings, for every pair."""

    name = "mean"
    predicts_ratings = True
    deterministic = True

    def fit(self, train: Train) -> None:
        self.scores = np.full(len(train.item_ids), train.ratings.data.mean())

    def predict(self, users: Array, items: Array) -> Array:
        return self.scores.take(items)
