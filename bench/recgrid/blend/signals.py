"""What a blend knows of a candidate besides its members' scores."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from recgrid.blend.candidates import Candidates
from recgrid.cell.result import Answers
from recgrid.contract.arrays import Array
from recgrid.contract.histories import Histories
from recgrid.contract.outliers import outsized_users
from recgrid.contract.train import Train
from recgrid.data.protocol import Protocol

HALF_LIVES = (0.03, 0.2)
"""Of an item's trends, as shares of all events."""
DECAYS = (1, 0.9, 0.5)
"""In the counts of a user's own items, what each visit weighs relative to the next."""
PRIOR_USERS = 5


class Signals:
    """Counts are taken relative to their means, since a blend learns on part of the data and then serves on all."""

    def __init__(self, train: Train, protocol: Protocol) -> None:
        self.width, self.repeats = len(train.item_ids), protocol.seen == "allow"
        holders = np.bincount(train.ratings.indices, minlength=self.width)
        self.usual_size = train.ratings.nnz / np.count_nonzero(np.diff(train.ratings.indptr))
        columns = [np.log((holders + 1) / (holders[holders > 0].mean() + 1))]
        histories = train.histories
        if protocol.split.keeps_order or self.repeats:
            histories = histories.take(np.flatnonzero(~outsized_users(np.diff(histories.indptr))))
        if protocol.split.keeps_order:
            ages = _ages(histories)
            columns += [self._trend(histories, 0.5 ** (ages / half_life)) for half_life in HALF_LIVES]
        if self.repeats:
            events = np.bincount(histories.items, minlength=self.width)
            usual = events.sum() / holders.sum()
            columns.append(np.log((events + PRIOR_USERS * usual) / (holders + PRIOR_USERS) / usual))
        self.of_items = np.column_stack(columns).astype(np.float32)
        """Popularity; then any trends; then any rate at which users return to the item."""

    def features(self, candidates: Candidates, members: Iterable[Answers], histories: Histories) -> Array:
        """candidates x features: each member's in turn, then the signals."""
        sizes = np.diff(histories.ratings.indptr)
        of_items = self.of_items[candidates.items]
        columns = [candidates.features(answers, self.width) for answers in members]
        columns += [of_items, candidates.spread(np.log((sizes + 1) / (self.usual_size + 1)))]
        if self.repeats:
            counts = [np.log1p(candidates.look_up(self._counts(histories, decay))) for decay in DECAYS]
            owned = counts[0] > 0
            loyalty = candidates.spread(np.log((np.diff(histories.indptr) + 1) / (sizes + 1)))
            columns += [*counts, owned, owned * of_items[:, -1], owned * loyalty, loyalty]
        return np.column_stack(columns).astype(np.float32)

    def _trend(self, histories: Histories, weights: Array) -> Array:
        """How far each item's recent events exceed what its events over the whole span would suggest."""
        recent = np.bincount(histories.items, weights, self.width)
        expected = np.bincount(histories.items, minlength=self.width) * recent.sum() / len(histories.items)
        trend: Array = np.log((recent + 1) / (expected + 1))
        return trend

    def _counts(self, histories: Histories, decay: float) -> csr_array:
        weights = float(decay) ** histories.visits_back
        return csr_array((weights, (histories.owners, histories.items)), shape=(len(histories), self.width))


def _ages(histories: Histories) -> Array:
    """The share of events that are later than each. By the clock, a quiet spell would change the trends' scale."""
    if histories.times is None:
        return histories.shares_back
    return 1 - np.searchsorted(np.sort(histories.times), histories.times, "right") / len(histories.times)
