"""Ids, numbers and times, and choosing rows by them."""

import uuid
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from helpers import data_of, listed
from recgrid import RecgridError
from saved import read, text


def with_column(name, values):
    return pd.DataFrame({"user": "u", "item": [f"i{number}" for number in range(len(values))], name: values})


@pytest.mark.parametrize(
    "users",
    [["7.656119796026573e+16"], ["76561197960265728.0"], ["1.23457e+06"], [2.0**53 + 2], np.float32([2**24 + 2])],
)
def test_ids_that_a_float_has_rounded_are_refused(users):
    with pytest.raises(RecgridError, match="rounded this id"):
        data_of(pd.DataFrame({"user": users, "item": "a"}))


def test_changed_ids_are_said():
    data = read("user,item\n17.0,1e+05\n")
    assert data.notes[1:] == ("first row: user '17', item '1e+05'", "dropped the .0 that ends the ids in user")


def test_a_no_break_space_does_not_make_a_second_id():
    data = read("user,item\nu,green tea\nv,green\xa0tea\nv,rye\xa0bread\n")
    assert list(data.item_ids) == ["green tea", "rye\xa0bread"] and "joined 1 ids" in data.notes[-1]


def test_parquet_of_any_types():
    key = uuid.UUID(int=2**127 + 5)
    for kind in (pa.uuid(), pa.binary(16)):
        columns = {
            "user": pa.array([key.bytes, None], kind),
            "item": ["a", "b"],
            "photo": [b"\xff\xd8", b"\xff"],
            "lines": [[{"price": 1}], None],
        }
        parquet.write_table(pa.table(columns), "a.parquet")
        data = data_of("a.parquet")
        assert listed(data) == [(str(key), "a")] and "dropped 1 rows" in data.notes[-1]


def test_nan_in_json_is_a_missing_value():
    assert listed(read('[{"user": NaN, "item": "a"}, {"user": 1, "item": "a"}]', "a.json")) == [("1", "a")]


@pytest.mark.parametrize("kind", ["float32", "float16", "Float32"])
def test_narrow_floats_are_the_decimals_that_a_person_sees(kind):
    assert list(data_of(with_column("rating", pd.Series([0.7, 4.1]).astype(kind))).events.ratings) == [0.7, 4.1]


@pytest.mark.parametrize(
    "counts",
    [
        ("1,200.5", "-2"),
        ("1.200,5", "\N{MINUS SIGN}2"),
        ("1\N{NO-BREAK SPACE}200,5", "(2)"),
        ("1200.5 h", "-2 h"),
        ("1200,5", "2-"),
    ],
)
def test_numbers_as_people_write_them(counts):
    assert list(data_of(with_column("hours", counts)).events.counts) == [1200.5, -2]


@pytest.mark.parametrize("counts", [("1,200", "7"), ("1,200", "1.5", "2,5"), ("3 h", "20 min")])
def test_numbers_that_could_mean_two_things_are_refused(counts):
    with pytest.raises(RecgridError, match="row 1, column 3"):
        data_of(with_column("hours", counts))


def test_returns_subtract_and_a_zero_is_no_like():
    data = read("user,item,qty\nu,a,2\nu,a,-2\nu,b,0\nv,a,3\nv,a,-1\n")
    assert len(data.events) == 5 and listed(data) == [("v", "a", 2)]
    assert "2 rows with a negative count" in data.notes[2] and "1 rows with a count of 0" in data.notes[3]


def test_a_label_says_which_rows_are_likes():
    assert listed(read("user_id:token\titem_id:token\tlabel:float\nu\ta\t1\nu\tb\t0\n")) == [("u", "a", 1)]
    assert listed(read("user,item,clicked\nu,a,TRUE\nu,b,FALSE\n")) == [("u", "a", 1)]
    assert listed(read("user,item,label\nu,a,Decca\n")) == [("u", "a")]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        ([1, 86_400_000_000, 172_800_000_000], [0.001, 86_400_000, 172_800_000]),
        (pd.to_timedelta([1, 2], unit="D"), [86_400, 172_800]),
        ([date(1970, 1, 2)], [86_400]),
        (pd.to_datetime(["1970-01-02T01:00+01:00"]), [86_400]),
        (["Tue 03/02/1970", "Fri 13/02/1970"], [33 * 86_400, 43 * 86_400]),
        (["2 May 1970", "2 Jun 1970"], [121 * 86_400, 152 * 86_400]),
        (["1970-01-02", "1970-01-02T00:00:00.5Z"], [86_400, 86_400.5]),
        (["1970-01-02", "1970-01-02 00:00:00.25"], [86_400, 86_400.25]),
        (["1970-01-02T01:00:00+01:00", "1970-01-02T00:01:00Z"], [86_400, 86_460]),
    ],
)
def test_a_column_has_one_unit_or_one_format(times, seconds):
    assert list(data_of(with_column("time", times)).events.times) == seconds


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["2020-01-02", "9999-12-31"], "not a time"),
        ([datetime(2020, 1, 2), datetime(9999, 12, 31)], "not a time"),
        ([1_600_000_000, 1_600_000_000_000], "mixes units"),
        (["13/01/2020", "01/13/2020"], "not a time in the column's format"),
        (["2021-02-28", "2021-02-30"], "not a time in the column's format"),
        (["2020-01-02", "now"], "not a time in the column's format"),
        (["10:15", "10:16"], "not a time"),
        (["2020-01-02", None], "is missing"),
    ],
)
def test_times_that_cannot_be_trusted_stop_the_run(times, cause):
    with pytest.raises(RecgridError, match=cause):
        data_of(with_column("time", times))


@pytest.mark.parametrize("header", [("Cust_Id", "placeID", "t_dat"), ("session_id", "video_id", "event_timestamp")])
def test_rarer_names_need_no_flag(header):
    assert listed(read(text([("u", "a", "1970-01-02")], header))) == [("u", "a", 86_400)]


def test_naming_one_role_adds_to_what_was_found():
    content = "user,item,when,rating,signup_date\nu,a,5,3,2020-01-01\nu,b,6,4,2020-01-01\n"
    assert listed(read(content)) == [("u", "a", 3), ("u", "b", 4)]
    assert listed(read(content, columns="time=when")) == [("u", "a", 3, 5), ("u", "b", 4, 6)]
    assert read(content, columns="count=rating").events.ratings is None


LOG = 'user,item,kind,stars\nu,a,view,1\nu,b,"buy, twice",2.0\nv,a,delete,?\nv,b,,4\n'


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["kind!=delete"], ["u a", "u b", "v b"]),
        (['Kind=view,"buy, twice"'], ["u a", "u b"]),
        (["3!=delete", "kind!=", "stars!=2"], ["u a"]),
    ],
)
def test_where_comes_before_all_else_and_is_counted(where, kept):
    data = read(LOG, where=where)
    assert [" ".join(row[:2]) for row in listed(data)] == kept
    assert sum(int(note.split("dropped ")[1].split()[0]) for note in data.notes if "--where" in note) == 4 - len(kept)


@pytest.mark.parametrize(
    ("where", "message"), [("kind", "COLUMN=A,B"), ("knd=view", "did you mean 'kind'"), ("kind=View", "holds 'view'")]
)
def test_a_mistaken_where_is_explained(where, message):
    with pytest.raises(RecgridError, match=message):
        read(LOG, where=where)
