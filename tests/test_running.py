"""Workers: faults, limits, interruption."""

import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import (
    QUICK,
    RECGRID,
    SMALL,
    adapter,
    alive,
    data_of,
    eventually,
    figures,
    fitted,
    frame,
    gappy_train,
    listed,
    plugin,
    protocol_of,
    stamps,
    summary,
    train_of,
)
from recgrid import machine
from recgrid.cell.setting import Setting
from recgrid.data.fold import Fold
from recgrid.execute import local, supervisor
from recgrid.execute.schedule import Scheduler, Task
from recgrid.experiment import plan
from recgrid.options import Options

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
SPAWN = "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(300)'])\n"
RECORD = SPAWN + "Path(f'{os.getpid()}.pid').touch(); Path(f'{child.pid}.pid').touch()\n"
HANG = "sum(range(10**15))"  # holds the interpreter, as native code does


@posix
def test_a_fault_costs_one_row(cli):
    faults = {
        "raises": ({"fit": "raise KeyError('boom')"}, "failed", "KeyError: 'boom'"),
        "exits": ({"fit": "sys.exit(0)"}, "failed", "SystemExit"),
        "vanishes": ({"fit": "os._exit(3)"}, "failed", "exited with code 3"),
        "crashes": ({"fit": "ctypes.string_at(0)"}, "failed", "Segmentation fault"),
        "killed": ({"fit": RECORD + "os.kill(os.getpid(), 9)"}, "failed", "out of memory"),
        "hangs": ({"fit": RECORD + HANG}, "timeout", "raise --timeout"),
        "not-a-number": ({"score": "return np.full((len(users), self.width), np.nan)"}, "failed", "returned NaN"),
        "shape": ({"score": "return np.zeros(3)"}, "failed", "returned shape (3,)"),
        "writes": ({"fit": "train.matrix.data[:] = 0"}, "failed", "train is read-only"),
        "rebinds": ({"fit": "train.ratings.data = train.ratings.data * 2"}, "failed", "changed a matrix"),
        "prompts": ({"fit": "input()"}, "failed", "EOFError"),
        "declares": ({"extra": "def memory(self, data): return 1 / 0"}, "failed", "ZeroDivisionError"),
        "prints": ({"fit": "print('chatter'); os.write(1, b'native chatter')"}, "ok", ""),
    }
    rows = [word for name, (code, _, _) in faults.items() for word in plugin(name, **code)]
    common = ("--dataset", SMALL, "--split", "holdout", "--no-charts", "--adapter", "ease")
    outcome = cli(*common, *rows, "--timeout", 2, "--out", "out")
    assert outcome.code == 1 and "chatter" not in outcome.out + outcome.err
    for name, (_, status, note) in faults.items():
        assert summary().loc[name, "status"] == status and note in summary().loc[name, "note"], name
    assert "native chatter" in next(Path("out/cells").glob("prints*/fold-1.log")).read_text()
    assert "Traceback" in next(Path("out/cells").glob("raises*/fold-1.log")).read_text()
    eventually(lambda: not alive())
    assert cli(*common, "--out", "alone", "--debug").code == 0
    assert figures().loc[["ease"]].to_dict() == figures("alone").to_dict()


def test_jobs_threads_and_row_order_change_nothing():
    rows, adapters = listed(data_of(SMALL)), ["usercf", "random", "surprise-svd", "implicit-bpr"]
    options = {"split": "kfold:folds=2", "charts": False}
    recgrid.run(frame(rows), adapters, jobs=1, out="one", **options)
    recgrid.run(frame(rows[::-1]), adapters, jobs=2, threads=2, out="two", **options)
    assert figures("one").equals(figures("two"))


def test_scoring_in_threads_and_small_blocks_changes_nothing(monkeypatch):
    sparse = {
        "dataset": "demo:users=400:items=3000:rows=3000",
        "adapters": ["itemcf:k=3", "usercf:k=99"],
        "split": "holdout",
    }
    recgrid.run(**sparse, debug=True, charts=False, out="one")
    monkeypatch.setattr("recgrid.cell.rank.CACHED_ENTRIES", 1)
    monkeypatch.setattr("recgrid.cell.rank.FEWEST_AT_ONCE", 7)
    recgrid.run(**sparse, debug=True, charts=False, out="two", threads=2)
    assert figures("one").equals(figures("two"))


def test_a_row_that_cannot_fit_is_skipped_before_fitting(cli, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 16e9)
    big = ("--dataset", "demo:users=100000:items=100:rows=300000", "--split", "holdout", "--no-charts", "--out", "out")
    assert cli(*big, "--adapter", "surprise-knn:sim=pearson").code == 0
    assert summary()["status"].item() == "skipped"
    assert "needs about 560." in summary()["note"].item() and "use knn" in summary()["note"].item()


