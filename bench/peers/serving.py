"""A saved model at work: one history, one command, and a million histories."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import RECGRID, Bench, race, watch

import recgrid
from recgrid.machine import size

HISTORY, CALLS = 20, 2000
BASKET, BASKETS = 5, (100_000, 1_000_000)


def serving(bench: Bench) -> None:
    random = np.random.default_rng(0)
    for adapter in ("ease", "itemcf"):
        with tempfile.TemporaryDirectory() as folder:
            file, baskets = Path(folder, "model.recgrid"), Path(folder, "baskets.csv")
            recgrid.fit(bench.ml_1m, adapter, out=file)
            model = recgrid.load(file)
            items = model.recommend(history=[], top=1000)["item"].to_numpy()  # the most popular
            seconds = [_seconds(model, list(random.choice(items, HISTORY, replace=False))) for _ in range(CALLS)]
            median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
            print(f"{adapter}, one history: median {median * 1e3:.2f} ms; 99th percentile {slow * 1e3:.2f} ms")

            command = [*RECGRID, "recommend", "--model", file]
            one = partial(watch, [*command, "--like", items[0]])
            race(f"{adapter}, recommend --model", {"recgrid": one}, lambda _: "", bench.runs)
            for count in BASKETS:
                events = {"basket": np.repeat(np.arange(count), BASKET), "item": random.choice(items, BASKET * count)}
                pd.DataFrame(events).to_csv(baskets, index=False)
                run = watch([*command, "--histories", baskets, "--out", Path(folder, "lists.parquet")])
                print(f"{adapter}, {count:,} histories to Parquet: {run.seconds:.1f} s, {size(run.peak)}", flush=True)


def _seconds(model: recgrid.Model, history: list[str]) -> float:
    started = time.perf_counter()
    model.recommend(history=history)
    return time.perf_counter() - started
