"""What is served is what was measured, and nothing is fitted twice."""

import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import QUICK, REGISTRY, SMALL, data_of, listed, plugin, summary
from recgrid import RecgridError
from recgrid.contract.needs import missing_library
from recgrid.data.fold import CONTEXT, TRAINING

SOURCE = "demo:users=160:items=60:rows=1900:order=0.3:repeats=0.15"
QUICKER = {"bayes-fm": ":iterations=5", "multvae": ":epochs=3", "sasrec": ":epochs=1", "cbrs": ":epochs=1"}
BUILT_IN = [name + QUICKER.get(name, "") for name, kind in REGISTRY.adapters.items() if not missing_library(kind())]


def table_of(data, events):
    return pd.DataFrame(listed(data, events), columns=["user", "item", "rating", "time"])


def with_newcomers(data):
    """Some users have only their events of the last days."""
    events = data.events
    return replace(data, events=events.take((events.users % 8 > 0) | (events.times > np.quantile(events.times, 0.85))))


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize(
    ("split", "seen"),
    [
        ("time", "allow"),
        ("last", "hide"),
        ("cold-users:folds=2", "hide"),
        ("cold-users:folds=2:known=0.5", "hide"),
    ],
)
def test_a_model_of_a_folds_training_data_gives_the_runs_lists_after_loading(split, seen, monkeypatch):
    data = with_newcomers(data_of(SOURCE))
    monkeypatch.setattr("recgrid.experiment.plan.load", lambda *_: data)
    results = recgrid.run(SOURCE, BUILT_IN, split=split, seen=seen, blend=True, debug=True, charts=False)
    folds = results.report.summary.protocol.folds(data)
    fold, rows = folds[-1], [row for row in results.report.summary.rows if row.status == "ok"]
    monkeypatch.setattr("recgrid.serving.fitting.load", lambda *_: replace(data, events=fold.side(TRAINING)))
    known, histories = data.item_ids[np.unique(fold.side(TRAINING).items)], fold.events.take(fold.roles <= CONTEXT)
    assert len(rows) > 20 and {"blend", "blend-ratings"} <= {row.label for row in rows} and not results.failed

    for row in rows:
        recgrid.fit(results, row.label, out="m.recgrid")
        model = recgrid.load("m.recgrid")
        with np.load(results.path / "cells" / row.folder / f"fold-{len(folds)}.npz") as cell:
            users, lists = cell["users"], cell["lists"]
        brings_history = np.isin(users, fold.side(CONTEXT).users)
        served = (
            [model.recommend(user=data.user_ids[users[~brings_history]], only=known)]
            if not brings_history.all()
            else []
        )
        if brings_history.any():
            theirs = histories.take(np.isin(histories.users, users[brings_history]))
            served.append(model.recommend(histories=table_of(data, theirs), only=known))
        served = pd.concat(served).groupby("user")["item"].agg(list)
        for user, items in zip(data.user_ids[users], lists, strict=True):
            measured = data.item_ids[items[items >= 0]].tolist()
            assert served[user][: len(measured)] == measured, (row.label, user)


def test_people_with_no_history_get_the_recent_best_sellers_in_the_run_and_from_the_model(monkeypatch):
    data = with_newcomers(data_of(SOURCE))
    events = table_of(data, data.events)
    results = recgrid.run(events, ["ease", "trending", "popularity"], split="time", debug=True, charts=False)
    new_users = results.segments.query("segment == 'new users'").set_index("adapter")["ndcg@10"]
    assert new_users["ease"] == new_users["trending"] != new_users["popularity"]
    ease, trending = (recgrid.fit(events, name).recommend(user="nobody") for name in ("ease", "trending"))
    assert ease["item"].equals(trending["item"]) and set(ease["basis"]) == {"popular"}
    in_no_order = recgrid.fit(events[["user", "item"]], "ease").recommend(user="nobody", top=1)
    assert in_no_order["item"].item() == events.groupby("item")["user"].nunique().idxmax()


COUNTED = """import hashlib
mark = hashlib.sha256(train.matrix.indices.tobytes()).hexdigest()[:8]
with open('fits.txt', 'a') as file:
    print(self.name, getattr(self, 'x', ''), mark, file=file)
self.v = train.matrix.sum(axis=0) ** getattr(self, 'x', 1) + 30 * (np.arange(self.width) % 3 == len(self.name) % 3)
"""
ANYONE = "def score_histories(self, histories): return self.score(histories.users)\n"
TUNABLE = "x: Annotated[float, Search(0.1, 2)] = 1.0\n"


def counted_models():
    kinds = {"a": TUNABLE, "bb": TUNABLE, "plain": "", "stars": "predicts_ratings = True\n" + TUNABLE}
    kinds["ratings"] = "predicts_ratings = True\n"
    score = "return np.tile(self.v, (len(users), 1))"
    return [word for name, extra in kinds.items() for word in plugin(name, COUNTED, score, extra + ANYONE)]


def fits():
    """Since it was last asked: how often each model, with its value, was fitted on each data."""
    counts = Counter(Path("fits.txt").read_text().splitlines())
    Path("fits.txt").write_text("")
    return counts


