"""What the benchmarks share: splits, interleaved timing, and watching a whole process."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.sparse import csr_matrix

from recgrid.cell.fit import fit
from recgrid.cell.measure import measure
from recgrid.cell.rank import Ranker, Request
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.data.given_splits import Given
from recgrid.data.protocol import Protocol, parse_split
from recgrid.options import Options
from recgrid.plugins.discovery import discover
from recgrid.read.load import load

HERE = Path(__file__).resolve().parent
REGISTRY = discover()
RECGRID = [sys.executable, str(HERE.parents[1] / "run_bench.py")]


@dataclass(frozen=True)
class Bench:
    ml_100k: str
    ml_1m: str
    steam: str | None
    runs: int


class Split:
    """One fold, as recgrid and as the peers take it. By default 80/20, or the data set's own test part."""

    def __init__(self, dataset: str, threads: int = 1, columns: str | None = None, **rules: Any) -> None:
        data = load(Options(dataset=dataset, columns=columns))
        split = parse_split(rules.pop("split", "holdout")) if data.test is None else Given()
        self.setting = Setting.of(data, Protocol(split, **rules), threads)
        (self.fold,) = self.setting.protocol.folds(data)
        self.train, self.queries = self.setting.train(self.fold), self.setting.queries(self.fold)
        self.likes = csr_matrix(self.train.matrix, copy=True)
        self.users = np.arange(self.setting.shape[0])

    def fitted(self, text: str) -> Any:
        (adapter,) = REGISTRY.expand(text)
        fit(adapter, self.train, partial(self.setting.validation, self.fold))
        return adapter

    def lists(self, adapter: Adapter, top: int = 10) -> Array:
        """For every user, from their training histories."""
        request = Request(self.users, self.queries.allowed, top, self.setting.protocol.seen == "hide")
        return Ranker(adapter, self.train).answer(request).lists

    def figure(self, lists: Array, metric: str = "ndcg@10") -> str:
        """Of lists for every user."""
        result = measure(lists[self.queries.users], np.empty(0), self.train, self.queries, (metric,))
        return f"{result.values[metric]:.4f}"


def race(
    title: str,
    entrants: Mapping[str, Callable[[], Any]],
    judge: Callable[[Any], str],
    runs: int,
    warm: bool = True,
    ratio: bool = True,
) -> dict[str, float]:
    """Time the entrants in turn, and print their medians, their accuracy and the fastest peer's ratio to the first."""
    times: dict[str, list[float]] = {name: [] for name in entrants}
    accuracy = {}
    for _ in range(runs + warm):
        for name, work in entrants.items():
            started = time.perf_counter()
            result = work()
            times[name].append(time.perf_counter() - started)
            accuracy[name] = judge(result)
    medians = {name: statistics.median(seconds[warm:]) for name, seconds in times.items()}
    ours, *peers = medians.values()
    cells = (f"{name} {medians[name]:.3f} s" + f" ({accuracy[name]})" * bool(accuracy[name]) for name in entrants)
    print(f"{title}: {'; '.join(cells)}" + (f"; ratio {min(peers) / ours:.1f}x" if peers and ratio else ""), flush=True)
    return medians


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak: int
    """Resident bytes of the largest process."""
    total: int
    """The same of all its processes together; pages that they share count for each."""


def watch(command: Sequence[Any], environment: Mapping[str, str] | None = None) -> Finished:
    started, peak, total = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen([*map(str, command)], stdout=output, stderr=errors, env=environment)
        while True:
            with suppress(psutil.Error):
                levels = [each.memory_info().rss for each in [process, *process.children(recursive=True)]]
                peak, total = max(peak, *levels), max(total, sum(levels))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.05)
                break
        seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if code:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()}{output.read()}")
        return Finished(output.read(), seconds, peak, total)
