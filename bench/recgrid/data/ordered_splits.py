"""Splits that hold out what came later."""

import math
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal

import numpy as np

from recgrid.contract import grammar
from recgrid.contract.arrays import Array
from recgrid.contract.grammar import Count, Limit
from recgrid.contract.outliers import of_ordinary_users, time_span
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events, changes, sort_order
from recgrid.data.fold import CONTEXT, HELD, TRAINING, UNUSED, Fold
from recgrid.data.split import Random, Share, Split
from recgrid.errors import RecgridError

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
NO_TIMES = "this data has no time column; name it with --columns time=NAME"


class Last(Split):
    name = "last"
    shown = ("n",)
    keeps_order = True
    n: Count = 1
    unit: Literal["event", "visit"] = "event"
    context: Annotated[int, Limit(0, 2**31 - 1)] = 0
    """How many events or visits before the held-out ones are history, but not training."""

    @property
    def validates_on_context(self) -> bool:
        return self.context > 0

    def check(self, data: Dataset) -> None:
        require_order(self, data)

    def cut(self, events: Events, random: Random) -> list[Fold]:
        users, positive, distinct = events.users, events.positive(), ~events.echoes()
        originals = distinct.cumsum() - 1  # a line that echoes another takes its place in the order
        moments, *finer = (column[distinct][originals] for column in events.chronology)
        ties = random.random(distinct.sum())[originals]
        # A return opens no unit: it sorts after the purchases of its moment, and shares the role of the last.
        order = sort_order(users, moments, ~positive, *finer, ties)
        opens = positive[order] & (changes(users, moments[order]) if self.unit == "visit" else distinct[order])
        sizes = np.bincount(users, opens).astype(np.int64)
        units_after = sizes.cumsum()[users] - opens.cumsum()
        in_order = np.select([units_after < self.n, units_after < self.n + self.context], [HELD, CONTEXT], TRAINING)
        in_order[sizes[users] <= self.n] = TRAINING
        roles = np.empty_like(in_order)
        roles[order] = in_order

        groups = changes(users, *(column[order] for column in events.chronology)).cumsum()
        straddles = np.bincount(groups, in_order != HELD) > 0
        return [Fold(events, roles, tied=int((straddles[groups] & (in_order == HELD)).sum()))]

    def validation(self, fold: Fold, random: Random) -> Fold:
        """The context, where there is one, as papers validate."""
        if not self.validates_on_context:
            return super().validation(fold, random)
        return Fold(fold.events, np.select([fold.roles == TRAINING, fold.roles == CONTEXT], [TRAINING, HELD], UNUSED))


class Time(Split):
    name = "time"
    keeps_order = True
    dated = True
    filters_after_cut = True
    test: Share = 0.2
    """Each period's share of all events."""
    folds: Annotated[int, Limit(1, 100)] = 1
    window: str | None = None
    """Each period's length, in place of its share."""
    at: str | None = None
    """When the first period begins. With no share or length, the periods share all that is left."""

    def __repr__(self) -> str:
        return grammar.label(self, also=["test"] if self._by_share else [])

    @property
    def _by_share(self) -> bool:
        return "test" in grammar.given(self) or not (self.window or self.at)

    def check(self, data: Dataset) -> None:
        require_times(self, data)
        if self.window and self._by_share:
            raise RecgridError("the split time takes test= or window=, not both")
        if self._by_share and self.test * self.folds >= 1:
            raise RecgridError(f"{self.folds} periods of test={self.test:g} leave nothing to train on; lower one")

    def cut(self, events: Events, random: Random) -> list[Fold]:
        assert events.times is not None
        edges = self._edges_from(_instant(self.at), events) if self.at else self._last_edges(events)
        periods = np.searchsorted(edges, events.times, "right") - 1
        roles = (np.select([periods < fold, periods == fold], [TRAINING, HELD], UNUSED) for fold in range(self.folds))
        return [Fold(events, of_fold) for of_fold in roles]

    def inner(self, fold: Fold) -> Split:
        """One period, as long as a held-out one."""
        if self.window:
            return Time(window=self.window)
        if self.at and not self._by_share:
            start, (first, last) = _instant(self.at), _span(fold.events)
            seconds = math.ceil((last - start) / self.folds)
            if 0 < seconds <= (start - first) / 2:  # a longer one would leave too little to train on
                return Time(window=f"{seconds}s")
        return Time(test=self.test)

    def _last_edges(self, events: Events) -> Array:
        """Period p holds the times from edge p up to, and without, the next. The last period ends with the data."""
        back = np.arange(self.folds, 0, -1)
        if self.window:
            starts = _span(events)[1] - back * _length(self.window)
        else:
            starts = _quantiles(events, 1 - back * self.test)
        return np.append(_just_after(starts), np.inf)

    def _edges_from(self, start: float, events: Events) -> Array:
        ahead = np.arange(self.folds + 1)
        if self.window:
            return start + ahead * _length(self.window)
        before = float((_ordinary_moments(events) < start).mean())
        shares = before + ahead[1:] * self.test if self._by_share else np.linspace(before, 1, self.folds + 1)[1:]
        ends = np.where(shares < 1, _just_after(_quantiles(events, np.minimum(shares, 1))), np.inf)
        return np.append(start, np.maximum(ends, start))


