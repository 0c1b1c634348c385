import numpy as np
import pandas as pd
import pytest
from scipy import stats

import calibration
import recgrid
from helpers import SMALL, data_of, frame, listed
from recgrid.cell.metrics import pooled
from recgrid.cell.result import Result
from recgrid.data.protocol import parse_split
from recgrid.report.statistics import Design, compare, estimate, holm

ONE_PART = Design(inflation=1)


def cells(values, metric="mae", users=None):
    """From folds x queries, each with one pair."""
    users = np.arange(len(values[0])) if users is None else users
    return [
        Result("ok", values={metric: own.mean()}, users=users, per_query={metric: own, "pairs": np.ones(len(own))})
        for own in values
    ]


def estimated(values, design=ONE_PART, metric="mae", users=None):
    return estimate(metric, [cells(values, metric, users)], design)


def test_one_fold_is_scipys_t_interval_and_paired_test():
    first, second = np.random.default_rng(0).random((2, 1, 50))
    low, high = stats.ttest_1samp(first[0], 0).confidence_interval()
    assert estimated(first).margin == pytest.approx((high - low) / 2)
    paired = stats.ttest_rel(first[0] + 0.2, second[0])
    found = compare("mae", {"worse": estimated(first + 0.2), "better": estimated(second)})
    assert (found.p("worse"), found.worst_loss("worse")) == pytest.approx(
        (paired.pvalue, paired.confidence_interval().high)
    )


def test_repeating_a_fold_or_a_users_query_adds_no_certainty():
    values = np.random.default_rng(0).random((1, 50))
    once = estimated(values).margin
    assert estimated(np.tile(values, (5, 1))).margin == pytest.approx(once)
    assert estimated(values.repeat(3, axis=1), users=np.arange(50).repeat(3)).margin == pytest.approx(once)


def test_runs_and_cold_item_folds_are_scipys_tests_where_users_do_not_differ():
    first, second = np.random.default_rng(0).random((2, 5, 1)) * np.ones(30)
    by_fold = compare("mae", {"a": estimated(first + 1, Design(1, True)), "b": estimated(second, Design(1, True))})
    assert by_fold.p("a") == pytest.approx(stats.ttest_rel(first[:, 0] + 1, second[:, 0]).pvalue)
    runs = [estimate("mae", [[cell] for cell in cells(own)], ONE_PART) for own in (first + 1, second[:3])]
    welch = stats.ttest_ind(first[:, 0] + 1, second[:3, 0], equal_var=False)
    assert compare("mae", dict(zip("ab", runs, strict=True))).p("a") == pytest.approx(welch.pvalue)


def test_no_hits_at_all_is_not_certainty():
    assert estimated(np.zeros((1, 100)), metric="hit@10").margin == pytest.approx(0.028, abs=0.001)


def test_the_rmse_interval_agrees_with_a_bootstrap_over_users():
    random = np.random.default_rng(0)
    pairs = random.integers(1, 40, (2, 400)).astype(float)
    errors = random.gamma(pairs, random.uniform(0.3, 2, 400))
    results = [
        Result("ok", values={"rmse": pooled("rmse", e, n)}, users=np.arange(400), per_query={"rmse": e, "pairs": n})
        for e, n in zip(errors, pairs, strict=True)
    ]
    draws = random.integers(400, size=(3000, 400))
    resampled = np.sqrt(errors[:, draws].sum(axis=2) / pairs[:, draws].sum(axis=2)).mean(axis=0)
    assert estimate("rmse", [results], ONE_PART).margin == pytest.approx(1.96 * resampled.std(), rel=0.05)


def test_holm_worked_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_identical_models_are_level():
    same = estimated(np.random.default_rng(0).random((2, 30)))
    assert compare("mae", {"a": same, "b": same}).adjusted.tolist() == [[1, 1], [1, 1]]


def test_the_luck_of_the_training_data_is_added():
    counts = [{"held-out rows": 10, "training rows": 70}, {"held-out rows": 10, "training rows": 90}]
    designs = [Design.of(parse_split(text), counts) for text in ("time:folds=2", "kfold", "cold-items")]
    assert designs == [Design(1.25), Design(2), Design(2, draws_items=True)]


@pytest.mark.parametrize(
    ("split", "pair"),
    [("kfold", "popularity and random"), ("cold-items", "noise features"), ("time", "seeds, 3 runs")],
)
def test_equal_models_rarely_differ_through_the_real_pipeline(split, pair):
    found = calibration.calibrate(split, pair, repeats=60)
    assert found["false"].max() <= 0.09 and found["covered"].min() >= 0.9


def run(source, adapters, **options):
    return recgrid.run(source, adapters, debug=True, charts=False, **options)


def test_two_users_are_too_few_to_tell():
    train = [(user, item) for user in "uvwx" for item in "ab"] + [("w", "c"), ("x", "c"), ("x", "d")]
    items = pd.DataFrame({"id": list("abcd"), "title": ["red", "red", "blue", "red"]})
    results = run(frame(train), ["popularity", "tfidf"], test=frame([("u", "c"), ("v", "c")]), top=1, items=items)
    assert results.summary["hit@1"].tolist() == [1, 0] and results.summary["hit@1_p"].min() == 1
    assert "too few to tell" in results.report.verdict[0] and "chance" not in results.report.verdict[0]


def test_a_model_level_with_popularity_is_not_said_to_rank_below_it():
    results = run(SMALL, ["popularity", "demographic:shrink=1e5", "random"], metrics="hit@1")
    lowest = results.report.summary.ranked("hit@1")[1]
    assert results.report.summary.comparisons["hit@1"].level(lowest.label) and not lowest.note


def test_a_model_with_no_history_says_so_and_wins_nothing():
    results = run(SMALL, ["ease", "itemcf", "random"], split="cold-users")
    table = results.summary.set_index("adapter")
    assert table["note"].str.contains("had no history").to_dict() == {"ease": True, "random": False, "itemcf": True}
    assert (
        results.report.verdict[0].startswith("For top-10 lists, there is only random")
        and table["ndcg@10_p"].count() == 1
    )


def test_rating_models_no_better_than_the_mean_are_told_apart():
    planted = frame(listed(data_of("demo")))
    noise = planted.assign(rating=np.random.default_rng(0).permutation(planted["rating"]))
    for table, flagged in ((planted, False), (noise, True)):
        notes = run(table, ["surprise-baseline", "mean"], metrics="rmse").summary.set_index("adapter")["note"]
        assert ("no better than the mean" in notes["surprise-baseline"]) == flagged and not notes["mean"]
