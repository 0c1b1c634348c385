"""Timed event logs, as CSV files: each feature at several sizes, and the default set on the largest."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import RECGRID, Bench, watch

import recgrid
from recgrid.data.demo import Demo
from recgrid.experiment.plan import make_plan
from recgrid.machine import size
from recgrid.options import Options, arguments, build


@dataclass(frozen=True)
class Log:
    users: int
    items: int
    rows: int

    def write(self, folder: Path) -> Path:
        demo = Demo(users=self.users, items=self.items, rows=self.rows, order=0.15, repeats=0.15, ratings=False)
        events = demo.generate(7).events
        assert events.times is not None
        events = events.take(np.argsort(events.times))
        times = pd.to_datetime(events.columns["times"], unit="s")
        pd.DataFrame({"user": events.users, "item": events.items, "time": times}).to_csv(
            folder / "log.csv", index=False
        )
        return folder / "log.csv"


SMALL, LARGE, HUGE = Log(5_000, 2_000, 10**5), Log(50_000, 10_000, 10**6), Log(500_000, 100_000, 10**7)
RUNS: dict[str, dict[str, Any]] = {
    "rolling folds": {"adapters": ["itemcf", "rules", "trending"]},
    "next": {"adapters": ["itemcf", "rules"], "split": "next"},
    "--runs 3": {"adapters": ["implicit-als:iterations=2"], "split": "time", "runs": 3},
    "--tune 10": {"adapters": ["itemcf"], "split": "time", "tune": 10},
    "--blend": {"adapters": ["itemcf", "rules", "trending"], "split": "time", "blend": True},
}
MINUTES_LONG = ("--runs 3", "--tune 10", "--blend")
"""On the largest log, where they are timed as commands only."""


def features(_: Bench) -> None:
    for log in (SMALL, LARGE, HUGE):
        print(f"{log.rows:,} rows", flush=True)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            file = log.write(folder)
            for title, options in RUNS.items():
                in_python = log != HUGE or title not in MINUTES_LONG
                _time_run(title, options | {"dataset": file, "charts": False}, folder / title, in_python)
            print(f"  report: {watch([*RECGRID, 'report', folder / 'rolling folds']).seconds:.2f} s", flush=True)
            _time_model(file, folder)


def _time_run(title: str, options: dict[str, Any], out: Path, in_python: bool) -> None:
    command = watch([*RECGRID, *arguments(build(Options, options), list(options)), "--out", out])
    cells = pd.read_csv(out / "folds.csv").filter(["fit_s", "score_s", "tune_s"])
    times = {"the models' own": cells.sum(axis=None), "command": command.seconds}
    if in_python:
        times["Python"] = _seconds(partial(recgrid.run, **options, out=out, force=True))
    print(f"  {title}:", "; ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items()), flush=True)


def _time_model(file: Path, folder: Path) -> None:
    saved, lists, similar = folder / "model.recgrid", folder / "lists.parquet", folder / "similar.parquet"
    model = recgrid.fit(file, "itemcf")
    jobs: dict[str, tuple[list[Any], Callable[[], object]]] = {
        "fit": (
            ["fit", "--dataset", file, "--adapter", "itemcf", "--out", saved],
            lambda: recgrid.fit(file, "itemcf", out=saved),
        ),
        "load, and one list": (
            ["recommend", "--model", saved, "--user", "1"],
            lambda: recgrid.load(saved).recommend(user="1"),
        ),
        "every user's list": (
            ["recommend", "--model", saved, "--all-users", "--out", lists],
            lambda: model.recommend(all_users=True),
        ),
        "every item's similar ones": (
            ["similar", "--model", saved, "--all-items", "--out", similar],
            lambda: model.similar(all_items=True),
        ),
    }
    for title, (words, call) in jobs.items():
        print(
            f"  {title}: command {watch([*RECGRID, *words]).seconds:.2f} s; Python {_seconds(call):.2f} s", flush=True
        )


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def log(_: Bench) -> None:
    """The estimates and the peaks are those of the last fold, which is the largest."""
    with tempfile.TemporaryDirectory() as name:
        file, out = HUGE.write(Path(name)), Path(name, "out")
        run = watch([*RECGRID, "--dataset", file, "--out", out])
        plan = make_plan(Options(dataset=file))
        cells = pd.read_csv(out / "folds.csv", index_col="adapter")
    print(f"{run.seconds / 60:.1f} minutes; all processes {size(run.total)}; the largest {size(run.peak)}")
    last = cells.loc[(cells["fold"] == len(plan.cut.folds)) & (cells["status"] == "ok")]
    rows = [row for row in plan.models.specs.values() if row.label in last.index]
    estimates = {
        "adapter's estimate": {row.label: plan.models.adapter(row).memory(plan.profiles[-1]) / 1e6 for row in rows},
        "cell's estimate": {row.label: plan.memory(row, -1, plan.metrics) / 1e6 for row in rows},
    }
    print(last[["ndcg@10", "fit_s", "score_s", "peak_mb"]].join(pd.DataFrame(estimates)).round(4).to_string())
