"""`--predictions`: lists and ratings that were made outside recgrid."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import SMALL, figures, stamps, summary
from recgrid import RecgridError
from recgrid.exchange.folds import write_split
from recgrid.exchange.options import SplitOptions
from recgrid.experiment.plan import make_plan
from recgrid.options import Options

QUICK = {"debug": True, "charts": False, "out": "out"}
TRAIN = pd.DataFrame({"user": list("aabbccdd"), "item": list("wxxyyzzw"), "rating": [1, 2, 3, 4, 5, 1, 2, 3]})
TEST = pd.DataFrame({"user": list("abcd"), "item": list("yzwx"), "rating": [4, 2, 5, 1]})
LISTS = pd.DataFrame({"user": list("aaabbc"), "item": list("wyzwzx"), "score": [9, 0, -1, 2, 1, 5]})
"""a hits first, once the seen w is hidden; b hits second; c misses; d has no list."""


def split(how, dataset=SMALL):
    return write_split(SplitOptions(dataset=dataset, split=how, out="folds"))


def run(table, adapters=(), **options):
    return recgrid.run(TRAIN, adapters, **{"test": TEST, "predictions": {"theirs": table}} | QUICK | options)


@pytest.mark.parametrize(("how", "count"), [("holdout", 1), ("kfold:folds=3", 3)])
def test_the_exported_lists_of_ease_get_its_figures(cli, how, count):
    events = pd.read_csv(split("holdout") / "fold-1/train.csv", dtype=str).drop(columns="event")
    shutil.rmtree("folds")
    split(how, events.assign(user="=" + events["user"], item="@" + events["item"]))
    for fold in range(1, count + 1):
        out = f"lists/fold={fold}/ease.csv"
        cli("recommend", "--dataset", f"folds/fold-{fold}/train.csv", "--adapter", "ease", "--all-users", "--out", out)
    assert "'=" in Path(out).read_text()
    work = "--adapter", "ease", "--predictions", "theirs=lists", "--no-charts", "--debug", "--out", "out"
    assert cli("--dataset", "folds", *work).code == 0
    assert figures().loc["ease", "ndcg@10"].min() > 0.05
    pd.testing.assert_frame_equal(figures().loc["theirs"], figures().loc["ease"])


@pytest.mark.parametrize(
    "how", ["last:context=1", "cold-users:folds=2:known=0.5", "cold-users:folds=2", "cold-items:folds=2"]
)
def test_the_answers_score_one_and_are_marked(how):
    files = sorted(split(how).glob("fold-*/test.csv"))
    answers = pd.concat(pd.read_csv(file, dtype=str).assign(fold=file.parent.name) for file in files)
    recgrid.run("folds", [], predictions={"theirs": answers}, **QUICK)
    assert summary().loc["theirs", "hit@10"] > 0.98 and "NOT COMPARABLE" in summary().loc["theirs", "note"]
    assert np.isnan(summary().loc["theirs", "ndcg@10_p"])


class Shop:
    """400 users choose among 1,000 items by known tastes. The last `held` choices of each are the test."""

    def __init__(self, held=1, sharpness=2, stock=1000):
        self.random = np.random.default_rng(0)
        tastes = self.random.normal(size=(400, 4)) @ self.random.normal(size=(4, 1000)) / 2
        self.truth = sharpness * tastes + self.random.normal(size=1000)
        past = self.best(self.truth + self.random.gumbel(size=tastes.shape), 10)
        self.train = pd.concat([past, pd.DataFrame({"user": 400, "item": range(1000)})])[["user", "item"]]
        self.truth[past["user"], past["item"]] = self.truth[:, stock:] = -np.inf
        self.test = self.best(self.truth + self.random.gumbel(size=tastes.shape), held)[["user", "item"]]

    def best(self, scores, depth):
        """Each user's best items by these scores, with their true ones."""
        users, items = np.arange(400).repeat(depth), np.argsort(-scores)[:, :depth].ravel()
        table = pd.DataFrame({"user": users, "item": items, "score": self.truth[users, items]})
        return table[np.isfinite(table["score"])]

    def sampled(self, targets, negatives, by_popularity):
        weights = np.bincount(self.train["item"]) if by_popularity else np.ones(1000)
        draws = np.where(np.isinf(self.truth), -np.inf, np.log(weights) + self.random.gumbel(size=self.truth.shape))
        draws[self.test["user"], self.test["item"]] = -np.inf
        scored = targets.assign(score=self.truth[targets["user"], targets["item"]])
        return pd.concat([scored, self.best(draws, negatives)])

    def run(self, lists):
        return recgrid.run(
            self.train, "popularity", test=self.test, columns="user=user", predictions={"theirs": lists}, **QUICK
        )


@pytest.mark.parametrize(
    ("held", "given", "negatives", "by_popularity"),
    [(1, 1, 100, False), (1, 1, 100, True), (1, 1, 20, False), (5, 5, 100, True), (5, 1, 100, False)],
)
def test_lists_among_sampled_negatives_win_nothing(held, given, negatives, by_popularity):
    shop = Shop(held, sharpness=1)
    report = shop.run(shop.sampled(shop.test.groupby("user").tail(given), negatives, by_popularity)).report
    theirs, popularity = summary().loc["theirs"], summary().loc["popularity"]
    assert theirs["ndcg@10"] > popularity["ndcg@10"] and "sampled negatives" in theirs["note"]
    assert np.isnan(theirs["ndcg@10_p"]) and "there is only popularity" in report.verdict[0]
    assert report.tables[0].rows[0][:2] == ["", "theirs (not comparable)"]


