"""Small builders that the tests share."""

import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from recgrid.cell.fit import prepared
from recgrid.cell.score import score_users
from recgrid.cell.setting import Setting
from recgrid.contract.arrays import dense
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol, parse_split
from recgrid.options import Options
from recgrid.plugins.discovery import discover
from recgrid.read.load import load

ROOT = Path(__file__).resolve().parents[1]
RECGRID = [sys.executable, str(ROOT / "run_bench.py")]
SMALL = "demo:users=120:items=60:rows=1500"
QUICK = ("--dataset", SMALL, "--split", "kfold:folds=2", "--no-charts", "--out", "out")
REGISTRY = discover()


def adapter(text):
    (only,) = REGISTRY.expand(text)
    return only


def frame(rows):
    """From (user, item[, rating[, time]]) tuples."""
    return pd.DataFrame(rows, columns=["user", "item", "rating", "time"][: len(rows[0])])


def data_of(source, test=None, **options):
    return load(Options(dataset=frame(source) if isinstance(source, list) else source, **options), test)


def listed(data, rows=None):
    """Interactions as tuples, with their ids."""
    rows = data.pairs if rows is None else rows
    columns = rows.columns | {"users": data.user_ids[rows.users], "items": data.item_ids[rows.items]}
    return list(zip(*(column.tolist() for column in columns.values()), strict=True))


def protocol_of(split="holdout", **rules):
    return Protocol(parse_split(split), **rules)


def train_of(data, held=None, **rules):
    fold = Fold.whole(data.events) if held is None else Fold.holding(data.events, held)
    return Setting.of(data, protocol_of(**rules)).train(fold)


def gappy_train(source="demo:users=40:items=30:rows=300"):
    """Training data in which two users and two items have no rows."""
    data = data_of(source)
    return train_of(data, np.isin(data.pairs.users, (0, 17)) | np.isin(data.pairs.items, (4, len(data.item_ids) - 1)))


def fitted(text, train):
    """A model whose `fit` yields runs all of its epochs."""
    model = adapter(text)
    with prepared(model, train):
        list(model.fit(train) or ())
    return model


def all_scores(model, train):
    return np.array(dense(score_users(model, train, np.arange(len(train.user_ids)))))


def plugin(name, fit="pass", score="return np.tile(np.arange(self.width, dtype=float), (len(users), 1))", extra=""):
    """Write an adapter file into ./plugins."""
    source = f"""
import ctypes, os, signal, subprocess, sys, time
from pathlib import Path
from typing import Annotated
import numpy as np
from recgrid import Adapter, Search, Skip

class Plugin(Adapter):
    name = {name!r}
{textwrap.indent(extra, "    ")}
    def fit(self, train):
        self.width = len(train.item_ids)
{textwrap.indent(fit, "        ")}
    def score(self, users):
{textwrap.indent(score, "        ")}
"""
    Path("plugins").mkdir(exist_ok=True)
    Path("plugins", f"{name.replace('-', '_')}_adapter.py").write_text(source, encoding="utf-8")
    return "--adapter-dir", "plugins", "--adapter", name


def summary(folder="out"):
    return pd.read_csv(Path(folder, "summary.csv"), dtype={"note": str}).fillna({"note": ""}).set_index("adapter")


def figures(folder="out"):
    """The per-fold figures that must repeat exactly."""
    folds = pd.read_csv(Path(folder, "folds.csv")).set_index(["adapter", "fold"]).sort_index()
    return folds.drop(columns=["fit_s", "score_s", "peak_mb", "tune_s", "machine"], errors="ignore").convert_dtypes()


def stamps(folder="out"):
    return {file: file.stat().st_mtime_ns for file in Path(folder).glob("cells/**/*.npz")}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def alive():
    """Those of the processes named by ./*.pid that still run."""

    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [file.stem for file in Path().glob("*.pid") if running(int(file.stem))]
