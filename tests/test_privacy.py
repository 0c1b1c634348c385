"""Nothing outside `cells/` says who the users are or what they did, but for the files that were asked for."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import recgrid
from helpers import ROOT, SMALL, data_of, frame, listed
from recgrid.store.atomic import PARTIAL

MARKER = "zqsecret"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture
def orders():
    data = data_of(f"{SMALL}:ratings=false")
    events = pd.DataFrame(listed(data), columns=["user", "item", "time"])
    events.assign(user=MARKER + events["user"], remark=f"{MARKER} remark").to_csv("orders.csv", index=False)
    users = pd.DataFrame({"user": MARKER + data.user_ids, "region": data.user_features.categories["region"]})
    users.to_csv("users.csv", index=False)
    return "orders.csv"


def test_a_marker_in_every_id_reaches_only_the_files_that_were_asked_for(orders, cli):
    data = ("--dataset", orders, "--users", "users.csv")
    without_one = ("--where", f"user!={MARKER}u001,{MARKER}nobody")
    commands = [
        data,
        (*data, *without_one, "--adapter", "itemcf", "--adapter", "rules", "--blend", "--tune", 2, "--examples"),
        ("report", "results/orders/time", "results/orders/time-2"),
        ("split", *data, "--split", "last", "--out", "folds"),
        ("fit", "--dataset", "folds/fold-1/train.csv", "--adapter", "itemcf", "--out", "shop.recgrid"),
        ("recommend", "--model", "shop.recgrid", "--all-users", "--out", "lists.csv"),
        ("similar", "--model", "shop.recgrid", "--all-items", "--out", "similar.csv"),
        ("--dataset", "folds", "--predictions", "theirs=lists.csv", "--adapter", "popularity"),
    ]
    assert [cli(*words).code for words in commands] == [0] * len(commands)
    marked = {file for file in Path().rglob("*") if file.is_file() and MARKER.encode() in file.read_bytes()}
    outside = {file.parts[0] for file in marked if "cells" not in file.parts}
    assert outside == {"orders.csv", "users.csv", "folds", "shop.recgrid", "lists.csv"}
    assert Path("results/orders/time/cells/ids.json") in marked
    assert "--where 'user!=USERS'" in Path("results/orders/time-2/summary.md").read_text("utf-8")


def test_histories_are_shown_for_public_data_and_otherwise_only_on_request(orders, cli):
    def shows(*words):
        assert cli(*words).code == 0
        return "What a few users would get" in Path("out/report.html").read_text("utf-8")

    run = ("--adapter", "popularity", "--split", "last", "--debug", "--out", "out")
    assert [shows("--dataset", orders, *run), shows("report", "out", "--examples"), shows("report", "out")] == [0, 1, 0]
    assert shows("--dataset", orders, *run, "--examples")
    shutil.rmtree("out")
    assert shows("--dataset", SMALL, *run) and "u0" not in Path("out/report.html").read_text("utf-8").split("<img")[0]


@posix_only
def test_the_cells_are_their_owners_and_git_ignores_them_in_an_older_folder_too(cli):
    shutil.copytree(ROOT / "tests/fixtures/format-2", "out")
    run = json.loads(Path("out/run.json").read_text())
    run["data"]["notes"].append(f"first row: user {MARKER!r}, item 'a'")
    Path("out/run.json").write_text(json.dumps(run))
    assert cli("report", "out", "--no-charts").code == 0 and mode("out/cells") == 0o700
    assert not any(MARKER in Path("out", name).read_text("utf-8") for name in ("run.json", "summary.md"))
    subprocess.run(["git", "init", "-q"], check=True)
    added = subprocess.run(["git", "add", "--dry-run", "out"], capture_output=True, text=True, check=True).stdout
    assert "summary.md" in added and "cells" not in added


@posix_only
def test_saving_keeps_a_files_mode_and_a_link_and_a_new_model_is_private():
    model = recgrid.fit(frame([("u", "a"), ("u", "b"), ("v", "a")]), "popularity", out="m.recgrid")
    assert mode("m.recgrid") == 0o600
    for name, write in (("m.recgrid", model.save), ("lists.csv", lambda path: model.recommend(user="v", out=path))):
        write(name)
        Path(f"link-{name}").symlink_to(name)
        for wanted in (0o600, 0o640):
            Path(name).chmod(wanted)
            earlier = Path(name).stat().st_ino
            write(f"link-{name}")
            assert Path(f"link-{name}").is_symlink() and mode(name) == wanted and Path(name).stat().st_ino != earlier


def test_the_next_export_removes_what_a_killed_one_left():
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    Path("folds", f".x.{ended.pid}{PARTIAL}").mkdir(parents=True)
    Path(f".monday.csv.{ended.pid}{PARTIAL}").touch()
    running = Path(f".other.csv.{os.getpid()}{PARTIAL}")
    running.touch()
    recgrid.recommend(SMALL, "popularity", user="u001", out="tuesday.csv")
    recgrid.split(SMALL, "folds", split="holdout")
    assert list(Path().rglob(f"*{PARTIAL}")) == [running]
