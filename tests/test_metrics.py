import numpy as np
import pytest

import recgrid
from helpers import QUICK, frame
from recgrid import Adapter, RecgridError
from recgrid.cell import metrics as m


class Fixed(Adapter):
    """Scores from a table of {user: {item: score}}."""

    name = "fixed"

    def __init__(self, table, ratings=False):
        self.table, self.ratings = table, ratings

    @property
    def predicts_ratings(self):
        return self.ratings

    def fit(self, train):
        self.scores = np.array(
            [[self.table.get(u, {}).get(i, -np.inf) for i in train.item_ids] for u in train.user_ids]
        )

    def score(self, users):
        return self.scores[users]


def evaluate(test, table, ratings=False, **options):
    """Users u and v have seen the item `seen`; w makes the items a to l known."""
    train = [("u", "seen", 1), ("v", "seen", 5), *(("w", item, 3) for item in "abcdefghijkl")]
    test = [(*row, 5)[:3] for row in test]
    return recgrid.run(frame(train), Fixed(table, ratings), test=frame(test), debug=True, charts=False, **options)


def row(*arguments, **options):
    return evaluate(*arguments, **options).summary.iloc[0]


def descending(items):
    return {item: -place for place, item in enumerate(items)}


def test_one_relevant_item_first_of_ten():
    result = row([("u", "a")], {"u": descending("abcdefghij")})
    assert (result["precision@10"], result["recall@10"]) == (0.1, 1)


def test_an_empty_list_is_a_miss():
    result = row([("u", "a"), ("v", "a")], {"u": {"a": 1}})
    assert result["recall@10"] == 0.5
    assert not result[["ndcg@10", "map@10", "mrr@10", "gini@10", "novelty@10"]].isna().any()


def test_the_ideal_list_is_cut_at_k():
    result = row([("u", item) for item in "abcde"], {"u": descending("abf")}, top=2)
    assert result["ndcg@2"] == result["map@2"] == 1


def test_a_short_list_still_divides_by_k():
    result = row([("u", item) for item in "abc"], {"u": {"a": 1}}, top=3)
    assert (result["precision@3"], result["ndcg@3"]) == pytest.approx((1 / 3, 0.4693), abs=1e-4)
    assert "lists are short" in result["note"]


def test_seen_items_are_hidden():
    assert row([("u", "a")], {"u": descending(["seen", "a", "b"])}, top=1)["precision@1"] == 1


def test_an_item_unknown_to_training_is_a_miss_for_every_row():
    results = evaluate([("u", "a"), ("u", "new")], {"u": descending(["new", "a"])})
    assert results.summary.iloc[0]["recall@10"] == 0.5
    assert "held-out rows of items unknown to training 1" in " ".join(results.report.protocol)


def test_users_with_no_history_are_reported_apart():
    results = evaluate([("u", "a"), ("x", "a")], {"u": {"b": 1}, "x": {"a": 1}})
    new = results.segments.set_index("segment").loc["new users"]
    assert (results.summary.iloc[0]["recall@10"], new["recall@10"], new["users"]) == (0, 1, 1)


def test_equal_scores_do_no_better_than_chance_when_ids_follow_popularity():
    random = np.random.default_rng(0)
    rows = [(user, f"{item:03}") for user in range(600) for item in range(200) if random.random() < 2 / (item + 3)]

    class Noise(Adapter):
        name = "noise"

        def fit(self, train):
            self.scores = np.random.default_rng(1).random(train.matrix.shape)

        def score(self, users):
            return self.scores[users]

    table = recgrid.run(frame(rows), ["random", "popularity", Noise()], debug=True, charts=False).summary
    precision = table.set_index("adapter")["precision@10"]
    assert precision["random"] == pytest.approx(precision["noise"], abs=0.003)
    assert precision["popularity"] > 4 * precision["random"]


def test_errors_are_pooled_clipped_and_fall_back_to_the_mean():
    assert row([("u", "a", 3), ("v", "a", 3)], {"u": {"a": 3}, "v": {"a": 5}}, True)["rmse"] == pytest.approx(2**0.5)
    result = row([("u", "a", 4), ("u", "b", 4), ("v", "a", 1)], {"u": {"a": 99, "b": 4}}, True)
    assert (result["mae"], result["no_opinion"]) == pytest.approx(((1 + 0 + 2) / 3, 1 / 3))


def test_relevant_leaves_out_users_with_nothing_to_find():
    results = evaluate([("u", "a", 5), ("v", "a", 1)], {"u": {"a": 1}}, relevant=4)
    assert results.summary.iloc[0]["recall@10"] == 1
    assert "users with no relevant held-out item 1" in " ".join(results.report.protocol)
    with pytest.raises(RecgridError, match="lower --relevant"):
        evaluate([("v", "a", 1)], {}, relevant=4)


def test_top_zero_is_refused_and_padding_is_no_item(cli):
    assert cli(*QUICK, "--top", 0).code == 2
    result = row([("u", "a")], {"u": descending("ab")}, top=100)
    assert (result["precision@100"], result["coverage@100"]) == pytest.approx((0.01, 2 / 13))


def test_spread_metrics_worked_by_hand():
    lists, allowed, holders = np.array([[0, 1], [0, -1]]), np.array([True] * 4 + [False]), np.array([3, 1, 1, 1, 0])
    values = [m.from_lists(f"{name}@2", lists, allowed, holders, 7) for name in ("coverage", "gini", "novelty")]
    assert values == pytest.approx([0.5, 14 / (2 * 4 * 3), (1.5 + 1) / 2])


def test_rated_precision_worked_by_hand():
    test = [("u", "a", 5), ("u", "b", 2), ("u", "c", 5), ("u", "d", 5), ("v", "a", 5)]
    table = {"u": {"a": 4.9, "b": 4.5, "c": 4.2, "d": 3}, "v": {"a": 3}}
    result = row(test, table, True, metrics=["rated-precision@2", "rated-precision@10"])
    assert (result["rated-precision@2"], result["rated-precision@10"]) == pytest.approx((1 / 2 / 2, 2 / 3 / 2))


def test_segments_worked_by_hand():
    train = [
        ("light", "hit"),
        *(("heavy", item) for item in ["hit", "a", "b", "c", "d", "e"]),
        ("x", "hit"),
        ("y", "f"),
    ]
    test = [("light", "a"), ("light", "b"), ("heavy", "f"), ("y", "hit")]
    table = {"light": {"a": 1}, "y": {"hit": 1}}
    segments = recgrid.run(frame(train), Fixed(table), test=frame(test), debug=True, charts=False).segments
    found = segments.set_index("segment")[["users", "rows", "recall@10"]].T.to_dict("list")
    assert [found[name] for name in ("light users", "heavy users", "long-tail items")] == [
        [2, 3, 0.75],
        [1, 1, 0],
        [2, 3, 0.25],
    ]
