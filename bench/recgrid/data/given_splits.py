"""Splits whose held-out events come from `--test`, or from the data set's own test part."""

import numpy as np

from recgrid.contract.arrays import among
from recgrid.contract.outliers import time_span
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events, changes, sort_order
from recgrid.data.fold import HELD, TRAINING, Fold
from recgrid.data.ordered_splits import Last, Next, Time, require_order, with_ties
from recgrid.data.random_splits import Holdout, HoldoutOfEvents
from recgrid.data.split import Random, Split
from recgrid.errors import RecgridError

MOSTLY = 0.9
VALIDATION_SHARES = (0.05, 0.3)
"""The least and the most of the training events that a period of validation holds."""


class Given(Split):
    name = "test-file"

    def folds_of(self, data: Dataset, random: Random) -> list[Fold]:
        _require_shared_ids(data, "user")
        return [_joined(data)]

    def inner(self, fold: Fold) -> Split:
        """Like the test part: a later period, each user's latest events, or a random fifth."""
        training, held = fold.side(TRAINING), fold.side(HELD)
        if _is_later_period(held, training):
            return Time(test=float(np.clip(len(held) / len(training), *VALIDATION_SHARES)))
        if _is_later_for_each_user(held, training):
            return _like_last(held)
        return HoldoutOfEvents() if among(held.keys, training.keys).any() else Holdout()


class GivenNext(Given):
    """The test part holds the later events, which may all be of new users or sessions."""

    name = "next"
    keeps_order = True
    stepwise = True
    filters_after_cut = True

    def folds_of(self, data: Dataset, random: Random) -> list[Fold]:
        require_order(self, data)
        assert data.test is not None
        if data.events.times is not None and data.test.times is None:
            raise RecgridError("the --test file has no times and the training file has; give both or neither")
        return [with_ties(_joined(data))]

    def inner(self, fold: Fold) -> Split:
        return Next()


def _is_later_period(held: Events, training: Events) -> bool:
    if training.times is None or held.times is None:
        return False
    first, last = time_span(training.times, training.users)
    return bool(first < last and (held.times >= last).mean() >= MOSTLY)


def _is_later_for_each_user(held: Events, training: Events) -> bool:
    if not training.chronology:
        return False
    latest = np.full(max(training.users.max(), held.users.max()) + 1, -np.inf)
    np.maximum.at(latest, training.users, training.chronology[0])
    return bool((held.chronology[0] >= latest[held.users]).mean() >= MOSTLY)


def _like_last(held: Events) -> Last:
    """As many events, or baskets, as the typical user has held out."""
    moments = held.chronology[0]
    opens_visit = changes(held.users, moments[sort_order(held.users, moments)])
    events, visits = np.bincount(held.users), np.bincount(held.users, opens_visit)
    usual_events, usual_visits = (int(np.median(counts[events > 0])) for counts in (events, visits))
    return Last(n=usual_visits, unit="visit" if usual_events > usual_visits else "event")


def _joined(data: Dataset) -> Fold:
    assert data.test is not None
    _require_shared_ids(data, "item")
    events = data.events.plus(data.test)
    order = events.by_pair()
    return Fold.holding(events.take(order), order >= len(data.events))


def _require_shared_ids(data: Dataset, kind: str) -> None:
    assert data.test is not None
    ids = data.user_ids if kind == "user" else data.item_ids
    known, held = data.events.columns[f"{kind}s"], data.test.columns[f"{kind}s"]
    if not len(held):
        raise RecgridError("nothing of the --test file is left; lower --min-interactions")
    if not np.isin(held, known).any():
        sessions = ", or for sessions add --split next" if kind == "user" else ""
        raise RecgridError(
            f"no {kind} id of the --test file is known from training ({ids[held[0]]!r} there, {ids[known[0]]!r} in "
            f"training); check that both files spell ids alike and order their columns alike{sessions}"
        )
