"""The models that use order and time, each against a slow, obvious twin."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from helpers import all_scores, data_of, fitted, summary, train_of
from recgrid import kernels
from recgrid.contract.arrays import dense

USERS, ITEMS = 30, 25
MODELS = ["trending", "buy-again", "tifu-knn", "rules", "sknn", "sasrec:epochs=1", "multvae:epochs=1"]


def random_log():
    """Rated baskets with repeats, within a basket too. A pair keeps its rating, and user 3 likes nothing."""
    random = np.random.default_rng(0)
    ratings = random.choice([1, 5, 5, 5], (USERS, ITEMS))
    ratings[3] = 1
    return [
        (user, item, ratings[user, item], 10**9 + 1000 * day + user)
        for user in range(USERS)
        for day in sorted(random.choice(100, random.integers(1, 12), replace=False))
        for item in random.integers(ITEMS, size=random.integers(1, 5))
    ]


LOG = random_log()


def data_with(log):
    """Ids sort as text, so these are their own positions."""
    return data_of([(f"{user:02}", f"{item:02}", *rest) for user, item, *rest in log], ordered=True)


TRAIN = train_of(data_with(LOG), relevant=3)


def scores(text, train=TRAIN):
    return all_scores(fitted(text, train), train)


def likes_of(user):
    return [item for owner, item, rating, _ in LOG if owner == user and rating >= 3]


def baskets_of(user):
    """The liked items of each visit, which may be none."""
    baskets = defaultdict(set)
    for owner, item, rating, time in LOG:
        if owner == user:
            baskets[time] |= {item} if rating >= 3 else set()
    return list(baskets.values())


def as_row(values, rest=-np.inf):
    return np.array([values.get(item, rest) for item in range(ITEMS)], float)


def recent(user, decay):
    weights = Counter()
    for back, item in enumerate(reversed(likes_of(user))):
        if decay**back >= 0.001:
            weights[item] += decay**back
    return weights


def test_trending():
    times, expected = [time for *_, time in LOG], np.zeros(ITEMS)
    latest = {(user, item): time for user, item, rating, time in sorted(LOG, key=lambda row: row[3]) if rating >= 3}
    for (_, item), time in latest.items():
        expected[item] += 0.5 ** ((max(times) - time) / (0.2 * (max(times) - min(times))))
    assert np.allclose(scores("trending:half_life=0.2"), expected)


def test_buy_again():
    trend, found = scores("trending")[0], scores("buy-again:half_life=0.3:pull=2")
    trend /= trend.max()
    for user in range(USERS):
        own, baskets = Counter(), baskets_of(user)
        for back, basket in enumerate(reversed(baskets)):
            own.update(dict.fromkeys(basket, 0.5 ** (back / (0.3 * len(baskets)))))
        expected = [own[item] + 2 * trend[item] if item in own else trend[item] - 1 for item in range(ITEMS)]
        assert found[user] == pytest.approx(expected, abs=1e-5)


def habits(user, most_groups):
    baskets = [as_row(dict.fromkeys(basket, 0.9**back), 0) for back, basket in enumerate(reversed(baskets_of(user)))]
    groups = np.array_split(baskets, min(most_groups, len(baskets)))  # the latest come first, and take the extras
    return np.mean([0.6**back * group.mean(axis=0) for back, group in enumerate(groups)], axis=0)


@pytest.mark.parametrize(("k", "groups"), [(4, 3), (100, 7)])
def test_tifu_knn(k, groups):
    everyone = np.array([habits(user, groups) for user in range(USERS)])
    found = scores(f"tifu-knn:k={k}:groups={groups}:decay=0.9:group_decay=0.6:alpha=0.7")
    for user, own in enumerate(everyone):
        others = [other for other in np.delete(everyone, user, axis=0) if other.any()]
        nearest = sorted(others, key=lambda other: np.linalg.norm(other - own))[:k]
        expected = 0.7 * own + 0.3 * np.mean(nearest, axis=0) if own.any() else as_row({})
        assert found[user] == pytest.approx(expected, abs=1e-6)


def test_rules():
    rules, likes = defaultdict(Counter), Counter()
    for own in map(likes_of, range(USERS)):
        likes.update(own)
        for place, earlier in enumerate(own):
            for gap, later in enumerate(own[place + 1 : place + 4], 1):
                rules[earlier][later] += 1 / gap
    for user, found in enumerate(scores("rules:steps=3:decay=0.3:damping=0.4")):
        expected = Counter()
        for item, weight in recent(user, 0.3).items():
            expected.update({later: weight * rule / likes[item] ** 0.4 for later, rule in rules[item].items()})
        assert found == pytest.approx(as_row(expected), rel=1e-5)


def test_rules_keeps_the_strongest_and_their_ties():
    every, kept = (fitted(f"rules:steps=3:k={k}", TRAIN).weights.toarray() for k in (999, 2))
    assert np.array_equal(kept, np.where(every >= np.sort(every)[:, [-2]], every, 0)) and (kept != every).any()


def test_sknn():
    sessions = [set(likes_of(user)) for user in range(USERS)]
    holders, ends = Counter(item for own in sessions for item in own), {user: time for user, *_, time in LOG}
    for user, found in enumerate(scores("sknn:k=3:sample=8:decay=0.7:damping=0.4")):
        weights, expected = recent(user, 0.7), Counter()
        sharing = [other for other in range(USERS) if other != user and sessions[other] & set(weights)]
        latest = [sessions[other] for other in sorted(sharing, key=ends.get, reverse=True)[:8]]
        compared = [(sum(weights[item] for item in own) / len(own) ** 0.5, own) for own in latest]
        for similarity, own in sorted(compared, key=lambda pair: -pair[0])[:3]:
            expected.update({item: similarity / holders[item] ** 0.4 for item in own})
        assert found == pytest.approx(as_row(expected), rel=1e-5)


@pytest.mark.parametrize(("k", "sample"), [(1, 1), (5, 20), (300, 150), (1000, 1000)])
def test_the_sessions_kernel_equals_two_sorts(k, sample):
    random = np.random.default_rng(0)
    sessions, queries = (random.integers(1, 4, (n, 12)) * (random.random((n, 12)) < 0.2) for n in (600, 40))
    selves = random.integers(-1, 5, 40)
    found = kernels.Sessions(csr_array(sessions), k, sample)(csr_array(queries), selves).toarray()
    for own, products, itself in zip(found, queries @ sessions.T, selves, strict=True):
        first = [row for row in np.flatnonzero(products) if row != itself][:sample]
        nearest = sorted(sorted(first, key=lambda row: -products[row])[:k])
        assert np.flatnonzero(own).tolist() == nearest and np.array_equal(own[nearest], products[nearest])


@pytest.mark.parametrize("text", MODELS)
def test_what_is_not_liked_teaches_nothing(text):
    disliked = {user: item for user, item, rating, _ in LOG if rating < 3}
    other_log = [(user, disliked[user] if rating < 3 else item, rating, time) for user, item, rating, time in LOG]
    other = train_of(data_with(other_log), relevant=3)
    assert (other.ratings != TRAIN.ratings).nnz and np.array_equal(scores(text, other), scores(text))


@pytest.mark.parametrize("text", MODELS)
def test_a_block_of_empty_histories_is_scored(text):
    data = data_with(LOG)
    train = train_of(data, data.events.users < 2)
    found = dense(fitted(text, train).score_histories(train.histories.take(np.arange(2))))
    assert found.shape == (2, ITEMS) and (found < np.inf).all()


def test_an_order_is_enough_and_hidden_repeats_skip_buy_again(cli):
    lines = (f"u{user} " + " ".join(f"i{(user + step) % 40}" for step in range(8)) for user in range(60))
    Path("lists.txt").write_text("\n".join(lines))
    models = [f"--adapter={text}" for text in (*MODELS[:5], "sasrec:epochs=30")]
    assert (
        cli("--dataset", "lists.txt", "--layout", "lists", "--no-charts", "--out", "out", "--debug", *models).code == 0
    )
    table = summary()
    assert "--seen allow" in table.loc["buy-again", "note"] and set(table.drop("buy-again")["status"]) == {"ok"}
    assert table.loc[["rules", "sasrec:epochs=30"], "ndcg@10"].min() > 0.9
