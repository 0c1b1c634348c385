"""Session neighbours: V-SKNN (Ludewig and Jannach, 2018)."""

from functools import cached_property
from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Block, Count, Histories, Limit, Profile, Search, Train, kernels

from ._graph import degrees, scaled
from ._recency import recent


class Sknn(Adapter):
    """An item scores the summed similarity of the sessions that hold it, among the k most like your latest items."""

    name = "sknn"
    default_rows = ()
    needs = ("order",)
    deterministic = True
    thread_safe = True
    k: Annotated[Count, Search(20, 1000, log=True)] = 100
    sample: Annotated[Count, Search(100, 10_000, log=True)] = 1000
    """Only this many of the latest sessions that share an item are compared."""
    decay: Annotated[float, Limit(0, 1), Search(0.1, 1)] = 0.6
    """What each of your likes weighs, relative to the next."""
    damping: Annotated[float, Limit(0, 1), Search(0, 0.7)] = 0.3
    """An item's score is divided by its sessions to this power."""

    def fit(self, train: Train) -> None:
        order = _latest_first(train.histories)
        self.places, self.likes = np.argsort(order), train.matrix[order]
        self.votes = scaled(self.likes, columns=degrees(self.likes, 1) ** -self.damping)

    @cached_property
    def nearest(self) -> "kernels.Sessions":
        return kernels.Sessions(scaled(self.likes, degrees(self.likes, 0) ** -0.5), self.k, self.sample)

    def score_histories(self, histories: Histories) -> Block:
        selves = np.where(histories.users < 0, -1, self.places[histories.users])
        return kernels.Product(self.nearest(recent(histories, self.decay), selves), self.votes)()

    def memory(self, data: Profile) -> float:
        return 100 * data.events + 20 * self.k * min(data.users, 8192)


def _latest_first(histories: Histories) -> Array:
    """The users, by the time of their last event. Without times, any fixed order gives a fair sample."""
    ends = np.zeros(len(histories))
    if histories.times is not None:
        ends = histories.times[histories.indptr[1:] - 1]  # an empty history shares no item, so any time will do
    return np.argsort(ends, kind="stable")[::-1]
