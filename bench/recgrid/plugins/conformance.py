"""The conformance suite behind `recgrid check`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cached_property, partial

import numpy as np

from recgrid.cell.fit import fit, prepared
from recgrid.cell.rank import Ranker, Request
from recgrid.cell.score import predict, score_histories, score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, columns_of, dense
from recgrid.contract.histories import Histories
from recgrid.contract.needs import unmet
from recgrid.contract.train import Train
from recgrid.data.fold import Fold
from recgrid.errors import AdapterFault, RecgridError, describe
from recgrid.plugins.check_data import CheckData
from recgrid.plugins.isolation import fresh_code

FOUND = 0.65
"""How often an unseen item of the user's taste must outscore one of another taste. Chance is 0.5."""
ALIKE = 0.9
"""The least correlation of `score_histories` with `score`, which may come from another solver."""
SOME_PEOPLE = (slice(5, 6), slice(3, 40), slice(None, None, -7))


def check_adapter(build: Callable[[], Adapter], device: str = "cpu") -> Iterator[tuple[str, str]]:
    """Each check's name, and its fault ("" if it passed). `build` makes the adapter afresh from its code."""
    adapter, suite = build(), Suite(build, device)
    if reason := unmet(adapter, suite.data.setting.profile(suite.data.fold)):
        raise RecgridError(f"{adapter} cannot be checked here: it {reason}")
    for name, check in suite.checks(adapter):
        try:
            with redirect_stdout(sys.stderr):
                check()
        except (Exception, SystemExit) as error:
            yield name, describe(error)
        else:
            yield name, ""


