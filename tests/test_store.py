"""Results folders: reuse, staleness, and never losing or mixing anything."""

import errno
import json
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import recgrid
from helpers import QUICK, REGISTRY, SMALL, data_of, figures, frame, listed, plugin, stamps, summary
from recgrid import RecgridError
from recgrid.plugins import fingerprint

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
    assert "lists, use mine." in cli(*FAST, "--adapter", "random").out
    with Path("plugins", edited).open("a") as file:
        file.write("# edited\n")
    assert "lists, there is only random" in cli(*FAST, "--adapter", "random").out
    assert summary().loc["mine", ["status", "ndcg@10"]].tolist() == ["stale", before]
    cli(*FAST, *row)
    assert summary().loc["mine", "status"] == "ok"


def test_a_new_library_version_makes_a_row_stale(cli, monkeypatch):
    cli(*FAST, "--adapter", "popularity")
    monkeypatch.setattr("recgrid.plugins.fingerprint.version", lambda _: "99")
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


def test_a_rerun_that_times_out_keeps_the_good_cells_and_says_so(cli):
    words = (*QUICK, *plugin("slow", "if Path('slow').exists(): time.sleep(99)"), "--jobs", 2)
    cli(*words)
    whole = figures()
    Path("slow").touch()
    assert cli(*words, "--top", 20, "--timeout", 0.05).code == 1
    assert figures().equals(whole) and summary()["status"].item() == "ok" and "timeout" in summary()["note"].item()
    assert cli(*words).code == 0 and not summary()["note"].item()


def test_the_verdict_uses_what_the_models_share(cli):
    cli(*FAST, "--adapter", "ease")
    assert "For top-10 lists, use ease." in cli(*FAST, "--adapter", "random", "--top", 5).out
    assert summary().loc["random", "ndcg@10_p"] < 0.05


def test_a_module_on_the_path_counts_by_content_and_a_release_by_version(cli, monkeypatch):
    Path("own/pack").mkdir(parents=True)
    Path("own/pack/inner.py").write_text("SIGN = 1")
    monkeypatch.syspath_prepend(Path("own").resolve())
    fit = "import tabulate; self.sign = __import__('pack.inner').inner.SIGN"
    words = (*QUICK, "--jobs", 1, *plugin("mine", fit, "return self.sign * np.tile(np.arange(60), (len(users), 1))"))
    cli(*words)
    before, first = summary()["ndcg@10"].item(), stamps()
    assert cli(*words).code == 0 and stamps() == first and "tabulate " in Path("out/summary.md").read_text("utf-8")
    Path("own/pack/inner.py").write_text("SIGN = -1")
    cli("report", "out", "--no-charts")
    assert summary()["status"].item() == "stale"
    cli(*words)
    assert summary()["status"].item() == "ok" and summary()["ndcg@10"].item() != before


NOTEBOOK = """
import numpy as np, recgrid
def scores(width): return {sign} * np.arange(width)
class Mine(recgrid.Adapter):
    name = "mine"
    k: int = 1
    def fit(self, train): self.v = scores(len(train.item_ids))
    def score(self, users): return np.tile(self.v, (len(users), 1))
"""


def test_editing_a_notebooks_class_makes_its_figures_stale(monkeypatch):
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)

    def statuses(cell, model):
        exec(cell, vars(notebook))
        results = recgrid.run(SMALL, eval(model, vars(notebook)), split="holdout", debug=True, charts=False)
        return results.summary.set_index("adapter")["status"].to_dict()

    statuses(NOTEBOOK.format(sign=1), "Mine()")
    assert statuses("\n" + NOTEBOOK.format(sign=1), "Mine(k=2)") == {"mine": "ok", "mine:k=2": "ok"}
    assert statuses(NOTEBOOK.format(sign=-1), "'random'") == {"mine": "stale", "mine:k=2": "stale", "random": "ok"}
    assert statuses("", "Mine()") == {"mine": "ok", "mine:k=2": "stale", "random": "ok"}


def test_a_subclass_cannot_take_its_parents_place():
    class Inherits(REGISTRY.adapters["ease"]):
        pass

    class Claims(Inherits):
        name = "ease"

    for kind, message in ((Inherits, "inherits the name 'ease'"), (Claims, "'ease' is taken")):
        with pytest.raises(RecgridError, match=message):
            recgrid.run(SMALL, kind())


def test_cells_of_another_protocol_or_another_way_to_cut_are_not_reused(cli, monkeypatch):
    cli(*FAST[:-2], "other", "--debug", "--adapter", "ease", "--relevant", 4)
    cli(*FAST, "--adapter", "random")
    copied = next(Path("other/cells").glob("ease*"))
    shutil.copytree(copied, Path("out/cells", copied.name))
    assert cli("report", "out", "--no-charts").code == 0 and "another protocol" in summary().loc[copied.name, "note"]
    cli(*FAST, "--adapter", "ease")
    assert summary().loc["ease", "status"] == "ok"
    assert summary().loc["ease", "ndcg@10"] != summary("other").loc["ease", "ndcg@10"]
    read_text = Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda file, *a: read_text(file, *a) + "#" * (file.name == "split.py"))
    monkeypatch.setattr(fingerprint, "harness", fingerprint.harness.__wrapped__)
    cli("report", "out", "--no-charts")
    assert set(summary()["status"]) == {"stale"}


@pytest.mark.parametrize("name", ["run.json", "cells/ids.json"])
@pytest.mark.parametrize(
    "damage",
    [lambda file: file.unlink(missing_ok=True), lambda file: file.write_text('{"cut')],
    ids=["lost", "damaged"],
)
def test_the_folders_own_files_are_named_and_repaired(cli, name, damage):
    cli(*FAST, "--adapter", "random")
    whole, first = Path("out", name).read_bytes(), stamps()
    damage(Path("out", name))
    outcome = cli("report", "out", "--no-charts")
    assert outcome.code == 0 and name in outcome.out + outcome.err
    damage(Path("out", name))
    assert name in cli(*FAST, "--adapter", "random").err
    assert json.loads(Path("out", name).read_bytes()) == json.loads(whole) and stamps() == first