def test_the_default_set_gains_the_sparse_ease_where_the_dense_one_cannot_fit(monkeypatch):
    def eases(dataset):
        return [label for label in plan.make_plan(Options(dataset=dataset)).models.specs if label.startswith("ease")]

    monkeypatch.setattr(machine, "available_memory", lambda: 8e9)
    assert eases("demo:items=50000") == ["ease", "ease:reg=100:dropout=0.5:neighbours=100"]
    assert eases(SMALL) == ["ease"]


def test_cells_that_do_not_fit_together_take_turns(cli, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 10e9)
    alone = "Path('busy').touch(exist_ok=False); time.sleep(0.5); Path('busy').unlink()"
    assert cli(*QUICK, *plugin("big", alone, extra="def memory(self, data): return 6e9"), "--jobs", 2).code == 0


def test_a_cell_that_outgrows_the_machine_is_stopped(cli, monkeypatch):
    monkeypatch.setattr(supervisor, "available_memory", lambda: 0)
    assert cli(*QUICK, *plugin("greedy", "self.all = np.ones(80_000_000); time.sleep(60)"), "--jobs", 1).code == 1
    assert "running out of memory" in summary()["note"].item()


def test_peak_memory_is_the_cells_own_and_imports_are_not_charged(cli, monkeypatch):
    """The slow modules move the worker's clock an hour on, so that no real time is measured."""
    slow = "import numpy, time\nBALLAST = numpy.ones(25_000_000)\nclock = time.perf_counter\n"
    slow += "time.perf_counter = lambda: clock() + 3600"
    Path("plugins").mkdir()
    for file in ("plugins/_heavy.py", "declared.py", "undeclared.py"):
        Path(file).write_text(slow)
    monkeypatch.syspath_prepend(Path.cwd())
    rows = [
        *plugin("large", "self.a = np.ones(25_000_000)"),
        *plugin("small", "from . import _heavy; import declared", extra="libraries = {'declared': 'declared'}"),
        *plugin("careless", "import undeclared"),
    ]
    assert cli(*QUICK, *rows, "--jobs", 1).code == 0
    table = summary()
    assert table.loc["large", "peak_mb"] > 190 and table.loc["small", "peak_mb"] < 50
    assert table.loc["small", "fit_s"] < 3600 < table.loc["careless", "fit_s"]


def test_long_lists_are_not_charged_to_the_model(cli):
    data = ("--dataset", "demo:users=20000:items=600:rows=200000", "--split", "holdout", "--no-charts", "--out", "out")
    assert cli(*data, "--adapter", "popularity", "--top", 500).code == 0
    assert summary()["peak_mb"].item() < 30  # the lists alone take 100


@posix
def test_memory_is_sampled_in_the_worker_and_not_in_its_launcher(cli, monkeypatch):
    Path("launcher").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    Path("launcher").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(Path("launcher").resolve()))
    assert cli(*QUICK, *plugin("brief", "a = np.ones(25_000_000); time.sleep(0.5); del a"), "--jobs", 1).code == 0
    assert summary()["peak_mb"].item() > 190


