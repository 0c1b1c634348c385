"""Histories, epochs, devices and Path parameters, as an adapter's author meets them."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import QUICK, SMALL, all_scores, data_of, fitted, gappy_train, plugin, stamps, summary, train_of
from recgrid import Adapter, RecgridError
from recgrid.contract.arrays import dense

TRAIN = gappy_train()


def test_histories_worked_by_hand():
    rows = [("v", "c", 5, 30), ("v", "a", 2, 10), ("v", "b", 4, 30), ("v", "c", 1, 20), ("u", "b", 3, 5)]
    train = train_of(data_of(rows, ordered=True), relevant=3)
    histories = train.histories
    assert (histories.indptr.tolist(), histories.items.tolist()) == ([0, 1, 5], [1, 0, 2, 2, 1])
    assert (histories.times.tolist(), histories.visits.tolist()) == ([5, 10, 20, 30, 30], [0, 0, 1, 2, 2])
    assert histories.liked.tolist() == [True, False, True, True, True]
    assert histories.matrix.toarray().tolist() == train.matrix.toarray().tolist() == [[0, 1, 0], [0, 1, 1]]
    assert histories.take(np.array([1, 1, 0])).indptr.tolist() == [0, 4, 8, 9]
    assert not histories.items.flags.writeable and not histories.matrix.data.flags.writeable
    untimed = train_of(data_of([row[:2] for row in rows], ordered=True)).histories
    assert untimed.times is None and untimed.items.tolist() == [1, 2, 0, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "usercf:k=5",
        "itemcf",
        "implicit-knn",
        "ease",
        *(
            f"knn:k=4:based={based}:sim={sim}:center={center}"
            for based in ("user", "item")
            for sim, center in (("msd", "none"), ("pearson", "mean"), ("pearson-baseline", "baseline"))
        ),
    ],
)
def test_training_histories_score_as_their_users_do(text):
    model, users = fitted(text, TRAIN), np.arange(39, -1, -1)
    found, unseen = dense(model.score_histories(TRAIN.histories.take(users))), TRAIN.ratings.toarray()[users] == 0
    assert np.allclose(found[unseen], all_scores(model, TRAIN)[users][unseen], atol=1e-6)


def test_als_folds_a_history_in_by_ridge_regression():
    model = fitted("implicit-als:factors=4:reg=2:alpha=3", TRAIN)
    items, likes = model.item_vectors.astype(float), TRAIN.matrix.toarray()[5]
    weights = np.where(likes, 3, 1)
    person = np.linalg.solve(items.T @ (weights[:, None] * items) + 2 * np.eye(4), items.T @ (weights * likes))
    found = model.score_histories(TRAIN.histories.take(np.array([5, 0])))
    assert np.allclose(found[0, model.known[1]], (items @ person)[model.known[1]], atol=1e-4)
    assert np.isinf(found[1]).all()


# It is good only in its third epoch, and writes down each epoch and how much data it had.
PEAKS = """
for epoch in range(1, 100):
    with open('epochs.txt', 'a') as file:
        print(train.matrix.nnz, epoch, file=file)
    self.v = train.matrix.sum(axis=0) * (1 if epoch == 3 else -1)
    yield
"""
SAME = "return np.tile(self.v, (len(users), 1))"


def epochs_run():
    return pd.read_csv("epochs.txt", sep=" ", header=None).groupby(0)[1].max().to_dict()


def test_epochs_stop_on_validation_data_and_the_best_number_is_refitted(cli):
    words = ("--dataset", SMALL, "--split", "holdout", "--debug", "--out", "out", "--adapter", "popularity")
    assert cli(*words, *plugin("peaks", PEAKS, SAME)).code == 0
    assert epochs_run() == {960: 8, 1200: 3}
    assert summary().loc["peaks", "ndcg@10"] == summary().loc["popularity", "ndcg@10"]
    curve = pd.read_csv("out/curves.csv")
    assert len(curve) == 8 and curve.query("chosen")["epoch"].item() == curve["score"].idxmax() + 1 == 3
    assert "charts/ndcg10-epochs.png" in Path("out/summary.md").read_text("utf-8")


def test_recommend_and_tuning_stop_early_too(cli):
    row = plugin("peaks", PEAKS, SAME, "k: Annotated[int, Search(1, 9)] = 1")
    lists = recgrid.recommend("demo", "peaks", adapter_dir="plugins", user="u001")
    assert epochs_run() == {14_400: 8, 18_000: 3}
    assert lists["item"].equals(recgrid.recommend("demo", "popularity", user="u001")["item"])
    assert cli(*QUICK, *row, "--tune", 2, "--debug").code == 0
    best = pd.read_csv("out/curves.csv").query("chosen").set_index("fold")["score"]
    assert pd.read_csv("out/trials.csv").groupby("fold")["score"].max().equals(best)


def test_cells_take_turns_on_a_gpu(cli, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    alone = "assert train.device == 'cuda'\nPath('busy').touch(exist_ok=False); time.sleep(1); Path('busy').unlink()"
    row = plugin("on-gpu", alone, extra="libraries = {'torch': 'torch'}")
    assert cli(*QUICK, *row, "--device", "cuda", "--jobs", 2).code == 0


def test_a_path_parameters_content_is_part_of_the_models_identity(cli):
    row = plugin("table", "self.v = np.load(self.file)", SAME, "file: Path | None = None")[:-1]
    words = (*QUICK, *row, "table:file=scores.npy", "--jobs", 1)
    assert "cannot read file=scores.npy" in cli(*words).err
    np.save("scores.npy", np.arange(60))
    cli(*words)
    before, first = summary()["ndcg@10"].item(), stamps()
    assert cli(*words).code == 0 and stamps() == first
    np.save("scores.npy", -np.arange(60))
    cli("report", "out", "--no-charts")
    assert summary()["status"].item() == "stale"
    cli(*words)
    assert summary()["status"].item() == "ok" and summary()["ndcg@10"].item() != before


def test_a_parameter_of_another_type_is_refused_by_name():
    with pytest.raises(RecgridError, match=r"Deep\.layers is declared as a parameter"):

        class Deep(Adapter):
            layers: tuple[int, ...] = (64, 32)

    class Fine(Adapter):
        name = "fine"
        layers: ClassVar[tuple[int, ...]] = (64, 32)
        weights: np.ndarray | None = None
        file: Path = Path("a")

    assert str(Fine(file=r"C:\data\b.npy")) == r"fine:file=C:\data\b.npy" and str(Fine(file="a")) == "fine"
