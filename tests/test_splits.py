from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from helpers import SMALL, all_scores, data_of, fitted, frame, listed, train_of
from recgrid import RecgridError
from recgrid.cell.folds import HeldOut, Setting
from recgrid.data.splits import Given, parse_split

SPLITS = [
    "kfold:folds=3",
    "holdout:test=0.3:repeats=2",
    "last:n=2",
    "time:test=0.3",
    "cold-users:folds=2",
    "cold-items:folds=2",
]
events = st.lists(
    st.tuples(st.sampled_from("uvwxy"), st.sampled_from("abcdefg"), st.integers(1, 5), st.integers(0, 30)),
    min_size=12,
    max_size=50,
    unique_by=lambda row: (row[0], row[1], row[3]),
).filter(lambda rows: len({row[2] for row in rows}) > 1)


def sides(data, split, seed=0):
    return [
        (listed(data, f.rows.take(~f.held)), listed(data, f.rows.take(f.held)))
        for f in parse_split(split).apply(data, seed)
    ]


def merged(rows):
    pairs = {}
    for user, item, rating, time in sorted(rows, key=lambda row: row[3]):
        pairs[user, item] = (rating, pairs.get((user, item), (0, time))[1])
    return sorted((*pair, *values) for pair, values in pairs.items())


@pytest.mark.parametrize("split", SPLITS)
@given(rows=events, order=st.randoms())
def test_splits_partition_leak_nothing_and_ignore_row_order(split, rows, order):
    try:
        folds = sides(data_of(rows), split)
    except RecgridError:
        assume(False)
    assert sides(data_of(order.sample(rows, len(rows))), split) == folds
    everything = merged(rows)
    for train, test in folds:
        assert sorted(row[:2] for row in train + test) == [row[:2] for row in everything]
        if split.startswith("time"):
            assert train == merged(
                [row for row in rows if row[3] <= sorted(r[3] for r in rows)[int(0.7 * (len(rows) - 1))]]
            )
            assert max(row[3] for row in train) < min(row[3] for row in test)
        else:
            assert sorted(train + test) == everything
        if split.startswith("cold"):
            side = int("items" in split)
            assert not {row[side] for row in train} & {row[side] for row in test}
        if split.startswith("last"):
            sizes = Counter(row[0] for row in everything)
            assert Counter(row[0] for row in test) == {user: 2 for user, size in sizes.items() if size > 2}
            assert all(a[3] <= b[3] for a in train for b in test if a[0] == b[0])
    if "folds" in split:
        assert sorted(row for _, test in folds for row in test) == everything


@pytest.mark.parametrize("split", SPLITS)
def test_validation_is_cut_from_training_alone(split):
    data, parsed = data_of(SMALL), parse_split(split)
    fold = parsed.apply(data, 0)[0]
    inner = parsed.validation(data, fold, 0)
    assert listed(data, inner.rows) == listed(data, fold.rows.take(~fold.held))
    assert inner.cold == fold.cold and 0 < inner.held.mean() < 0.7


def test_the_seed_changes_the_folds():
    assert sides(data_of(SMALL), "kfold", 0) != sides(data_of(SMALL), "kfold", 1)


def test_repeats_take_the_first_time_and_the_latest_rating():
    assert listed(data_of([("u", "a", 5, 2), ("u", "a", 4, 1)])) == [("u", "a", 5, 1)]
    assert listed(data_of([("u", "a", 5), ("u", "b", 1), ("u", "a", 4)])) == [("u", "a", 4), ("u", "b", 1)]
    plays = frame([("u", "a", 5), ("v", "a", 1), ("u", "a", 4)]).rename(columns={"rating": "plays"})
    assert listed(data_of(plays)) == [("u", "a", 9), ("v", "a", 1)]


def test_a_pair_bought_again_after_the_cut_stays_in_training_as_it_was():
    rows = [
        ("u", "a", 1, "2020-01-10"),
        ("u", "b", 2, "2020-06-01"),
        ("u", "a", 5, "2020-12-10"),
        ("u", "c", 3, "2020-12-11"),
    ]
    ((train, test),) = sides(data_of(rows), "time:test=0.5")
    assert [row[:3] for row in train] == [("u", "a", 1), ("u", "b", 2)] and [row[1] for row in test] == ["c"]


@pytest.mark.parametrize("text", ["surprise-svd", "knn:center=baseline", "ease", "ichm"])
def test_held_out_ratings_do_not_change_fitted_scores(text):
    data = data_of(SMALL)
    held = parse_split("holdout").apply(data, 0)[0].held
    before = all_scores(fitted(text, train_of(data, held, relevant=3)), train_of(data, held))
    data.pairs.ratings[held] = 100
    assert np.array_equal(before, all_scores(fitted(text, train_of(data, held, relevant=3)), train_of(data, held)))


def test_close_times_stay_apart_and_a_lone_row_stays_in_training():
    data = data_of([("u", "a", 1, 1700000030), ("u", "b", 2, 1700000001), ("v", "a", 3, 5)])
    (fold,) = parse_split("last").apply(data, 0)
    assert listed(data, fold.rows.take(fold.held)) == [("u", "a", 1, 1700000030)]
    assert HeldOut(Setting.of(data), fold).counts()["users with nothing held out"] == 1


def test_ties_in_time_break_by_the_seed():
    data = data_of([("u", item, rating, 7) for rating, item in enumerate("abcdef")])
    assert len({sides(data, "last", seed)[0][1][0] for seed in range(20)}) > 3


@pytest.mark.parametrize("split", ["time", "last"])
def test_a_time_split_without_times_names_the_column(split):
    with pytest.raises(RecgridError, match="no time column"):
        sides(data_of([("u", "a"), ("u", "b")]), split)


def test_a_test_file_drops_and_counts_pairs_that_training_has():
    data = data_of([("u", "a", 1), ("v", "b", 2)], frame([("u", "a", 5), ("u", "b", 4), ("x", "z", 3)]))
    (fold,) = Given().apply(data, 0)
    assert listed(data, fold.rows.take(fold.held)) == [("u", "b", 4), ("x", "z", 3)]
    assert listed(data, fold.rows.take(~fold.held)) == [("u", "a", 1), ("v", "b", 2)] and fold.dropped == 1
    with pytest.raises(RecgridError, match="no user id of the --test file is known"):
        Given().apply(data_of([("u", "a")], frame([("x", "a")])), 0)


def test_cold_items_ranks_only_those_items():
    data = data_of(SMALL)
    fold = parse_split("cold-items").apply(data, 0)[0]
    assert set(np.flatnonzero(HeldOut(Setting.of(data), fold).allowed)) == set(fold.rows.items[fold.held])


def test_min_interactions_repeats_until_stable():
    core = [(user, item) for user in "uv" for item in "ab"]
    data = data_of([*core, ("w", "a"), ("w", "c"), ("x", "c"), ("u", "a")]).with_at_least(2)
    assert listed(data) == core and "dropped 2 users, 1 items and 3 interactions" in data.notes[-1]
