"""Whole processes, from the first import to the last table."""

import os
import statistics
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import HERE, RECGRID, Bench, Finished, race, watch

from recgrid.machine import size
from recgrid.read import named
from recgrid.read.bundles import find_bundle

TEN_ROWS = ("surprise-svd", "surprise-nmf", "surprise-knn:based=user,item:sim=pearson,cosine,msd,pearson-baseline")
FIVE_ROWS = ("popularity", "usercf", "itemcf", "ease", "implicit-als")


def _ratings_file(dataset: str) -> str:
    return str(find_bundle(named.fetch(dataset) if dataset in named.SETS else Path(dataset)).events[0])


def _script(name: str, path: str) -> Finished:
    return watch([sys.executable, HERE / "scripts.py", name, path])


def _grid(dataset: str, rows: tuple[str, ...], shown: tuple[str, ...], metric: str) -> Finished:
    """A run into an empty folder, whose output is the accuracy of some rows."""
    with tempfile.TemporaryDirectory() as out:
        run = watch(
            [*RECGRID, "--dataset", dataset, "--out", out, "--no-charts", *(f"--adapter={row}" for row in rows)]
        )
        table = pd.read_csv(Path(out, "summary.csv"), index_col="adapter")
    return replace(run, output=" ".join(f"{table[metric][row]:.3f}" for row in shown))


def _outcome(run: Finished) -> str:
    return f"{run.output.strip().splitlines()[-1]}; largest process {size(run.peak)}"


def surprise(bench: Bench) -> None:
    path, runs = _ratings_file(bench.ml_100k), min(bench.runs, 3)
    _grid(bench.ml_100k, ("default",), (), "rmse")  # compiles
    entrants = {
        "ten rows, ranked": partial(_grid, bench.ml_100k, TEN_ROWS, TEN_ROWS[:1], "rmse"),
        "default grid": partial(_grid, bench.ml_100k, ("default",), TEN_ROWS[:1], "rmse"),
        "cross_validate": partial(_script, "cross_validate", path),
    }
    ten, grid, theirs = race("ml-100k", entrants, _outcome, runs, warm=False, ratio=False).values()
    print(f"cross_validate over the ten rows {theirs / ten:.1f}x; over the default grid {theirs / grid:.2f}x")
    estimate = statistics.median(float(_script("every_pair", path).output) for _ in range(runs))
    print(
        f"Surprise predicting every unseen pair, estimated from a sample: {estimate:.0f} s; ratio {estimate / ten:.0f}x"
    )


def irspack(bench: Bench) -> None:
    for name, dataset in (("ml-100k", bench.ml_100k), ("ml-1m", bench.ml_1m)):
        entrants = {
            "recgrid": partial(_grid, dataset, FIVE_ROWS, FIVE_ROWS, "ndcg@10"),
            "irspack": partial(_script, "irspack", _ratings_file(dataset)),
        }
        race(name, entrants, _outcome, bench.runs if name == "ml-100k" else min(bench.runs, 3))


def reading(bench: Bench) -> None:
    random, count = np.random.default_rng(0), 10_000_000
    ranges = {"user": (1, 70_001), "item": (1, 10_001), "rating": (1, 6), "timestamp": (10**9, 17 * 10**8)}
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "shuffled.csv"))
        pd.DataFrame({name: random.integers(*ends, count) for name, ends in ranges.items()}).to_csv(path, index=False)
        rounds = [[_script(f"read_with_{who}", path) for who in ("recgrid", "pandas")] for _ in range(bench.runs)]
    for work, runs in zip(("recgrid reads, merges and splits", "pandas reads"), zip(*rounds, strict=True), strict=True):
        print(
            f"{work}: {statistics.median(float(run.output) for run in runs):.2f} s, {size(max(r.peak for r in runs))}"
        )


def commands(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        main: list[str | Path] = [*RECGRID, "--dataset", bench.ml_100k, "--out", Path(folder, "out")]
        first = watch(main, os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))})
        print(f"the default grid, the first time after installing: {first.seconds:.1f} s")
        call = f"run({bench.ml_100k!r}, {FIVE_ROWS}, out={folder + '/api'!r}, force=True, charts=False)"
        lists = [*RECGRID, "recommend", "--adapter", "itemcf", "--dataset"]
        each: dict[str, list[str | Path]] = {
            "the default grid with charts": [*main, "--force"],
            "the same, repeated": main,
            "its imports alone": [sys.executable, "-c", "import recgrid.cli, recgrid.api, pandas"],
            "--help": [*RECGRID, "--help"],
            "list": [*RECGRID, "list"],
            "report": [*RECGRID, "report", Path(folder, "out")],
            "recommend, one user of ml-100k": [*lists, bench.ml_100k, "--user", "1"],
            "recommend, all users of ml-1m": [*lists, bench.ml_1m, "--all-users", "--out", Path(folder, "lists.csv")],
            "recgrid.run, five rows on ml-100k": [sys.executable, "-c", f"import recgrid; recgrid.{call}"],
        }
        for title, command in each.items():
            race(title, {"recgrid": partial(watch, command)}, lambda _: "", min(bench.runs, 3), warm=False)