class Suite:
    def __init__(self, build: Callable[[], Adapter], device: str) -> None:
        self.build, self.data, self.epochs = build, CheckData(device), 0
        self.train = self.data.setting.train(self.data.fold)
        self.users, self.width = np.arange(len(self.train.user_ids)), len(self.train.item_ids)

    def checks(self, adapter: Adapter) -> Iterator[tuple[str, Callable[[], None]]]:
        yield "shape and values", self.shape
        yield "inputs untouched", self.untouched
        yield "repeatable", self.repeatable
        yield "nothing kept from one fit to the next", self.stateless
        yield "block size changes nothing", self.blocks
        yield "empty rows and columns", self.empty
        if self.epochs:
            yield "ready to score after each epoch", self.each_epoch
        if adapter.deterministic:
            yield "the seed changes nothing", self.seedless
        if provides(adapter, "predict"):
            yield "predict equals score", self.predict
        if provides(adapter, "links"):
            yield "links sum to score", self.links
        if provides(adapter, "score_histories"):
            yield "score_histories serves any history", self.any_history
            if provides(adapter, "score"):
                yield "score_histories agrees with score", self.agreement
        if adapter.personalised:
            yield "planted tastes found", lambda: self._finds_tastes(self.scores)
            if provides(adapter, "score_histories"):
                yield "planted tastes found from a stranger's history", self.strangers

    @cached_property
    def fitted(self) -> Adapter:
        return self._fit(self.data.fold, self.train)

    @cached_property
    def scores(self) -> Array:
        return self._score(self.fitted, self.users)

    def shape(self) -> None:
        self._rank(self.fitted, self.train)

    def untouched(self) -> None:
        if provides(self.fitted, "score"):
            users = self.users.copy()
            self.fitted.score(users)
            _require(np.array_equal(users, self.users), "score changed the array of users")
        fresh = self.data.setting.train(self.data.fold)
        for name in ("matrix", "ratings", "counts", "times"):
            _require(not (getattr(fresh, name) != getattr(self.train, name)).nnz, f"train.{name} was changed")
        _require(np.array_equal(fresh.histories.items, self.train.histories.items), "train.histories was changed")

    def repeatable(self) -> None:
        with fresh_code():
            again = self._score(self._fit(self.data.fold), self.users)
        _require(_close(again, self.scores), "a second fit gave other scores; seed everything from train.seed")

    def stateless(self) -> None:
        with fresh_code():
            first, second = self.build(), self.build()
            self._score(self._fit(self.data.with_gaps(), adapter=first), self.users)
            after = self._score(self._fit(self.data.fold, adapter=second), self.users)
        _require(_close(after, self.scores), "an earlier fit changed the scores; keep what fit learns on self")

    def blocks(self) -> None:
        for part in SOME_PEOPLE:
            found = self._score(self.fitted, self.users[part])
            _require(_close(found, self.scores[part]), "a user's scores depend on the block")

    def empty(self) -> None:
        gappy = self.data.with_gaps()
        train = self.data.setting.train(gappy)
        self._rank(self._fit(gappy, train), train)

    def each_epoch(self) -> None:
        """Scoring between epochs must not change the fit, or the refit would not be the model that was measured."""
        adapter = self.build()
        with prepared(adapter, self.train):
            for _ in zip(range(self.epochs), adapter.fit(self.train) or (), strict=False):
                watched = self._score(adapter, self.users)
        _require(_close(watched, self.scores), "scoring between epochs changed the fit; is it left in eval mode?")

    def seedless(self) -> None:
        reseeded = self._fit(self.data.fold, self.data.setting.train(self.data.fold, run=1))
        same = np.isclose(self._score(reseeded, self.users), self.scores, rtol=1e-4, atol=1e-5)
        _require(same.mean() > 0.5, "another seed gave other scores; do not declare it deterministic")

    def predict(self) -> None:
        users, items = self.data.held.users, self.data.held.items
        _require(_close(predict(self.fitted, users, items), self.scores[users, items]), "predict and score disagree")

    def links(self) -> None:
        likes, items = columns_of(self.train.matrix, 3), np.flatnonzero(np.isfinite(self.scores[3]))
        terms = self.fitted.links(np.tile(likes, len(items)), np.repeat(items, len(likes)))
        sums = np.reshape(terms, (len(items), len(likes))).sum(axis=1)
        _require(_close(sums, self.scores[3, items]), "the terms do not sum to the score")

    def any_history(self) -> None:
        histories = self.data.odd_histories()
        scores = self._score_histories(histories)
        _require((scores < np.inf).all(), "score_histories returned NaN or +inf; some histories are empty or repeat")
        for part in SOME_PEOPLE:
            found = self._score_histories(histories.take(part))
            _require(_close(found, scores[part]), "a history's scores depend on the block")

    def agreement(self) -> None:
        theirs, unseen = self._score_histories(self.train.histories), self.train.ratings.toarray() == 0
        both = unseen & np.isfinite(theirs) & np.isfinite(self.scores)
        first, second = theirs[both], self.scores[both]
        alike = len(first) and (_close(first, second) or (first.std() and np.corrcoef(first, second)[0, 1] >= ALIKE))
        _require(alike, "for users' training histories, it gives other scores than score does")

    def strangers(self) -> None:
        """In reverse, so that a model cannot pass by taking positions in the block for users."""
        backwards = slice(None, None, -1)
        self._finds_tastes(self._score_histories(self.data.strangers().take(backwards))[backwards])

    def _finds_tastes(self, scores: Array) -> None:
        share = self.data.preference(scores, self.train)
        advice = "if it is not meant to, set personalised = False"
        _require(share >= FOUND, f"it prefers the user's own taste {share:.0%} of the time; {advice}")

    def _fit(self, fold: Fold, train: Train | None = None, adapter: Adapter | None = None) -> Adapter:
        adapter, train = adapter or self.build(), train or self.data.setting.train(fold)
        with prepared(adapter, train):
            curve = fit(adapter, train, partial(self.data.setting.validation, fold))
        if curve and train is self.train:
            self.epochs = curve.best_epoch
        return adapter

    def _score(self, adapter: Adapter, users: Array) -> Array:
        return np.array(dense(score_users(adapter, self.train, users)), np.float64)

    def _score_histories(self, histories: Histories) -> Array:
        return np.array(dense(score_histories(self.fitted, self.train, histories)), np.float64)

    def _rank(self, adapter: Adapter, train: Train) -> None:
        Ranker(adapter, train).answer(Request(self.users, np.ones(self.width, bool), 10))


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AdapterFault(fault)


def _close(first: Array, second: Array) -> bool:
    return np.shape(first) == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True)
