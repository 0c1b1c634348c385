"""Nested records, roles of several columns, and tables from Polars and Arrow."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import recgrid
from helpers import data_of, listed
from recgrid import RecgridError
from saved import advised, counts, exported, read, save, shopping

T = 1_700_000_000
EVENTS = [("u", "a", T), ("u", "b", T + 1), ("v", "a", T + 2)]
BY_USER = {"u": EVENTS[:2], "v": EVENTS[2:]}
NESTED = {
    "properties": [
        {"event": "view", "properties": {"distinct_id": u, "product_id": i, "time": t}} for u, i, t in EVENTS
    ],
    "entities": [
        {"user": {"id": u, "created_at": 5}, "product": {"sku": i, "rating": t % 3}, "ts": t} for u, i, t in EVENTS
    ],
    "a list of events": [
        {"session": u, "tags": ["x", "y", "z"], "events": [{"aid": i, "ts": t} for _, i, t in own]}
        for u, own in BY_USER.items()
    ],
    "parallel lists": [
        {"session_id": u, "item_id": [row[1] for row in own], "ts": [row[2] for row in own]}
        for u, own in BY_USER.items()
    ],
    "lists within lists": [
        {"user": u, "orders": [{"ts": t, "lines": [{"sku": i}]} for _, i, t in own]} for u, own in BY_USER.items()
    ],
    "several lists": [
        {"user": u, "ts": t, "params": [{"key": "k"}, {"key": "l"}], "items": [{"id": i}]} for u, i, t in EVENTS
    ],
    "each item's users": [
        {"sku": item, "buyers": [{"user": u, "ts": t} for u, i, t in EVENTS if i == item]} for item in "ab"
    ],
    "a list that is no event": [{"user": u, "item": i, "ts": t, "tags": ["x", "y"]} for u, i, t in EVENTS],
    "ids at the top": [{"user": u, "item": i, "ts": t, "page": {"user_id": 1, "score": t}} for u, i, t in EVENTS],
    "mongodb": [{"user": {"$oid": u}, "item": {"$oid": i}, "ts": {"$date": t}} for u, i, t in EVENTS],
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("shape", NESTED)
def test_nested_records_in_every_form(shape):
    records = NESTED[shape]
    parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    files = save(lines(records), "a.jsonl"), save(json.dumps(records, indent=1), "a.json"), "a.parquet"
    for source in (*files, pd.DataFrame(records), pl.DataFrame(records)):
        assert listed(data_of(source)) == EVENTS


def test_fields_may_vary_between_records_and_files():
    save(lines([{"user": "u", "events": [{"sku": 1.10, "x": True}, {"sku": "007", "x": {"y": 1}}]}] * 2), "log/1.jsonl")
    save(lines([{"user": "v", "events": {"sku": 7, "z": []}}, {"user": "w", "events": [{"sku": 7}]}]), "log/2.jsonl")
    save(lines([{"user": "x", "events": []}, {"user": "y", "events": None}]), "log/3.jsonl")
    data = data_of("log")
    assert listed(data) == [("u", "007"), ("u", "1.1"), ("v", "7"), ("w", "7")]
    assert "dropped 2 rows with nothing in events" in data.notes


@pytest.mark.parametrize("item", ["hits.what", 2])
def test_the_view_opens_a_list_and_where_chooses_among_its_entries(item):
    hits = [{"what": "a", "how": "view"}, {"what": "b", "how": "buy"}]
    name = save(lines([{"user": user, "hits": hits} for user in "uv"]), "a.jsonl")
    (data,) = advised(name, r"hits.what +2 +'a', 'b'", fill=[item])
    assert counts(data) == (2, 2, 4)
    assert listed(data_of(name, columns=f"item={item}", where="hits.how=buy")) == [("u", "b"), ("v", "b")]


def test_items_in_two_lists():
    record = {"user": "u", "clicks": [{"item": "a"}, {"item": "b"}], "buys": [{"item": "b"}]}
    clicks, buys = advised(save(lines([record]), "a.json"), "items in several lists")
    assert (listed(clicks), listed(buys)) == ([("u", "a"), ("u", "b")], [("u", "b")])


def test_a_file_for_each_user():
    for record in NESTED["a list of events"]:
        save(json.dumps(record), f"log/{record['session']}.json")
    assert listed(data_of("log")) == EVENTS


def test_a_bad_entry_is_found_by_its_record():
    records = [{"user": user, "seen": [{"item": "a", "stars": 3}, {"item": "b", "stars": user}]} for user in "1v"]
    with pytest.raises(RecgridError, match=r"record 2, column 3 \(seen.stars\)"):
        read(lines(records), "a.jsonl")


def test_a_features_file_has_dotted_names_too():
    items = save(lines([{"sku": sku, "about": {"maker": maker}} for sku, maker in ("ax", "by")]), "items.jsonl")
    assert list(data_of([row[:2] for row in EVENTS], items=items).item_features.categories["about.maker"]) == ["x", "y"]


def test_an_id_of_several_columns():
    content = "user,Artist,Track\nu,A + B,C\nu,A,B + C\nv,A,\nv,,\n"
    data = read(content, columns="item=artist+track")
    assert list(data.item_ids) == ["A +", "A + B ++ C", "A ++ B + C"]
    assert listed(read(content.partition("\n")[2], columns="user=1,item=2+3", header="no")) == listed(data)
    items = pd.DataFrame({"by": ["A"], "song": ["B + C"], "mood": ["calm"]})
    described = read(content, columns="item=2+3", items=items, item_columns="id=by+song")
    assert described.item_features.categories["mood"].tolist() == ["", "calm", ""]


def test_a_plus_in_a_name_joins_nothing():
    assert listed(read("user,a+b,a,b\nu,x,y,z\n", columns="item=a+b")) == [("u", "x")]
    with pytest.raises(RecgridError, match="the rating is one column"):
        read("user,item,a,b\nu,x,1,2\n", columns="rating=a+b")


SHOP = shopping()
SECONDS = sorted(moment.timestamp() for moment in SHOP.moment)


@pytest.mark.parametrize(
    "styles",
    [
        {"Date": "%Y-%m-%d", "Time": "%H:%M:%S"},
        {"order_time": "%I:%M %p", "order_date": "%m/%d/%Y"},
        {"date": "%d.%m.%Y", "timestamp": "%H:%M"},
        {"InvoiceDate": "%Y-%m-%d 00:00:00", "InvoiceTime": "%H:%M:%S"},
        {"Tag": "%d %b %Y", "time": "%H:%M"},
        {"date": "%Y%m%d", "time": "%H:%M:%S"},
        {"date": "%Y-%m-%d", "event_time": "%Y-%m-%dT%H:%M:%SZ"},
    ],
    ids=" ".join,
)
def test_a_date_takes_its_time_of_day(styles):
    times = {name: SHOP.moment.dt.strftime(style) for name, style in styles.items()}
    assert sorted(data_of(exported(user=SHOP.person, item=SHOP["product"], **times)).events.times) == SECONDS


def test_a_spreadsheets_day_numbers_above_its_total_take_their_time_of_day():
    data = read("user,item,date,time\nu,a,45361,09:00\nu,b,45362,10:30\n,,Total,\n")
    assert data.events.times.tolist() == [
        pd.Timestamp(at).timestamp() for at in ("2024-03-10 9:00", "2024-03-11 10:30")
    ]


def test_a_date_takes_its_hour():
    name = exported(user=SHOP.person, item=1, date=SHOP.moment.dt.strftime("%d/%m/%Y"), hour=SHOP.moment.dt.hour)
    assert sorted(data_of(name).events.times) == [second // 3600 * 3600 for second in SECONDS]


def test_a_date_and_a_time_by_type_or_by_request():
    table = pd.DataFrame({"user": SHOP.person, "item": 1, "date": SHOP.moment.dt.date, "time": SHOP.moment.dt.time})
    table.to_excel("a.xlsx", index=False)
    renamed = table.rename(columns={"date": "Tag", "time": "Zeit"})
    for data in (data_of(table), data_of("a.xlsx"), data_of(renamed, columns="time=Zeit+Tag")):
        assert sorted(data.events.times) == SECONDS
    assert not (data_of(table, columns="time=date").events.times % 86_400).any()


def test_advice_on_a_bad_time_of_two_columns():
    rows = "".join(f"u,i{day},2024-03-{day:02},10:00\n" for day in [*range(1, 20), 99])
    dropped, untimed = advised(save("user,item,date,time\n" + rows), r"line 21, column 3\+4")
    assert (len(dropped.events), len(untimed.events), untimed.events.times) == (19, 20, None)


def test_polars_and_arrow_tables():
    table = pl.DataFrame(EVENTS, ["user", "item", "time"], orient="row").with_columns(pl.from_epoch("time"))
    categorical = table.with_columns(pl.col("user").cast(pl.Categorical))
    items = pl.DataFrame({"item": ["a", "b"], "genres": [["x", "y"], ["y"]]})
    for source in (table, categorical, table.to_arrow(), table.to_arrow().to_reader()):
        data = data_of(source, items=items, where="item!=c")
        assert listed(data) == EVENTS and list(data.item_features.tags["genres"]) == ["x|y", "y"]
    for source in (table.lazy(), table["user"]):
        with pytest.raises(RecgridError, match="data must be"):
            data_of(source)


def test_a_run_on_a_stream():
    stream = pa.table({"user": SHOP.person, "item": SHOP["product"]}).to_reader()
    results = recgrid.run(stream, "popularity", split="holdout", debug=True, charts=False)
    assert "--dataset DATAFRAME" in (results.path / "summary.md").read_text("utf-8")
