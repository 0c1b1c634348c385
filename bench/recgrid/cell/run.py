"""Running one cell in this process."""

import operator
import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.folds import HeldOut
from recgrid.cell.job import Job, Result, Workload
from recgrid.cell.measure import measure
from recgrid.cell.meter import Meter
from recgrid.cell.scoring import score_users
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import install_advice
from recgrid.contract.train import Train
from recgrid.errors import AdapterFault, Skip
from recgrid.machine import native_threads


def run_cell(workload: Workload, job: Job, meter: Meter) -> Result:
    adapter, fold = workload.adapter(job), workload.folds[job.fold]
    train, held = workload.setting.train(fold), HeldOut(workload.setting, fold)
    top = max((m.length(metric) for metric in job.metrics if m.needs_lists(metric)), default=0)
    pairs = (held.owners, held.rows.items) if any(map(m.needs_ratings, job.metrics)) else None
    try:
        with prepared(adapter, train), meter.running():
            started = meter.read()
            adapter.fit(train)
            fitted = meter.read()
            scored = score_users(adapter, train, held.users, held.allowed, top, pairs)
            finished = meter.read()
    except Skip as reason:
        return Result("skipped", str(reason))
    result = measure(scored, train, held, job.metrics)
    result.values |= {"fit_s": fitted - started, "score_s": finished - fitted, "peak_mb": meter.peak / 1e6}
    return result


@contextmanager
def prepared(adapter: Adapter, train: Train) -> Iterator[None]:
    """Around fitting and scoring: libraries loaded, threads limited, global generators seeded, `train` guarded."""
    for module in adapter.libraries:
        try:
            import_module(module)
        except ImportError as error:
            raise Skip(f"{install_advice(adapter, module)} ({error})") from None
    random.seed(train.seed)
    np.random.seed(train.seed)
    before = _parts(train)
    try:
        with native_threads(train.threads):
            yield
    except ValueError as error:
        if "read-only" in str(error):
            raise AdapterFault(f"train is read-only: copy what you change, or pass to a library ({error})") from error
        raise
    if not all(map(operator.is_, before, _parts(train))):
        raise AdapterFault("the adapter changed a matrix of train, which is read-only: copy what you change")


def _parts(train: Train) -> list[object]:
    matrices = [each for each in (train.matrix, train.ratings, train.counts, train.times) if each is not None]
    return [part for matrix in matrices for part in (matrix.data, matrix.indices, matrix.indptr)]
