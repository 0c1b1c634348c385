"""The two fits of a model in a fold: on its validation part, and on its training part."""

import math
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING

import cloudpickle
import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.fit import figure_of, fit, learning_curve, prepared
from recgrid.cell.measure import measure
from recgrid.cell.rank import Fallback, Ranker, Recommender, Request
from recgrid.cell.result import Result
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.needs import uses_torch
from recgrid.contract.train import Train
from recgrid.data.fold import Fold
from recgrid.data.queries import Queries
from recgrid.machine import native_threads

if TYPE_CHECKING:
    from recgrid.cell.meter import Meter

DEPTH = 200
"""How many of its best items a member gives a blend."""
MOST_QUERIES, MOST_PAIRS = 40_000, 500_000
"""Of the validation data that a blend learns from."""


@dataclass(frozen=True)
class Context:
    """What one job works on."""

    setting: Setting
    fold: Fold
    meter: "Meter"
    run: int = 0

    def training(self) -> tuple[Train, Queries]:
        return self.setting.train(self.fold, self.run), self.setting.queries(self.fold)

    def validation(self) -> tuple[Train, Queries]:
        return self.setting.validation(self.fold, self.run)

    def metered(self, *adapters: Adapter) -> AbstractContextManager[None]:
        if any(map(uses_torch, adapters)):
            import_module("torch._dynamo")  # or the first optimiser would load it, on the model's time
        return self.meter.running()


class Evaluation:
    """The held-out queries of a fold. What is no model's cost is made before any clock starts."""

    def __init__(self, train: Train, queries: Queries, metrics: tuple[str, ...], depth: int = 0) -> None:
        self.train, self.queries, self.metrics = train, queries, metrics
        request = Request.of(queries, metrics)
        self.top, self.request = request.top, replace(request, top=max(request.top, depth))
        self.answers, self.fallback = self.request.empty_answers(), Fallback(train)
        if self.top and (queries.history == 0).any():
            _ = self.fallback.scores

    def take(self, recommender: Recommender, meter: "Meter") -> dict[str, float]:
        """Returns the costs so far."""
        recommender.answer(self.request, self.answers)
        meter.lap("score_s")
        return meter.costs

    def result(self, costs: dict[str, float]) -> Result:
        lists = np.ascontiguousarray(self.answers.lists[:, : self.top])
        result = measure(lists, self.answers.predictions, self.train, self.queries, self.metrics)
        result.values |= costs
        result.blind = self.queries.protocol.split.hides_histories and bool(self.answers.by_fallback.all())
        return result


def run_test(
    context: Context,
    adapter: Adapter,
    metrics: tuple[str, ...],
    aim: str = "",
    epochs: int | None = None,
    for_blend: bool = False,
) -> Result:
    """Fit on the training part, and measure on the held-out part."""
    train, queries = context.training()
    test = _test_of(adapter, train, queries, metrics, for_blend)
    with prepared(adapter, train), context.metered(adapter):
        curve = fit(adapter, train, context.validation, aim, epochs)
        context.meter.lap("fit_s")
        costs = _take(test, adapter, context.meter)
    return replace(_outcome(test, adapter, costs, for_blend), curve=curve)


def run_validation(
    context: Context,
    adapter: Adapter,
    aim: str = "",
    to_beat: float = -math.inf,
    test_metrics: tuple[str, ...] = (),
    for_blend: bool = False,
) -> Result:
    """Fit on the validation part. With an `aim`, measure that; a model with epochs is judged at its best one.

    Answers are kept unless the figure, signed so that higher is better, is no higher than `to_beat`. With
    `test_metrics`, a model whose answers are kept and that has no epochs is tested too, with no other fit.
    """
    train, queries = context.validation()
    request, result = validation_request(queries, adapter.predicts_ratings), Result("ok")
    test = (
        _test_of(adapter, train, context.setting.queries(context.fold), test_metrics, for_blend)
        if test_metrics
        else None
    )

    def keep(figure: float) -> None:
        result.values = {aim: figure} if aim else {}
        if not aim or m.sign(aim) * figure > to_beat:
            result.answers = Ranker(adapter, train).answer(request).compact()

    with prepared(adapter, train), context.metered(adapter):
        result.curve = learning_curve(adapter, train, queries, aim, at_best=keep)
        context.meter.lap("fit_s")
        if not result.curve:
            keep(figure_of(adapter, train, queries, aim) if aim else math.nan)
            context.meter.lap("score_s")
        result.values |= context.meter.costs
        if test is None or result.curve or result.answers is None:
            return result
        costs = _take(test, adapter, context.meter)
    return replace(result, on_test=_outcome(test, adapter, costs, for_blend))


def validation_request(queries: Queries, of_ratings: bool) -> Request:
    """What every member of a blend is asked."""
    seed = queries.protocol.seed
    if not of_ratings:
        asked = np.flatnonzero(sample(queries.counted, MOST_QUERIES, seed))
        return Request.of(queries, [f"ndcg@{DEPTH}"]).take(asked)
    pairs = queries.targets
    return replace(Request.of(queries, ["rmse"]), pairs=pairs.take(sample(np.ones(len(pairs), bool), MOST_PAIRS, seed)))


def sample(among: Array, most: int, seed: int) -> Array:
    """A mask with at most so many of the entries that `among` chooses."""
    chosen = np.zeros(len(among), bool)
    chosen[np.random.default_rng([seed, 2]).permutation(np.flatnonzero(among))[:most]] = True
    return chosen


def _test_of(adapter: Adapter, train: Train, queries: Queries, metrics: tuple[str, ...], for_blend: bool) -> Evaluation:
    return Evaluation(train, queries, metrics, DEPTH if for_blend and not adapter.predicts_ratings else 0)


def _take(test: Evaluation, adapter: Adapter, meter: "Meter") -> dict[str, float]:
    scores_in_threads = adapter.thread_safe and test.train.threads > 1
    with native_threads(1, "blas") if scores_in_threads else nullcontext():
        return test.take(Ranker(adapter, test.train, test.fallback), meter)


def _outcome(test: Evaluation, adapter: Adapter, costs: dict[str, float], for_blend: bool) -> Result:
    result = test.result(costs)
    if for_blend and not adapter.predicts_ratings:
        result.answers = test.answers.compact()
    elif for_blend:
        for name in adapter.unsaved:
            vars(adapter).pop(name, None)
        with suppress(Exception):  # then the blend fits it again
            result.model = cloudpickle.dumps(adapter)
    return result