@pytest.mark.parametrize(("split", "folds"), [("kfold:folds=2", 2), ("last:context=1", 1)])
def test_with_tuning_and_blends_no_spec_is_fitted_twice_on_the_same_data(split, folds, cli):
    words = ("--dataset", SMALL, "--split", split, "--no-charts", "--out", "out", *counted_models())
    assert cli(*words, "--tune", 4, "--blend").code == 0 and {"blend", "blend-ratings"} <= set(summary().index)
    counts, trials_and_validations, tests = fits(), 3 * 4 + 2, 0 if "context" in split else 5
    assert set(counts.values()) == {1} and len(counts) == folds * (trials_and_validations + tests)
    assert cli(*words, "--tune", 4, "--blend").code == 0 and not fits()


def test_adding_a_blend_to_a_tuned_folder_repeats_no_trial(cli):
    words = (*QUICK, "--debug", *counted_models(), "--tune", 4)
    assert cli(*words).code == 0
    before = fits()
    assert cli(*words, "--blend").code == 0 and summary().loc["blend", "status"] == "ok"
    training_parts = {fit.split()[-1] for fit in before if fit.startswith("plain")}
    after = fits()
    on_validation = [fit.split()[0] for fit in after if fit.split()[-1] not in training_parts]
    assert sorted(on_validation) == ["plain", "plain", "ratings", "ratings"] and set(after.values()) == {1}
    with_answers = [file for file in Path("out/cells/validation").glob("*.npz") if b"answer_lists" in file.read_bytes()]
    assert len(with_answers) == 2 * 5


def test_a_member_with_epochs_is_validated_once_for_its_own_row_and_the_blend(cli):
    stepping = plugin("steps", COUNTED + "yield\nyield", "return np.tile(self.v, (len(users), 1))")
    assert cli(*QUICK, "--debug", *stepping, "--adapter", "random", "--blend").code == 0
    assert list(fits().values()) == [1] * 4


@pytest.fixture
def exports():
    data = data_of(f"{SMALL}:ratings=false")
    events = pd.DataFrame(listed(data), columns=["who", "what", "when"]).sort_values("when").assign(kind="buy")
    events[:1200].to_csv("train.csv", index=False)
    events[1200:].to_csv("test.csv", index=False)
    return events, ("--dataset", "train.csv", "--test", "test.csv", "--columns", "user=who,item=what,time=when")


def test_the_verdicts_command_trains_on_the_test_file_too_with_the_runs_rules(exports, cli, monkeypatch):
    events, words = exports
    outcome = cli(*words, "--where", "who!=u001", "--seen", "allow", "--adapter", "itemcf", "--debug", "--out", "out")
    command = shlex.split(next(line for line in outcome.out.splitlines() if "recgrid fit" in line))
    assert command[:4] == ["recgrid", "fit", "--from", "out"] and cli(*command[1:]).code == 0
    expected = recgrid.fit(events.query("who != 'u001'"), "itemcf", columns=words[-1], seen="allow")
    assert recgrid.load(command[-1]).recommend(all_users=True).equals(expected.recommend(all_users=True))

    events[:600].to_csv("out/newer.csv", index=False)
    monkeypatch.chdir("out")
    assert cli("fit", "--from", ".", "--out", "elsewhere.recgrid").code == 0
    newer = recgrid.fit(from_run=".", dataset="newer.csv")
    assert len(newer._fitted.data.events) == len(events[:600].query("who != 'u001'"))


def test_a_tuned_blend_is_saved_with_the_last_folds_members_values_and_weights():
    source = "demo:users=400:items=150:rows=8000:order=0.4"
    results = recgrid.run(
        source, ["itemcf", "rules", "random"], split="time:folds=2", tune=3, blend=True, debug=True, charts=False
    )
    measured, fitted = results.report.summary.row("blend").blendings[-1], recgrid.fit(results, "blend")._fitted
    chosen = pd.read_csv(results.path / "trials.csv").query("chosen and fold == 2").set_index("adapter")["parameters"]
    assert [part.spec.label for part in fitted.parts] == list(measured.shares) and len(measured.shares) == 2
    assert fitted.blend.weights.tolist() == measured.weights
    for part in fitted.parts:
        values = dict(setting.split("=") for setting in chosen[part.spec.label].split(":")[1:])
        assert values == {name: str(getattr(part.adapter, name)) for name in values}


def test_a_stale_winner_a_wrong_label_and_a_settled_rule_are_refused(cli):
    score = "return np.tile(self.v, (len(users), 1))"
    cli(*QUICK, "--debug", *plugin("mine", "self.v = train.matrix.sum(axis=0)", score), "--adapter", "random")
    words = ("fit", "--from", "out", "--out", "m.recgrid")
    assert "Saved mine" in cli(*words).err and "--seed was settled" in cli(*words, "--seed", 3).err
    plugin("mine", "self.v = -train.matrix.sum(axis=0)", score)
    assert "mine is stale" in cli(*words).err and "Saved random" in cli(*words, "--adapter", "random").err
    assert "did you mean 'random'" in cli(*words, "--adapter", "randon").err


def test_from_python_a_frame_is_given_again_and_an_instance_is_remembered():
    class Mine(recgrid.Adapter):
        name = "mine"

        def fit(self, train):
            self.scores = train.matrix.sum(axis=0)

        def score(self, users):
            return np.tile(self.scores, (len(users), 1))

    data = data_of(SMALL)
    events = table_of(data, data.events)
    results = recgrid.run(events, [Mine(), "random"], split="holdout", debug=True, charts=False)
    with pytest.raises(RecgridError, match="dataset="):
        recgrid.fit(results)
    assert "model: mine;" in repr(recgrid.fit(results, dataset=events))
