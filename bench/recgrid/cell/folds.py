"""A fold's two sides: what the adapter is given, and what only the evaluator knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen
from recgrid.contract.features import Features
from recgrid.contract.train import Profile, Train
from recgrid.data.dataset import Dataset
from recgrid.data.splits import Fold

HEAD_SHARE = 0.2
"""The long tail is every item outside this share of the most popular."""


@dataclass(frozen=True)
class Setting:
    """What every fold of a run shares."""

    user_ids: Array
    item_ids: Array
    user_features: Features
    item_features: Features
    relevant: float | None
    seed: int
    threads: int

    @classmethod
    def of(cls, data: Dataset, relevant: float | None = None, seed: int = 0, threads: int = 1) -> "Setting":
        return cls(data.user_ids, data.item_ids, data.user_features, data.item_features, relevant, seed, threads)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_ids), len(self.item_ids)

    def profile(self, fold: Fold) -> Profile:
        rows, kept = fold.rows, ~fold.held
        scale = (1.0, 1.0) if rows.ratings is None else _scale(rows.ratings[kept])
        has = rows.counts is not None, rows.times is not None
        return Profile(*self.shape, int(kept.sum()), scale, *has, self.user_features, self.item_features)

    def train(self, fold: Fold) -> Train:
        """Fresh read-only copies, which share no memory with anything held out."""
        rows = fold.rows.take(~fold.held)
        bounds = np.arange(self.shape[0] + 1, dtype=np.int32)

        def matrix(users: Array, items: Array, values: Array) -> csr_array:
            result = csr_array((values, items, np.searchsorted(users, bounds).astype(np.int32)), shape=self.shape)
            result.data, result.indices, result.indptr = map(frozen, (result.data, result.indices, result.indptr))
            result.has_canonical_format = True
            return result

        def over_rows(values: Array | None) -> csr_array | None:
            return None if values is None else matrix(rows.users, rows.items, values)

        ratings = np.ones(len(rows)) if rows.ratings is None else rows.ratings
        liked = slice(None) if self.relevant is None else ratings >= self.relevant
        return Train(
            matrix=matrix(rows.users[liked], rows.items[liked], np.ones(len(ratings[liked]), np.float32)),
            ratings=over_rows(ratings),
            counts=over_rows(rows.counts),
            times=over_rows(rows.times),
            user_ids=frozen(self.user_ids),
            item_ids=frozen(self.item_ids),
            user_features=self.user_features.take(np.arange(self.shape[0])),
            item_features=self.item_features.take(np.arange(self.shape[1])),
            scale=_scale(ratings),
            seed=self.seed,
            threads=self.threads,
        )


def _scale(ratings: Array) -> tuple[float, float]:
    return float(ratings.min()), float(ratings.max())


class HeldOut:
    """The held-out rows of a fold, and who and what counts in it."""

    def __init__(self, setting: Setting, fold: Fold) -> None:
        self.fold = fold
        self.rows = rows = fold.rows.take(np.flatnonzero(fold.held))
        n_users, n_items = setting.shape
        sizes = np.bincount(rows.users, minlength=n_users)
        self.users = np.flatnonzero(sizes).astype(np.int32)
        self.owners = np.repeat(np.arange(len(self.users)), sizes[self.users])
        """For each held-out row, its user's position in `users`."""
        histories = np.diff(np.searchsorted(fold.rows.users, np.arange(n_users + 1, dtype=np.int32))) - sizes
        self.history = histories[self.users]
        self.training_users = int((histories > 0).sum())
        self.median_history = float(np.median(histories[histories > 0]))
        held_items = np.bincount(rows.items, minlength=n_items)
        self.holders = np.bincount(fold.rows.items, minlength=n_items) - held_items
        self.allowed = held_items > 0 if fold.cold == "items" else self.holders > 0
        self.relevant = np.ones(len(rows), bool)
        if setting.relevant is not None and rows.ratings is not None:
            self.relevant = rows.ratings >= setting.relevant
        self.wanted = self.per_user(self.relevant).astype(np.int64)
        self.counted = (self.wanted > 0) & ((self.history > 0) | (fold.cold == "users"))
        """The users of the ranking table."""

    def per_user(self, values: Array) -> Array:
        return np.bincount(self.owners, values, len(self.users))

    @cached_property
    def tail(self) -> Array:
        """Which items are in the long tail; equally popular items share a side."""
        tail: Array = self.holders <= np.quantile(self.holders[self.holders > 0], 1 - HEAD_SHARE)
        return tail

    def counts(self) -> dict[str, int]:
        """What the report says of this fold."""
        return {
            "training rows": len(self.fold.rows) - len(self.rows),
            "held-out rows": len(self.rows),
            "users ranked": int(self.counted.sum()),
            "users with nothing held out": self.training_users - int((self.history > 0).sum()),
            "users with no relevant held-out item": int((self.wanted == 0).sum()),
            "users with no history": int((self.history == 0).sum()),
            "held-out rows of users with no history": int((self.history == 0)[self.owners].sum()),
            "held-out rows of items unknown to training": int((self.holders == 0)[self.rows.items].sum()),
            "held-out pairs dropped as also in training": self.fold.dropped,
        }
