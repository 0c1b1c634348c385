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
from recgrid.report.statistics import Design, compare, eliminate, estimate, holm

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


def test_elimination_worked_by_hand():
    """Five models have 10 pairs, then 6, 3 and 1."""
    assert eliminate(np.array([0.02, 0.001, 0.3, 0.011])) == pytest.approx([0.066, 0.01, 0.3, 0.066])


def errors(*levels, seed=0, users=200):
    """Models with these true errors, as the users' noise shows them."""
    noise = np.random.default_rng(seed).normal(size=(len(levels), 1, users))
    return {f"m{place}": estimated(level + own) for place, (level, own) in enumerate(zip(levels, noise, strict=True))}


@pytest.mark.parametrize("hopeless", [5, 997])
def test_hopeless_models_change_no_p_among_the_contenders(hopeless):
    few, many = (compare("mae", errors(5, 5.2, 5.45, *[7] * count)) for count in (0, hopeless))
    assert many.adjusted[:3, :3] == pytest.approx(few.adjusted, rel=1e-9)
    assert [label for label in many.labels if many.level(label)] == [each for each in few.labels if few.level(each)]
    assert few.p("m2") < 0.05 < few.p("m1") < 1


def test_a_named_reference_takes_holms_correction_of_scipys_tests():
    values = np.random.default_rng(1).normal(size=(4, 1, 200)) + np.array([5, 5.4, 5.7, 5.45])[:, None, None]
    found = compare("mae", {label: estimated(own) for label, own in zip("abcd", values, strict=True)})
    a, c, d = (stats.ttest_rel(values[other, 0], values[1, 0]).pvalue for other in (0, 2, 3))
    assert a < c < d and found.adjusted[[0, 2, 3], 1] == pytest.approx([3 * a, 2 * c, d])
    assert [(found.shown_better(each, "b"), found.shown_worse(each, "b")) for each in "acd"] == [(1, 0), (0, 1), (0, 0)]


@pytest.mark.parametrize("others", [(), (7, 7, 7), (4,)])
def test_five_equal_models_rarely_differ_whatever_stands_beside_them(others):
    found = [compare("mae", errors(*[5] * 5, *others, seed=seed, users=60)) for seed in range(400)]
    equal = [f"m{place}" for place in range(5)]
    from_best = [each.best in equal and not all(map(each.level, equal)) for each in found]
    from_named = [any(each.shown_worse(label, than="m0") for label in equal) for each in found]
    assert np.mean(from_best) <= 0.06 and np.mean(from_named) <= 0.06


def test_identical_models_are_level():
    same = estimated(np.random.default_rng(0).random((2, 30)))
    assert compare("mae", {"a": same, "b": same}).adjusted.tolist() == [[1, 1], [1, 1]]


def test_the_luck_of_the_training_data_is_added():
    counts = [{"held-out rows": 10, "training rows": 70}, {"held-out rows": 10, "training rows": 90}]
    designs = [Design.of(parse_split(text), counts) for text in ("time:folds=2", "kfold", "cold-items")]
    assert designs == [Design(1.25), Design(2), Design(2, draws_items=True)]


@pytest.mark.parametrize(
    ("split", "group"),
    [("kfold", "popularity and random"), ("cold-items", "noise features"), ("time", "seeds, 3 runs")],
)
def test_equal_models_rarely_differ_through_the_real_pipeline(split, group):
    found = calibration.calibrate(split, group, repeats=60)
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
