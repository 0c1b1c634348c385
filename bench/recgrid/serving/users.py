"""Whom lists are for: users of the training data, and new users who bring a history."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.outliers import time_span
from recgrid.data.dataset import Dataset, place_of
from recgrid.data.events import Events
from recgrid.data.histories import Prefixes, Timeline
from recgrid.data.protocol import Protocol
from recgrid.serving.items import as_id
from recgrid.terminal import say

NEW_USER = "(new person)"


@dataclass(frozen=True)
class UserQueries:
    names: Array
    users: Array
    """Each one's position in training, or -1."""
    histories: Prefixes | None = None
    """None for users of the training data."""

    def __len__(self) -> int:
        return len(self.users)

    def take(self, chosen: slice) -> "UserQueries":
        return UserQueries(self.names[chosen], self.users[chosen], self.histories and self.histories.take(chosen))


class QueryBuilder:
    """Turns ids and events into queries for a model of this data."""

    def __init__(self, data: Dataset, protocol: Protocol) -> None:
        self.data, self.protocol = data, protocol

    def everyone(self) -> UserQueries:
        return UserQueries(self.data.user_ids, np.arange(len(self.data.user_ids)))

    def users(self, ids: Iterable[object]) -> list[UserQueries]:
        """The known ones; then the others, who have no history."""
        places = {name: place_of(name, self._places) for name in (as_id(each).strip() for each in ids)}
        known = np.array(list(dict.fromkeys(place for place in places.values() if place >= 0)), np.int64)
        unknown = np.array([name for name, place in places.items() if place < 0], object)
        if not len(unknown):
            return [UserQueries(self.data.user_ids[known], known)]
        say(
            f"{len(unknown):,} of {len(places):,} users are unknown, such as {unknown[0]!r} (ids look like "
            f"{self.data.user_ids[0]!r}); they get the list for someone with no history"
        )
        nothing = np.zeros(0, np.int32)
        return [UserQueries(self.data.user_ids[known], known), self.new_users(unknown, Events(nothing, nothing))]

    def new_user(self, items: Array) -> UserQueries:
        """One who chose these items, in this order. -1 stands for an unknown item."""
        return self.new_users(np.array([NEW_USER], object), Events(np.zeros(len(items), np.int32), items))

    def new_users(self, names: Array, events: Events) -> UserQueries:
        """The events' users are positions in `names`. Those of the item -1 are left out.

        A user who has features but no training events is known by them, as in a run.
        """
        events = self._completed(events)
        events = events.take(np.lexsort((events.items, events.users)))
        if len(events) and events.items.min() < 0:
            events = events.take(events.items >= 0)
        if self.data.events.counts is None and events.counts is not None:  # returns count, and quantities do not
            events = replace(events, counts=None).take(events.standing())
        timeline = Timeline.plain(events, (len(names), len(self.data.item_ids)), self.protocol)
        users = np.array([self._without_events.get(name, -1) for name in names])
        return UserQueries(names, users, timeline.histories(np.arange(len(names))).as_users(users))

    def _completed(self, events: Events) -> Events:
        """With the training data's columns. What the events do not say is: just now, once, and at the top rating."""
        training, count = self.data.events, len(events)
        order = np.arange(count) if events.order is None else events.order
        columns = {"ratings": None, "counts": None, "times": events.times, "order": order}
        if training.ratings is not None:
            columns["ratings"] = np.full(count, self._top_rating) if events.ratings is None else events.ratings
        if training.counts is not None or (events.counts is not None and training.ratings is None):
            columns["counts"] = np.full(count, self._usual_count) if events.counts is None else events.counts
        if training.times is not None and events.times is None:
            columns["times"] = self._latest + order
        return Events(events.users, events.items, **columns)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {user: place for place, user in enumerate(self.data.user_ids)}

    @cached_property
    def _without_events(self) -> dict[str, int]:
        sizes = np.bincount(self.data.events.users, minlength=len(self.data.user_ids))
        return {self.data.user_ids[place]: place for place in np.flatnonzero(sizes == 0).tolist()}

    @cached_property
    def _top_rating(self) -> float:
        return float(self.data.pairs.columns["ratings"].max())

    @cached_property
    def _usual_count(self) -> float:
        return float(np.median(self.data.pairs.columns["counts"]))

    @cached_property
    def _latest(self) -> float:
        return time_span(self.data.events.columns["times"], self.data.events.users)[1]
