"""What the benchmarks share: splits, interleaved timing, and watching a whole process."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.sparse import csr_matrix

from recgrid.cell.folds import HeldOut, Setting
from recgrid.cell.measure import measure
from recgrid.cell.scoring import Scored
from recgrid.contract.arrays import Array
from recgrid.data.splits import Holdout
from recgrid.options import Options
from recgrid.read.load import load

HERE = Path(__file__).resolve().parent
RECGRID = [sys.executable, str(HERE.parents[1] / "run_bench.py")]


@dataclass(frozen=True)
class Bench:
    ml_100k: str
    ml_1m: str
    steam: str | None
    runs: int


class Split:
    """One 80/20 split, as recgrid and as the peers take it."""

    def __init__(self, dataset: str, threads: int = 1, columns: str | None = None) -> None:
        data = load(Options(dataset=dataset, columns=columns))
        setting, (fold,) = Setting.of(data, threads=threads), Holdout().apply(data, 0)
        self.train, self.held = setting.train(fold), HeldOut(setting, fold)
        self.likes = csr_matrix(self.train.matrix, copy=True)
        self.users = np.arange(setting.shape[0])

    def ndcg(self, lists: Array) -> str:
        """Of lists for every user."""
        scored = Scored(lists[self.held.users], np.empty(0), np.empty(0))
        return f"{measure(scored, self.train, self.held, ('ndcg@10',)).values['ndcg@10']:.4f}"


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
    medians = {name: statistics.median(own[warm:]) for name, own in times.items()}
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


def watch(command: Sequence[Any], environment: Mapping[str, str] | None = None) -> Finished:
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen([*map(str, command)], stdout=output, stderr=errors, env=environment)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.05)
                break
        seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if code:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()}{output.read()}")
        return Finished(output.read(), seconds, peak)
