"""Fitting an adapter, for a cell and for a model at work alike."""

import copy
import operator
import random
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from recgrid.cell.ensemble import Ensemble
from recgrid.cell.measure import measure
from recgrid.cell.rank import Ranking, Request
from recgrid.cell.result import Curve
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import install_advice
from recgrid.contract.train import Train
from recgrid.data.queries import Queries
from recgrid.errors import AdapterFault, Skip
from recgrid.machine import native_threads

PATIENCE = 5
"""Stopping waits this many epochs for a better figure."""
Validation = Callable[[], tuple[Train, Queries]]
Epochs = Generator[Any, None, Any]


def fit(adapter: Adapter, train: Train, validation: Validation, aim: str = "") -> Curve | None:
    """If `fit` yields, a twin finds the best number of epochs on validation data, and that many are run."""
    if isinstance(adapter, Ensemble):
        adapter.learn(train, *validation())
        return None
    epochs = _begin(adapter, train)
    if epochs is None:
        return None
    epochs.close()
    curve = learning_curve(copy.deepcopy(adapter), *validation(), aim)
    assert curve is not None
    fit_for(adapter, train, curve.best_epoch)
    return curve


def fit_for(adapter: Adapter, train: Train, count: int | None) -> None:
    """If `fit` yields, for this many epochs."""
    if epochs := _begin(adapter, train):
        with closing(epochs):
            for _ in islice(epochs, count):
                pass


def learning_curve(
    adapter: Adapter, train: Train, queries: Queries, aim: str = "", at_best: Callable[[], None] = lambda: None
) -> Curve | None:
    """Fit until the figure on these queries no longer improves. None if `fit` does not yield, and is done.

    `at_best` is called after each epoch that is the best so far.
    """
    epochs = _begin(adapter, train)
    if epochs is None:
        return None
    curve = Curve(aim or usual_aim(adapter), [])
    with closing(epochs):
        for _ in epochs:
            ranking = Ranking(Request.of(queries, [curve.metric])).fill(adapter, train)
            result = measure(ranking.lists, ranking.predictions, train, queries, (curve.metric,))
            curve.values.append(result.values[curve.metric])
            if curve.best_epoch == len(curve.values):
                at_best()
            if len(curve.values) - curve.best_epoch >= PATIENCE:
                break
    if not curve.values:
        raise AdapterFault("fit ended before its first yield")
    return curve


def usual_aim(adapter: Adapter) -> str:
    """It is the same whatever is measured, so that asking for another metric changes no figure."""
    return "rmse" if adapter.predicts_ratings else "ndcg@10"


@contextmanager
def prepared(adapter: Adapter, train: Train) -> Iterator[None]:
    """Around fitting and scoring: libraries loaded, threads limited, the caller's state kept, `train` guarded."""
    before = _parts(train)
    try:
        with _own_state(adapter, train), native_threads(train.threads):
            yield
    except ValueError as error:
        if "read-only" in str(error):
            raise AdapterFault(f"train is read-only: copy what you change, or pass to a library ({error})") from error
        raise
    if not all(map(operator.is_, before, _parts(train))):
        raise AdapterFault("the adapter changed a matrix of train, which is read-only: copy what you change")


def _begin(adapter: Adapter, train: Train) -> Epochs | None:
    """Calling a `fit` that yields runs none of it yet."""
    _seed(train.seed)
    epochs = adapter.fit(train)
    return epochs if isinstance(epochs, Generator) else None


def _load_libraries(adapter: Adapter) -> None:
    for module in adapter.libraries:
        try:
            import_module(module)
        except (ImportError, OSError) as error:  # the second, where a library of the system is missing
            raise Skip(f"{install_advice(adapter, module)} ({error})") from None


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def _own_state(adapter: Adapter, train: Train) -> Iterator[None]:
    """The global generators start from the seed. They, and torch's threads, are put back afterwards."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        _load_libraries(adapter)  # an import may draw from them too
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            undo.enter_context(torch.random.fork_rng(gpus))
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(train.threads)
        _seed(train.seed)
        yield


def _parts(train: Train) -> list[object]:
    matrices = [each for each in (train.matrix, train.ratings, train.counts, train.times) if each is not None]
    return [part for matrix in matrices for part in (matrix.data, matrix.indices, matrix.indptr)]
