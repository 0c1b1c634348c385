"""Whole protocols against trec_eval and a slow twin; and the defaults that follow the data."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

import recgrid
from helpers import QUICK, SMALL, data_of, figures, frame, listed, plugin, protocol_of, stamps, summary
from recgrid.data.fold import CONTEXT, HELD, TRAINING
from test_splits import log

HABITS = "demo:users=120:items=60:rows=1700:order=0.3:repeats=0.3"
LOG = f"{HABITS}:ratings=false"
TABLE = np.random.default_rng(0).random((60, 60)) + 0.5 * np.eye(60)


class Chain(recgrid.Adapter):
    """Its scores depend on the order of the history, and on its repeats."""

    name = "chain"

    def fit(self, train):
        pass

    def score_histories(self, histories):
        return np.array([chain(own) for own in np.split(histories.items, histories.indptr[1:-1])])


def chain(items):
    return sum((TABLE[item] * 0.5**back for back, item in enumerate(items[::-1])), np.zeros(60))


def twin_queries(fold, stepwise):
    """(history, targets) for each query, the slow way."""
    events = fold.events
    for user in np.unique(events.users):
        own = sorted(np.flatnonzero(events.users == user), key=lambda event: events.times[event])
        known = [events.items[e] for role in (TRAINING, CONTEXT) for e in own if fold.roles[e] == role]
        held = [events.items[event] for event in own if fold.roles[event] == HELD]
        if stepwise:
            yield from ((known + held[:step], {item}) for step, item in enumerate(held))
        else:
            yield known, set(held)


def trec_eval(fold, stepwise, seen, k):
    truth, runs, catalogue = {}, {}, set(fold.side(TRAINING).items)
    for number, (history, targets) in enumerate(twin_queries(fold, stepwise)):
        hidden = set(history) if seen == "hide" else set()
        if history and targets - hidden:
            scores = chain(history)
            truth[str(number)] = {str(item): 1 for item in targets - hidden}
            runs[str(number)] = {str(i): scores[i] for i in sorted(catalogue - hidden, key=lambda i: -scores[i])[:k]}
    names = {"precision": f"P_{k}", "recall": f"recall_{k}", "ndcg": f"ndcg_cut_{k}", "hit": f"success_{k}"}
    names |= {"mrr": "recip_rank", "map": f"map_cut_{k}"}
    found = pytrec_eval.RelevanceEvaluator(truth, set(names.values())).evaluate(runs)
    for query, values in found.items():  # trec_eval divides average precision by R, not by min(k, R)
        values[f"map_cut_{k}"] *= len(truth[query]) / min(k, len(truth[query]))
    return {f"{name}@{k}": np.mean([own[measure] for own in found.values()]) for name, measure in names.items()}


@pytest.mark.parametrize(("seen", "k"), [("hide", 3), ("allow", 10)])
@pytest.mark.parametrize(
    "split",
    [
        "holdout",
        "last:n=2",
        "last:n=1:context=1",
        "last:unit=visit:context=2",
        "time:test=0.1:folds=3",
        "time:window=90d:at=2021-12-01",
        "next:test=0.2",
        "cold-users:folds=2:known=0.7",
    ],
)
def test_ranking_metrics_equal_trec_eval(split, seen, k):
    protocol = protocol_of(split, seen=seen)
    ours = recgrid.run(LOG, Chain(), split=split, seen=seen, top=k, debug=True, charts=False).folds
    for number, fold in enumerate(protocol.folds(data_of(LOG))):
        theirs = trec_eval(fold, protocol.split.stepwise, seen, k)
        assert ours.loc[number, list(theirs)].to_dict() == pytest.approx(theirs, abs=1e-12)


def test_sessions_in_a_test_file_give_a_query_for_each_later_click(cli):
    Path("train.txt").write_text("".join(f"s{n} {n % 5} {n % 5 + 1} {n % 5 + 2}\n" for n in range(40)))
    Path("test.txt").write_text("t1 1 2 3 1\nt2 4\nt3 0 6\n")
    words = ("--dataset", "train.txt", "--test", "test.txt", "--layout", "lists", "--split", "next", "--top", 2)
    outcome = cli(*words, "--seen", "allow", "--adapter", "itemcf", "--tune", 2, "--debug", "--no-charts")
    report = " ".join(outcome.out.split())
    assert outcome.code == 0 and "queries ranked 4;" in report and "queries with no history 3;" in report


def test_repeat_and_new_items_worked_by_hand():
    table = log("u:a@1 u:b@1 v:a@1 v:c@1 w:a@1 w:b@1 u:a@2 u:b@2 u:c@2 v:b@2")
    results = recgrid.run(table, "popularity", split="last:unit=visit", seen="allow", top=2, debug=True, charts=False)
    recall = results.segments.set_index("segment")["recall@2"]
    assert results.summary["recall@2"].item() == pytest.approx((2 / 3 + 1) / 2)
    assert (recall["repeat items"], recall["new items"]) == (1, 0.5)
    assert "Repeat and new items, recall@2" in (results.path / "summary.md").read_text("utf-8")


def test_ratings_are_predicted_from_the_history_too():
    table = recgrid.run("demo", ["knn:center=mean", "mean"], split="next", metrics="rmse", debug=True, charts=False)
    assert table.summary["rmse"].iloc[0] < 0.9 * table.summary["rmse"].iloc[1]


def test_a_model_without_score_histories_is_skipped_only_where_histories_differ():
    splits = ("last:context=1", "next", "cold-users:known=0.5", "last", "cold-users")
    tables = [recgrid.run(SMALL, "surprise-svd", split=each, debug=True, charts=False).summary for each in splits]
    assert [table["status"].item() for table in tables] == ["skipped"] * 3 + ["ok"] * 2
    assert "score_histories" in tables[0]["note"].item()


def test_next_never_holds_all_its_prefixes(monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"user": np.arange(12_000) % 4, "item": random.integers(50, size=12_000), "time": range(12_000)}
    )
    options = {"split": "next:test=0.2", "debug": True, "charts": False, "force": True}
    whole = recgrid.run(table, "itemcf", **options).summary["ndcg@10"].item()
    monkeypatch.setattr("recgrid.cell.rank.MOST_EVENTS", 50_000)
    tracemalloc.start()
    try:
        assert recgrid.run(table, "itemcf", **options).summary["ndcg@10"].item() == whole
        assert tracemalloc.get_traced_memory()[1] < 10e6  # the prefixes' items alone take 26 MB
    finally:
        tracemalloc.stop()


def no_times(source):
    return frame(listed(data_of(source), data_of(source).events)).iloc[:, :2]


@pytest.mark.parametrize(
    ("source", "options", "split", "seen", "why"),
    [
        (HABITS, {}, "kfold:folds=5", "hide", "has ratings"),
        (LOG, {}, "time:test=0.1:folds=3", "allow", "event log; allow seen items, as 3"),
        (f"{SMALL}:ratings=false:repeats=0.05", {}, "time:test=0.1:folds=3", "hide", "hide seen items, as 5%"),
        (LOG, {"split": "kfold"}, "kfold:folds=5", "hide", "never holds out a repeat. Change with --seen."),
        (LOG, {"seen": "hide"}, "time:test=0.1:folds=3", "hide", "event log. Change with --split."),
        (no_times(LOG), {"ordered": True}, "last:n=1", "allow", "an order but no times"),
        (no_times(LOG), {}, "kfold:folds=5", "hide", "no times or order"),
        (log("u:a@1 u:b@1 v:a@1 v:c@1 v:d@1 w:a@1 w:b@1 u:c@2"), {}, "time:test=0.2", "hide", "too short for time"),
        (log("u:a@1 u:b@1 v:a@1 v:c@1"), {}, "last:n=1", "hide", "too short for time:test=0.1:folds=3"),
    ],
)
def test_defaults_follow_the_data_and_say_why(source, options, split, seen, why, capsys):
    protocol = recgrid.run(source, "popularity", debug=True, charts=False, **options).report.summary.protocol
    (line,) = (line for line in capsys.readouterr().err.splitlines() if line.startswith("Defaults: "))
    assert (str(protocol.split), protocol.seen) == (split, seen) and why in line


def test_recommend_takes_the_same_default_for_seen_items():
    owned = {item for user, item, _ in listed(data_of(LOG)) if user == "u003"}
    allowed, hidden = (
        recgrid.recommend(LOG, "popularity", user="u003", top=60, **own) for own in ({}, {"seen": "hide"})
    )
    assert owned <= set(allowed["item"]) and not owned & set(hidden["item"])


def test_the_report_shows_the_dates_and_one_line_for_default_models_that_cannot_apply(cli):
    outcome = cli("--dataset", LOG, "--split", "next", "--no-charts", "--debug", "--out", "out")
    page = Path("out/summary.md").read_text("utf-8")
    (line,) = (line for line in page.splitlines() if "skipped" in line)
    assert outcome.code == 0 and "Held out: 2022-0" in page and "surprise-svd" in line and "lightfm" in line


def test_runs_fit_again_on_the_same_folds_unless_a_model_is_deterministic(cli):
    row = plugin("noise", "self.v = np.random.rand(self.width)", "return np.tile(self.v, (len(users), 1))")
    words = (*QUICK, "--debug", *row, "--adapter", "ease")
    cli(*words)
    once, first = summary().loc["noise"], stamps()
    cli(*words, "--runs", 4)
    cells, table = pd.read_csv("out/folds.csv"), summary()
    assert first.items() <= stamps().items() and table["runs"].to_dict() == {"ease": 1, "noise": 4}
    runs = cells.query("adapter == 'noise'").groupby("run")["ndcg@10"].mean()
    assert runs[1] == pytest.approx(once["ndcg@10"]) and runs.nunique() == 4
    assert table.loc["noise", "ndcg@10"] == pytest.approx(runs.mean())
    assert table.loc["noise", "ndcg@10_high"] - runs.mean() > 1.96 * runs.sem()
    whole = figures()
    cli(*words)
    assert figures().equals(whole)


def test_demo_has_order_and_repeats_only_on_request():
    def follows(source):
        """The share of steps that are their item's most usual one."""
        table = pd.DataFrame(listed(data_of(source), data_of(source).events)).sort_values([0, 3])
        steps = table.assign(next=table.groupby(0)[1].shift(-1)).dropna().groupby([1, "next"]).size()
        return steps.groupby(level=0).max().sum() / steps.sum()

    assert follows("demo") < 0.15 < 0.4 < follows("demo:order=0.5")
    shares = [1 - data_of(f"demo:{each}").events.firsts().mean() for each in ("order=0.5", "repeats=0.3")]
    assert shares == pytest.approx([0, 0.3], abs=0.02)
