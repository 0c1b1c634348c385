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

from recgrid.cell.measure import measure
from recgrid.cell.rank import Ranker, Request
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


def fit(
    adapter: Adapter, train: Train, validation: Validation, aim: str = "", epochs: int | None = None
) -> Curve | None:
    """If `fit` yields and `epochs` is None, a twin finds the best number on validation data, and that many are run."""
    steps, curve = _begin(adapter, train), None
    if steps is None:
        return None
    if epochs is None:
        steps.close()
        curve = learning_curve(copy.deepcopy(adapter), *validation(), aim)
        steps = _begin(adapter, train)
        assert curve and steps
        epochs = curve.best_epoch
    with closing(steps):
        for _ in islice(steps, epochs):
            pass
    return curve


def learning_curve(
    adapter: Adapter, train: Train, queries: Queries, aim: str = "", at_best: Callable[[float], None] = lambda _: None
) -> Curve | None:
    """Fit until the figure on these queries no longer improves. None if `fit` does not yield, and is done.

    `at_best` is given the figure of each epoch that is the best so far.
    """
    steps = _begin(adapter, train)
    if steps is None:
        return None
    curve = Curve(aim or usual_aim(adapter), [])
    with closing(steps):
        for _ in steps:
            curve.values.append(figure_of(adapter, train, queries, curve.metric))
            if curve.best_epoch == len(curve.values):
                at_best(curve.values[-1])
            if len(curve.values) - curve.best_epoch >= PATIENCE:
                break
    if not curve.values:
        raise AdapterFault("fit ended before its first yield")
    return curve


def figure_of(adapter: Adapter, train: Train, queries: Queries, metric: str) -> float:
    answers = Ranker(adapter, train).answer(Request.of(queries, [metric]))
    return measure(answers.lists, answers.predictions, train, queries, (metric,)).values[metric]


def usual_aim(adapter: Adapter) -> str:
    """It is the same whatever is measured, so that asking for another metric changes no figure."""
    return "rmse" if adapter.predicts_ratings else "ndcg@10"


@contextmanager
def prepared(adapter: Adapter, train: Train) -> Iterator[None]:
    """Around fitting and scoring: libraries loaded, threads limited, the caller's state kept, `train` guarded."""
    before = _parts(train)
    try:
        with _seeded(adapter, train), native_threads(train.threads):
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
def _seeded(adapter: Adapter, train: Train) -> Iterator[None]:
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
