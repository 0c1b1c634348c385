"""`recgrid split`, and runs on the folder that it writes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recgrid
from helpers import ROOT, SMALL, data_of, figures, listed, summary
from recgrid.exchange import folds
from recgrid.exchange.options import SplitOptions
from recgrid.experiment.plan import make_plan
from recgrid.experiment.record import run_record
from recgrid.options import Options

EXAMPLES = ROOT / "docs/examples"
ODD_IDS = ["007", "7", "NA", "a,b", 'say "x"', "=1+1", "-x", "é ü", "a;b", "1.0", "'q", ', "z']


def split(dataset=SMALL, out="folds", **options):
    return folds.write_split(SplitOptions(dataset=dataset, out=out, **options))


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def log(seed=0, size=600):
    """Odd ids, repeats, returns, fractions and tied times."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": random.choice([*ODD_IDS, *(f"u{n}" for n in range(40))], size),
            "item": random.choice([*ODD_IDS, *(f"i{n}" for n in range(50))], size),
            "count": random.choice([1, 2, 0.1 + 0.2, 0, -1], size, p=[0.5, 0.2, 0.1, 0.1, 0.1]),
            "time": 1.7e9 + 86_400.25 * random.integers(0, 30, size),
        }
    )


def assert_same_experiment(dataset, **options):
    """Cells are functions of what the fingerprint and the protocol cover."""
    split(dataset, **options)
    plans = (
        make_plan(Options(dataset=dataset, adapters="ease", **options)),
        make_plan(Options(dataset="folds", adapters="ease")),
    )
    original, saved = (run_record(plan, b"") for plan in plans)
    assert saved["data"]["fingerprint"] == original["data"]["fingerprint"]
    assert all(saved[key] == original[key] for key in ("protocol", "folds", "periods", "ids"))
    for folds_of_both in zip(*(plan.cut.folds for plan in plans), strict=True):
        inner = [plan.cut.protocol.validation(fold).roles for plan, fold in zip(plans, folds_of_both, strict=True)]
        assert np.array_equal(*inner)
    shutil.rmtree("folds")


