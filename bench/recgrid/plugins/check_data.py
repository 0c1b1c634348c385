"""The small synthetic data that `check` works on."""

from dataclasses import replace

import numpy as np

from recgrid.cell.setting import Setting
from recgrid.contract.arrays import Array
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.data.demo import Demo
from recgrid.data.events import Events
from recgrid.data.fold import HELD, TRAINING, Fold
from recgrid.data.histories import Prefixes, Timeline
from recgrid.data.protocol import Protocol
from recgrid.data.random_splits import Holdout

FEWEST_DECIDED = 0.05
"""A model that ties on nearly every pair is at the level of chance."""


class CheckData:
    """Users rate the items of their own taste high, and choose them most. It has every column and feature."""

    def __init__(self, device: str) -> None:
        demo = Demo(users=240, items=90, rows=5400, tastes=3)
        data, (user_tastes, item_tastes) = demo.generate(0), demo.true_tastes(0)
        self.same_taste = user_tastes[:, None] == item_tastes
        liked = self.same_taste[data.events.users, data.events.items]
        ratings = np.where(liked, 4.0, 1.0) + np.random.default_rng(0).integers(2, size=len(liked))
        data = replace(data, events=replace(data.events, ratings=ratings, counts=ratings))
        self.setting = Setting.of(data, Protocol(Holdout(test=0.1), seen="allow"), device=device)
        (self.fold,) = self.setting.protocol.folds(data)
        self.held = self.fold.side(HELD)

    def with_gaps(self) -> Fold:
        """Nothing trains of the first, the last and one other user and item."""
        events, (users, items) = self.fold.events, self.setting.shape
        gaps = np.isin(events.users, (0, 7, users - 1)) | np.isin(events.items, (0, 7, items - 1))
        return Fold.holding(events, gaps | (self.fold.roles == HELD))

    def strangers(self) -> Histories:
        return self._histories(self.fold.side(TRAINING))

    def odd_histories(self) -> Histories:
        """Of strangers: empty ones, ones of a single event, and ones in which every item comes twice."""
        events = self.held.plus(self.held.take(self.held.users % 2 == 0)).sorted()
        return self._histories(events.take(events.users % 5 > 0))

    def preference(self, scores: Array, train: Train) -> float:
        """Of the pairs of unseen items that it tells apart, how often the one of the user's own taste wins."""
        wins = losses = pairs = 0
        for row, unseen, same_taste in zip(scores, train.ratings.toarray() == 0, self.same_taste, strict=True):
            of_taste, other = row[unseen & same_taste, None], row[unseen & ~same_taste]
            wins += (of_taste > other).sum()
            losses += (of_taste < other).sum()
            pairs += of_taste.size * other.size
        return wins / (wins + losses) if wins + losses >= FEWEST_DECIDED * pairs else 0.5

    def _histories(self, events: Events) -> Prefixes:
        """Of strangers."""
        timeline, count = Timeline.plain(events, self.setting.shape, self.setting.protocol), self.setting.shape[0]
        return timeline.histories(np.arange(count)).as_users(np.full(count, -1))
