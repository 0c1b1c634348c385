"""Which role each split gives each event."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from helpers import SMALL, data_of, frame, listed, protocol_of
from recgrid import RecgridError
from recgrid.cell.setting import Setting
from recgrid.data.fold import CONTEXT, HELD, TRAINING, UNUSED
from recgrid.data.given_splits import Given, GivenNext
from recgrid.data.protocol import Protocol

SPLITS = [
    "kfold:folds=3",
    "holdout:test=0.3:repeats=2",
    "last:n=2",
    "last:n=1:context=1",
    "last:n=1:unit=visit",
    "time:test=0.3",
    "time:test=0.2:folds=2",
    "time:window=3s:folds=2",
    "next:test=0.3",
    "cold-users:folds=2",
    "cold-users:folds=2:known=0.5",
    "cold-items:folds=2",
]
events = st.lists(
    st.tuples(st.sampled_from("uvwxy"), st.sampled_from("abcdefg"), st.integers(1, 5), st.integers(0, 15)),
    min_size=12,
    max_size=50,
    unique_by=lambda row: (row[0], row[1], row[3]),
).filter(lambda rows: len({row[2] for row in rows}) > 1)


def sides(data, split, roles=(TRAINING, HELD), **rules):
    """For each fold, the events of each role."""
    return [[listed(data, fold.side(role)) for role in roles] for fold in protocol_of(split, **rules).folds(data)]


def items_of(events):
    return "".join(row[1] for row in sorted(events, key=lambda row: row[-1]))


def log(text):
    """From "u:a@1 u:b@2", with a count after * if it is not 1."""
    rows = [word.replace(":", " ").replace("@", " ").replace("*", " ").split() for word in text.split()]
    table = pd.DataFrame([(*row, 1)[:4] for row in rows], columns=["user", "item", "time", "quantity"])
    return table[["user", "item", "quantity", "time"]].astype({"quantity": float, "time": int})


@pytest.mark.parametrize("split", SPLITS)
@given(rows=events, order=st.randoms())
def test_splits_partition_leak_nothing_and_ignore_row_order(split, rows, order):
    roles = (TRAINING, CONTEXT, HELD, UNUSED)
    try:
        folds = sides(data_of(rows), split, roles)
    except RecgridError:
        assume(False)
    assert sides(data_of(order.sample(rows, len(rows))), split, roles) == folds
    for train, context, test, unused in folds:
        assert sorted(train + context + test + unused) == sorted(rows)
        if split.startswith(("time", "next")):
            assert max(row[3] for row in train) < min(row[3] for row in test)
            assert all(row[3] > max(each[3] for each in test) for row in unused)
        elif split.startswith("last"):
            for earlier, later in ((train, context), (train + context, test)):
                assert all(a[3] <= b[3] for a in earlier for b in later if a[0] == b[0])
        else:
            assert not {row[:2] for row in train + context} & {row[:2] for row in test}
        if split.startswith("cold"):
            side = int("items" in split)
            assert not {row[side] for row in train} & {row[side] for row in context + test}
        if split == "last:n=2":
            sizes = Counter(row[0] for row in rows)
            assert Counter(row[0] for row in test) == {user: 2 for user, size in sizes.items() if size > 2}
        if "visit" in split:
            times = {user: {row[3] for row in rows if row[0] == user} for user in "uvwxy"}
            assert sorted(test) == sorted(r for r in rows if len(times[r[0]]) > 1 and r[3] == max(times[r[0]]))
    if split.startswith(("kfold", "cold")):
        assert sorted(row for _, context, test, _ in folds for row in context + test) == sorted(rows)


@pytest.mark.parametrize("split", SPLITS)
def test_validation_is_cut_from_what_is_known_and_in_the_same_manner(split):
    data, protocol = data_of(SMALL), protocol_of(split.replace("3s", "60d"))
    fold = protocol.folds(data)[0]
    inner = protocol.validation(fold)
    assert (inner.roles[fold.roles >= HELD] == UNUSED).all() and (inner.roles[fold.roles == TRAINING] <= HELD).all()
    train, held = inner.side(TRAINING), inner.side(HELD)
    assert 0 < len(held) < 1.5 * len(train)
    if "context" in split:
        assert listed(data, held) == listed(data, fold.side(CONTEXT))
    elif split.startswith("last"):
        assert all(
            train.times[train.users == user].max() < time for user, time in zip(held.users, held.times, strict=True)
        )
    elif split.startswith(("time", "next")):
        assert train.times.max() < held.times.min()
        assert "window" not in split or 55 < np.ptp(held.times) / 86_400 < 60
    elif split.startswith("cold"):
        assert not np.isin(held.columns[protocol.split.cold], train.columns[protocol.split.cold]).any()
        assert (inner.roles == CONTEXT).any() == ("known" in split)


def test_the_seed_changes_the_folds():
    assert sides(data_of(SMALL), "kfold") != sides(data_of(SMALL), "kfold", seed=1)


def test_repeats_take_the_first_time_and_the_latest_rating():
    assert listed(data_of([("u", "a", 5, 2), ("u", "a", 4, 1)])) == [("u", "a", 5, 1)]
    assert listed(data_of([("u", "a", 5), ("u", "b", 1), ("u", "a", 4)])) == [("u", "a", 4), ("u", "b", 1)]
    plays = frame([("u", "a", 5), ("v", "a", 1), ("u", "a", 4)]).rename(columns={"rating": "plays"})
    assert listed(data_of(plays)) == [("u", "a", 9), ("v", "a", 1)]


@pytest.mark.parametrize("split", ["last", "time:test=0.3"])
def test_a_pair_that_comes_again_after_the_cut_trains_as_it_was(split):
    table = frame([("u", "a", 1, 1), ("u", "b", 2, 2), ("u", "a", 5, 3)]).assign(quantity=[1, 1, 9])
    data, protocol = data_of(table), protocol_of(split, seen="allow")
    (fold,) = protocol.folds(data)
    setting = Setting.of(data, protocol)
    train, targets = setting.train(fold), setting.queries(fold).targets
    assert train.ratings.toarray().tolist() == [[1, 2]] and train.counts.toarray().tolist() == [[1, 1]]
    assert listed(data, targets) == [("u", "a", 5, 9, 3)]


def test_close_times_stay_apart_and_a_lone_event_stays_in_training():
    data = data_of([("u", "a", 1, 1700000030), ("u", "b", 2, 1700000001), ("v", "a", 3, 1700000005)])
    ((train, test),) = sides(data, "last")
    assert test == [("u", "a", 1, 1700000030)] and len(train) == 2


def test_ties_in_time_break_by_the_seed_and_are_counted_unless_the_file_is_ordered():
    rows = [("u", item, rating, 7) for rating, item in enumerate("fabced")]
    assert len({sides(data_of(rows), "last", seed=seed)[0][1][0] for seed in range(20)}) > 3
    assert {sides(data_of(rows, ordered=True), "last", seed=seed)[0][1][0][1] for seed in range(20)} == {"d"}
    assert [protocol_of("last:n=2").folds(data_of(rows, ordered=each))[0].tied for each in (False, True)] == [2, 0]


def test_two_lines_of_one_order_are_one_event():
    ((train, test),) = sides(data_of(log("u:a@1 u:b@2 u:c@3 u:c@3")), "last")
    assert (items_of(train), items_of(test)) == ("ab", "cc")


def test_context_and_visits_worked_by_hand():
    data = data_of(log("u:a@1 u:b@2 u:c@2 u:d@3 u:e@3 v:a@1 v:b@1"))
    ((train, context, test),) = sides(data, "last:unit=visit:context=1", (TRAINING, CONTEXT, HELD))
    assert [sorted(items_of(side)) for side in (train, context, test)] == [list("aab"), list("bc"), list("de")]


@pytest.mark.parametrize(
    ("split", "periods"),
    [
        ("time:test=0.2:folds=3", ["ef", "gh", "ij"]),
        ("time:window=3d", ["hij"]),
        ("time:window=48h:folds=2", ["gh", "ij"]),
        ("time:at=2020-01-08", ["hij"]),
        ("time:at=2020-01-07T00:01", ["hij"]),
        ("time:at=2020-01-05:folds=2", ["efg", "hij"]),
        ("time:at=2020-01-03:window=2d:folds=2", ["cd", "ef"]),
        ("time:at=2020-01-03:test=0.3", ["cde"]),
    ],
)
def test_periods_worked_by_hand(split, periods):
    data = data_of([("u", item, day, f"2020-01-{day:02}") for day, item in enumerate("abcdefghij", 1)])
    found = sides(data, split)
    assert [items_of(test) for _, test in found] == periods
    assert [items_of(train) for train, _ in found] == ["abcdefghij".partition(own)[0] for own in periods]
    assert str(Protocol.from_record(protocol_of(split).record).split) == str(protocol_of(split).split)


def test_fold_in_gives_the_share_and_leaves_something_on_each_side():
    rows = [(user, item) for user, size in {"u": 10, "v": 2, "w": 1, "x": 5}.items() for item in range(size)]
    folds = sides(data_of(rows), "cold-users:folds=2:known=0.8", (CONTEXT, HELD))
    context, held = (Counter(row[0] for fold in folds for row in fold[side]) for side in (0, 1))
    assert context == {"u": 8, "v": 1, "x": 4} and held == {"u": 2, "v": 1, "w": 1, "x": 1}


@pytest.mark.parametrize(
    ("split", "ordered", "message"),
    [("last", False, "no time column.*--ordered"), ("time", False, "no time column"), ("next", True, "no clock")],
)
def test_a_split_that_needs_times_says_so(split, ordered, message):
    with pytest.raises(RecgridError, match=message):
        sides(data_of([("u", "a"), ("u", "b")], ordered=ordered), split)


def test_a_test_file_drops_and_counts_pairs_that_training_has():
    data = data_of([("u", "a", 1), ("v", "b", 2)], frame([("u", "a", 5), ("u", "b", 4), ("x", "z", 3)]))
    setting = Setting.of(data, Protocol(Given()))
    (fold,) = setting.protocol.folds(data)
    queries = setting.queries(fold)
    assert queries.targets.ratings.tolist() == [4, 3] and queries.dropped == 1
    assert listed(data, fold.side(TRAINING)) == [("u", "a", 1), ("v", "b", 2)]
    with pytest.raises(RecgridError, match="no user id of the --test file is known"):
        Protocol(Given()).folds(data_of([("u", "a")], frame([("x", "a")])))


def test_cold_items_ranks_only_those_items():
    data, protocol = data_of(SMALL), protocol_of("cold-items")
    fold = protocol.folds(data)[0]
    assert set(np.flatnonzero(Setting.of(data, protocol).queries(fold).allowed)) == set(fold.side(HELD).items)


def test_min_interactions_repeats_until_stable():
    core = [(user, item) for user in "uv" for item in "ab"]
    data = data_of([*core, ("w", "a"), ("w", "c"), ("x", "c"), ("u", "a")])
    data = protocol_of("kfold", min_interactions=2).prepare(data)
    assert listed(data) == core and "dropped 2 users, 1 items and 3 interactions" in data.notes[-1]


@pytest.mark.parametrize("split", ["time", "next"])
def test_after_a_cut_in_time_min_interactions_counts_and_removes_only_training(split):
    data = data_of(log("u:a@1 u:b@1 v:a@1 v:b@1 u:c@1 w:a@1 v:c@9 w:c@9 w:b@9 x:c@9"))
    protocol = protocol_of(f"{split}:test=0.4", min_interactions=2)
    (fold,) = protocol.folds(protocol.prepare(data))
    assert [row[:2] for row in listed(data, fold.side(TRAINING))] == [(u, i) for u in "uv" for i in "ab"]
    assert len(fold.side(HELD)) == 4


@pytest.mark.parametrize("lines", ["u:c@3 u:c@3", "u:c@3 u:c@3 u:c@3"])
def test_a_line_that_comes_twice_is_one_event_in_an_ordered_file_too(lines):
    ((train, test),) = sides(data_of(log(f"u:a@1 u:b@3 {lines} v:c@1"), ordered=True), "last")
    assert items_of(row for row in train if row[0] == "u") == "ab" and set(items_of(test)) == {"c"}


def test_validation_under_a_date_is_one_period():
    data = data_of(SMALL)
    protocol = protocol_of(f"time:at={np.datetime64(int(data.events.times.max()) - 12 * 86_400, 's')}")
    held = protocol.validation(protocol.folds(data)[0]).side(HELD)
    assert 10 < np.ptp(held.times) / 86_400 <= 12


@pytest.mark.parametrize("split", ["time", "last:n=3", "random events", "holdout"])
def test_validation_is_like_the_test_file(split):
    source = data_of(f"{SMALL}:ratings=false:repeats=0.4")
    events = pd.DataFrame(listed(source, source.events), columns=["user", "item", "time"])
    if split == "random events":
        in_test = np.random.default_rng(0).random(len(events)) < 0.2
    else:
        in_test = protocol_of(split).folds(source)[0].roles == HELD
    data, protocol = data_of(events[~in_test], events[in_test]), Protocol(Given(), seen="allow")

    def manner(fold):
        train, held = fold.side(TRAINING), fold.side(HELD)
        pairs = zip(held.users, held.times, strict=True)
        later_for_each = all(time > train.times[train.users == user].max(initial=0) for user, time in pairs)
        return train.times.max() < held.times.min(), later_for_each, np.isin(held.keys, train.keys).mean() > 0.2

    (fold,) = protocol.folds(data)
    assert manner(protocol.validation(fold)) == manner(fold)


@pytest.mark.parametrize("split", [Given(), GivenNext()], ids=str)
@given(rows=events, order=st.randoms())
def test_a_test_file_is_held_out_whole_and_has_no_part_in_validation(split, rows, order):
    rows = order.sample(rows, len(rows))
    train, test, protocol = rows[4:], rows[:4], Protocol(split)
    try:
        data = data_of(train, frame(test))
        (fold,) = protocol.folds(data)
        inner = protocol.validation(fold)
    except RecgridError:
        assume(False)
    assume(data.events.ratings is not None)
    assert [sorted(listed(data, fold.side(role))) for role in (TRAINING, HELD)] == [sorted(train), sorted(test)]
    assert sorted(listed(data, inner.side(TRAINING)) + listed(data, inner.side(HELD))) == sorted(train)
