"""Real `dask scheduler` and `dask worker` processes, on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import recgrid
from helpers import QUICK, RECGRID, SMALL, alive, eventually, figures, plugin, stamps, summary
from recgrid.execute.janitor import kill_tree

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")


@contextmanager
def dask(folder, *words):
    command = [
        sys.executable,
        "-m",
        "dask",
        *words,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield process
    finally:
        kill_tree(process)
        process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    with dask(folder, "scheduler", "--port", "0", "--scheduler-file", str(file)):
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with dask(folder, "worker", address, "--nworkers", "2", "--nthreads", "1"):
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield address


def test_metrics_faults_tuning_and_resuming_are_as_they_are_locally(cluster, cli):
    rows = [
        "--adapter",
        "usercf",
        "--adapter",
        "random",
        *plugin("crashes", "os._exit(3)"),
        *plugin("hangs", "time.sleep(99)"),
    ]
    words = ["--dataset", SMALL, "--split", "holdout", "--no-charts", "--tune", 2, "--timeout", 2, *rows]
    assert cli(*words, "--scheduler", cluster, "--out", "out").code == cli(*words, "--out", "local").code == 1
    assert figures().equals(figures("local")) and sorted(summary()["status"]) == ["failed", "ok", "ok", "timeout"]
    before = stamps()
    assert cli(*words[:9], *rows[:4], "--scheduler", cluster, "--out", "out").code == 0 and stamps() == before


def test_histories_epochs_runs_and_files_are_as_they_are_locally(cluster, cli):
    np.save("scores.npy", np.arange(60))
    fit = "assert self.file.is_absolute()\nfor _ in range(3): self.v = np.load(self.file) * np.random.rand(60); yield"
    extra = "file: Path = Path('scores.npy')\ndef score_histories(self, h): return self.score(h.users)"
    rows = [*plugin("epochs", fit, "return np.tile(self.v, (len(users), 1))", extra), "--adapter", "itemcf"]
    words = ["--dataset", f"{SMALL}:repeats=0.3:ratings=false", "--split", "next", "--runs", 2, "--no-charts", *rows]
    assert cli(*words, "--scheduler", cluster, "--out", "out").code == cli(*words, "--out", "local").code == 0
    assert figures().equals(figures("local")) and len(figures()) == 3
    before = stamps()
    assert cli(*words, "--scheduler", cluster, "--out", "out").code == 0 and stamps() == before


def test_a_killed_worker_loses_nothing_and_no_file_is_shared(cluster, tmp_path):
    wait = "(here / f'{os.getppid()}.busy').touch()\nwhile not (here / 'go').exists(): time.sleep(0.05)"
    plugin("waits", f"here = Path({str(tmp_path)!r})\n{wait}")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(recgrid.run, SMALL, "waits", adapter_dir="plugins", scheduler=cluster, charts=False)
        try:
            eventually(lambda: len(list(Path().glob("*.busy"))) == 2 or run.done())
            shutil.rmtree("plugins")  # the worker that takes its place must get the source from the cluster
            psutil.Process(int(next(Path().glob("*.busy")).stem)).kill()
        finally:
            Path("go").touch()
        folds = run.result(120).report.summary.rows[0].cells
    assert [fold.status for fold in folds.values()] == ["ok"] * 5
    assert all("tcp://127.0.0.1:" in fold.machine for fold in folds.values())


def test_a_worker_that_is_killed_during_a_blend_changes_no_figure(cluster, tmp_path, cli):
    """Only within the blend is a member fitted on less than the fold's training data."""
    wait = "(here / f'{os.getppid()}.busy').touch()\n    while not (here / 'go').exists(): time.sleep(0.05)"
    row = plugin("waits", f"here = Path({str(tmp_path)!r})\nif train.matrix.nnz < 1100:\n    {wait}")
    words = ["--dataset", SMALL, "--split", "holdout", "--no-charts", "--blend", "--adapter", "ease", *row]
    process = subprocess.Popen([*RECGRID, *words, "--scheduler", cluster, "--out", "out"])
    try:
        eventually(lambda: list(Path().glob("*.busy")) or process.poll() is not None)
        psutil.Process(int(next(Path().glob("*.busy")).stem)).kill()
    finally:
        Path("go").touch()
    assert process.wait(120) == cli(*words, "--debug", "--out", "local").code == 0
    assert figures().equals(figures("local")) and len(figures()) == 3


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_leaves_nothing_running_on_the_cluster(cluster, tmp_path, stop):
    row = plugin("waits", f"Path({str(tmp_path)!r}, f'{{os.getpid()}}.pid').touch(); time.sleep(300)")
    process = subprocess.Popen([*RECGRID, *QUICK, *row, "--scheduler", cluster])
    eventually(alive)
    process.send_signal(getattr(signal, stop))
    assert process.wait(60) == (130 if stop == "SIGINT" else -9)
    eventually(lambda: not alive())


def test_other_versions_are_refused(cluster, cli, monkeypatch):
    monkeypatch.setattr("recgrid.plugins.fingerprint.harness", lambda _: "other")
    outcome = cli(*QUICK, "--adapter", "random", "--scheduler", cluster)
    assert outcome.code == 2 and "other versions: recgrid" in outcome.err


def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr("recgrid.execute.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        outcome = cli(*QUICK, "--adapter", "random", "--scheduler", f"tcp://127.0.0.1:{own.getsockname()[1]}")
    assert outcome.code == 2 and "cannot reach a Dask scheduler" in outcome.err
