"""Random sequences of commands on one folder: no finished figure disappears, and none that is `ok` is wrong."""

import shutil
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import recgrid
from helpers import summary
from recgrid.cell.result import Result
from recgrid.cli import main
from recgrid.execute.local import InProcess

DATA = {"dataset": "demo:users=60:items=30:rows=450", "split": "kfold:folds=2", "debug": True, "charts": False}
METRICS = ["ndcg@10", "ndcg@3", "hit@10", "recall@3", "rmse"]
SOURCE = """
import numpy as np
from recgrid import Adapter
from ._shared import SHARED

class Mine(Adapter):
    name = "mine"
    predicts_ratings = True

    def fit(self, train):
        self.scores = np.random.default_rng([train.seed, SHARED, {own}]).uniform(1, 5, train.matrix.shape)

    def score(self, users):
        return self.scores[users]
"""


def write_adapter(folder, own, shared):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(SOURCE.format(own=own))
    (folder / "_shared.py").write_text(f"SHARED = {shared}")


@cache
def fresh_figures(own, shared, runs):
    with tempfile.TemporaryDirectory() as name:
        write_adapter(Path(name, "plugins"), own, shared)
        options = {"adapter_dir": Path(name, "plugins"), "out": Path(name, "out"), "metrics": METRICS, "runs": runs}
        return recgrid.run(adapters=["mine", "popularity"], **DATA, **options).summary.set_index("adapter")


class Folder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir="."))
        self.out, self.versions, self.finished = self.root / "out", {"own": 0, "shared": 0}, set()
        write_adapter(self.root / "plugins", **self.versions)

    @rule(file=st.sampled_from(["own", "shared"]), version=st.integers(0, 1))
    def edit(self, file, version):
        self.versions[file] = version
        write_adapter(self.root / "plugins", **self.versions)
        if self.out.exists():
            assert main(["report", str(self.out), "--no-charts"]) == 0

    @rule(
        adapters=st.sampled_from([["mine"], ["mine"], ["popularity"], ["mine", "popularity"]]),
        metrics=st.lists(st.sampled_from(METRICS), min_size=1, max_size=2),
        options=st.fixed_dictionaries(
            {"threads": st.integers(1, 2), "runs": st.integers(1, 2), "force": st.booleans()}
        ),
        fates=st.lists(st.sampled_from(["ok", "ok", "timeout", "failed", "skipped", "interrupt"]), max_size=3),
    )
    def command(self, adapters, metrics, options, fates):
        """The first cells meet these fates, and the rest finish."""
        run, left = InProcess.run, list(fates)

        def fated(executor, job):
            fate = left.pop(0) if left else "ok"
            if fate == "interrupt":
                raise KeyboardInterrupt
            return run(executor, job) if fate == "ok" else Result(fate, "as fated")

        options |= {"adapter_dir": self.root / "plugins", "out": self.out, "metrics": metrics}
        try:
            with mock.patch.object(InProcess, "run", fated):
                table = recgrid.run(adapters=adapters, **DATA, **options).summary.set_index("adapter")
        except KeyboardInterrupt:
            return
        if "mine" in adapters and set(fates) <= {"ok"}:
            assert table.loc["mine", "status"] == "ok" and table.loc["mine", metrics].notna().all()
            assert "latest attempt" not in table.loc["mine", "note"]

    @precondition(lambda self: self.out.exists())
    @rule(file=st.sampled_from(["run.json", "cells/ids.json", "summary.md"]))
    def lose(self, file):
        (self.out / file).unlink(missing_ok=True)

    @precondition(lambda self: self.out.exists())
    @invariant()
    def figures_stay_and_are_right(self):
        table = summary(self.out)
        figures = table.reindex(columns=METRICS).stack().dropna()
        assert self.finished <= set(figures.index)
        self.finished = set(figures.index)
        runs = table.get("runs", pd.Series(1, table.index))
        for (model, metric), value in figures.items():
            if table.loc[model, "status"] == "ok":
                assert value == pytest.approx(
                    fresh_figures(*self.versions.values(), int(runs[model])).loc[model, metric]
                )

    def teardown(self):
        shutil.rmtree(self.root)


def test_any_sequence_of_commands():
    run_state_machine_as_test(
        Folder, settings=settings(max_examples=settings().max_examples // 4, stateful_step_count=12)
    )
