"""Histories and matrices, as views of events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen
from recgrid.contract.histories import TREND_HALF_LIFE, Histories
from recgrid.contract.outliers import ages_in_span
from recgrid.data.events import Events, changes, sort_order
from recgrid.data.protocol import Protocol

EVERY_STAGE = np.iinfo(np.int32).max


class Matrices:
    """Merged events as read-only users x items matrices, which all but `likes` store the same positions."""

    def __init__(self, pairs: Events, shape: tuple[int, int], relevant: float | None) -> None:
        self.pairs, self.shape, self.relevant = pairs, shape, relevant

    @cached_property
    def ratings(self) -> csr_array:
        values = np.ones(len(self.pairs)) if self.pairs.ratings is None else self.pairs.ratings
        return self._matrix(self.pairs.users, self.pairs.items, values)

    @cached_property
    def likes(self) -> csr_array:
        users, items = self.pairs.users, self.pairs.items
        if self.relevant is not None:
            liked = self.ratings.data >= self.relevant
            users, items = users[liked], items[liked]
        return self._matrix(users, items, np.ones(len(items), np.float32))

    def seen(self, events: Events) -> csr_array:
        """The pairs, and those that returns have cancelled. `events` are those that were merged."""
        if not events.has_returns:
            return self.ratings
        pairs = events.seen_pairs()
        return self._matrix(pairs.users, pairs.items, np.ones(len(pairs)))

    def of(self, values: Array | None) -> csr_array | None:
        """From a value for each pair."""
        return None if values is None else self._matrix(self.pairs.users, self.pairs.items, values)

    def _matrix(self, users: Array, items: Array, values: Array) -> csr_array:
        result = csr_array((values, items, _starts(users, self.shape[0])), shape=self.shape)
        result.data, result.indices, result.indptr = map(frozen, (result.data, result.indices, result.indptr))
        result.has_canonical_format = True
        return result


@dataclass(frozen=True)
class Timeline:
    """The events that histories are drawn from. A history holds its user's events of the stages before some stage."""

    events: Events
    stages: Array
    shape: tuple[int, int]
    protocol: Protocol

    @classmethod
    def plain(cls, events: Events, shape: tuple[int, int], protocol: Protocol) -> "Timeline":
        """With a single stage."""
        return cls(events, np.zeros(len(events), np.int8), shape, protocol)

    def histories(self, users: Array, before: Array | None = None) -> "Prefixes":
        return Prefixes(self, users, np.full(len(users), EVERY_STAGE) if before is None else before, users)

    @cached_property
    def starts(self) -> Array:
        """Where each user's events begin."""
        return _starts(self.events.users, self.shape[0])

    @cached_property
    def steps(self) -> Array:
        """Each event's place in the order of all: by user, stage and chronology."""
        steps = np.empty(len(self.events), np.int32)
        steps[in_sequence(self.events, self.protocol.seed, self.stages)] = np.arange(len(self.events))
        return steps


class Prefixes(Histories):
    """Nothing is gathered until a part is read, so that this can stand for more histories than memory holds."""

    def __init__(self, timeline: Timeline, owners: Array, before: Array, users: Array) -> None:
        """`owners` are users of the timeline, and `users` say who they are in training."""
        self._timeline, self._owners, self._before, self.users = timeline, owners, before, frozen(users)

    def take(self, positions: Array | slice) -> "Prefixes":
        return Prefixes(self._timeline, self._owners[positions], self._before[positions], self.users[positions])

    def as_users(self, users: Array) -> "Prefixes":
        """The same histories, of other users. -1 is someone who is not in training."""
        return Prefixes(self._timeline, self._owners, self._before, users)

    @property
    def most_events(self) -> Array:
        """For each user, how many events are looked at to gather their history."""
        starts = self._timeline.starts
        sizes: Array = starts[self._owners + 1] - starts[self._owners]
        return sizes

    @cached_property
    def matrix(self) -> csr_array:
        return self._matrices.likes

    @cached_property
    def ratings(self) -> csr_array:
        return self._matrices.ratings

    @cached_property
    def counts(self) -> csr_array | None:
        return self._matrices.of(self._matrices.pairs.counts)

    @cached_property
    def seen(self) -> csr_array:
        _, events = self._gathered
        return self._matrices.seen(events)

    @cached_property
    def indptr(self) -> Array:
        return frozen(_starts(self._sequence.users, len(self)))

    @cached_property
    def items(self) -> Array:
        return frozen(self._sequence.items)

    @cached_property
    def times(self) -> Array | None:
        return None if self._sequence.times is None else frozen(self._sequence.times)

    @cached_property
    def visits(self) -> Array:
        owners = self._sequence.users
        numbers = changes(owners, *self._sequence.chronology[:1]).cumsum()
        return frozen(numbers - numbers[self.indptr[owners]], np.int32)

    @cached_property
    def liked(self) -> Array:
        if self._timeline.protocol.relevant is None or not len(self.items):
            return frozen(np.ones(len(self.items), bool))
        return frozen(self.matrix[self._sequence.users, self.items] > 0)

    def trend(self, half_life: float = TREND_HALF_LIFE) -> Array:
        _, events = self._gathered
        if events.times is None:
            by_pair = self._sequence.by_pair()
            events, ages = self._sequence.take(by_pair), self.shares_back[by_pair]
        else:  # the events are in the order of their pairs already, which spares two sorts
            events = events.take(events.standing())
            ages = ages_in_span(events.columns["times"], events.users)
        is_latest = np.roll(events.firsts(), -1)
        if self._timeline.protocol.relevant is not None:
            is_latest &= self.matrix[events.users, events.items] > 0
        return np.bincount(events.items[is_latest], 0.5 ** (ages[is_latest] / half_life), self._timeline.shape[1])

    @property
    def has_order(self) -> bool:
        return bool(self._timeline.events.chronology)

    @cached_property
    def _gathered(self) -> tuple[Array, Events]:
        """The events' places in the timeline; and the events, with each history's position in place of its user."""
        sizes = self.most_events
        owners = np.repeat(np.arange(len(self), dtype=np.int32), sizes)
        shifts = self._timeline.starts[self._owners] - (sizes.cumsum() - sizes)
        places = np.arange(len(owners)) + np.repeat(shifts, sizes)
        earlier = self._timeline.stages[places] < np.repeat(self._before, sizes)
        places = places[earlier]
        return places, replace(self._timeline.events.take(places), users=owners[earlier])

    @cached_property
    def _matrices(self) -> Matrices:
        _, events = self._gathered
        return Matrices(events.merged(), (len(self), self._timeline.shape[1]), self._timeline.protocol.relevant)

    @cached_property
    def _sequence(self) -> Events:
        places, events = self._gathered
        order = np.argsort((events.users.astype(np.int64) << 32) + self._timeline.steps[places])
        return events.take(order[events.standing()[order]])


def in_sequence(events: Events, seed: int, stages: Array | None = None) -> Array:
    """The positions that put each user's events in order, stage by stage.

    A tie is broken by a hash of the seed and the pair, so that no other event has a say in it.
    """
    ties = (events.keys + seed).astype(np.uint64)
    for _ in range(2):
        ties *= np.uint64(0x9E3779B97F4A7C15 + 2 * seed)
        ties ^= ties >> np.uint64(32)
    staged = [] if stages is None else [stages]
    return sort_order(events.users, *staged, *events.chronology, ties)


def _starts(users: Array, count: int) -> Array:
    return np.searchsorted(users, np.arange(count + 1, dtype=np.int32)).astype(np.int32)
