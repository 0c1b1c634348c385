"""What other systems do otherwise, played out on this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import recgrid
from helpers import RECGRID, ROOT, SMALL, data_of, frame, summary
from recgrid import terminal
from recgrid.execute import janitor, supervisor


def test_a_blend_is_linear_where_lightgbm_cannot_load_its_openmp_library():
    Path("site-packages").mkdir()
    Path("site-packages/lightgbm.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    words = ["--dataset", SMALL, "--split", "last", "--adapter", "itemcf", "--adapter", "rules", "--blend"]
    settings = os.environ | {"PYTHONPATH": str(Path("site-packages").absolute())}
    subprocess.run([*RECGRID, *words, "--no-charts", "--out", "out"], env=settings, check=True, capture_output=True)
    assert summary().loc["blend", "status"] == "ok" and "brew install libomp" in summary().loc["blend", "note"]


def test_a_model_loads_where_no_folder_can_be_written():
    expected = recgrid.fit(SMALL, "popularity", out="m.recgrid").recommend(user="u001")["item"].tolist()
    script = """
import os, tempfile
def refuse(*_, **__):
    raise OSError(30, "Read-only file system")
os.makedirs = tempfile.TemporaryFile = tempfile.mkdtemp = refuse
import recgrid
print(*recgrid.load("m.recgrid").recommend(user="u001")["item"])
"""
    settings = os.environ | {"PYTHONPATH": str(ROOT / "bench")}
    ended = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
    assert ended.stdout.split() == expected, ended.stderr


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\data\orders.csv", r"C:\data\orders.csv"),
        (r"C:\My Data\it's.csv", '"C:\\My Data\\it\'s.csv"'),
        ("R&D\\", '"R&D\\\\"'),
        ('title!="a,b"', '"title!=""a,b"""'),
    ],
)
def test_commands_for_windows_have_the_quotes_that_it_takes(word, quoted, monkeypatch):
    monkeypatch.setattr(terminal.sys, "platform", "win32")
    assert terminal.command_line(["recgrid", word]) == f"recgrid {quoted}"


def test_on_windows_ctrl_c_spares_the_janitor_and_it_waits_for_files_to_close(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda _, **how: how)
    assert supervisor.start("janitor", Path())["creationflags"] == 512

    Path("scratch").mkdir()
    attempts = iter([lambda: None, Path("scratch").rmdir])
    monkeypatch.setattr(janitor.shutil, "rmtree", lambda *_, **__: next(attempts)())
    monkeypatch.setattr(sys, "stdin", [])
    janitor.main("scratch")
    assert not Path("scratch").exists()


def test_a_time_without_a_zone_inherits_none():
    data = data_of(frame([("u", "a", 1, "1970-01-02T02:00:00+02:00"), ("u", "b", 2, "1970-01-02T02:00:00")]))
    assert data.events.times.tolist() == [86_400, 93_600]
