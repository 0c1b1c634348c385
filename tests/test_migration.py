"""Folders that releases wrote from `demo`. Both have a tuned model and a skipped one; format 2 has a blend and runs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from helpers import ROOT, stamps, summary

OLD = ROOT / "tests/fixtures/format-1"
SAME = ("--dataset", "demo:users=40:items=30:rows=280", "--split", "kfold:folds=2", "--no-charts", "--debug")


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    shutil.copytree(OLD, "out")


def figures_of(folder, name):
    table = pd.read_csv(Path(folder, name)).sort_values("adapter", kind="stable", ignore_index=True)
    return table.drop(columns=["status", "note", *table.filter(regex="_(low|high|p)$")], errors="ignore")


def test_it_opens_whole(cli):
    before = stamps()
    assert cli("report", "out").code == 0 and stamps() == before
    for name in ("summary.csv", "folds.csv", "segments.csv", "trials.csv"):
        pd.testing.assert_frame_equal(figures_of("out", name), figures_of(OLD, name))
    assert len(pd.read_csv("out/trials.csv")) == 6 and "itemcf:k=20" in Path("out/summary.md").read_text("utf-8")
    assert sorted(summary()["status"]) == ["skipped", *["stale"] * 4] and summary()["ndcg@10_low"].count() == 4
    assert json.loads(Path("out/run.json").read_text())["format"] == 3


def test_format_1_takes_no_new_models_and_is_left_as_it_is(cli):
    outcome = cli(*SAME, "--out", "out", "--adapter", "random")
    assert outcome.code == 2 and "give another --out" in outcome.err
    assert Path("out/run.json").read_bytes() == (OLD / "run.json").read_bytes()


def test_its_models_give_the_same_figures_today(cli):
    cli(*SAME, "--out", "new", "--adapter", "popularity", "--adapter", "surprise-baseline")
    cli(*SAME, "--out", "new", "--adapter", "itemcf", "--tune", 3)
    figures = summary("new")["ndcg@10"].to_dict()
    assert len(figures) == 3 and figures == pytest.approx(summary(OLD)["ndcg@10"][list(figures)].to_dict())


def test_format_2_opens_whole_and_takes_new_models(cli):
    old = shutil.copytree(OLD.with_name("format-2"), "old")
    shutil.copytree(old, "new")
    assert cli("report", "new", "--no-charts").code == 0
    for name in ("summary.csv", "folds.csv", "segments.csv", "trials.csv"):
        pd.testing.assert_frame_equal(figures_of("new", name), figures_of(old, name))
    assert "Members of blend" in Path("new/summary.md").read_text("utf-8")
    assert (
        cli(*SAME, "--out", "new", "--adapter", "itemcf", "--adapter", "popularity", "--tune", 3, "--blend").code == 0
    )
    assert summary("new")["ndcg@10"].dropna().to_dict() == pytest.approx(summary(old)["ndcg@10"].dropna().to_dict())
    assert summary("new").loc["blend", "status"] == "ok" and summary("new").loc["implicit-bpr:factors=4", "runs"] == 2
