import numpy as np
import pytest
from recgrid.cell.job import Result
from scipy import stats

from recgrid.cell.metrics import pooled
from recgrid.report.statistics import compare, estimate, holm

METRIC = "ndcg@10"


def folds(values):
    """From folds x users; NaN where a user does not count."""
    return [
        Result("ok", values={METRIC: np.nanmean(own)}, users=np.arange(len(own)), per_user={METRIC: own})
        for own in values
    ]


def equal_models(random, models=35, users=120):
    """Each user has a level, and a liking for each model, that last across the folds."""
    noise = random.normal(0, 0.1, (models, 3, users)) + random.normal(0, 0.1, (models, 1, users))
    values = random.beta(2, 5, users) + noise
    values[:, random.random((3, users)) < 0.2] = np.nan
    return values


def comparison(values):
    return compare(METRIC, {str(n): estimate(METRIC, folds(own)) for n, own in enumerate(values)})


def test_one_fold_is_scipys_t_interval_and_paired_test():
    first, second = np.random.default_rng(0).random((2, 1, 50))
    low, high = stats.ttest_1samp(first[0], 0).confidence_interval()
    assert estimate(METRIC, folds(first)).margin == pytest.approx((high - low) / 2)
    paired, found = stats.ttest_rel(first[0] + 0.2, second[0]), comparison([first + 0.2, second])
    assert (found.p["1"], found.worst_loss["1"]) == pytest.approx((paired.pvalue, paired.confidence_interval().high))


def test_repeating_a_fold_adds_no_certainty():
    values = np.random.default_rng(0).random((1, 50))
    assert estimate(METRIC, folds(np.tile(values, (5, 1)))).margin == pytest.approx(
        estimate(METRIC, folds(values)).margin
    )


def test_the_rmse_interval_agrees_with_a_bootstrap_over_users():
    random = np.random.default_rng(0)
    pairs = random.integers(1, 40, (2, 400)).astype(float)
    errors = random.gamma(pairs, random.uniform(0.3, 2, 400))
    results = [
        Result("ok", values={"rmse": pooled("rmse", e, n)}, users=np.arange(400), per_user={"rmse": e, "pairs": n})
        for e, n in zip(errors, pairs, strict=True)
    ]
    draws = random.integers(400, size=(3000, 400))
    resampled = np.sqrt(errors[:, draws].sum(axis=2) / pairs[:, draws].sum(axis=2)).mean(axis=0)
    assert estimate("rmse", results).margin == pytest.approx(1.96 * resampled.std(), rel=0.05)


def test_holm_worked_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_35_equal_models_rarely_show_a_difference_and_a_planted_gap_is_found():
    random = np.random.default_rng(0)
    assert np.mean([comparison(equal_models(random)).any_difference for _ in range(400)]) <= 0.06
    values = equal_models(random)
    values[7] += 0.12
    found = comparison(values)
    assert found.best == "7" and [label for label in found.p if found.level(label)] == ["7"]


def test_identical_rows_are_level():
    values = np.random.default_rng(0).random((2, 30))
    assert comparison([values, values]).p == {"0": 1, "1": 1}
