"""What the evaluator asks in one fold, and the answers that only it knows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from recgrid.contract.arrays import Array, among
from recgrid.contract.outliers import outsized_users
from recgrid.data.events import Events, changes
from recgrid.data.fold import CONTEXT, FILTERED, HELD, TRAINING, Fold
from recgrid.data.histories import Prefixes, Timeline, in_sequence
from recgrid.data.protocol import Protocol, TooLittle

HEAD_SHARE = 0.2
"""The long tail is every item outside this share of the most popular."""


MOST_QUERIES_OF_A_USER = 1000
"""Each query reads its whole history, so without a bound the time would grow with the square of a user's events."""


class Queries:
    """A query is a user, a history and targets. Under `next` a user has many, and otherwise one."""

    users: Array
    history: Array
    """How many distinct items each query's history holds."""
    histories: Prefixes | None
    """None where each is the user's training history."""
    targets: Events
    """Merged and sorted, with the query's position in place of the user."""
    repeated: Array
    """Which targets are in their query's history."""

    def __init__(self, protocol: Protocol, fold: Fold, shape: tuple[int, int]) -> None:
        self.protocol, self.fold, self.shape = protocol, fold, shape
        training = _pairs(fold, fold.roles == TRAINING)
        self.training_sizes = np.diff(np.searchsorted(training.users, np.arange(shape[0] + 1, dtype=np.int32)))
        self.holders = np.bincount(training.items, minlength=shape[1])
        """Each item's users in training."""
        self.dropped = self.unsampled = 0
        if protocol.split.stepwise:
            self._ask_at_each_event()
        else:
            self._ask_each_user(training)

        self.allowed = self.holders > 0
        """The items that lists may hold."""
        if protocol.split.cold == "items":
            self.allowed = np.bincount(self.targets.items, minlength=shape[1]) > 0
        self.relevant = np.ones(len(self.targets), bool)
        if protocol.relevant is not None and self.targets.ratings is not None:
            self.relevant = self.targets.ratings >= protocol.relevant
        self.wanted = self.summed(self.relevant).astype(np.int64)
        self.counted = (self.wanted > 0) & ((self.history > 0) | protocol.split.hides_histories)
        """The queries of the ranking table."""

    def __len__(self) -> int:
        return len(self.users)

    def summed(self, values: Array) -> Array:
        """From a value for each target, the sum for each query."""
        return np.bincount(self.targets.users, values, len(self))

    @cached_property
    def heavy(self) -> Array:
        """Which histories are longer than the median in training."""
        heavy: Array = self.history > np.median(self.training_sizes[self.training_sizes > 0])
        return heavy

    @cached_property
    def tail(self) -> Array:
        """Which items are in the long tail; equally popular items share a side."""
        tail: Array = self.holders <= np.quantile(self.holders[self.holders > 0], 1 - HEAD_SHARE)
        return tail

    def require_some(self, lists: bool) -> None:
        """Refuse a fold in which nothing could be measured. `lists` says whether ranking is wanted."""
        if not len(self):
            raise TooLittle("every held-out pair is also in training; add --seen allow, or hold out other data")
        if lists and not self.counted.any():
            advice = "choose another --split" if self.protocol.relevant is None else "lower --relevant"
            raise TooLittle(f"in some fold no user has both a history and a relevant held-out item; {advice}")

    def counts(self) -> dict[str, int]:
        """What the report says of this fold."""
        unit = "queries" if self.protocol.split.stepwise else "users"
        unasked = self.training_sizes > 0
        unasked[self.users] = False
        return {
            "training rows": int(self.training_sizes.sum()),
            "training events removed by --min-interactions": int((self.fold.roles == FILTERED).sum()),
            "events given as history only": int((self.fold.roles == CONTEXT).sum()),
            "held-out rows": len(self.targets),
            f"{unit} ranked": int(self.counted.sum()),
            "users with nothing held out": int(unasked.sum()),
            f"{unit} with no relevant held-out item": int((self.wanted == 0).sum()),
            f"{unit} with no history": int((self.history == 0).sum()),
            "held-out rows of users with no history": int((self.history == 0)[self.targets.users].sum()),
            "held-out rows of items unknown to training": int((self.holders == 0)[self.targets.items].sum()),
            "held-out repeats": int(self.repeated.sum()),
            "held-out repeats dropped as already seen": self.dropped,
            "held-out events of very busy users that are not asked": self.unsampled,
            "held-out events tied in time and ordered by the seed": self.fold.tied,
        }

    def _ask_each_user(self, training: Events) -> None:
        fold = self.fold
        in_history, has_context = fold.roles <= CONTEXT, (fold.roles == CONTEXT).any()
        known = _pairs(fold, in_history) if has_context else training
        held = fold.side(HELD).merged()
        repeated = np.zeros(len(held), bool)
        if not self.protocol.split.moves_pairs:
            seen = fold.events.take(in_history).seen_pairs() if fold.events.has_returns else known
            repeated = among(held.keys, seen.keys)
        kept = self._keep(repeated)
        held = held if kept.all() else held.take(kept)

        opens = changes(held.users)
        self.users = held.users[opens]
        self.targets = replace(held, users=opens.cumsum(dtype=np.int32) - 1)
        self.history = np.searchsorted(known.users, self.users, "right") - np.searchsorted(known.users, self.users)
        self.histories = None
        if has_context:
            self.histories = self._timeline(fold.events.take(in_history), fold.roles[in_history]).histories(self.users)

    def _ask_at_each_event(self) -> None:
        in_use = self.fold.roles <= HELD
        events, held = self.fold.events.take(in_use), np.flatnonzero(self.fold.roles[in_use] == HELD)
        later = events.take(held)
        order = in_sequence(later, self.protocol.seed)
        stages = np.zeros(len(events), np.int32)
        stages[held[order]] = np.arange(1, len(held) + 1)

        asked = held[order[(later.standing() & ~later.echoes())[order]]]
        users, new = events.users[asked], _first_seen(events)[asked]
        new_before = new.cumsum() - new
        history = self.training_sizes[users] + new_before - new_before[np.searchsorted(users, users)]
        sampled = _bounded(users)
        self.unsampled = int((~sampled).sum())
        asked, users, new, history = asked[sampled], users[sampled], new[sampled], history[sampled]
        kept = self._keep(~new)
        self.users, self.history = users[kept], history[kept]
        self.targets = replace(events.take(asked[kept]), users=np.arange(len(self), dtype=np.int32))
        self.histories = self._timeline(events, stages).histories(self.users, before=stages[asked[kept]])

    def _keep(self, repeated: Array) -> Array:
        """Which held-out rows are targets. An item that is hidden from a list cannot be asked of it."""
        kept = ~repeated if self.protocol.seen == "hide" else np.ones(len(repeated), bool)
        self.repeated, self.dropped = repeated[kept], int((~kept).sum())
        return kept

    def _timeline(self, events: Events, stages: Array) -> Timeline:
        return Timeline(events, stages, self.shape, self.protocol)


def _pairs(fold: Fold, chosen: Array) -> Events:
    """The chosen events' merged pairs, without the columns that have no say in which pairs stand."""
    events = fold.events
    counts = events.counts if events.ratings is None else None
    return Events(events.users, events.items, counts=counts).take(chosen).merged()


def _first_seen(events: Events) -> Array:
    """Which events are the first in which their user has the item."""
    seen = np.flatnonzero(events.seen())
    first = np.zeros(len(events), bool)
    first[seen] = changes(events.users[seen], events.items[seen])
    return first


def _bounded(users: Array) -> Array:
    """Which queries are asked, given their sorted users. An outsized user's are thinned evenly."""
    sizes = np.bincount(users)
    most = min(sizes[~outsized_users(sizes)].max(initial=1), MOST_QUERIES_OF_A_USER)
    places = np.arange(len(users)) - np.searchsorted(users, users)
    return changes(users, places * np.minimum(sizes, most)[users] // sizes[users])
