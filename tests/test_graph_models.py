"""The closed-form and graph models against their formulas in dense algebra."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from scipy.sparse import random_array

import recgrid
from helpers import QUICK, SMALL, all_scores, data_of, fitted, gappy_train, summary, train_of
from recgrid import kernels, machine

TRAIN = gappy_train("demo:users=70:items=50:rows=700")
X = TRAIN.matrix.toarray().astype(float)
USERS, ITEMS = np.maximum(X.sum(axis=1), 1), np.maximum(X.sum(axis=0), 1)
N = X / np.sqrt(USERS[:, None] * ITEMS)


def scores(text, train=TRAIN):
    return np.nan_to_num(all_scores(fitted(text, train), train), neginf=0)


def projection(rank):
    vectors = np.linalg.svd(N)[2][:rank]
    return vectors.T @ vectors


def test_signals_go_through_a_matrix_and_its_polynomials_as_in_dense_algebra():
    matrix = random_array((40, 53), density=0.1, format="csr", rng=0) / 3
    signals, coefficients = np.random.default_rng(0).normal(size=(2, 71, 53))
    values, vectors = np.linalg.eigh((matrix.T @ matrix).toarray())
    for count in (1, 2, 7):
        expected = signals @ (vectors * chebval(1 - 2 * values / 1.5, coefficients[0, :count])) @ vectors.T
        assert np.allclose(
            kernels.Chebyshev(matrix.T, matrix)(signals, coefficients[0, :count], 1.5, 2), expected, atol=1e-4
        )
    assert np.allclose(kernels.Times(matrix.T.tocsr())(signals), signals @ matrix.T, atol=1e-5)


@pytest.mark.parametrize("k", [6, 100])
def test_rp3beta(k):
    weights = (ITEMS**-0.7)[:, None] * (X.T @ (X * USERS[:, None] ** -0.7)) * ITEMS**-0.3
    np.fill_diagonal(weights, 0)
    weights[weights < np.sort(weights)[:, -min(k, 50), None]] = 0
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    assert np.allclose(scores(f"rp3beta:k={k}:alpha=0.7:beta=0.3"), X @ weights, atol=1e-5)


@pytest.mark.parametrize(("neighbours", "long_row"), [("none", 0), (5, 999), (5, 0), (49, 999), (49, np.median(ITEMS))])
def test_ease_with_dropout_regresses_each_item_on_the_others_or_on_its_nearest(neighbours, long_row, monkeypatch):
    monkeypatch.setattr("recgrid.kernels.ridge.LONG_ROW", long_row)
    model = fitted(f"ease:reg=3:dropout=0.25:neighbours={neighbours}", TRAIN)
    cosines = X.T @ X / np.sqrt(np.outer(ITEMS, ITEMS)) - np.eye(50)
    for item in np.flatnonzero(X.any(axis=0)):
        found = model.weights[:, item] if neighbours == "none" else model.weights[:, [item]].toarray()[:, 0]
        used = np.delete(np.arange(50), item) if neighbours == "none" else np.flatnonzero(found)
        if neighbours != "none":
            nearest = np.sort(cosines[item])[-neighbours:]
            assert np.allclose(np.sort(cosines[item, used]), nearest[nearest > 1e-9])
        system = X[:, used].T @ X[:, used] + np.diag(3 + X[:, used].sum(axis=0) / 3)
        assert np.allclose(found[used], np.linalg.solve(system, X[:, used].T @ X[:, item]), atol=1e-5)


@pytest.mark.parametrize("form", ["ease:reg=1", "ease:reg=1:neighbours=2"])
def test_ease_with_recency_favours_what_sells_now(form):
    rows = [(user, item, 1, time) for user in "uvwx" for item, time in (("both", 50), ("old", 0), ("new", 100))]
    train = train_of(data_of([*rows, ("y", "both", 2, 100)]))
    plain, tilted = (scores(text, train)[4] for text in (form, f"{form}:recency=0.5"))
    # Nearly all that is recent is the 5 likes at the end, of 13 in all.
    assert tilted[1:] == pytest.approx(plain[1:] * np.sqrt(np.array([4 + 1, 0 + 1]) / (4 * 5 / 13 + 1)), rel=1e-3)


@pytest.mark.parametrize("rank", [6, 20, 500])
def test_gfcf(rank):
    expected = X @ N.T @ N + 0.3 * (X / np.sqrt(ITEMS)) @ projection(rank) * np.sqrt(ITEMS)
    assert np.allclose(scores(f"gfcf:rank={rank}"), expected, atol=2e-3)


def test_chebycf():
    order, shifted = 5, np.eye(50) - 2 * N.T @ N
    nodes = [np.cos((order + 0.5 - j) * np.pi / (order + 1)) for j in range(order + 1)]
    points = [np.cos((order - j) * np.pi / order) for j in range(order + 1)]
    powers = [np.eye(50), shifted]
    while len(powers) <= order:
        powers.append(2 * shifted @ powers[-1] - powers[-2])
    total = 0.1 * projection(6)
    for k, power in enumerate(powers):
        terms = (
            (0.5 - 0.5 * np.sign(g) * abs(g) ** 3) * np.cos(k * np.arccos(n))
            for g, n in zip(points, nodes, strict=True)
        )
        total += sum(terms) * (2 if k else 1) / (order + 1) * power
    expected = (X * ITEMS**-0.3) @ total * ITEMS**0.3
    assert np.allclose(scores("chebycf:order=5:phi=3:rank=6:alpha=0.1:beta=0.3"), expected, atol=1e-3)


@pytest.mark.parametrize(("reg", "alpha"), [(10, 0.2), (0.3, 0.95), (5, 0)])
def test_slist_is_one_ridge_regression_on_sets_and_steps(reg, alpha):
    train = train_of(data_of("demo:users=40:items=30:rows=300:order=0.4:repeats=0.2"))
    sequences, one = np.split(train.histories.items, train.histories.indptr[1:-1]), np.eye(30)
    rows, histories = [], []
    for items in sequences:
        owned = one[items].any(axis=0)
        rows.append((alpha, owned / max(owned.sum(), 1), owned))
        for place, item in enumerate(items[:-1]):
            later = items[place + 1 :]
            rows.append((1 - alpha, one[item], np.exp(-np.arange(len(later)) / 4) @ one[later]))
        histories.append(np.exp(-np.arange(len(items))[::-1] / 2) @ one[items])
    weights, inputs, targets = (np.array(each, float) for each in zip(*rows, strict=True))
    solved = np.linalg.solve(
        inputs.T @ (weights[:, None] * inputs) + reg * one, inputs.T @ (weights[:, None] * targets)
    )
    expected = np.array(histories) @ solved
    assert np.allclose(scores(f"slist:reg={reg}:alpha={alpha}", train), expected, atol=0.01 * expected.max())


def test_a_dense_model_that_cannot_fit_names_its_sparse_form_which_then_runs(cli, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 2e9)
    wide = ("--dataset", "demo:users=300:items=30000:rows=3000", *QUICK[2:], "--debug")
    cli(*wide, "--adapter", "ease")
    sparse = summary()["note"].item().partition("use ")[2].partition(",")[0]
    assert sparse.startswith("ease:neighbours") and cli(*wide, "--adapter", sparse).code == 0
    assert summary()["status"].value_counts().to_dict() == {"ok": 1, "skipped": 1}


def test_the_default_set_has_the_models_that_use_order_only_where_the_split_keeps_it():
    def labels(split):
        options = {"split": split, "metrics": "ndcg", "debug": True, "charts": False}
        return set(recgrid.run(f"{SMALL}:ratings=false", **options).summary["adapter"])

    shuffled, ordered = labels("holdout"), labels("last")
    assert {"rp3beta", "implicit-als"} <= shuffled and {"trending", "buy-again", "rules"} <= ordered - shuffled