@pytest.mark.parametrize("depth", [1, 10, 100, 450, 950, 1000])
@pytest.mark.parametrize("shop", [{}, {"sharpness": 8}, {"held": 5}, {"sharpness": 0, "stock": 40}])
def test_the_true_ranking_competes_at_any_depth(depth, shop):
    shop = Shop(**shop)
    shop.run(shop.best(shop.truth, depth))
    assert "NOT COMPARABLE" not in summary().loc["theirs", "note"] and summary().loc["theirs", "ndcg@10_p"] >= 0


@pytest.mark.parametrize(
    "table",
    [
        LISTS,
        LISTS.assign(rank=[1, 2, 3, 1, 2, 1], score=0),
        LISTS.set_axis(["User ID", "movie_id", "Prediction"], axis=1),
    ],
)
def test_figures_worked_by_hand(table):
    run(table)
    assert summary().loc["theirs", ["mrr@10", "hit@10"]].tolist() == [(1 + 1 / 2) / 4, 2 / 4]
    assert "nothing for 1 of 4 held-out users" in summary().loc["theirs", "note"]


def test_predicted_ratings_get_errors_and_no_lists():
    run(TEST[:3].assign(predicted_rating=[3, 2, 4.5]))
    errors = np.array([1, 0, 0.5, TRAIN["rating"].mean() - 1])
    assert summary().loc["theirs", "rmse"] == pytest.approx(np.sqrt((errors**2).mean()), abs=1e-6)
    assert summary().filter(like="ndcg").isna().all(axis=None)


def test_unknown_ids_are_counted():
    run(pd.concat([LISTS, pd.DataFrame({"user": ["e", "a", "b"], "item": ["w", "v", "v"], "score": 99})]))
    assert "1 rows with an unknown user; left out 2 rows with an unknown item" in summary().loc["theirs", "note"]
    assert summary().loc["theirs", "hit@10"] == 0.5


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (LISTS.assign(item=range(6)), {}, "6 of 6 rows have an unknown item"),
        (pd.concat([LISTS, LISTS[1:2]]), {}, "row 7 repeats the user and item of row 2"),
        (LISTS.assign(score=[1, 2, np.nan, 4, 5, 6]), {}, r"row 3, column 3 \(score\)"),
        (LISTS.drop(columns="score"), {}, "no score column"),
        (LISTS[:0], {}, "has no rows"),
        (LISTS.assign(fold=0), {}, "no fold '0'"),
        (LISTS, {"metrics": "rmse"}, "holds lists"),
        (LISTS, {"test": None, "split": "holdout", "metrics": "rmse"}, "recgrid split"),
        (LISTS, {"split": "next", "ordered": True}, "one for each event"),
        (LISTS, {"predictions": {"ease": LISTS}}, "their-ease"),
        (LISTS, {"predictions": "lists.csv"}, "NAME=FILE"),
        (LISTS, {"predictions": LISTS}, "NAME=FILE"),
        (LISTS, {"predictions": ["a=x.csv", "a=y.csv"]}, "twice"),
        ("absent.csv", {}, "no such file"),
    ],
)
def test_bad_predictions_are_refused(table, options, cause):
    with pytest.raises(RecgridError, match=cause):
        run(table, **options)


def test_every_fold_is_needed():
    lists = pd.read_csv(split("kfold:folds=2") / "fold-1/test.csv", dtype=str)
    for table, cause in ((lists, "no fold column"), (lists.assign(fold=1), "no rows for fold 2")):
        with pytest.raises(RecgridError, match=cause):
            recgrid.run("folds", [], predictions={"theirs": table}, **QUICK)


def test_it_is_cached_and_stale_by_content(cli):
    LISTS.to_csv("lists.csv", index=False)
    run("lists.csv")
    before = stamps()
    LISTS.to_csv("lists.csv", index=False)
    run("lists.csv")
    assert stamps() == before
    LISTS[3:].to_csv("lists.csv", index=False)
    cli("report", "out", "--no-charts")
    assert summary().loc["theirs", "status"] == "stale"
    for table, hits in (("lists.csv", 0.25), (LISTS, 0.5), (LISTS[3:], 0.25)):
        run(table)
        assert summary().loc["theirs", ["status", "hit@10"]].tolist() == ["ok", hits]


def test_it_is_not_timed_tuned_or_blended():
    lists = recgrid.recommend(split("holdout") / "fold-1/train.csv", "ease", all_users=True)
    models = {"dataset": "folds", "adapters": ["ease", "popularity"], "predictions": {"theirs": lists}}
    assert "use theirs:" not in " ".join(repr(recgrid.run(**models, **QUICK)).split())
    assert summary().loc["theirs", ["fit_s", "score_s", "peak_mb"]].isna().all()
    *_, blend, theirs = make_plan(Options(**models, blend=True, tune=2)).models.specs.values()
    assert {row.name for row in blend.members} == {"ease", "popularity"}
    assert (theirs.label, theirs.trials) == ("theirs", 0)


def test_a_config_names_files_beside_it_and_workers_run_them(cli):
    Path("study").mkdir()
    for name, table in {"train": TRAIN, "test": TEST, "lists": LISTS}.items():
        table.to_csv(f"study/{name}.csv", index=False)
    Path("study/a.toml").write_text('dataset = "train.csv"\ntest = "test.csv"\npredictions = {theirs = "lists.csv"}\n')
    assert (
        cli("--config", "study/a.toml", "--adapter", "popularity", "--jobs", 1, "--no-charts", "--out", "out").code == 0
    )
    assert summary().loc["theirs", "hit@10"] == 0.5
