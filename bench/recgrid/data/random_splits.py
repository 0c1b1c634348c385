"""Splits that draw pairs, users or items at random."""

from typing import Annotated

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.grammar import Limit
from recgrid.data.events import Events, sort_order
from recgrid.data.fold import CONTEXT, HELD, Fold
from recgrid.data.split import Random, Share, Split


class KFold(Split):
    name = "kfold"
    shown = ("folds",)
    moves_pairs = True
    folds: Annotated[int, Limit(2, 100)] = 5

    @property
    def crossed(self) -> bool:
        return True

    def cut(self, events: Events, random: Random) -> list[Fold]:
        parts = self._parts(events, random)
        return [Fold.holding(events, parts == part) for part in range(self.folds)]

    def _parts(self, events: Events, random: Random) -> Array:
        """The fold that holds out each event."""
        if self.cold is None:
            firsts = events.firsts()
            return _for_events(self._deal(int(firsts.sum()), random), firsts)
        owners = events.columns[self.cold]
        present = np.bincount(owners) > 0
        parts = np.zeros(len(present), np.int8)
        parts[present] = self._deal(int(present.sum()), random)
        return parts.take(owners)

    def _deal(self, count: int, random: Random) -> Array:
        in_turn = np.tile(np.arange(self.folds, dtype=np.int8), count // self.folds + 1)[:count]
        return random.permuted(in_turn)


class ColdItems(KFold):
    name = "cold-items"
    cold = "items"


class ColdUsers(KFold):
    name = "cold-users"
    cold = "users"
    known: Annotated[float, Limit(0, 0.99)] = 0.0
    """The share of each held-out user's items that is given as their history."""

    @property
    def hides_histories(self) -> bool:
        return not self.known

    def cut(self, events: Events, random: Random) -> list[Fold]:
        folds = super().cut(events, random)
        if self.known:
            given = self._history(events, random)
            for fold in folds:
                fold.roles[given & (fold.roles == HELD)] = CONTEXT
        return folds

    def _history(self, events: Events, random: Random) -> Array:
        """Which events are history. A user with two items or more has one on each side at least."""
        firsts = events.firsts()
        users = events.users[firsts]
        sizes = np.bincount(users)
        quotas = np.minimum(np.maximum(np.round(self.known * sizes), 1), sizes - 1)
        shuffled = sort_order(users, random.random(len(users)))
        places = np.arange(len(users)) - (sizes.cumsum() - sizes)[users]
        given = np.empty(len(users), bool)
        given[shuffled] = places < quotas[users]
        return _for_events(given, firsts)


class Holdout(Split):
    name = "holdout"
    shown = ("test",)
    moves_pairs = True
    test: Share = 0.2
    repeats: Annotated[int, Limit(1, 100)] = 1

    @property
    def crossed(self) -> bool:
        return self.repeats > 1

    def cut(self, events: Events, random: Random) -> list[Fold]:
        firsts = self._opens_unit(events)
        units = int(firsts.sum())
        held = np.arange(units) < round(self.test * units)
        return [Fold.holding(events, _for_events(random.permuted(held), firsts)) for _ in range(self.repeats)]

    def _opens_unit(self, events: Events) -> Array:
        """Which events are the first of those that move together."""
        return events.firsts()


class HoldoutOfEvents(Holdout):
    """It validates for a test part that repeats pairs of training."""

    moves_pairs = False

    def _opens_unit(self, events: Events) -> Array:
        return ~events.echoes() if events.chronology else np.ones(len(events), bool)


def _for_events(values: Array, firsts: Array) -> Array:
    """From a value for each pair, one for each event."""
    if len(values) == len(firsts):
        return values
    spread: Array = values[firsts.cumsum(dtype=np.int32) - 1]
    return spread
