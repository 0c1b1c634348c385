"""Time and memory as the data grows, and each adapter's memory estimate against its peak."""

import tempfile
from pathlib import Path

import pandas as pd
from timing import RECGRID, Bench, watch

import recgrid
from recgrid.contract.grammar import replace
from recgrid.experiment.plan import make_plan
from recgrid.machine import size
from recgrid.options import Options

SIZES = [(7_000, 10_000, 10**6), (21_000, 10_000, 3 * 10**6), (70_000, 10_000, 10**7), (200_000, 85_000, 32 * 10**6)]
ROWS = ("popularity", "itemcf", "implicit-als")
SHAPES = ("demo:users=6000:items=1500:rows=300000", "demo:users=1500:items=6000:rows=300000")
SHORT = {"epochs": 2}
"""Peaks do not depend on these, and time does."""


def scale(_: Bench) -> None:
    for users, items, rows in SIZES:
        with tempfile.TemporaryDirectory() as out:
            data = ["--dataset", f"demo:users={users}:items={items}:rows={rows}", "--split", "holdout"]
            run = watch([*RECGRID, *data, "--no-charts", "--out", out, *(f"--adapter={row}" for row in ROWS)])
            table = pd.read_csv(Path(out, "summary.csv"), index_col="adapter")
        cells = (
            f"{row} {table.fit_s[row]:.2f} + {table.score_s[row]:.2f} s, {table.peak_mb[row]:.0f} MB" for row in ROWS
        )
        print(
            f"{users} x {items}, {rows} rows: {'; '.join(cells)}; in all {run.seconds:.1f} s, {size(run.peak)}",
            flush=True,
        )


def memory(_: Bench) -> None:
    columns = {}
    for shape in SHAPES:
        plan = make_plan(Options(dataset=shape, adapters=("all",), split="holdout"))
        adapters = [
            replace(each, {k: v for k, v in SHORT.items() if hasattr(each, k)})
            for each in plan.models.adapters.values()
        ]
        with tempfile.TemporaryDirectory() as out:
            peaks = recgrid.run(shape, adapters, split="holdout", out=out, charts=False).summary.set_index("adapter")
        profile = plan.profiles[0]
        columns[f"{shape}, estimate"] = {str(adapter): adapter.memory(profile) / 1e6 for adapter in adapters}
        columns[f"{shape}, peak"] = peaks["peak_mb"].to_dict()
    print("MB for", *columns, sep="\n  ")
    print(pd.DataFrame(columns).round().to_string(header=False))
