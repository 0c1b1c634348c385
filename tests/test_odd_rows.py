"""No single row, and no single user, sets a time scale, a default or the lists of the others."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import recgrid
from helpers import data_of, listed, protocol_of
from recgrid import RecgridError
from recgrid.cell.setting import Setting
from recgrid.contract.outliers import time_span
from recgrid.data.fold import HELD
from saved import advised, save
from test_splits import log

START, DAY, DAYS, USERS, ITEMS = 1_700_000_000, 86_400, 200, 600, 150
END = START + DAYS * DAY
MODELS = ["trending", "popularity", "rules", "ease:recency=0.5"]


@cache
def clean():
    """A shop whose best sellers change as time passes. Hardly anyone buys an item twice."""
    random = np.random.default_rng(0)
    times = np.sort(random.integers(START, END, 12_000))
    launches, appeal = random.uniform(START, END, ITEMS), random.lognormal(0, 0.7, ITEMS)
    demand = appeal * (0.1 + np.exp(-(((times[:, None] - launches) / (30 * DAY)) ** 2)))
    items = (np.log(demand) + random.gumbel(size=demand.shape)).argmax(axis=1)
    activity = random.lognormal(0, 0.4, USERS)
    users = random.choice(USERS, len(times), p=activity / activity.sum())
    events = pd.DataFrame({"user": [f"u{n}" for n in users], "item": [f"i{n}" for n in items], "time": times})
    return events[~events.duplicated(["user", "item"]) | (random.random(len(events)) < 0.2)]


def plus(user, items, times):
    odd = pd.DataFrame({"user": user, "item": [f"i{n}" for n in items], "time": times})
    return pd.concat([clean(), odd], ignore_index=True)


def outcome(events):
    """The defaults of a run; and each user's list from each model, in the run's last fold and from `fit`."""
    results = recgrid.run(events, MODELS, charts=False, debug=True, metrics="ndcg")
    summary, lists = results.report.summary, {}
    ids = pd.read_json(results.path / "cells/ids.json", typ="series")
    for row in summary.rows:
        with np.load(results.path / "cells" / row.folder / "fold-3.npz") as cell:
            rows = zip(cell["users"], cell["lists"], strict=True)
            lists["run", row.label] = {ids["users"][user]: {ids["items"][at] for at in own} for user, own in rows}
        served = recgrid.fit(events, row.label).recommend(all_users=True)
        lists["fit", row.label] = served.groupby("user")["item"].agg(set).to_dict()
    return (str(summary.protocol.split), summary.protocol.seen), lists


@cache
def clean_outcome():
    return outcome(clean())


def assert_stops_or_changes_little(events, cause):
    try:
        defaults, lists = outcome(events)
    except RecgridError as error:
        assert cause in str(error)
        return
    usual_defaults, usual_lists = clean_outcome()
    assert defaults == usual_defaults
    for source, usual in usual_lists.items():
        overlaps = [len(usual[user] & own) / 10 for user, own in lists[source].items() if user in usual]
        assert len(overlaps) > 300 and np.mean(overlaps) >= 0.9, source


@settings(max_examples=8)
@given(time=st.floats(-1e19, 1e19) | st.integers(START - 300 * DAY, END + 300 * DAY), item=st.integers(0, ITEMS))
@example(time=None, item=0)
@example(time="soon", item=0)
@example(time=END + 40 * DAY, item=1)
@example(time=1000 * END, item=2)
def test_one_row_with_any_time(time, item):
    assert_stops_or_changes_little(plus("u1", [item], [time]), "no reason to stop")


@settings(max_examples=8)
@given(count=st.integers(1, 300) | st.integers(1, 20_000), items=st.integers(1, ITEMS), days=st.integers(0, DAYS))
@example(count=24 * DAYS, items=1, days=DAYS)
@example(count=3000, items=1, days=0)
@example(count=215, items=ITEMS, days=0)
@example(count=215, items=3, days=3)
def test_one_user_with_any_number_of_events(count, items, days):
    chosen = np.random.default_rng(count).integers(items, size=count)
    events = plus("odd", chosen, np.linspace(END - days * DAY - count, END, count).astype(int))
    assert_stops_or_changes_little(events, "the user 'odd' has")


def test_a_monitor_neither_stops_the_run_nor_reaches_a_list():
    events = plus("monitor", [ITEMS] * 24 * DAYS, np.arange(START, END, 3600))
    defaults, lists = outcome(events)
    assert defaults == clean_outcome()[0] and not any(f"i{ITEMS}" in own for own in lists["fit", "trending"].values())


def test_a_user_who_holds_much_of_the_data_is_a_doubt_that_a_flag_settles():
    plus("crawler", np.arange(3000) % ITEMS, START + np.arange(3000)).to_csv("data.csv", index=False)
    without, kept = advised("data.csv", "the user 'crawler' has 2[0-9]% of the rows")
    assert len(without.events) == len(clean()) and len(kept.events) == len(clean()) + 3000


def test_under_next_such_a_user_is_asked_no_more_than_the_busiest_of_the_others():
    events = plus("crawler", np.arange(20_000) % ITEMS, np.linspace(START, END, 20_000).astype(int))
    data, protocol = data_of(events, columns="user=user"), protocol_of("next", seen="allow")
    queries = Setting.of(data, protocol).queries(protocol.folds(data)[0])
    crawler, *others = np.bincount(queries.users)
    assert crawler == max(others) and sum(others) == pytest.approx(len(clean()) / 10, abs=2)
    assert queries.unsampled > 1900


@pytest.mark.parametrize("late", [3 * DAY, 60 * DAY, 5000 * DAY])
def test_late_rows_do_not_move_a_window(late):
    def held(events):
        data = data_of(events)
        return set(listed(data, protocol_of("time:window=7d").folds(data)[0].side(HELD)))

    found = held(plus(["u1", "u2"], [1, 2], [END + late, END + 2 * late]))
    assert {row for row in found if row[2] <= END} == held(clean())


def test_the_span_of_an_ordinary_log_is_from_its_first_time_to_its_last():
    events = data_of(clean()).events
    assert time_span(events.times, events.users) == (events.times.min(), events.times.max())


FORMS = {
    "seconds": lambda times: times.astype(str),
    "milliseconds": lambda times: (1000 * times).astype(str),
    "day numbers": lambda times: (25_569 + times // DAY).astype(str),
    "digits": lambda times: pd.to_datetime(times, unit="s").dt.strftime("%Y%m%d"),
    "ISO": lambda times: pd.to_datetime(times, unit="s").astype(str),
    "slashes": lambda times: pd.to_datetime(times, unit="s").dt.strftime("%d/%m/%Y %H:%M"),
}


@pytest.mark.parametrize("odd", ["", "0", "n/a", "9999-12-31", "1900-01-01", "17000000000000"])
@pytest.mark.parametrize("form", FORMS)
def test_a_few_unusable_times_are_dropped_and_counted_and_many_stop_the_run(form, odd):
    events = clean()[::20].assign(time=lambda table: FORMS[form](table["time"]))
    lost = pd.DataFrame({"user": ["nobody"] * 60, "item": "nothing", "time": odd})
    data = data_of(save(pd.concat([lost[:2], events]).to_csv(index=False)))
    assert listed(data) == listed(data_of(events)) and "nobody" not in data.user_ids
    assert "dropped 2 rows with a missing, unreadable or stray time, the first at line 2" in data.notes
    with pytest.raises(RecgridError, match=r"column 3 \(time\).*--columns user=user,item=item"):
        data_of(save(pd.concat([lost, events]).to_csv(index=False)))


@pytest.mark.parametrize("split", ["last", "time:test=0.4", "next:test=0.4"])
def test_an_item_that_was_bought_and_returned_is_seen(split):
    events = log("u:a@1 u:a@2*-1 u:b@3 v:a@1 v:c@2 w:a@1 w:b@2 u:c@9 v:b@9 u:a@10")
    lists = recgrid.fit(events[:7], "popularity", seen="hide").recommend(user="u")
    assert lists["item"].tolist() == ["c"]
    data, protocol = data_of(events), protocol_of(split)
    queries = Setting.of(data, protocol).queries(protocol.folds(data)[0])
    assert queries.dropped == 1 and 0 not in queries.targets.items


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("rows", [slice(100), slice(150), slice(50, 100)], ids=["copy", "grown", "tail"])
def test_an_export_beside_its_copy_is_refused(suffix, rows):
    def export(events, name):
        getattr(events, f"to_{suffix}")(f"exports/{name}.{suffix}", index=False)

    Path("exports").mkdir()
    export(clean()[:100], "may")
    export(clean()[150:300], "june")
    assert len(data_of("exports").events) == 250
    export(clean()[rows], "may (1)")
    with pytest.raises(RecgridError, match=r"may\.\w+ and may \(1\)\.\w+ .* count twice"):
        data_of("exports")
