"""Synthetic data of any size, with planted tastes."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from recgrid.contract.arrays import Array, among, pair_keys
from recgrid.contract.features import Features
from recgrid.contract.grammar import Configurable, Limit
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events, changes, sort_order
from recgrid.errors import RecgridError
from recgrid.machine import available_memory, size

THEMES = (
    "space",
    "garden",
    "pirate",
    "robot",
    "dragon",
    "ocean",
    "desert",
    "winter",
    "circus",
    "jungle",
    "castle",
    "jazz",
)
NOUNS = ("story", "quest", "tales", "diary", "legend", "nights", "secret", "return")
LOYALTY = 0.8
"""The share of a user's draws that come from their own taste."""
START, SPAN = 1_600_000_000, 2 * 365 * 86_400
BYTES_PER_ROW = 80


class Demo(Configurable):
    """Each user and item has one taste. Users mostly choose, and rate higher, items of their own."""

    name = "demo"
    users: Annotated[int, Limit(10, 10**8)] = 600
    items: Annotated[int, Limit(20, 10**8)] = 400
    rows: Annotated[int | None, Limit(10, 2 * 10**9)] = None
    """By default 30 for each user."""
    tastes: Annotated[int, Limit(1, len(THEMES))] = 6
    order: Annotated[float, Limit(0, 1)] = 0.0
    """The share of events whose item is the sequel of the user's previous one."""
    repeats: Annotated[float, Limit(0, 1)] = 0.0
    """The share of events that return to one of the user's earlier items."""
    ratings: bool = True

    def true_tastes(self, seed: int) -> tuple[Array, Array]:
        """Each user's taste, and each item's."""
        random = np.random.default_rng([seed, 1])
        return random.permutation(self.users) % self.tastes, random.permutation(self.items) % self.tastes

    def generate(self, seed: int) -> Dataset:
        wanted, random = self._size(), np.random.default_rng([seed, 2])
        user_tastes, item_tastes = self.true_tastes(seed)
        pairs = self._pairs(random, wanted, user_tastes, item_tastes)
        users, items = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        ratings = random.normal(2.7, 0.6, len(pairs))
        ratings += random.normal(0, 0.3, self.users)[users]
        ratings += random.normal(0, 0.4, self.items)[items]
        ratings += 1.3 * (user_tastes.astype(np.int8)[users] == item_tastes.astype(np.int8)[items])
        times = np.floor(random.uniform(START, START + SPAN, len(pairs)))
        events = Events(users, items, ratings.round().clip(1, 5) if self.ratings else None, times=times)
        if self.order or self.repeats:
            events = self._with_habits(events, item_tastes, np.random.default_rng([seed, 3]))
        return Dataset(
            "demo (synthetic)",
            events,
            _ids("u", self.users),
            _ids("i", self.items),
            self._user_features(random, user_tastes),
            self._item_features(random, item_tastes),
            notes=(f"{self}: synthetic data from seed {seed}, with {self.tastes} planted tastes",),
            is_public=True,
        )

    def _size(self) -> int:
        most = self.users * self.items // 4
        wanted = self.rows or min(30 * self.users, most)
        if wanted > most:
            raise RecgridError(f"demo fills at most a quarter of users x items: ask for rows={most} or fewer")
        if (need := BYTES_PER_ROW * (wanted + 5 * (self.users + self.items))) > available_memory():
            raise RecgridError(f"{self} needs about {size(need)} of memory; ask for less")
        return wanted

    def _pairs(self, random: np.random.Generator, wanted: int, user_tastes: Array, item_tastes: Array) -> Array:
        activity = random.lognormal(0, 0.8, self.users)
        by_taste = np.argsort(item_tastes, kind="stable").astype(np.int32)
        sizes = np.bincount(item_tastes)
        pairs = np.empty(0, np.int64)
        while short := wanted - len(pairs):
            draws = min(max(short, 1000), 4_000_000)
            users = np.repeat(np.arange(self.users), random.multinomial(draws, activity / activity.sum()))
            loyal = random.random(draws) < LOYALTY
            tastes = np.where(loyal, user_tastes[users], random.integers(self.tastes, size=draws))
            # Within a taste, the chance of the r-th item falls as 1 / (r + 3): a long tail.
            ranks = (3 * (1 + sizes[tastes] / 3) ** random.random(draws) - 3).astype(np.int64)
            drawn = np.sort(pair_keys(users, by_taste[(sizes.cumsum() - sizes)[tastes] + ranks]))
            fresh = drawn[(np.diff(drawn, prepend=-1) > 0) & ~among(drawn, pairs)]
            fresh = fresh if len(fresh) <= short else random.choice(fresh, short, replace=False)
            pairs = np.sort(np.concatenate([pairs, fresh]), kind="stable")
        return pairs

    def _with_habits(self, events: Events, item_tastes: Array, random: np.random.Generator) -> Events:
        """Some events take another item, which follows from what their user did before."""
        events = events.take(sort_order(events.users, *events.chronology))
        places, opens = np.arange(len(events)), changes(events.users)

        follows = (random.random(len(events)) < self.order) & ~opens
        origins = np.maximum.accumulate(np.where(follows, 0, places))
        items = _sequels(events.items[origins], places - origins, item_tastes)

        earlier = places - np.maximum.accumulate(np.where(opens, places, 0))
        returns = (random.random(len(events)) < self.repeats) & ~opens
        copied = np.where(returns, places - 1 - (random.random(len(events)) * earlier).astype(np.int64), places)
        while (copied[copied] != copied).any():
            copied = copied[copied]
        events = replace(events, items=items[copied]).sorted()
        return events if self.repeats else events.take(events.firsts())

    def _user_features(self, random: np.random.Generator, tastes: Array) -> Features:
        regions = np.array(["north", "south", "east", "west"], object)[self._hint(random, tastes, 0.5) % 4]
        clubs = np.array(THEMES, object)[self._hint(random, tastes, 0.7)]
        ages = (20 + 4 * tastes + random.integers(20, size=self.users)).astype(float)
        return Features(self.users, categories={"club": clubs, "region": regions}, numbers={"age": ages})

    def _item_features(self, random: np.random.Generator, tastes: Array) -> Features:
        themes = np.array(THEMES, object)
        words = zip(themes[self._hint(random, tastes, 0.8)], random.choice(NOUNS, self.items), strict=True)
        titles = [f"{theme.title()} {noun} {number}" for number, (theme, noun) in enumerate(words)]
        genres = themes[self._hint(random, tastes, 0.9)] + "|" + themes[self._hint(random, tastes, 0.5)]
        return Features(self.items, np.array(titles, object), tags={"genres": genres})

    def _hint(self, random: np.random.Generator, tastes: Array, truth: float) -> Array:
        """The taste, with this chance; else a random one."""
        return np.where(random.random(len(tastes)) < truth, tastes, random.integers(self.tastes, size=len(tastes)))


def _sequels(items: Array, steps: Array, tastes: Array) -> Array:
    """The items of each taste stand in a ring, in which each is the sequel of the one before."""
    ring, sizes = np.argsort(tastes, kind="stable").astype(np.int32), np.bincount(tastes)
    starts = (sizes.cumsum() - sizes)[tastes[items]]
    sequels: Array = ring[starts + (np.argsort(ring)[items] - starts + steps) % sizes[tastes[items]]]
    return sequels


def _ids(prefix: str, count: int) -> Array:
    return np.array([f"{prefix}{number:0{len(str(count - 1))}}" for number in range(count)], object)
