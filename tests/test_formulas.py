"""Our own models against their formulas, on tiny inputs."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import kl_div

import recgrid
from helpers import all_scores, data_of, fitted, gappy_train, train_of

NO = -np.inf
LIKES = train_of(
    data_of([(user, item) for user, items in {"u": "ab", "v": "abc", "w": "bcd", "x": "d"}.items() for item in items])
)
TRAIN = gappy_train()


def scores(text, train=LIKES):
    return all_scores(fitted(text, train), train)


def test_floors():
    assert scores("popularity").tolist() == [[2, 3, 2, 2]] * 4
    assert not scores("random").any()
    assert scores("mean", train_of(data_of([("u", "a", 1), ("u", "b", 2), ("v", "a", 6)]))).tolist() == [[3, 3]] * 2


def test_usercf():
    v, w = 2 / 6**0.5, 1 / 6**0.5
    assert scores("usercf:k=1")[0] == pytest.approx([v, v, v, NO])
    assert scores("usercf:k=2")[0] == pytest.approx([v, v + w, v + w, w])


def test_itemcf_in_both_directions():
    # Nearest items: a's is b, c's is b, d's is c. b is as near to a as to c.
    assert scores("itemcf:k=1")[0, 2:] == pytest.approx([2 / 6**0.5, NO])
    assert scores("itemcf:k=1")[3, :3].tolist() == [NO, NO, NO]
    assert scores("itemcf:k=1:neighbours=history")[3, :3] == pytest.approx([NO, NO, 0.5])


@pytest.mark.parametrize("users", [40, 12], ids=["more users", "more items"])
def test_ease_is_a_ridge_regression_for_each_item(users):
    train = train_of(data_of(f"demo:users={users}:items=30"))
    likes = train.matrix.toarray().astype(float)
    expected = np.zeros_like(likes)
    for item in range(30):
        others = np.delete(likes, item, axis=1)
        expected[:, item] = others @ np.linalg.solve(others.T @ others + 3 * np.eye(29), others.T @ likes[:, item])
    assert np.allclose(scores("ease:reg=3", train), expected, atol=1e-5)


def test_nmf_kl_never_raises_the_divergence_of_the_observed_ratings():
    entries = TRAIN.ratings.tocoo()
    models = [fitted(f"nmf-kl:reg=0:factors=3:epochs={epochs}", TRAIN) for epochs in range(1, 25)]
    divergences = [kl_div(entries.data, model.predict(entries.row, entries.col)).sum() for model in models]
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(divergences))
    assert divergences[-1] < 0.7 * divergences[0] and models[-1].user_vectors.min() >= 0


def test_nmf_kl_completes_a_rank_one_table():
    rows = [(u, i, (u + 1) * (i + 1)) for u in range(3) for i in range(3)][:-1]
    assert scores("nmf-kl:reg=0:factors=1:epochs=300", train_of(data_of(rows)))[2, 2] == pytest.approx(9, abs=1e-3)


def test_tfidf():
    items = pd.DataFrame({"id": list("abc"), "title": ["The red fox", "Red", "the hen"]})
    train = train_of(data_of([("u", "a"), ("v", "b"), ("v", "c")], items=items))
    red, fox = 1 + np.log(4 / 3), 1 + np.log(4 / 2)
    assert scores("tfidf", train)[0] == pytest.approx([1, red / np.hypot(red, fox), NO])
    assert scores("tfidf:terms=1", train)[0] == pytest.approx([fox**2 / (red**2 + fox**2), NO, NO])


def test_demographic():
    users = pd.DataFrame({"id": list("uvw"), "region": ["north", "north", "south"], "sex": ["f", "m", "m"]})
    train = train_of(data_of([("u", "a"), ("v", "a"), ("w", "b"), ("x", "b")], users=users))
    north, female = (2 + 2 * 0.5) / (2 + 2), (1 + 2 * 0.5) / (1 + 2)
    assert scores("demographic:by=region:shrink=2", train)[[0, 3], 0] == pytest.approx([north, 0.5])
    assert scores("demographic:shrink=2", train)[0, 0] == pytest.approx((north + female) / 2)


def test_demographic_beats_popularity_where_attributes_tell_tastes():
    table = recgrid.run("demo", ["demographic", "popularity"], split="cold-users", debug=True, charts=False).summary
    ndcg = table.set_index("adapter")["ndcg@10"]
    assert ndcg["demographic"] > 1.5 * ndcg["popularity"]


def test_ichm():
    model = fitted("ichm:groups=4:c=0.3:k=100", TRAIN)
    table = pd.DataFrame(TRAIN.ratings.toarray()).replace(0, np.nan)
    centred = model._memberships(TRAIN) - model._memberships(TRAIN).mean(axis=0)
    content = centred @ centred.T / np.outer(*[np.linalg.norm(centred, axis=1)] * 2)
    similarity, means = (0.7 * table.corr().fillna(0).to_numpy() + 0.3 * content).clip(0), table.mean().to_numpy()
    found, ratings = all_scores(model, TRAIN)[5], table.iloc[5].to_numpy()
    rated = ~np.isnan(ratings)
    for item in np.flatnonzero(~rated):
        weights, new = similarity[item, rated], np.isnan(means[item])
        if weights.any():
            mean = np.average((ratings - (0 if new else means))[rated], weights=weights)
            assert found[item] == pytest.approx(mean if new else means[item] + mean)
    assert np.isfinite(found[[4, 29]]).any()


@pytest.mark.parametrize("loss", ["mse", "softmax"])
def test_cbrs_scores_the_cosine_of_its_towers(loss):
    model = fitted(f"cbrs:loss={loss}:epochs=2", TRAIN)
    with torch.no_grad():
        users, items = (tower(torch.arange(size)) for tower, size in zip(model.towers, (40, 30), strict=True))
    cosines = torch.cosine_similarity(users[:, None], items, dim=2).numpy()
    assert np.allclose(all_scores(model, TRAIN), 3 + 2 * cosines if loss == "mse" else cosines, atol=1e-5)


def test_cbrs_pulls_its_embeddings_towards_zero():
    free, pulled = (fitted(f"cbrs:reg={reg}", TRAIN).towers[1].embeddings[0].weight.norm() for reg in (0, 20))
    assert pulled < 0.8 * free


@pytest.mark.parametrize("text", ["cbrs:epochs=2", "cbrs:loss=softmax:epochs=2", "lightfm", "tfidf", "ichm:groups=2"])
def test_an_unseen_id_adds_no_noise(text):
    rows = [
        (user, item, 1 + (user + ord(item)) % 5) for user in range(12) for item in "abcdxyz" if (user + ord(item)) % 3
    ]
    titles = ["red fox", "red hen", "blue fox", "blue hen", "red fox", "red fox", "blue hen"]
    data = data_of(
        rows,
        items=pd.DataFrame({"id": list("abcdxyz"), "title": titles, "genres": [t.replace(" ", "|") for t in titles]}),
    )
    found = scores(text, train_of(data, data.pairs.items >= 4))
    assert np.allclose(found[:, 4], found[:, 5], atol=1e-6) and not np.allclose(found[:, 4], found[:, 6], atol=1e-3)
