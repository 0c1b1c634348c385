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
    """The held-out queries of a fold. Buffers and the fallback are made here, so that no model is charged for them."""

    def __init__(self, train: Train, queries: Queries, metrics: tuple[str, ...], depth: int = 0) -> None:
        self.train, self.queries, self.metrics = train, queries, metrics
        request = Request.of(queries, metrics)
        self.top, self.request = request.top, replace(request, top=max(request.top, depth))
        self.answers, self.fallback = self.request.empty_answers(), Fallback(train)
        self.costs: dict[str, float] = {}
        if self.top and (queries.history == 0).any():
            _ = self.fallback.scores

    def answer(self, recommender: Recommender, meter: "Meter") -> None:
        """The last step on the clock."""
        recommender.answer(self.request, self.answers)
        meter.lap("score_s")
        self.costs = meter.costs

    def result(self) -> Result:
        lists = np.ascontiguousarray(self.answers.lists[:, : self.top])
        result = measure(lists, self.answers.predictions, self.train, self.queries, self.metrics)
        result.values |= self.costs
        result.blind = self.queries.protocol.split.hides_histories and bool(self.answers.by_fallback.all())
        return result


class AdapterTest:
    """The evaluation of one adapter. With `for_blend`, its result also holds what a blend needs of a member."""

    def __init__(
        self, adapter: Adapter, train: Train, queries: Queries, metrics: tuple[str, ...], for_blend: bool
    ) -> None:
        self.adapter, self.train, self.for_blend = adapter, train, for_blend
        depth = DEPTH if for_blend and not adapter.predicts_ratings else 0
        self.evaluation = Evaluation(train, queries, metrics, depth)

    def answer(self, meter: "Meter") -> None:
        scores_in_threads = self.adapter.thread_safe and self.train.threads > 1
        with native_threads(1, "blas") if scores_in_threads else nullcontext():
            self.evaluation.answer(Ranker(self.adapter, self.train, self.evaluation.fallback), meter)

    def result(self) -> Result:
        adapter, result = self.adapter, self.evaluation.result()
        if self.for_blend and not adapter.predicts_ratings:
            result.answers = self.evaluation.answers.compact()
        elif self.for_blend:
            for name in adapter.unsaved:
                vars(adapter).pop(name, None)
            with suppress(Exception):  # then the blend fits it again
                result.model = cloudpickle.dumps(adapter)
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
    test = AdapterTest(adapter, train, queries, metrics, for_blend)
    with prepared(adapter, train), context.metered(adapter):
        curve = fit(adapter, train, context.validation, aim, epochs)
        context.meter.lap("fit_s")
        test.answer(context.meter)
    return replace(test.result(), curve=curve)


def run_validation(
    context: Context,
    adapter: Adapter,
    aim: str = "",
    to_beat: float = -math.inf,
    test_metrics: tuple[str, ...] = (),
    for_blend: bool = False,
) -> Result:
    """Fit on the validation part. With an `aim`, measure that; a model with epochs is judged at its best one.

    The result has answers if there is no `aim`, or if the figure beats `to_beat` (signed so that higher is better).
    With `test_metrics`, the same fit is tested too, provided that it has answers and no epochs.
    """
    train, queries = context.validation()
    request, result = validation_request(queries, adapter.predicts_ratings), Result("ok")
    test = None
    if test_metrics:
        test = AdapterTest(adapter, train, context.setting.queries(context.fold), test_metrics, for_blend)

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
        test.answer(context.meter)
    return replace(result, on_test=test.result())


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
