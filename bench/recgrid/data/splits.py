"""The ways to hold data out."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np

from recgrid.contract import grammar
from recgrid.contract.arrays import Array, among
from recgrid.contract.grammar import Configurable, Count, Limit
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.errors import RecgridError

Share = Annotated[float, Limit(0, 1, strict=True)]
Folds = Annotated[int, Limit(2, 100)]


@dataclass(frozen=True)
class Fold:
    """Sorted, distinct pairs, each either in training or held out."""

    rows: Events
    held: Array
    cold: Literal["users", "items"] | None = None
    dropped: int = 0
    """Held-out pairs left out because training has them too."""


class Split(Configurable):
    def apply(self, data: Dataset, seed: int) -> list[Fold]:
        folds = self.cut(data, np.random.default_rng([seed, 0]))
        for fold in folds:
            if fold.held.all() or not fold.held.any():
                part = "train on" if fold.held.any() else "hold out"
                raise RecgridError(f"the split {self} leaves nothing to {part} in this data; choose another --split")
        return folds

    def validation(self, data: Dataset, fold: Fold, seed: int) -> Fold:
        """A fold cut from this fold's training data alone, in the same manner."""
        training = replace(data, events=self.training_events(data, fold), test=None)
        return self.inner().apply(training, seed + 1)[0]

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        raise NotImplementedError

    def inner(self) -> "Split":
        return self

    def training_events(self, data: Dataset, fold: Fold) -> Events:
        return fold.rows.take(~fold.held)

    def _times(self, data: Dataset, rows: Events) -> Array:
        if rows.times is None:
            raise RecgridError(f"the split {self.name} needs times, but {data.no_times}")
        return rows.times


class KFold(Split):
    name = "kfold"
    shown = ("folds",)
    whole: ClassVar[Literal["users", "items"] | None] = None
    folds: Folds = 5

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        owners = data.pairs.columns[self.whole] if self.whole else None
        present = slice(None) if owners is None else np.bincount(owners) > 0
        parts = np.zeros(len(data.pairs) if owners is None else owners.max() + 1, np.int8)
        size = len(parts[present])
        parts[present] = random.permuted(np.tile(np.arange(self.folds, dtype=np.int8), size // self.folds + 1)[:size])
        parts = parts if owners is None else parts[owners]
        return [Fold(data.pairs, parts == part, self.whole) for part in range(self.folds)]


class ColdUsers(KFold):
    name = "cold-users"
    whole = "users"


class ColdItems(KFold):
    name = "cold-items"
    whole = "items"


class Holdout(Split):
    name = "holdout"
    shown = ("test",)
    test: Share = 0.2
    repeats: Annotated[int, Limit(1, 100)] = 1

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        held = np.arange(len(data.pairs)) < round(self.test * len(data.pairs))
        return [Fold(data.pairs, random.permuted(held)) for _ in range(self.repeats)]


class Last(Split):
    name = "last"
    shown = ("n",)
    n: Count = 1

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        rows = data.pairs
        order = np.lexsort((random.random(len(rows)), self._times(data, rows), rows.users))
        sizes = np.bincount(rows.users)
        from_end = sizes.cumsum()[rows.users] - np.arange(len(rows))
        held = np.empty(len(rows), bool)
        held[order] = (from_end <= self.n) & (sizes[rows.users] > self.n)
        return [Fold(rows, held)]


class Time(Split):
    name = "time"
    shown = ("test",)
    test: Share = 0.2

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        later = self._later(data)
        return [_joined(data.events.take(~later), data.events.take(later))]

    def training_events(self, data: Dataset, fold: Fold) -> Events:
        return data.events.take(~self._later(data))

    def _later(self, data: Dataset) -> Array:
        times = self._times(data, data.events)
        later: Array = times > np.quantile(times, 1 - self.test, method="lower")
        return later


class Given(Split):
    """The file named by `--test`."""

    name = "test-file"

    def cut(self, data: Dataset, random: np.random.Generator) -> list[Fold]:
        assert data.test is not None
        for kind, ids in (("user", data.user_ids), ("item", data.item_ids)):
            known, held = data.events.columns[f"{kind}s"], data.test.columns[f"{kind}s"]
            if not np.isin(held, known).any():
                raise RecgridError(
                    f"no {kind} id of the --test file is known from training ({ids[held[0]]!r} there, "
                    f"{ids[known[0]]!r} in training); check that both files spell ids and order columns alike"
                )
        fold = _joined(data.events, data.test)
        if not fold.held.any():
            raise RecgridError("every pair of the --test file is also in training; give a file of held-out pairs")
        return [fold]

    def inner(self) -> Split:
        return Holdout()


def _joined(training: Events, test: Events) -> Fold:
    """Merge each side on its own, so that nothing held out reaches training."""
    training, test = training.merged(), test.merged()
    repeated = among(test.keys, training.keys)
    rows = training.plus(test.take(~repeated))
    order = rows.by_pair()
    return Fold(rows.take(order), order >= len(training), dropped=int(repeated.sum()))


SPLITS: dict[str, type[Split]] = {each.name: each for each in (KFold, Holdout, Last, Time, ColdUsers, ColdItems)}


def parse_split(text: str) -> Split:
    return grammar.parse(text, SPLITS, "split")
