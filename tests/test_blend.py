"""`--blend`: what it learns, what it never sees, and how it lives among the other rows."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

import recgrid
from helpers import QUICK, SMALL, adapter, data_of, figures, plugin, protocol_of, stamps, summary
from recgrid.blend import list_learning, softmax, trees
from recgrid.blend.candidates import PROPOSED, Candidates
from recgrid.blend.jobs import learn_blend
from recgrid.blend.selection import by_user, is_significant
from recgrid.cell.meter import Meter
from recgrid.cell.result import Answers
from recgrid.cell.run import DEPTH, Context, run_validation
from recgrid.cell.setting import Setting
from recgrid.contract.spec import Spec
from recgrid.data.fold import HELD, Fold
from test_splits import SPLITS

HABITS = "demo:users=400:items=150:rows=8000:order=0.4"
MEMBERS = ["ease:reg=50", "rules", "popularity", "random"]


def run(dataset, adapters, **options):
    return recgrid.run(dataset, adapters, blend=True, charts=False, **{"debug": True, "out": "out"} | options)


def learnt(name, members, setting, fold):
    context = Context(setting, fold, Meter())
    answers = {text: run_validation(context, adapter(text)).answers for text in members}
    return learn_blend(context, spec=Spec(name, name), answers=answers).blending


def first_fold(source, split, **rules):
    data, protocol = data_of(source), protocol_of(split, **rules)
    return Setting.of(data, protocol), protocol.folds(data)[0]


def test_it_beats_members_that_each_know_half_and_drops_those_that_know_nothing(cli):
    results = run(HABITS, MEMBERS, split="last:n=3")
    table, row = summary(), results.report.summary.row("blend")
    assert table["ndcg@10"].idxmax() == "blend" and (table["ndcg@10_p"].drop("blend") < 0.05).all()
    assert {"ease:reg=50", "rules"} <= set(row.shares) and "random" not in row.shares
    assert sum(row.shares.values()) == pytest.approx(1)
    assert "Members of blend" in repr(results) and "--blend adds" not in repr(results)
    assert cli(*shlex.split(results.report.fit_command)[1:]).code == 0
    assert f"blend of {', '.join(row.blendings[0].shares)};" in repr(recgrid.load("demo.recgrid"))


def test_ratings_are_blended_apart_and_pairs_get_the_scores_of_whole_rows():
    members = ["knn", "surprise-baseline", "mean", "ease", "itemcf"]
    whole = run("demo", members, split="holdout").summary.set_index("adapter")
    pairs = run("demo", members, split="holdout", metrics="rmse", out="pairs").summary.set_index("adapter")
    assert whole["rmse"].idxmin() == "blend-ratings" and np.isnan(whole.loc["blend", "rmse"])
    assert pairs.loc["blend-ratings", "rmse"] == pytest.approx(whole.loc["blend-ratings", "rmse"])
    assert "blend" not in pairs.index


@pytest.mark.parametrize("split", SPLITS)
def test_changing_the_held_out_events_changes_neither_members_nor_weights(split, monkeypatch):
    monkeypatch.setattr(list_learning, "FEWEST_FOR_TREES", 10)
    setting, fold = first_fold(HABITS + ":repeats=0.2", split.replace("=3s", "=60d"), seen="allow")
    events, later, random = fold.events, fold.roles >= HELD, np.random.default_rng(0)
    items = np.where(later, random.integers(setting.shape[1], size=len(later), dtype=np.int32), events.items)
    changed = replace(events, items=items, ratings=np.where(later, 99, events.ratings))
    kept = np.flatnonzero(~later | (random.random(len(later)) < 0.8))
    kept = kept[changed.take(kept).by_pair()]
    other = Fold(changed.take(kept), fold.roles[kept])
    for name, members in (("blend", MEMBERS), ("blend-ratings", ["knn", "mean"])):
        assert learnt(name, members, setting, fold) == learnt(name, members, setting, other)


@pytest.mark.parametrize("split", ["kfold:folds=2", "last:context=1", "time", "next", "cold-users:folds=2:known=0.5"])
def test_on_pure_noise_it_is_level_with_random(split):
    random, size = np.random.default_rng(1), 9000
    noise = pd.DataFrame({"user": random.integers(600, size=size), "item": random.integers(200, size=size)})
    table = run(noise.assign(time=random.permutation(size)), MEMBERS, split=split, seen="hide").summary
    blend, chance = (table.set_index("adapter").loc[label] for label in ("blend", "random"))
    assert blend["status"] == "ok" and abs(blend["ndcg@10"] - chance["ndcg@10"]) < np.ptp(
        blend[["ndcg@10_low", "ndcg@10_high"]]
    )


@pytest.mark.parametrize("split", ["cold-items:folds=2", "cold-users:folds=2"])
def test_under_cold_splits_it_follows_the_member_that_has_something_to_go_on(split):
    run("demo", ["tfidf", "demographic", "ease"], split=split)
    table = summary()["ndcg@10"]
    assert table["blend"] > 0.95 * table.drop("blend").max() > 1.2 * table["ease"]


POPULAR = "return np.tile(self.v, (len(users), 1))"


def test_a_member_with_epochs_answers_at_its_best_and_refitted_for_as_many():
    class Peaks(recgrid.Adapter):
        name = "peaks"

        def fit(self, train):
            for self.epoch in range(1, 20):
                self.scores = train.matrix.sum(axis=0) * (1 if self.epoch == 3 else -1)
                yield

        def score(self, users):
            return np.tile(self.scores, (len(users), 1))

    results = run("demo", ["random", Peaks()], split="holdout")
    figure, (blending,) = (
        results.summary.set_index("adapter")["ndcg@10"],
        results.report.summary.row("blend").blendings,
    )
    assert [(each.label, each.epochs) for each in blending.members] == [("peaks", 3)]
    assert figure["blend"] > 0.9 * figure["peaks"] > 2 * figure["random"]


def test_long_lists_are_full_and_begin_as_short_ones_do():
    model = recgrid.fit("demo:order=0.4", MEMBERS, blend=True, split="last:n=3")
    short, long = (model.recommend(user=["u001", "u002"], top=top) for top in (10, 250))
    assert long.query("rank <= 10")["item"].tolist() == short["item"].tolist() and len(model._fitted.parts) > 1
    for _, own in long.groupby("user"):
        assert own["item"].nunique() == 250 and own["score"].is_monotonic_decreasing


def test_trees_find_what_no_linear_ranker_can_and_without_lightgbm_it_says_so(monkeypatch):
    """One member is right for heavy users and the other for light ones, and each is wrong with equal confidence."""

    class Half(recgrid.Adapter):
        name = "half"
        heavy: bool = False

        def fit(self, train):
            self.ease, sizes = adapter("ease"), np.diff(train.matrix.indptr)
            self.ease.fit(train)
            self.right = (sizes > np.median(sizes)) == self.heavy

        def score(self, users):
            scores = self.ease.score(users)
            return np.where(self.right[users, None], scores, np.roll(scores, 1, axis=0))

    def blended(out):
        results = run("demo:users=1500", [Half(), Half(heavy=True)], split="holdout", out=out)
        return results.report.summary.row("blend")

    boosted = blended("boosted")
    monkeypatch.setattr(trees, "obstacle", lambda: "it is missing: pip install lightgbm")
    linear = blended("linear")
    assert "trees" in boosted.blendings[0].method and boosted.mean["ndcg@10"] > 1.1 * linear.mean["ndcg@10"]
    assert "pip install lightgbm" in linear.note and not boosted.note


def test_it_is_cached_and_goes_stale_with_any_member(cli):
    words = (
        *QUICK,
        "--debug",
        "--blend",
        "--adapter",
        "ease",
        *plugin("mine", "self.v = np.ones(self.width)", POPULAR),
    )
    assert cli(*words).code == 0
    before = stamps()
    assert cli(*words).code == 0 and stamps() == before
    plugin("mine", "self.v = np.zeros(self.width)", POPULAR)
    cli("report", "out", "--no-charts")
    assert summary()["status"].to_dict() == {"ease": "ok", "mine": "stale", "blend": "stale"}
    assert cli(*words).code == 0 and set(summary()["status"]) == {"ok"}
    assert cli(*words, "--adapter", "itemcf").code == 0 and summary().index.str.startswith("blend").sum() == 2


def test_a_member_that_raises_or_crashes_costs_only_itself_until_it_is_mended(cli):
    plain = (
        "--dataset",
        SMALL,
        "--split",
        "holdout",
        "--no-charts",
        "--blend",
        "--adapter",
        "ease",
        "--adapter",
        "itemcf",
    )
    broken = (*plugin("raises", "1 / 0"), *plugin("crashes", "Path('mended').exists() or os._exit(3)"))
    outcome = cli(*plain, *broken, "--out", "out")
    assert outcome.code == 1 and "crashes was left out" in outcome.out.replace("\n", " ")
    cli(*plain, "--debug", "--out", "plain")
    assert figures().loc["blend"].equals(figures("plain").loc["blend"])
    Path("mended").touch()
    assert "crashes was left out" not in cli(*plain, *broken, "--out", "out").out.replace("\n", " ")


def test_tuned_members_are_blended_with_the_values_that_their_searches_found():
    plugin(
        "turns",
        "self.v = train.matrix.sum(axis=0) * (1 if self.x > 0.1 else -1)",
        POPULAR,
        "x: Annotated[float, Search(0, 1)] = 0.0",
    )
    table = run("demo", ["turns", "random"], adapter_dir="plugins", split="holdout", tune=4).summary
    figure = table.set_index("adapter")["ndcg@10"]
    assert figure["blend"] > 0.9 * figure["turns (tuned 4, ndcg@10)"] > 2 * figure["random"]


def test_it_needs_two_models_of_a_kind(cli):
    assert "needs two models" in cli(*QUICK, "--blend", "--adapter", "ease", "--adapter", "knn").err
    assert "add --blend" in cli(*QUICK, "--adapter", "blend").err


@given(seed=st.integers(0, 999))
def test_candidates_and_their_features_equal_a_slow_twin(seed):
    random, width = np.random.default_rng(seed), 300
    members = []
    for _ in range(2):
        lists = np.array([random.permutation(width)[:DEPTH] for _ in range(4)], np.int32)
        lists[np.arange(DEPTH) >= random.choice([0, 3, DEPTH], (4, 1))] = -1
        scores = np.where(lists >= 0, 5 + random.random(lists.shape), -np.inf)
        members.append(Answers(lists, scores, np.empty(0), np.zeros(4, bool)))
    candidates, expected, first = Candidates.proposed_by(members), [], members[0]
    for query in range(4):
        listed, scores = first.lists[query].tolist(), first.scores[query]
        least = min(scores[np.isfinite(scores)], default=0)
        gaps = np.array([max(score - least, 0) for score in scores])
        for item in sorted({item for each in members for item in each.lists[query, :PROPOSED]} - {-1}):
            gap, place = (gaps[listed.index(item)], listed.index(item) + 1) if item in listed else (0, 2 * DEPTH)
            expected.append([query, item, (gap - gaps.mean()) / (gaps.std() or 1), -np.log(place)])
    found = np.column_stack([candidates.owners, candidates.items, candidates.features(first, width)])
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 4)), atol=1e-3)


def test_the_linear_weights_minimise_the_penalised_cross_entropy():
    random, queries, each = np.random.default_rng(0), 200, 8
    features = random.normal(size=(queries, each, 3)) * [1, 10, 0.1]
    hits = (features @ [1, 0.1, -5] + random.gumbel(size=(queries, each))).argmax(axis=1)

    def loss(weights):
        penalty = softmax.RIDGE * np.sum((weights * features.std(axis=(0, 1))) ** 2) / 2
        return penalty - log_softmax(features @ weights, axis=1)[np.arange(queries), hits].sum()

    candidates = Candidates(np.arange(queries + 1) * each, np.tile(np.arange(each), queries))
    flat = features.reshape(-1, 3).astype(np.float32), np.eye(each, dtype=np.float32)[hits].ravel()
    found = softmax.linear_weights(softmax.Examples(candidates, *flat))
    np.testing.assert_allclose(found, minimize(loss, np.zeros(3)).x, rtol=0.01)


def test_one_users_queries_count_as_one_draw():
    gains, users = np.r_[np.ones(200), np.tile([0.5, -0.5], 20)], np.r_[np.zeros(200), 1:41]
    assert is_significant(gains) and not is_significant(by_user(gains, users))
    assert by_user(gains, users).mean() == pytest.approx(gains.mean())


def test_it_goes_stale_when_a_member_is_tuned_to_other_values(cli):
    fit = "self.v = train.matrix.sum(axis=0) * (1 if (self.x > 0.1) == Path('flip').exists() else -1)"
    words = (*QUICK, "--debug", *plugin("turns", fit, POPULAR, "x: Annotated[float, Search(0, 1)] = 0.0"), "--tune", 4)
    assert cli(*words, "--adapter", "random", "--blend").code == cli(*words, "--force").code == 0
    assert summary().loc["blend", "status"] == "ok"
    Path("flip").touch()
    assert cli(*words, "--force").code == 0 and summary().loc["blend", "status"] == "stale"
    assert cli(*words, "--adapter", "random", "--blend").code == 0 and set(summary()["status"]) == {"ok"}
