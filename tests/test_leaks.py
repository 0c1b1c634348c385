"""Nothing that is held out reaches a model."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import recgrid
from helpers import QUICK, SMALL, data_of, figures, frame, plugin, protocol_of, summary
from recgrid import RecgridError
from recgrid.cell.setting import Setting
from recgrid.data.fold import HELD, Fold
from recgrid.data.given_splits import Given, GivenNext
from recgrid.data.protocol import Protocol
from test_splits import SPLITS

WITH_TEST_FILE = {"test file": Given(), "next with a test file": GivenNext()}
# Few items and times, so that repeats, ties and identical lines are the rule.
logs = st.lists(
    st.tuples(st.sampled_from("uvwx"), st.sampled_from("abcde"), st.integers(1, 5), st.integers(0, 9)),
    min_size=15,
    max_size=45,
).filter(lambda rows: len({row[2] for row in rows}) > 1)


def cut(rows, split, ordered=False, **rules):
    """Under `--test` the later rows are the test file, so that they repeat and tie with earlier ones."""
    table, test = frame(rows).assign(plays=1), None
    if split in WITH_TEST_FILE:
        table = table.sort_values("time", kind="stable").drop_duplicates(["user", "item", "time"])
        table, test = table[: 2 * len(table) // 3], table[2 * len(table) // 3 :]
        assume(table["rating"].nunique() > 1)
    protocol = Protocol(WITH_TEST_FILE[split], **rules) if test is not None else protocol_of(split, **rules)
    try:
        data = data_of(table, test, ordered=ordered)
        return Setting.of(data, protocol), protocol.folds(data)
    except RecgridError:
        assume(False)


def contents(train):
    histories = train.histories
    matrices = (train.matrix, train.ratings, train.counts, train.times, histories.matrix, histories.ratings)
    arrays = (histories.indptr, histories.items, histories.times, histories.visits, histories.liked)
    return [*(each.toarray().tolist() for each in matrices), *(each.tolist() for each in arrays), train.scale]


@pytest.mark.parametrize("split", [*SPLITS, *WITH_TEST_FILE])
@given(rows=logs, seed=st.integers(0, 99), seen=st.sampled_from(["hide", "allow"]), ordered=st.booleans())
def test_changing_held_out_events_leaves_train_unchanged(split, rows, seed, seen, ordered):
    setting, folds = cut(rows, split, ordered, seen=seen, relevant=3)
    random = np.random.default_rng(seed)
    for fold in folds:
        events, later = fold.events, fold.roles >= HELD
        changed = replace(
            events,
            items=np.where(later, random.integers(setting.shape[1], size=len(later), dtype=np.int32), events.items),
            ratings=np.where(later, 99, events.ratings),
            counts=np.where(later, 7, events.counts),
            times=np.where(later, events.times + random.integers(5, size=len(later)), events.times),
        )
        kept = np.flatnonzero(~later | (random.random(len(later)) < 0.8))
        kept = kept[changed.take(kept).by_pair()]
        other = Fold(changed.take(kept), fold.roles[kept])
        assert contents(setting.train(other)) == contents(setting.train(fold))
        assert pickle.dumps(setting.train(other)) == pickle.dumps(setting.train(fold))


@pytest.mark.parametrize(
    "split", [*(each for each in SPLITS if each.startswith(("last", "time", "next"))), *WITH_TEST_FILE]
)
@given(rows=logs, ordered=st.booleans())
def test_no_history_holds_its_own_target_or_a_later_event(split, rows, ordered):
    if ordered:  # then two like lines are two events, and could not be told apart here
        rows = list({(row[0], row[1], row[3]): row for row in rows}.values())
        assume(len({row[2] for row in rows}) > 1)
    setting, folds = cut(rows, split, ordered, seen="allow")
    for fold in folds:
        queries = setting.queries(fold)
        histories = queries.histories or setting.train(fold).histories.take(queries.users)
        targets = queries.targets
        for query, item, time in zip(targets.users, targets.items, targets.times, strict=True):
            own = slice(histories.indptr[query], histories.indptr[query + 1])
            assert (histories.times[own] <= time).all() and (np.diff(histories.times[own]) >= 0).all()
            assert not ((histories.items[own] == item) & (histories.times[own] == time)).any()
            assert set(histories.matrix[[query]].indices) == set(histories.items[own])
            assert queries.history[query] == len(set(histories.items[own]))


KEEPS = {
    "on its class": {
        "extra": "kept = {}",
        "fit": "self.seen = type(self).kept.setdefault('x', train.matrix.toarray())",
    },
    "in its module": {"fit": "self.seen = globals().setdefault('KEPT', train.matrix.toarray())"},
    "in a shared file": {
        "fit": "from . import _store\nself.seen = vars(_store).setdefault('x', train.matrix.toarray())"
    },
    "on the path": {"fit": "import own_store\nself.seen = vars(own_store).setdefault('x', train.matrix.toarray())"},
}


@pytest.mark.parametrize("mode", [("--jobs", 1), ("--debug",)], ids=["worker", "debug"])
def test_what_an_adapter_keeps_never_reaches_another_cell(cli, mode, monkeypatch):
    """The first fold's training data holds the second's answers."""
    rows = [*plugin("fresh", "self.seen = train.matrix.toarray()", "return self.seen[users]")]
    for number, code in enumerate(KEEPS.values()):
        rows += plugin(f"keeps-{number}", score="return self.seen[users]", **code)
    for file in ("plugins/_store.py", "own_store.py"):
        Path(file).touch()
    monkeypatch.syspath_prepend(Path.cwd())
    assert cli(*QUICK, *rows, *mode).code == 0
    found = figures()["ndcg@10"].unstack()
    assert len(found) == 5 and (found == found.loc["fresh"]).all(axis=None)


@pytest.mark.parametrize("mode", [{"jobs": 1}, {"debug": True}], ids=["worker", "debug"])
def test_nor_does_what_a_class_from_python_keeps(mode):
    class Keeps(recgrid.Adapter):
        name = "keeps"

        def fit(self, train):
            if not hasattr(Keeps, "seen"):
                Keeps.seen = train.matrix.toarray()

        def score(self, users):
            return self.seen[users]

    table = recgrid.run(SMALL, [Keeps(), "random"], split="kfold:folds=2", charts=False, **mode).summary
    assert table["ndcg@10"].nunique() == 1 and not hasattr(Keeps, "seen")


@pytest.mark.parametrize("split", ["time:test=0.3", "next:test=0.3"])
def test_the_filter_does_not_count_the_future(cli, split):
    random = np.random.default_rng(0)
    uniform = {"user": random.integers(600, size=12_000), "item": random.integers(1500, size=12_000)}
    pd.DataFrame(uniform).assign(time=random.permutation(12_000)).to_csv("uniform.csv", index=False)
    rarest = plugin(
        "rarest",
        "self.v = -train.matrix.sum(axis=0)",
        "return np.tile(self.v, (len(users), 1))",
        "def score_histories(self, histories): return self.score(histories.users)",
    )
    words = ("--dataset", "uniform.csv", "--split", split, "--min-interactions", 6, "--top", 50, "--out", "out")
    assert cli(*words, *rarest, "--adapter", "popularity", "--adapter", "random", "--debug", "--no-charts").code == 0
    assert (summary()["ndcg@50_p"] > 0.05).all()
