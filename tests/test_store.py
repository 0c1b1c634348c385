"""Results folders: reuse, staleness, and never losing or mixing anything."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import recgrid
from helpers import QUICK, SMALL, data_of, figures, frame, listed, plugin, stamps, summary
from recgrid import RecgridError

FAST = (*QUICK, "--debug")


def test_finished_cells_are_reused_and_new_rows_join_them(cli):
    cli(*FAST, "--adapter", "ease")
    first = stamps()
    cli(*FAST, "--adapter", "ease:reg=500.0", "--adapter", "popularity")
    assert first.items() < stamps().items() and set(summary().index) == {"ease", "popularity"}
    for change in (["--force"], ["--threads", 2]):
        first = stamps()
        cli(*FAST, "--adapter", "ease", *change)
        assert len(first.items() - stamps().items()) == 2
    shutil.rmtree(next(Path("out/cells").glob("ease*")))
    assert cli("report", "out", "--no-charts").code == 0 and list(summary().index) == ["popularity"]


def test_metrics_limit_the_work_and_asking_for_more_loses_none(cli):
    row = plugin(
        "pairs",
        score="raise KeyError",
        extra="predicts_ratings = True\ndef predict(self, users, items): return 3.0 + 0 * users",
    )
    assert cli(*FAST, *row, "--adapter", "ease", "--metric", "rmse").code == 0
    assert "mae" not in summary() and summary()["status"].to_dict() == {"pairs": "ok", "ease": "skipped"}
    cli(*FAST, "--adapter", "ease", "--metric", "recall@5")
    cli(*FAST, "--adapter", "ease", "--metric", "ndcg", "--top", 3, "--top", 20)
    cli(*FAST, "--adapter", "ease", "--metric", "rmse")
    assert summary().loc["ease", ["recall@5", "ndcg@3", "ndcg@20"]].gt(0).all()


@pytest.mark.parametrize("edited", ["mine_adapter.py", "_shared.py", "sibling.py"])
def test_a_row_whose_code_changed_is_stale_and_wins_nothing(cli, edited):
    row = plugin(
        "mine",
        "from . import _shared, sibling\nself.likes = train.matrix.sum(axis=0)",
        "return np.tile(self.likes, (len(users), 1))",
    )
    for name in ("_shared.py", "sibling.py", "unrelated.py", "_unused.py"):
        Path("plugins", name).write_text("")
    cli(*FAST, *row)
    before = summary().loc["mine", "ndcg@10"]
    for name in ("unrelated.py", "_unused.py"):
        Path("plugins", name).write_text("# no matter")
    assert "Best for ranking: mine" in cli(*FAST, "--adapter", "random").out
    with Path("plugins", edited).open("a") as file:
        file.write("# edited\n")
    assert "Best for ranking: random" in cli(*FAST, "--adapter", "random").out
    assert summary().loc["mine", ["status", "ndcg@10"]].tolist() == ["stale", before]
    cli(*FAST, *row)
    assert summary().loc["mine", "status"] == "ok"


def test_a_new_library_version_makes_a_row_stale(cli, monkeypatch):
    cli(*FAST, "--adapter", "popularity")
    monkeypatch.setattr("recgrid.catalogue.fingerprint.version", lambda _: "99")
    cli("report", "out", "--no-charts")
    assert summary()["status"].item() == "stale"


def test_a_changed_default_keeps_both_rows_apart(cli):
    cli(*FAST, *plugin("mine", extra="k: int = 1"))
    cli(*FAST, *plugin("mine", extra="k: int = 2"))
    assert sorted(summary()["status"]) == ["ok", "stale"] and summary().index.is_unique


def test_failures_and_adapters_without_a_file_are_never_reused(cli):
    row = plugin("flaky", "assert Path('mended').exists()")
    assert cli(*QUICK, *row, "--jobs", 1).code == 1
    Path("mended").touch()
    assert cli(*FAST, *row).code == 0

    class Loose(recgrid.Adapter):
        name = "loose"

        def fit(self, train):
            self.scores = np.zeros(train.matrix.shape)

        def score(self, users):
            return self.scores[users]

    runs = [(recgrid.run(SMALL, Loose(), out="loose", debug=True, charts=False), stamps("loose"))[1] for _ in range(2)]
    assert len(runs[0]) == 5 and not runs[0].items() & runs[1].items()


def test_other_data_or_protocols_never_mix():
    rows = listed(data_of(SMALL))

    def run(rows, **options):
        return recgrid.run(frame(rows), "random", debug=True, charts=False, **options).path

    paths = [run(rows), run(rows, seed=1), run(rows[1:]), run(rows[::-1]), run(rows, seed=1)]
    assert [path.name for path in paths] == ["kfold", "kfold-2", "kfold-3", "kfold", "kfold-2"]
    for change, difference in (
        ({"seed": 1}, "seed 0 there, 1 here"),
        ({"relevant": 4}, "relevant"),
        ({"split": "last"}, "split"),
    ):
        with pytest.raises(RecgridError, match=difference):
            run(rows, out=paths[0], **change)
    with pytest.raises(RecgridError, match="other data"):
        run(rows[1:], out=paths[0])


@pytest.mark.parametrize("name", ["summary.md", "run.json", "cells/notes.txt", "charts/mine.png"])
def test_out_never_touches_a_file_that_recgrid_did_not_write(cli, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    outcome = cli(*FAST, "--adapter", "random")
    assert outcome.code == 2 and name.split("/")[0] in outcome.err
    assert [(file, file.read_text()) for file in Path("out").rglob("*") if file.is_file()] == [
        (Path("out", name), "mine")
    ]


def test_files_added_later_survive_too(cli):
    cli(*FAST, "--adapter", "random")
    for name in ("report.html", "trials.csv"):
        Path("out", name).write_text("mine")
    assert cli(*FAST, "--adapter", "popularity").code == 0
    assert cli("report", "out").code == 2
    assert Path("out/report.html").read_text() == Path("out/trials.csv").read_text() == "mine"


def test_a_newer_format_is_refused_by_name(cli):
    cli(*FAST, "--adapter", "random")
    run = Path("out/run.json")
    run.write_text(json.dumps(json.loads(run.read_text()) | {"format": 99}))
    for words in (("report", "out"), (*FAST, "--adapter", "random")):
        assert (outcome := cli(*words)).code == 2 and "results format 99" in outcome.err


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:200], lambda b: b[:300] + b"x" * 9 + b[309:]])
def test_a_damaged_cell_is_named_and_run_again(cli, damage):
    words = (*FAST, "--adapter", "random", "--adapter", "popularity")
    cli(*words)
    whole, cell = figures(), next(Path("out/cells").glob("random*/fold-2.npz"))
    cell.write_bytes(damage(cell.read_bytes()))
    assert "fold-2.npz is damaged" in cli("report", "out", "--no-charts").out.replace("\n  ", " ")
    assert summary()["status"].to_dict() == {"popularity": "ok", "random": "incomplete"}
    assert cli(*words).code == 0 and figures().equals(whole)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_no_more_loses_nothing(cli, monkeypatch, code):
    cli(*FAST, "--adapter", "random")
    whole = figures()

    def fail(file, **_):
        file.write(b"half")
        raise OSError(code, "No room")

    monkeypatch.setattr(np, "savez", fail)
    outcome = cli(*FAST, "--adapter", "random", "--force")
    assert outcome.code == 2 and "No room. Earlier results are intact" in outcome.err
    assert figures().equals(whole) and not list(Path("out").rglob("*partial"))


def test_stored_lists_open_without_pickle_and_name_their_ids(cli):
    cli(*FAST, "--adapter", "popularity")
    ids = json.loads(Path("out/cells/ids.json").read_text())
    with np.load(next(Path("out/cells").glob("*/fold-1.npz")), allow_pickle=False) as cell:
        assert cell["lists"].shape == (len(cell["users"]), 10)
        assert ids["users"][cell["users"][0]].startswith("u") and ids["items"][cell["lists"][0, 0]].startswith("i")
