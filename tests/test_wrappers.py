"""Each wrapper's block scores against its library's own predictions, unknown users and items included."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import surprise
from scipy.sparse import csr_matrix

import recgrid
from helpers import all_scores, data_of, fitted, frame, gappy_train, listed, train_of
from recgrid import Skip
from recgrid.contract.arrays import occupied
from recgrid.plugins.discovery import discover

TRAIN = gappy_train()
PAIRS = np.divmod(np.arange(40 * 30), 30)
KNNS = [
    f"based={based}:sim={sim}:center={center}:k=4"
    for based in ("user", "item")
    for sim in ("pearson", "cosine", "msd", "pearson-baseline")
    for center in ("none", "mean", "baseline")
]


def estimates(model, train=TRAIN):
    """Block scores, with "no opinion" as the evaluator treats it."""
    scores = all_scores(model, train)
    assert np.allclose(model.predict(*np.divmod(np.arange(scores.size), scores.shape[1])), scores.ravel(), atol=1e-9)
    return np.where(np.isinf(scores), train.ratings.data.mean(), scores)


def predictions(algorithm, shape=(40, 30)):
    return np.array([algorithm.predict(u, i, clip=False).est for u, i in np.ndindex(shape)]).reshape(shape)


@pytest.mark.parametrize("text", ["svd", "svdpp", "nmf", "baseline", *(f"knn:{each}" for each in KNNS)])
def test_surprise(text):
    model = fitted(f"surprise-{text}", TRAIN)
    assert np.allclose(estimates(model), predictions(model.wrapped.algorithm), rtol=0, atol=1e-9)


def test_surprise_gets_the_training_set_that_its_own_loader_would_build():
    entries = TRAIN.ratings.tocoo()
    table = pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    own = surprise.KNNBaseline(k=4, sim_options={"name": "pearson_baseline"}, verbose=False)
    own.fit(surprise.Dataset.load_from_df(table, surprise.Reader()).build_full_trainset())
    model = fitted("surprise-knn:sim=pearson-baseline:center=baseline:k=4", TRAIN)
    assert np.allclose(estimates(model), predictions(own), rtol=0, atol=1e-9)


@pytest.mark.parametrize("settings", KNNS)
def test_knn_equals_surprise_knn(settings):
    ours, theirs = (estimates(fitted(f"{name}:{settings}", TRAIN)) for name in ("knn", "surprise-knn"))
    assert np.allclose(ours, theirs, rtol=0, atol=1e-9)


def test_item_knn_is_the_same_in_small_slabs(monkeypatch):
    model = fitted("knn:based=item", TRAIN)
    whole = all_scores(model, TRAIN)
    limits = type(model.neighbourhood).rows.__globals__
    monkeypatch.setitem(limits, "SLAB_ENTRIES", 200)
    monkeypatch.setitem(limits, "BLOCK_ENTRIES", 200)
    assert np.array_equal(all_scores(fitted("knn:based=item", TRAIN), TRAIN), whole)


def test_ratings_that_break_surprise_are_skipped_or_survived():
    zeros = train_of(data_of([("u", "a", 0), ("v", "a", 0), ("u", "b", 1)]))
    with pytest.raises(Skip, match="divides by zero"):
        fitted("surprise-knn:sim=cosine", zeros)
    decimals = train_of(
        data_of([(u, i, 0.1 * 7) for u in "uv" for i in "abcdefg"] + [("w", "a", 0.3), ("u", "z", 0.2)])
    )
    for name in ("surprise-knn", "knn"):
        assert np.isfinite(estimates(fitted(f"{name}:sim=pearson", decimals), decimals)).all()


@pytest.mark.parametrize("weighting", ["cosine", "tfidf", "bm25"])
def test_implicit_knn(weighting):
    model = fitted(f"implicit-knn:weighting={weighting}:k=29", TRAIN)
    scores, likes = all_scores(model, TRAIN), csr_matrix(TRAIN.matrix, dtype=np.float64, copy=True)
    for user in range(40):
        items, theirs = model.model.recommend(user, likes[user], N=30, filter_already_liked_items=False)
        expected = np.full(30, -np.inf)
        expected[items] = theirs
        unseen = likes[user].toarray()[0] == 0
        assert np.allclose(scores[user, unseen], expected[unseen], rtol=1e-5)


def test_implicit_knn_keeps_k_other_items_even_when_all_tie():
    train = train_of(data_of([(user, item) for user in "uv" for item in "abcdef"]))
    weights = fitted("implicit-knn:k=2", train).weights
    assert (np.diff(weights.indptr) == 2).all() and not weights.diagonal().any()


@pytest.mark.parametrize("name", ["implicit-als", "implicit-bpr"])
def test_implicit_factors(name):
    model = fitted(name, TRAIN)
    scores, (users, items) = all_scores(model, TRAIN), occupied(TRAIN.matrix)
    for user in np.flatnonzero(users):
        ranked, theirs = model.model.recommend(user, None, N=30, filter_already_liked_items=False)
        assert np.allclose(scores[user, ranked[items[ranked]]], theirs[items[ranked]], atol=1e-6)
    assert np.isinf(scores[~users]).all() and np.isinf(scores[:, ~items]).all()


def test_als_trusts_larger_counts_more():
    plays = frame([("u", "a", 500), ("v", "b", 1)]).rename(columns={"rating": "plays"})
    train = train_of(data_of(plays))
    scores = all_scores(fitted("implicit-als:reg=1:alpha=2:factors=2:iterations=100", train), train)
    # A lone like of confidence c is fitted as 1 - reg / c.
    assert scores.diagonal() == pytest.approx(1 - 1 / (2 * (1 + np.log1p([500, 1]))), abs=0.01)


def test_lightfm():
    pytest.importorskip("lightfm")
    model = fitted("lightfm", TRAIN)
    theirs = model.model.predict(*(each.astype(np.int32) for each in PAIRS), model.items, model.users)
    assert np.allclose(all_scores(model, TRAIN).ravel(), theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "interactions", "epochs"),
    [("lightfm", 1_500_000, 20), ("lightfm", 3_000_000, 10), ("lightfm", 10**8, 4), ("lightfm:epochs=9", 10**8, 9)],
)
def test_lightfm_says_when_it_cuts_its_epochs(text, interactions, epochs):
    (model,) = discover().expand(text)
    assert model._epochs(interactions) == epochs
    assert bool(model.advice(SimpleNamespace(interactions=interactions))) == (epochs in (4, 10))


@pytest.mark.filterwarnings("ignore:pkg_resources")
def test_bayes_fm():
    myfm = pytest.importorskip("myfm")
    model = fitted("bayes-fm:iterations=20", TRAIN)
    blocks = [myfm.RelationBlock(PAIRS[0], model.users), myfm.RelationBlock(PAIRS[1], model.items)]
    theirs = model.mean + model.spread * model.model.predict(None, blocks)
    assert np.allclose(all_scores(model, TRAIN).ravel(), theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(0, 0.01), (0, 1), (0, 10), (0.5, 5), (-10, 10), (0, 1000), (100, 104)])
def test_every_scale_gives_errors_like_those_on_stars(low, high):
    stars = frame(listed(data_of("demo:users=150:items=40:rows=1500")))
    adapters = ["surprise-svd", "surprise-nmf", "surprise-baseline", "knn:sim=pearson:center=baseline", "nmf-kl"]
    options = {"split": "holdout", "metrics": "rmse", "debug": True, "charts": False}
    usual, scaled = (
        recgrid.run(table, adapters, **options).summary.set_index("adapter")["rmse"]
        for table in (stars, stars.assign(rating=np.interp(stars["rating"], (1, 5), (low, high))))
    )
    assert (scaled / (high - low) * 4).to_dict() == pytest.approx(usual.to_dict(), rel=0.12)
