"""The conformance suite behind `recgrid check`."""

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cached_property

import numpy as np

from recgrid.cell.folds import HeldOut, Setting
from recgrid.cell.run import prepared
from recgrid.cell.scoring import checked_score, score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, dense, row
from recgrid.contract.needs import unmet
from recgrid.contract.train import Train
from recgrid.data.demo import Demo
from recgrid.data.splits import Holdout
from recgrid.errors import AdapterFault, RecgridError, describe

TASTES = 3
FOUND = 0.65
"""How often an unseen item of the user's taste must outscore one of another taste. Chance is 0.5."""


def check_adapter(adapter: Adapter) -> Iterator[tuple[str, str]]:
    """Each check's name, and its fault ("" if it passed)."""
    suite = Suite(adapter)
    if reason := unmet(adapter, suite.setting.profile(suite.fold)):
        raise RecgridError(f"{adapter} cannot be checked here: it {reason}")
    checks: list[tuple[str, Callable[[], None], bool]] = [
        ("shape and values", suite.shape, True),
        ("inputs untouched", suite.untouched, True),
        ("repeatable", suite.repeatable, True),
        ("block size changes nothing", suite.blocks, True),
        ("empty rows and columns", suite.empty, True),
        ("predict equals score", suite.predict, provides(adapter, "predict")),
        ("explain sums to score", suite.explain, provides(adapter, "explain")),
        ("planted tastes found", suite.planted, adapter.personalised),
    ]
    for name, check, applies in checks:
        if applies:
            try:
                with redirect_stdout(sys.stderr):
                    check()
            except (Exception, SystemExit) as error:
                yield name, describe(error)
            else:
                yield name, ""


class Suite:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        demo = Demo(users=240, items=90, rows=5400, tastes=TASTES)
        data = demo.generate(0)
        self.user_tastes, self.item_tastes = demo.planted(0)
        own_taste = self.user_tastes[data.events.users] == self.item_tastes[data.events.items]
        ratings = 1.0 + 3 * own_taste + np.random.default_rng(0).integers(2, size=len(own_taste))
        data = replace(data, events=replace(data.events, ratings=ratings, counts=ratings))
        self.setting, self.fold = Setting.of(data), Holdout(test=0.1).apply(data, 0)[0]
        self.train = self.setting.train(self.fold)
        self.users, self.width = np.arange(len(data.user_ids)), len(data.item_ids)

    @cached_property
    def fitted(self) -> Adapter:
        return self._fit(self.train)

    @cached_property
    def scores(self) -> Array:
        return self._score(self.fitted, self.users)

    def shape(self) -> None:
        self._rank(self.fitted, self.train)

    def untouched(self) -> None:
        users = self.users.copy()
        self.fitted.score(users)
        _require(np.array_equal(users, self.users), "score changed the array of users")
        fresh = self.setting.train(self.fold)
        for name in ("matrix", "ratings", "counts", "times"):
            _require(not (getattr(fresh, name) != getattr(self.train, name)).nnz, f"train.{name} was changed")

    def repeatable(self) -> None:
        again = self._score(self._fit(self.setting.train(self.fold)), self.users)
        _require(_close(again, self.scores), "a second fit gave other scores; seed everything from train.seed")

    def blocks(self) -> None:
        for part in (self.users[5:6], self.users[3:40], self.users[::-7]):
            _require(_close(self._score(self.fitted, part), self.scores[part]), "a user's scores depend on the block")

    def empty(self) -> None:
        rows = self.fold.rows
        ends = np.isin(rows.users, (0, 7, self.users[-1])) | np.isin(rows.items, (0, 7, self.width - 1))
        train = self.setting.train(replace(self.fold, held=self.fold.held | ends))
        self._rank(self._fit(train), train)

    def predict(self) -> None:
        held = HeldOut(self.setting, self.fold).rows
        pairs = self.fitted.predict(held.users, held.items)
        _require(_close(pairs, self.scores[held.users, held.items]), "predict and score disagree")

    def explain(self) -> None:
        items = np.flatnonzero(np.isfinite(self.scores[3]))
        terms = np.asarray(self.fitted.explain(3, items))
        wanted = (len(items), len(row(self.train.matrix, 3)))
        _require(terms.shape == wanted, f"explain returned shape {terms.shape}, not {wanted}")
        _require(_close(terms.sum(axis=1), self.scores[3, items]), "the terms do not sum to the score")

    def planted(self) -> None:
        wins = []
        for user, scores in enumerate(self.scores):
            unseen = np.isin(np.arange(self.width), row(self.train.matrix, user), invert=True)
            own, other = (
                scores[unseen & ((self.item_tastes == self.user_tastes[user]) == side)] for side in (True, False)
            )
            wins.append((own[:, None] > other).ravel() + (own[:, None] == other).ravel() / 2)
        share = np.concatenate(wins).mean()
        _require(
            share >= FOUND,
            f"it prefers the user's own taste {share:.0%} of the time; if it is not meant to, set personalised = False",
        )

    def _fit(self, train: Train) -> Adapter:
        adapter = copy.deepcopy(self.adapter)
        with prepared(adapter, train):
            adapter.fit(train)
        return adapter

    def _score(self, adapter: Adapter, users: Array) -> Array:
        return np.array(dense(checked_score(adapter, users, self.width)), np.float64)

    def _rank(self, adapter: Adapter, train: Train) -> None:
        score_users(adapter, train, self.users, np.ones(self.width, bool), 10)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AdapterFault(fault)


def _close(first: Array, second: Array) -> bool:
    return np.shape(first) == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True)
