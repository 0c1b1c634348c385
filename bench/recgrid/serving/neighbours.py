"""Scoring a new history with a model that knows only its training users."""

from functools import cached_property

import numpy as np

from recgrid import kernels
from recgrid.cell.rank import needs_history
from recgrid.cell.score import score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, dense
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.terminal import say

NEIGHBOURS, SCORES_AT_ONCE = 20, 4_000_000


def for_any_history(adapter: Adapter, train: Train, label: str) -> Adapter:
    return adapter if provides(adapter, "score_histories") else ByNeighbours(adapter, train, label)


class ByNeighbours(Adapter):
    """A history's scores are those of the training users most like it, weighted by their cosines."""

    name = "by-neighbours"

    def __init__(self, adapter: Adapter, train: Train, label: str) -> None:
        self.adapter, self.train, self.label = adapter, train, label

    @property
    def predicts_ratings(self) -> bool:
        return self.adapter.predicts_ratings

    @property
    def personalised(self) -> bool:
        return self.adapter.personalised

    @property
    def scores_new_users(self) -> bool:
        return self.adapter.scores_new_users

    @cached_property
    def nearest(self) -> "kernels.Nearest":
        say(
            f"{self.label} cannot score a new history, "
            f"so it gives the mean scores of the {NEIGHBOURS} most similar users"
        )
        return kernels.Nearest(self.train.matrix, self.train.matrix.T.tocsr(), NEIGHBOURS, self.train.seed)

    def score_histories(self, histories: Histories) -> Array:
        has_no_likes = np.diff(histories.matrix.indptr) == 0
        scores = np.full((len(histories), len(self.train.item_ids)), -np.inf)
        if not has_no_likes.all():
            scores = self._mean_of_neighbours(histories)
        if has_no_likes.any() and not needs_history(self.adapter):
            users = histories.users[has_no_likes]
            anyone = users if self.scores_new_users else np.zeros_like(users)  # all users get the same order
            scores[has_no_likes] = dense(score_users(self.adapter, self.train, anyone))
        return scores

    def _mean_of_neighbours(self, histories: Histories) -> Array:
        cosines, width = self.nearest(histories.matrix, histories.users), len(self.train.item_ids)
        sums, weights = np.zeros((2, len(histories), width))
        neighbours, step = np.unique(cosines.indices), max(1, SCORES_AT_ONCE // width)
        for start in range(0, len(neighbours), step):
            users = neighbours[start : start + step]
            scores, similarities = dense(score_users(self.adapter, self.train, users)), cosines[:, users].astype(float)
            sums += similarities @ np.where(np.isinf(scores), 0, scores)
            weights += similarities @ np.isfinite(scores)
        return np.divide(sums, weights, out=np.full_like(sums, -np.inf), where=weights > 0)
