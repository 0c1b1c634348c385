"""Splits whose held-out events come from `--test`, or from the data set's own test part."""

import numpy as np

from recgrid.data.dataset import Dataset
from recgrid.data.fold import Fold
from recgrid.data.ordered_splits import Next, require_order, with_ties
from recgrid.data.random_splits import Holdout
from recgrid.data.split import Random, Split
from recgrid.errors import RecgridError


class Given(Split):
    name = "test-file"

    def folds_of(self, data: Dataset, random: Random) -> list[Fold]:
        _require_shared_ids(data, "user")
        return [_joined(data)]

    def inner(self) -> Split:
        return Holdout()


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

    def inner(self) -> Split:
        return Next()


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
