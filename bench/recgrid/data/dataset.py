"""A data set in memory."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.events import Events
from recgrid.data.fold import SavedFolds
from recgrid.errors import RecgridError


class PrivateNote(str):
    """A note that quotes the data. The terminal shows it, and no file keeps it."""


@dataclass(frozen=True)
class Described:
    """Users or items that only a features file names."""

    ids: Array
    features: Features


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
    is_public: bool = False
    """It is `demo` or a named set, so a report may show what some of its users did."""
    user_filters: tuple[str, ...] = ()
    """Each `--where` that names users."""
    saved: SavedFolds | None = None
    """The folds of a folder that `recgrid split` wrote."""
    new_users: Described | None = None
    new_items: Described | None = None

    @cached_property
    def pairs(self) -> Events:
        """The events merged: one entry for each (user, item)."""
        return self.events.merged()

    @property
    def item_names(self) -> Array:
        """What to call each item: its title, else its id."""
        titles = self.item_features.titles
        return self.item_ids if titles is None else np.where(titles == "", self.item_ids, titles)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def summary(self) -> str:
        pairs = self.pairs
        kind = "implicit (no ratings)" if pairs.counts is None else "implicit, with counts"
        if pairs.ratings is not None:
            kind = f"ratings {pairs.ratings.min():g} to {pairs.ratings.max():g}"
        sizes = f"{len(self.user_ids):,} users, {len(self.item_ids):,} items, {len(pairs):,} interactions"
        repeats = int((~self.events.firsts()).sum())
        return f"{sizes}, {kind}" + (f"; {repeats:,} more events repeat a pair" if repeats else "")

    def whole(self) -> "Dataset":
        """With its test part among the other events, and no folds."""
        if self.saved is not None:  # folds that came from `--test` keep a pair's held-out events last
            return replace(self, events=self.events.sorted(), saved=None)
        if self.test is None:
            return self
        return replace(self, events=self.events.plus(self.test).sorted(), test=None)

    def with_new_users(self) -> "Dataset":
        """They follow the others, whose positions stay as they are."""
        if (new := self.new_users) is None:
            return self
        ids, features = np.append(self.user_ids, new.ids), self.user_features.plus(new.features)
        return replace(self, user_ids=ids, user_features=features, new_users=None)

    def with_new_items(self) -> "Dataset":
        if (new := self.new_items) is None:
            return self
        ids, features = np.append(self.item_ids, new.ids), self.item_features.plus(new.features)
        return replace(self, item_ids=ids, item_features=features, new_items=None)

    def with_at_least(self, minimum: int) -> "Dataset":
        """Without the users and items that `core` drops."""
        if minimum == 1:
            return self
        kept = core(self.pairs, minimum)
        # Ids that only the test file or a features file has are not this filter's business.
        users, items = np.ones(len(self.user_ids), bool), np.ones(len(self.item_ids), bool)
        users[self.events.users], items[self.events.items] = False, False
        users[kept.users], items[kept.items] = True, True
        return self._keeping(users, items).noting(
            f"--min-interactions {minimum} dropped {(~users).sum():,} users, {(~items).sum():,} items "
            f"and {len(self.pairs) - len(kept):,} interactions"
        )

    def _keeping(self, users: Array, items: Array) -> "Dataset":
        user_codes, item_codes = (np.cumsum(kept, dtype=np.int32) - 1 for kept in (users, items))

        def recoded(events: Events) -> Events:
            kept = events.take(users[events.users] & items[events.items])
            return replace(kept, users=user_codes[kept.users], items=item_codes[kept.items])

        return replace(
            self,
            events=recoded(self.events),
            test=None if self.test is None else recoded(self.test),
            user_ids=self.user_ids[users],
            item_ids=self.item_ids[items],
            user_features=self.user_features.take(np.flatnonzero(users)),
            item_features=self.item_features.take(np.flatnonzero(items)),
        )


def core(pairs: Events, minimum: int) -> Events:
    """Drop the pairs of users and items that have fewer, again and again until none is left to drop."""
    pairs = Events(pairs.users, pairs.items)
    while True:
        enough = (np.bincount(pairs.users) >= minimum)[pairs.users] & (np.bincount(pairs.items) >= minimum)[pairs.items]
        if not enough.any():
            raise RecgridError(f"--min-interactions {minimum} leaves no interactions; use a lower number")
        if enough.all():
            return pairs
        pairs = pairs.take(enough)


def place_of(text: str, places: Mapping[str, int]) -> int:
    """The position of an id that may have been through another program; -1 if it is unknown.

    A data frame ends a whole number in `.0`, and our CSV files guard a formula with `'`.
    """
    if text in places:
        return places[text]
    text = unicodedata.normalize("NFC", text).strip()
    spellings = (text, text.removesuffix(".0"), text.removeprefix("'"), text.replace("\N{NO-BREAK SPACE}", " "))
    return next((places[each] for each in spellings if each in places), -1)