def test_a_closed_pipe_stops_no_work():
    process = subprocess.Popen(
        [*RECGRID, *QUICK, "--adapter", "random"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    process.stdout.close()
    assert process.wait(120) == 0 and summary()["status"].item() == "ok"


@pytest.mark.parametrize(
    "files",
    [
        {
            "self": "0::/a/b",
            "a/memory.max": "3000",
            "a/memory.stat": "anon 1000\nfile 900",
            "a/b/memory.max": "max",
        },
        {
            "self": "4:memory:/x\n3:cpu,cpuacct:/x",
            "memory/memory.limit_in_bytes": "3000",
            "memory/memory.stat": "total_rss 1000",
        },
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_a_containers_memory_limit_counts(files, monkeypatch):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.setattr(machine, "CGROUPS", Path())
    monkeypatch.setattr(machine, "MEMBERSHIP", Path("self"))
    assert machine.available_memory() == 2000


def test_each_row_is_tried_once_and_then_the_longest_go_first():
    order = []
    seconds = {"short": 1, "long": 9, "middle": 5}
    tasks = [Task(row, 0, lambda row=row: order.append(row) or seconds[row]) for row in seconds for _ in range(2)]
    Scheduler(local.InProcess(None), inline=True).run_tasks(tasks, {})
    assert order == ["short", "long", "middle", "long", "middle", "short"]


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_resumes(cli, stop, tmp_path):
    Path("tmp").mkdir()
    gate = f"if Path('first').exists() and not Path('open').exists():\n  exec({RECORD + HANG!r})\nPath('first').touch()"
    words = [*QUICK, *plugin("slow", gate), "--jobs", "1"]
    process = subprocess.Popen([*RECGRID, *words], env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
    eventually(lambda: len(alive()) == 2)
    process.send_signal(getattr(signal, stop))
    code = process.wait(60)
    eventually(lambda: not alive() and not list(Path("tmp").iterdir()))
    if stop == "SIGINT":
        assert (
            code == 130
            and summary()["status"].item() == "incomplete"
            and "ndcg@10" not in Path("out/summary.md").read_text()
        )
    Path("open").touch()
    finished = stamps()
    assert cli(*words).code == 0 and len(finished) == 1 and finished.items() <= stamps().items()
    recgrid.run(SMALL, "slow", adapter_dir="plugins", split="kfold:folds=2", out="unbroken", debug=True, charts=False)
    assert figures().equals(figures("unbroken"))


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("during", ["early stopping", "a blend"])
def test_so_does_one_that_is_stopped_on_validation_data(cli, stop, during):
    gate = f"if train.matrix.nnz < 1100 and not Path('open').exists():\n  exec({RECORD + HANG!r})"
    row = plugin("slow", f"yield\n{gate}\nyield" if during == "early stopping" else gate)
    words = ["--dataset", SMALL, "--split", "holdout", "--no-charts", "--adapter", "ease", *row, "--blend"]
    process = subprocess.Popen([*RECGRID, *words, "--jobs", "1", "--out", "out"])
    eventually(lambda: len(alive()) == 2)
    process.send_signal(getattr(signal, stop))
    assert process.wait(60) == (130 if stop == "SIGINT" else -9)
    eventually(lambda: not alive())
    Path("open").touch()
    assert cli(*words, "--debug", "--out", "out").code == cli(*words, "--debug", "--out", "whole").code == 0
    assert figures().equals(figures("whole")) and len(figures()) == 3


def test_two_commands_share_a_folder():
    processes = [subprocess.Popen([*RECGRID, *QUICK, "--adapter", name]) for name in ("popularity", "random")]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert summary()["status"].to_dict() == {"popularity": "ok", "random": "ok"}


def test_an_unguarded_script_with_its_own_adapter_and_a_dataframe():
    Path("script.py").write_text(
        "from __future__ import annotations\nfrom typing import Literal\n"
        "import numpy as np, pandas as pd, recgrid\n"
        "class Mine(recgrid.Adapter):\n"
        "    name = 'mine'\n    sign: Literal[1, -1] = 1\n"
        "    def fit(self, train): self.likes = self.sign * train.matrix.sum(axis=0)\n"
        "    def score(self, users): return np.tile(self.likes, (len(users), 1))\n"
        "rows = pd.DataFrame([(u, i) for u in range(30) for i in range(20) if (u * 7 + i) % (i + 2) < 2])\n"
        "print('started')\n"
        "recgrid.run(rows, [Mine(), Mine(sign=-1), 'popularity'], top=3, out='out', charts=False)\n"
    )
    output = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True).stdout
    ndcg = summary()["ndcg@3"]
    assert output == "started\n" and ndcg["mine"] == ndcg["popularity"] > ndcg["mine:sign=-1"]


def test_debug_lets_the_error_through(cli):
    with pytest.raises(KeyError):
        cli(*QUICK, *plugin("raises", "raise KeyError"), "--debug")


@pytest.mark.parametrize(("column", "joiner"), [("genres", "|"), ("description", " ")])
def test_memory_estimates_grow_with_the_features(column, joiner):
    data, random = data_of("demo:users=100:items=400:rows=4000"), np.random.default_rng(0)
    content = [joiner.join(f"word{n}" for n in random.integers(30_000, size=300)) for _ in data.item_ids]
    rich = data_of("demo:users=100:items=400:rows=4000", items=pd.DataFrame({"item": data.item_ids, column: content}))
    plain, full = (Setting.of(each, protocol_of()).profile(Fold.whole(each.events)) for each in (data, rich))
    train = train_of(rich)
    for text in ("tfidf", "ichm:groups=2", "lightfm:epochs=1", "cbrs:epochs=1"):
        fitted(text, gappy_train())  # imports and compiles
        tracemalloc.start()
        try:
            fitted(text, train)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 2e6 + adapter(text).memory(full) - adapter(text).memory(plain), text
