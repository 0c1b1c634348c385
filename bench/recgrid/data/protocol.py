"""The protocol: what is trained on, hidden and counted."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from recgrid.contract import grammar
from recgrid.data.dataset import Dataset, core
from recgrid.data.fold import FILTERED, HELD, TRAINING, Fold
from recgrid.data.given_splits import Given, GivenNext
from recgrid.data.ordered_splits import Last, Next, Time, date
from recgrid.data.random_splits import ColdItems, ColdUsers, Holdout, KFold
from recgrid.data.split import Split
from recgrid.errors import RecgridError

Seen: TypeAlias = Literal["hide", "allow"]
SPLITS: dict[str, type[Split]] = {each.name: each for each in (KFold, Holdout, Last, Time, Next, ColdUsers, ColdItems)}


class TooLittle(RecgridError):
    """The data is too small or too short for the split."""


@dataclass(frozen=True)
class Protocol:
    split: Split
    seed: int = 0
    relevant: float | None = None
    """The lowest rating that is a like and a hit."""
    seen: Seen = "hide"
    """Whether items in the history may be recommended, and count as hits."""
    min_interactions: int = 1

    @property
    def record(self) -> dict[str, Any]:
        """All of it, as it is stored."""
        return {
            "split": str(self.split),
            "seed": self.seed,
            "relevant": self.relevant,
            "seen": self.seen,
            "min-interactions": self.min_interactions,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Protocol":
        given = {str(each): each for each in (Given(), GivenNext())}
        split = given.get(record["split"]) or parse_split(record["split"])
        return cls(split, record["seed"], record["relevant"], record["seen"], record["min-interactions"])

    def prepare(self, data: Dataset) -> Dataset:
        """The data that the folds are cut from."""
        if self.relevant is not None:
            if data.events.ratings is None:
                raise RecgridError("--relevant needs ratings, and this data has none; leave it out")
            if not (data.events.ratings >= self.relevant).any():
                raise RecgridError(f"no rating reaches --relevant {self.relevant:g}; lower it")
        if not isinstance(self.split, Given):
            data = data.whole()
        return data if self.split.filters_after_cut else data.with_at_least(self.min_interactions)

    def folds(self, data: Dataset) -> list[Fold]:
        folds = self.split.folds_of(data, np.random.default_rng([self.seed, 0]))
        return [self._finished(fold, "in this data") for fold in folds]

    def validation(self, fold: Fold) -> Fold:
        """A fold for tuning and stopping, in which nothing that `fold` holds out has a part."""
        inner = self.split.validation(fold, np.random.default_rng([self.seed + 1, 0]))
        return self._finished(replace(inner, number=fold.number), "for validation")

    def _finished(self, fold: Fold, purpose: str) -> Fold:
        for role, use in ((TRAINING, "train on"), (HELD, "hold out")):
            if not (fold.roles == role).any():
                span = f", whose times run {_span(fold)}" if self.split.dated else ""
                raise TooLittle(
                    f"the split {self.split} leaves nothing to {use} {purpose}{span}; choose another --split"
                )
        if self.split.filters_after_cut and self.min_interactions > 1:
            return self._filtered(fold)
        return fold

    def _filtered(self, fold: Fold) -> Fold:
        """Counting later events too would tell a model that the rarest items in training are about to be chosen."""
        events = fold.events
        kept = core(fold.side(TRAINING).merged(), self.min_interactions)
        in_core = np.isin(events.users, kept.users) & np.isin(events.items, kept.items)
        return replace(fold, roles=np.where((fold.roles == TRAINING) & ~in_core, FILTERED, fold.roles))


def parse_split(text: str) -> Split:
    return grammar.parse(text, SPLITS, "split")


def _span(fold: Fold) -> str:
    times = fold.events.times
    assert times is not None
    return f"from {date(times.min())} to {date(times.max())}"