CASES = {
    "kfold": (SMALL, {"relevant": 4, "seed": 3, "min_interactions": 5}),
    "holdout": (log(), {"split": "holdout:repeats=2"}),
    "cold users": (SMALL, {"split": "cold-users:folds=2"}),
    "known": (log(), {"split": "cold-users:folds=2:known=0.5"}),
    "features": (EXAMPLES / "orders.csv", {"split": "cold-items:folds=2", "items": EXAMPLES / "products.csv"}),
    "visits": (log(), {"split": "last:unit=visit:context=1"}),
    "default": (log(), {}),
    "filtered": (log(), {"split": "time:folds=2", "min_interactions": 3, "seen": "allow"}),
    "unused": (log(), {"split": "time:at=2023-12-01T06:30:window=3d"}),
    "next": (log(), {"split": "next", "min_interactions": 4}),
    "test": (log(), {"test": log(1, 100)}),
    "next test": (log(), {"test": log(1, 100), "split": "next"}),
    "ordered": (log().drop(columns="time"), {"ordered": True}),
    "rated twice": (log()[["user", "item"]].assign(rating=np.arange(600) % 5 + 1), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_folder_is_the_same_experiment(case):
    dataset, options = CASES[case]
    assert_same_experiment(dataset, **options)


@settings(max_examples=5)
@given(st.integers(0, 1000), st.sampled_from(["kfold:folds=2", "last:context=1", "time:folds=2", "next"]))
def test_any_log_survives(seed, how):
    assert_same_experiment(log(seed), split=how, seed=seed)


def test_tuning_and_statistics_are_the_same():
    options = {"split": "time:folds=2", "min_interactions": 3, "seed": 2}
    work = {"adapters": ["ease", "popularity"], "tune": 2, "debug": True, "charts": False}
    recgrid.run(SMALL, out="original", **options, **work)
    recgrid.run(split(**options), out="out", **work)
    pd.testing.assert_frame_equal(figures(), figures("original"))
    ours, theirs = (summary(folder).filter(like="ndcg").sort_index() for folder in ("out", "original"))
    assert len(ours) == 2 and len(ours.columns) > 2
    pd.testing.assert_frame_equal(ours, theirs)


def test_the_files_hold_the_original_events_in_order(capsys):
    events = log()
    split(events, split="last:context=1:n=2")
    assert "would run '-x' as a formula" in capsys.readouterr().err
    parts = [read(f"folds/fold-1/{name}.csv") for name in ("train", "context", "test")]
    written = pd.concat(parts).astype({"count": float, "timestamp": float}).drop(columns="event")
    assert sorted(written.itertuples(index=False, name=None)) == sorted(events.itertuples(index=False, name=None))
    assert written.groupby("user")["timestamp"].is_monotonic_increasing.all()


@pytest.mark.parametrize("case", ["unused", "filtered", "test", "ordered"])
def test_the_whole_folder_is_all_the_events(case):
    dataset, options = CASES[case]
    saved = data_of(split(dataset, **options)).whole()
    original = data_of(dataset, options.get("test"), ordered="ordered" in options).whole()
    assert listed(saved, saved.events) == listed(original, original.events) and saved.saved is None


def test_files_saved_again_are_the_same():
    expected = listed(data_of(split(log(), split="holdout")))
    table = read("folds/fold-1/train.csv").sort_values("item").iloc[:, ::-1]
    table = table.assign(**{name: table[name].str.replace(".", ",") for name in ("count", "timestamp")})
    text = table.to_csv(sep=";", index=False, lineterminator="\r\n") + ";;;;\r\n"
    Path("folds/fold-1/train.csv").write_bytes(text.encode("utf-8-sig"))
    Path("folds/split.json").write_bytes(Path("folds/split.json").read_text().replace("\n", "\r\n").encode("utf-16"))
    assert listed(data_of("folds")) == expected


def edit(name, change):
    return lambda: change(read(f"folds/{name}")).to_csv(f"folds/{name}", index=False)


def retype(name, old, new):
    return lambda: Path("folds", name).write_text(Path("folds", name).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (edit("fold-2/test.csv", lambda table: table[1:]), "rows and had"),
        (edit("fold-2/train.csv", lambda table: table.replace({"count": {"2": "3"}})), "values that were edited"),
        (edit("fold-1/train.csv", lambda table: table.replace({"user": {"007": "7"}})), "values that were edited"),
        (edit("fold-1/train.csv", lambda table: table.replace({"user": {"=1+1": "2"}})), "unknown user '2' at line"),
        (edit("fold-1/test.csv", lambda table: table.drop(columns="event")), "has lost its column event"),
        (edit("fold-1/test.csv", lambda table: table.assign(count="x")), "unreadable count at line 2"),
        (lambda: shutil.rmtree("folds/fold-2"), "train.csv is missing"),
        (lambda: shutil.copytree("folds/fold-2", "folds/fold-3"), "has been added"),
        (Path("folds/split.json").unlink, "split.json is missing"),
        (retype("split.json", "kfold", "cold-users"), "split.json has been edited"),
        (retype("split.json", "{", ""), "split.json is damaged"),
        (retype("split.json", '"format": 1', '"format": 2'), "upgrade"),
        (retype("features.json", "007", "008"), "features.json has been edited"),
    ],
)
def test_a_changed_folder_stops_the_run(cli, damage, cause):
    split(log(), split="kfold:folds=2")
    damage()
    outcome = cli("--dataset", "folds", "--adapter", "popularity")
    assert outcome.code == 2 and cause in outcome.err


def test_flags_may_repeat_the_folder_and_never_contradict_it(cli):
    split(seed=1)
    for flags in (
        "--split last",
        "--seed 2",
        "--seen allow",
        "--relevant 4",
        "--min-interactions 2",
        "--test x.csv",
        "--ordered",
    ):
        outcome = cli("--dataset", "folds", "--adapter", "popularity", *flags.split())
        assert outcome.code == 2 and f"which {flags.split()[0]}" in outcome.err
    assert (
        make_plan(Options(dataset="folds", adapters="ease", split="kfold", seed=1, seen="hide")).cut.protocol.seed == 1
    )


def test_nothing_is_replaced(cli):
    command = "split", "--dataset", SMALL, "--out"
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("mine")
    for out in ("mine", "mine/notes.txt"):
        assert "not an empty folder" in cli(*command, out).err
    assert [file.read_text() for file in Path("mine").iterdir()] == ["mine"]
    assert cli(*command, "folds").code == 0
    assert "already holds these folds" in cli(*command, "folds").err
    assert "holds another split" in cli(*command, "folds", "--seed", 1).err
    assert json.loads(Path("folds/split.json").read_text())["protocol"]["seed"] == 0


def test_a_failed_split_leaves_no_files(cli, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folds.form, "described", full)
    assert "No space left" in cli("split", "--dataset", SMALL, "--out", "folds").err
    assert not list(Path("folds").iterdir())
