"""A saved model gives what the fitted one gave; and a model file is data, never code."""

import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recgrid
from helpers import REGISTRY, ROOT, SMALL, plugin
from recgrid import RecgridError
from recgrid.contract.needs import missing_library
from recgrid.serving import model_file

BASKETS = pd.DataFrame({"basket": list("aabbbc"), "item": ["i01", "i02", "i03", "i04", "i01", "i30"]})
REFITTED = {"knn", "surprise-knn", "ichm"}
QUICKER = {"bayes-fm": ":iterations=10", "multvae": ":epochs=3", "sasrec": ":epochs=2", "cbrs": ":epochs=1"}
POPULAR = "return np.tile(self.v, (len(users), 1))"


def everything(model):
    return [model.recommend(all_users=True), model.recommend(histories=BASKETS), model.similar(["i01", "i07"])]


def reopened(model, capsys, **how):
    """Asserts that it gives the same lists, and returns what loading said."""
    before = everything(model)
    model.save("m.recgrid")
    capsys.readouterr()
    loaded = recgrid.load("m.recgrid", **how)
    said = capsys.readouterr().err
    for first, second in zip(before, everything(loaded), strict=True):
        assert len(first) >= 10
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    return said


def rewrite(path, about=lambda about: None, **arrays):
    with np.load(path) as old:
        entries = dict(old)
    content = json.loads(entries[model_file.MODEL_ENTRY].tobytes())
    about(content)
    entries[model_file.MODEL_ENTRY] = np.frombuffer(json.dumps(content).encode(), np.uint8)
    with Path(path).open("wb") as file:
        np.savez(file, **entries | arrays)


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("name", [*REGISTRY.adapters, "ease:neighbours=9:recency=0.5", "cbrs:loss=softmax:epochs=2"])
def test_every_built_in_gives_the_same_lists_after_loading(name, capsys):
    if reason := missing_library(REGISTRY.adapters[name.partition(":")[0]]()):
        pytest.skip(reason)
    model = recgrid.fit(SMALL, name + QUICKER.get(name, ""), seen="allow" if name == "buy-again" else "hide")
    assert ("fitted again" in reopened(model, capsys)) == (name in REFITTED)


@pytest.mark.parametrize(
    "members", [["ease:reg=50", "rules", "implicit-bpr", "random"], ["knn", "surprise-baseline"]], ids=str
)
def test_so_does_a_blend(members, capsys, monkeypatch):
    monkeypatch.setattr("recgrid.blend.list_learning.is_significant", lambda gains: True)  # so that it has trees
    source = "demo:users=900:items=99:rows=15000:order=0.4"
    model = recgrid.fit(source, members, blend=True, split="last:n=3")
    assert len(model._fitted.parts) > 1 and ("trees" in capsys.readouterr().err) == ("rules" in members)
    assert "blend" not in reopened(model, capsys)


def test_an_own_adapter_is_given_again_and_is_refitted_once_it_is_edited(capsys, cli):
    plugin("mine", "self.v = train.matrix.sum(axis=0)\nself.kept = {'a': (train, train.matrix, 1.5)}", POPULAR)
    assert not reopened(recgrid.fit(SMALL, "mine", adapter_dir="plugins"), capsys, adapter_dir="plugins")
    words = ("recommend", "--model", "m.recgrid", "--user", "u001")
    assert "--adapter-dir" in cli(*words).err
    before = cli(*words, "--adapter-dir", "plugins")
    plugin("mine", "self.v = -train.matrix.sum(axis=0)", POPULAR)
    after = cli(*words, "--adapter-dir", "plugins")
    assert "fitted again" in after.err and after.out != before.out


@pytest.mark.parametrize(
    ("fit", "score", "cause"),
    [
        ("self.f = lambda: train.matrix.sum(axis=0)", "self.f()", "self.f cannot be stored"),
        ("type(self).v = train.matrix.sum(axis=0)", "self.v", "no longer gives the scores"),
    ],
)
def test_what_is_not_data_on_self_means_a_refit(fit, score, cause, capsys):
    plugin("mine", fit, f"return np.tile({score}, (len(users), 1))")
    assert cause in reopened(recgrid.fit(SMALL, "mine", adapter_dir="plugins"), capsys, adapter_dir="plugins")