class Next(Split):
    name = "next"
    shown = ("test",)
    keeps_order = True
    dated = True
    stepwise = True
    filters_after_cut = True
    test: Share = 0.1

    def check(self, data: Dataset) -> None:
        require_times(self, data)

    def cut(self, events: Events, random: Random) -> list[Fold]:
        """Validation under `--test` may have only the file's order to go by."""
        return [with_ties(Fold.holding(events, events.chronology[0] > _quantiles(events, 1 - self.test)))]


def with_ties(fold: Fold) -> Fold:
    """Counts the held-out events that share their moment with another of the same user."""
    held = fold.side(HELD)
    held = held.take(~held.echoes())
    keys = held.users, *held.chronology
    order = sort_order(*keys)
    groups = changes(*(column[order] for column in keys)).cumsum()
    return replace(fold, tied=int((np.bincount(groups)[groups] > 1).sum()))


def require_order(split: Split, data: Dataset) -> None:
    if not data.events.chronology:
        raise RecgridError(
            f"the split {split.name} needs times or an order, but {NO_TIMES}. "
            "If the file lists each user's events in order, add --ordered"
        )


def require_times(split: Split, data: Dataset) -> None:
    if data.events.times is None:
        advice = "" if data.events.order is None else ". An order is no clock: use --split last, or next with --test"
        raise RecgridError(f"the split {split.name} needs times, but {NO_TIMES}{advice}")


def date(seconds: float) -> str:
    """In UTC, with the time of day unless it is midnight."""
    text = np.datetime_as_string(np.datetime64(int(seconds), "s"))
    return str(text).replace("T", " ").removesuffix(" 00:00:00")


def _span(events: Events) -> tuple[float, float]:
    return time_span(events.columns["times"], events.users)


def _ordinary_moments(events: Events) -> Array:
    """One user's burst of events must not fill a period."""
    moments: Array = events.chronology[0][of_ordinary_users(events.users)]
    return moments


def _quantiles(events: Events, shares: Array | float) -> Array:
    return np.asarray(np.quantile(_ordinary_moments(events), shares, method="lower"))


def _just_after(times: Array) -> Array:
    later: Array = np.nextafter(times, np.inf)
    return later


def _instant(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise RecgridError(f"cannot read at={text}; write it like 2020-12-31 or 2020-12-31T18:30") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _length(text: str) -> float:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) *([a-z]+)", text.lower())
    if not match or match[2] not in SECONDS or not float(match[1]):
        raise RecgridError(f"cannot read window={text}; write it like 30d, in one of {', '.join(SECONDS)}")
    return float(match[1]) * SECONDS[match[2]]
