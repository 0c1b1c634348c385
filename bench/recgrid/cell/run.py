"""Running one cell in this process."""

from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module

from recgrid.cell.ensemble import Ensemble, parts
from recgrid.cell.fit import fit, learning_curve, prepared
from recgrid.cell.measure import measure
from recgrid.cell.meter import Meter
from recgrid.cell.rank import FEWEST_PEOPLE, Ranking, Request
from recgrid.cell.result import Result
from recgrid.cell.score import score_users
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import dense
from recgrid.contract.needs import uses_torch
from recgrid.contract.train import Train
from recgrid.data.fold import Fold
from recgrid.data.queries import Queries


def run_cell(
    adapter: Adapter, setting: Setting, fold: Fold, metrics: tuple[str, ...], meter: Meter, run: int = 0, aim: str = ""
) -> Result:
    """`aim` is what early stopping goes by, where tuning has one."""
    train, queries = setting.train(fold, run), setting.queries(fold)
    ranking = Ranking(Request.of(queries, metrics))
    with prepared(adapter, train):
        with _metered(adapter, meter):
            curve = fit(adapter, train, partial(setting.validation, fold, run), aim)
            meter.lap("fit_s")
            ranking.fill(adapter, train)
            meter.lap("score_s")
        blind = all(_is_blind(part, train, queries) for part in parts(adapter))
    result = measure(ranking.lists, ranking.predictions, train, queries, metrics)
    result.values |= meter.costs
    result.curve, result.blind = curve, blind
    if isinstance(adapter, Ensemble):
        result.blending = adapter.blending
    return result


def run_trial(adapter: Adapter, setting: Setting, fold: Fold, aim: str, meter: Meter) -> Result:
    """One figure, on the fold's validation data. A model with epochs is judged at its best one."""
    train, queries = setting.validation(fold)
    with prepared(adapter, train), _metered(adapter, meter):
        curve = learning_curve(adapter, train, queries, aim)
        meter.lap("fit_s")
        if curve:
            return Result("ok", values={aim: curve.values[curve.best_epoch - 1]} | meter.costs)
        ranking = Ranking(Request.of(queries, [aim])).fill(adapter, train)
        meter.lap("score_s")
    figures = measure(ranking.lists, ranking.predictions, train, queries, (aim,)).values
    return Result("ok", values={aim: figures[aim]} | meter.costs)


def _metered(adapter: Adapter, meter: Meter) -> AbstractContextManager[None]:
    if uses_torch(adapter):
        import_module("torch._dynamo")  # or the first optimiser would load it, on the model's time
    return meter.running()


def _is_blind(adapter: Adapter, train: Train, queries: Queries) -> bool:
    if not (queries.protocol.split.hides_histories and adapter.personalised):
        return False
    scores = dense(score_users(adapter, train, queries.users[:FEWEST_PEOPLE]))[:, queries.allowed]
    return bool((scores == scores[:, :1]).all())