def test_torchs_own_layers_are_stored(capsys):
    fit = """from torch import nn
self.layers = nn.Sequential(nn.Embedding(120, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.LSTM(4, 60)).eval()"""
    score = "import torch\nreturn self.layers(torch.tensor(users)[None])[0][0].detach().numpy()"
    plugin("mine", fit, score, "libraries = {'torch': 'torch'}")
    assert not reopened(recgrid.fit(SMALL, "mine", adapter_dir="plugins"), capsys, adapter_dir="plugins")


class FromAFile(recgrid.Adapter):
    name = "from-a-file"
    boosts: Path | None = None

    def fit(self, train):
        pass

    def score(self, users):
        return np.tile(np.loadtxt(self.boosts), (len(users), 1))


def test_a_class_from_python_and_the_file_that_it_names_come_back(capsys):
    np.savetxt("boosts.txt", np.arange(60))
    lists = recgrid.fit(SMALL, FromAFile(boosts="boosts.txt"), out="m.recgrid").recommend(user="u001")
    Path("boosts.txt").unlink()
    with pytest.raises(RecgridError, match="adapters="):
        recgrid.load("m.recgrid")
    assert recgrid.load("m.recgrid", adapters=FromAFile).recommend(user="u001").equals(lists)
    assert "fitted again" not in capsys.readouterr().err


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.recgrid"
    return recgrid.fit(SMALL, "itemcf", out=path).recommend(user="u001"), path.read_bytes()


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_any_damage_is_an_error_or_changes_nothing(good, place, cut):
    lists, content = good
    at = int(place * len(content))
    Path("m.recgrid").write_bytes(content[:at] if cut else content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    try:
        model = recgrid.load("m.recgrid")
    except RecgridError as error:
        assert "damaged" in str(error) or "not a model file" in str(error) or "limit" in str(error)
    else:
        assert model.recommend(user="u001").equals(lists)


class Bomb:
    def __reduce__(self):
        return Path("ran").touch, ()


def set_state(**state):
    return lambda about: about["parts"][0]["state"].update(state)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(pickle.dumps(Bomb())), "not a model file"),
        (lambda path: rewrite(path, **{"0": np.array([Bomb()])}), "damaged"),
        (lambda path: rewrite(path, **{model_file.MODEL_ENTRY: np.array([Bomb()])}), "damaged"),
        (lambda path: rewrite(path, set_state(x=["object", "subprocess", "Popen", {}])), "damaged"),
        (lambda path: rewrite(path, set_state(x=["object", "._weights", "partial", {}])), "damaged"),
        (lambda path: rewrite(path, set_state(weights=["sparse", "csr_array", [1, 1], 0, 1, 0])), "damaged"),
        (lambda path: rewrite(path, **{"1": np.full(1500, 10**6, np.int32)}), "damaged"),
        (lambda path: rewrite(path, lambda about: about.update(format=3)), "upgrade"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a model file"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_foreign_file_is_refused_and_runs_nothing(good, spoil, message, cli):
    Path("m.recgrid").write_bytes(good[1])
    spoil(Path("m.recgrid"))
    outcome = cli("recommend", "--model", "m.recgrid", "--user", "u001")
    assert outcome.code == 2 and message in outcome.err and not Path("ran").exists()


def test_the_unpacked_size_is_limited(good, monkeypatch):
    with zipfile.ZipFile(io.BytesIO(good[1])) as old, zipfile.ZipFile("m.recgrid", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
        new.writestr("padding", bytes(3_000_000))
    monkeypatch.setattr("recgrid.serving.loading.MOST_BYTES", 2_000_000)
    with pytest.raises(RecgridError, match="unpacks to 3 MB, and the limit here is 2 MB"):
        recgrid.load("m.recgrid")


def test_saving_replaces_only_a_model_and_says_so_before_it_fits(cli):
    words = ("fit", "--dataset", SMALL, *plugin("mine", "Path('fitted').touch()"), "--out")
    shutil.copy(ROOT / "docs/examples/orders.csv", "orders.csv")
    assert "not a model file" in cli(*words, "orders.csv").err and not Path("fitted").exists()
    assert Path("orders.csv").read_bytes() == (ROOT / "docs/examples/orders.csv").read_bytes()
    assert [cli(*words, "new/m.recgrid").code for _ in range(2)] == [0, 0]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_save_that_is_ended_half_way_leaves_the_earlier_file(good, name):
    Path("m.recgrid").write_bytes(good[1])
    script = f"""
import os, signal, sys, numpy
from recgrid.cli import main
numpy.savez = lambda file, **_: (file.write(b"PK half"), file.flush(), signal.raise_signal(signal.{name}))
sys.exit(main(["fit", "--dataset", {SMALL!r}, "--adapter", "popularity", "--out", "m.recgrid"]))
"""
    ended = subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(ROOT / "bench")})
    assert ended.returncode in (130, -signal.SIGKILL) and Path("m.recgrid").read_bytes() == good[1]
    recgrid.load("m.recgrid").save("m.recgrid")
    assert [file.name for file in Path().iterdir()] == ["m.recgrid"]


