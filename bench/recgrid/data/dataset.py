"""A data set in memory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.events import Events
from recgrid.errors import RecgridError


@dataclass(frozen=True)
class Dataset:
    name: str
    events: Events
    """In the canonical order, repeats not yet merged."""
    user_ids: Array
    item_ids: Array
    user_features: Features
    item_features: Features
    notes: tuple[str, ...] = ()
    """What was understood, merged and dropped."""
    test: Events | None = None
    """The events of `--test`, or the data set's own fixed test part, in the same form."""
    no_times: str = "this data has no time column; name it with --columns time=NAME"
    """What to tell someone who needs times where there are none."""

    @cached_property
    def pairs(self) -> Events:
        """The events merged: one entry for each (user, item)."""
        return self.events.merged()

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def summary(self) -> str:
        rows = self.pairs
        kind = "implicit (no ratings)" if rows.counts is None else "implicit, with counts"
        if rows.ratings is not None:
            kind = f"ratings {rows.ratings.min():g} to {rows.ratings.max():g}"
        repeats = len(self.events) - len(rows)
        merged = f"; {repeats:,} repeated rows merged into their pairs" if repeats else ""
        return f"{len(self.user_ids):,} users, {len(self.item_ids):,} items, {len(rows):,} interactions, {kind}{merged}"

    def with_at_least(self, minimum: int) -> "Dataset":
        """Drop users and items with fewer interactions, again and again until none is left to drop."""
        users, items = self.pairs.users, self.pairs.items
        while True:
            user_counts = np.bincount(users, minlength=len(self.user_ids))
            item_counts = np.bincount(items, minlength=len(self.item_ids))
            keep = (user_counts >= minimum)[users] & (item_counts >= minimum)[items]
            if keep.all():
                break
            users, items = users[keep], items[keep]
        if not len(users):
            raise RecgridError(f"--min-interactions {minimum} leaves no interactions; use a lower number")
        # Ids that only the test file has are not this filter's business.
        kept_users, kept_items = np.ones(len(self.user_ids), bool), np.ones(len(self.item_ids), bool)
        kept_users[self.pairs.users], kept_items[self.pairs.items] = False, False
        kept_users[users], kept_items[items] = True, True
        return self._keeping(kept_users, kept_items).noting(
            f"--min-interactions {minimum} dropped {(~kept_users).sum():,} users, {(~kept_items).sum():,} items "
            f"and {len(self.pairs) - len(users):,} interactions"
        )

    def _keeping(self, users: Array, items: Array) -> "Dataset":
        user_codes, item_codes = (np.cumsum(kept, dtype=np.int32) - 1 for kept in (users, items))

        def recoded(rows: Events) -> Events:
            rows = rows.take(users[rows.users] & items[rows.items])
            return replace(rows, users=user_codes[rows.users], items=item_codes[rows.items])

        return replace(
            self,
            events=recoded(self.events),
            test=None if self.test is None else recoded(self.test),
            user_ids=self.user_ids[users],
            item_ids=self.item_ids[items],
            user_features=self.user_features.take(np.flatnonzero(users)),
            item_features=self.item_features.take(np.flatnonzero(items)),
        )
