"""What answers where a model cannot: its most similar users for a new history, and popularity for a short list."""

import copy
from functools import cached_property

import numpy as np

from recgrid import kernels
from recgrid.cell.ensemble import Ensemble
from recgrid.cell.score import score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, dense, with_data
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.terminal import say

NEIGHBOURS, SCORES_AT_ONCE = 20, 4_000_000


def for_strangers(adapter: Adapter, train: Train) -> Adapter:
    """The fitted adapter in a form that can score any history."""
    if isinstance(adapter, Ensemble):
        twin = copy.copy(adapter)
        twin.members = {label: for_strangers(member, train) for label, member in adapter.members.items()}
        return twin
    if provides(adapter, "score_histories"):
        return adapter
    say(f"{adapter} cannot score a new history, so it gives the mean scores of the {NEIGHBOURS} most similar users")
    return ByNeighbours(adapter, train)


class ByNeighbours(Adapter):
    """A history's scores are those of the training users most like it, weighted by their cosines."""

    name = "by-neighbours"

    def __init__(self, adapter: Adapter, train: Train) -> None:
        self.adapter, self.train = adapter, train

    @cached_property
    def nearest(self) -> "kernels.Nearest":
        return kernels.Nearest(self.train.matrix, self.train.matrix.T.tocsr(), NEIGHBOURS, self.train.seed)

    def score_histories(self, histories: Histories) -> Array:
        cosines, width = self.nearest(histories.matrix, histories.users), len(self.train.item_ids)
        sums, weights = np.zeros((2, len(histories), width))
        neighbours, step = np.unique(cosines.indices), max(1, SCORES_AT_ONCE // width)
        for start in range(0, len(neighbours), step):
            users = neighbours[start : start + step]
            scores, own = dense(score_users(self.adapter, self.train, users)), cosines[:, users]
            own = with_data(own, own.data.astype(np.float64))
            sums += own @ np.where(np.isinf(scores), 0, scores)
            weights += own @ np.isfinite(scores)
        return np.divide(sums, weights, out=np.full_like(sums, -np.inf), where=weights > 0)


class Popular(Adapter):
    name = "popular"

    def __init__(self, train: Train) -> None:
        likes = train.matrix.sum(axis=0)
        self.scores = np.where(likes > 0, likes, -np.inf).astype(np.float32)

    def score_histories(self, histories: Histories) -> Array:
        return np.broadcast_to(self.scores, (len(histories), len(self.scores)))