def test_a_cut_off_file_is_called_so_and_may_be_saved_over(good, cli):
    Path("m.recgrid").write_bytes(good[1][:2000])
    assert "cut off" in cli("recommend", "--model", "m.recgrid", "--user", "u001").err
    assert cli("fit", "--dataset", SMALL, "--adapter", "itemcf", "--out", "m.recgrid").code == 0


def test_damage_to_any_byte_of_an_arrays_header_is_a_clear_error(good):
    content = good[1]
    start = content.index(b"{'descr'", content.index(b"0.npy"))
    for at in range(start, start + 70):
        Path("m.recgrid").write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(RecgridError, match="damaged"):
            recgrid.load("m.recgrid")


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Edits a copy of the built-in adapters, and puts that in their place."""

    def edit(file, old, new):
        folder = shutil.copytree(ROOT / "adapters", tmp_path / "adapters")
        assert old in (folder / file).read_text()
        (folder / file).write_text((folder / file).read_text().replace(old, new))
        for module in ("folder", "discovery"):
            monkeypatch.setattr(f"recgrid.plugins.{module}.BUILT_IN", folder)

    return edit


@pytest.mark.parametrize(
    ("name", "file", "rule"), [("gfcf", "_filters.py", "1.5 * min"), ("tifu-knn", "tifu_knn.py", "300, users")]
)
def test_a_later_rule_behind_a_default_changes_no_saved_model(name, file, rule, next_release, capsys):
    before = everything(recgrid.fit(SMALL, name, out="m.recgrid"))
    next_release(file, rule, rule.replace("1.5", "0.3").replace("300", "2"))
    assert not everything(recgrid.fit(SMALL, name))[0].equals(before[0])
    assert all(map(pd.DataFrame.equals, everything(recgrid.load("m.recgrid")), before))
    assert "fitted again" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("buy-again", ("buy_again.py", "self.pull * ", "5 * self.pull * ")),
        ("buy-again", ("buy_again.py", "    deterministic", "    state_version = 2\n    deterministic")),
        ("knn:center=baseline", ("knn.py", "15, 10, 10", "1, 1, 10")),
    ],
)
def test_a_built_in_that_would_give_other_scores_is_never_served(name, edit, next_release):
    recgrid.fit(SMALL, name, seen="allow", out="m.recgrid")
    next_release(*edit)
    with pytest.raises(RecgridError, match="run `recgrid fit` again"):
        recgrid.load("m.recgrid")


def test_a_model_that_is_fitted_again_runs_the_epochs_that_it_had(capsys):
    fit = """for epoch in range(1, 20):
    self.f = lambda epoch=epoch: train.matrix.sum(axis=0) * (epoch if epoch == 3 else -1)
    yield"""
    plugin("peaks", fit, "return np.tile(self.f(), (len(users), 1))")
    model = recgrid.fit(SMALL, "peaks", adapter_dir="plugins")
    assert "fitted again" in reopened(model, capsys, adapter_dir="plugins")
    assert (recgrid.load("m.recgrid", adapter_dir="plugins").recommend(user="u001")["score"] > 0).all()
