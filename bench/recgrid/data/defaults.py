"""The split and the rule for seen items that suit a data set."""

from dataclasses import dataclass

import numpy as np

from recgrid.contract import grammar
from recgrid.contract.outliers import of_ordinary_users
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events, changes, sort_order
from recgrid.data.given_splits import Given, GivenNext
from recgrid.data.ordered_splits import Last, Next, Time
from recgrid.data.protocol import Seen, parse_split
from recgrid.data.random_splits import KFold
from recgrid.data.split import Split

RETURNING_SHARE = 0.1
"""From this share of events that return to an item, repeats are part of what there is to predict."""


@dataclass(frozen=True)
class SplitChoice:
    splits: list[Split]
    """The split, then simpler ones for data that is too short for it."""
    reason: str = ""
    """Empty if the user chose it."""


def choose_split(data: Dataset, text: str | None, test_file: bool) -> SplitChoice:
    if text is not None:
        return SplitChoice([_asked(parse_split(text), data)])
    if test_file:
        return SplitChoice([Given()])
    if data.test is not None:
        return SplitChoice([Given()], "the data set has a fixed test part")
    events = data.events
    if events.times is not None and events.ratings is None:
        splits = [Time(test=0.1, folds=3), Time(), Last(), KFold()]
        return SplitChoice(splits, "the data has times and no ratings, so it is an event log")
    if events.times is None and events.order is not None:
        if _has_baskets(events):
            return SplitChoice([Last(unit="visit"), KFold()], "the data has baskets in order, but no times")
        return SplitChoice([Last(), KFold()], "the data has an order but no times")
    if events.ratings is not None:
        return SplitChoice([KFold()], "the data has ratings")
    return SplitChoice([KFold()], "the data has no times or order")


def choose_seen(data: Dataset, split: Split | None = None) -> tuple[Seen, str]:
    """The rule, and the reason for it. Without a split, it is for a model fitted on all the data."""
    events = data.events
    if events.ratings is not None:
        return "hide", "rated items are not recommended again"
    if not events.chronology:
        return "hide", "nothing says when users return to an item"
    if split is not None and split.moves_pairs:
        return "hide", "this split never holds out a repeat"
    events = events.take(events.standing() & of_ordinary_users(events.users))
    later = ~events.firsts() & changes(events.chronology[0])
    share = float(later.mean()) if len(later) else 0.0
    return "allow" if share >= RETURNING_SHARE else "hide", f"{share:.0%} of the events return to an item"


def _asked(split: Split, data: Dataset) -> Split:
    """A plain `next` tests on the test part, if there is one."""
    return GivenNext() if isinstance(split, Next) and not grammar.given(split) and data.test is not None else split


def _has_baskets(events: Events) -> bool:
    assert events.order is not None
    order = sort_order(events.users, events.order)
    return not np.all(changes(events.users, events.order[order]))
