"""Readings that are not believable stop the run, and the advice for each works."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers import ROOT, data_of, listed
from recgrid import RecgridError
from saved import advised, read, save, text


def rated(ratings):
    return [(f"u{number // 5}", f"i{number % 7}", rating) for number, rating in enumerate(ratings)]


@pytest.mark.parametrize(
    ("code", "scale"),
    [
        (-1, range(1, 11)),
        (-1, range(6)),
        (0, (7, 8, 9)),
        (0, [1, 2, 3, 4, 5] + [4, 5] * 5),
        (99, np.linspace(-9.5, 9.5, 20)),
        (-999, range(1, 6)),
    ],
)
def test_a_value_apart_from_the_scale(code, scale):
    rows = rated([*scale] * 4 + [code] * 30)
    dropped, kept = advised(save(text(rows, ("user", "item", "rating"))), f"30 ratings are {code}.*not rated")
    assert listed(dropped) == sorted(row for row in rows if row[2] != code)
    assert listed(kept) == sorted(rows) and "not rated" in kept.notes[-1]


@pytest.mark.parametrize(
    "weights",
    [
        dict.fromkeys(range(11), 5),
        dict.fromkeys(range(-10, 11), 3),
        dict.fromkeys(np.arange(1, 11) / 2, 5),
        dict.fromkeys(range(0, 101, 10), 5),
        dict.fromkeys((-1, 0, 1), 20),
        dict.fromkeys((7, 8, 9), 20),
        dict(enumerate([30, 8, 5, 4, 4, 6, 8, 12, 20, 25, 50])),
        dict(enumerate([90, 12, 6, 3, 1])),
    ],
)
def test_true_scales_raise_no_doubt(weights):
    rows = rated([rating for rating, count in weights.items() for _ in range(count)])
    assert len(read(text(rows, None)).notes) == 2


def test_the_items_mean_beside_the_users_own_rating():
    rows = [(user, item, 6 + int(item[1]) / 10, own) for user, item, own in rated([*range(1, 11)] * 2)]
    own, mean = advised(save(text(rows, ("user", "item", "rating", "my_score"))), "never varies within an item")
    assert listed(own) == sorted((*row[:2], row[3]) for row in rows) and listed(mean) == sorted(row[:3] for row in rows)


@pytest.mark.parametrize("nobody", ["NA", "0", "guest", "(not set)", "-1", "00000000-0000"])
@pytest.mark.parametrize("header", [("Customer ID", "item"), ("Product ID", "user")])
def test_a_placeholder_for_a_user_or_an_item(nobody, header):
    real = [(f"a{number}", f"b{number % 9}") for number in range(18)]
    rows = real + [(nobody, f"b{number % 9}") for number in range(12)]
    dropped, kept = advised(save(text(rows, header)), "12 rows, and may stand for nobody")
    assert (len(dropped.events), len(kept.events)) == (18, 30)
    assert len(read(text(rows[:20], ("user", "item"))).events) == 20


def test_two_columns_that_could_be_the_item():
    header = ("user_id", "title", "asin", "parent_asin")
    parents, own = advised(
        save(text([("u", "Nice", "A1", "P"), ("v", "Meh", "A2", "P"), ("v", "Bad", "B", "Q")], header)),
        "could be the item",
    )
    assert (list(parents.item_ids), list(own.item_ids)) == (["P", "Q"], ["A1", "A2", "B"])
    same = read(text([("u", "Nice", "A1", "P1"), ("v", "Meh", "A2", "P2")], header))
    assert list(same.item_ids) == ["A1", "A2"]


def test_counts_in_the_place_of_ratings():
    rows = rated([1, 1, 2, 1, 3, 240, 1, 8] * 4)
    counted, kept = advised(save(text(rows, None, "\t")), "look like counts")
    assert counted.events.ratings is None and listed(counted) == listed(kept) == sorted(rows)
    counted, _ = advised(sparse.csr_array(np.reshape([row[2] for row in rows], (8, 4))), "look like counts")
    assert counted.events.counts.sum() == sum(row[2] for row in rows)


def test_the_header_that_pandas_gives_unnamed_columns():
    name = save(pd.DataFrame([(5, 6, 4), (7, 6, 3)]).to_csv(index=False))
    header, event = advised(name, "first row, 0,1,2")
    assert listed(header) == [("5", "6", 4), ("7", "6", 3)] and listed(event) == [("0", "1", 2), *listed(header)]
    assert listed(read("0 1\n0 2\n")) == [("0", "1"), ("0", "2")]


CLICKS = [(n // 4, f"2020-03-01T10:{n:02}:00Z", 214500000 + n % 7, 0) for n in range(24)]


@pytest.mark.parametrize("items_from", [0, 214500000])
def test_times_in_the_place_of_items(items_from):
    rows = [(user, time, items_from + item % 10, kind) for user, time, item, kind in CLICKS]
    (data,) = advised(save(text(rows, None)), "no item occurs twice|look like times or ids", fill=(1, "3,time=2"))
    assert listed(data) == sorted(
        (str(user), str(item), pd.Timestamp(time).timestamp()) for user, time, item, _ in rows
    )
    assert "no item occurs twice" in data_of("data.csv", columns="user=1,item=2").notes[-1]


@pytest.mark.parametrize(
    ("content", "cause", "rows"),
    [
        ("1,Doom,play,2.5,0\n2,Myst,buy,1.0,0\n", "no header", [("1", "Doom"), ("2", "Myst")]),
        ("1,2,1700000000\n2,2,1700000001\n", "look like times", [("1", "2"), ("2", "2")]),
        ("Kunde,Artikel,qty\n1,2,3\n", "no user or item column", [("1", "2", 3)]),
    ],
)
def test_advice_on_which_columns_to_read_has_blanks_and_no_guess(content, cause, rows):
    assert advised(save(content), cause) == []
    (data,) = advised(save(content), cause, fill=(1, 2))
    assert listed(data) == rows
    with pytest.raises(RecgridError, match="in place of ___"):
        read(content, columns="user=___,item=___")


def test_the_view_has_a_line_for_each_column(cli):
    outcome = cli("--dataset", save("Kunde,item,note,qty\nk1,a,\x1b[2J,1\nk2,a,,1\nk3,b,,1\nk1,b,,2\n"))
    assert outcome.code == 2 and "\x1b" not in outcome.err
    assert [line.split() for line in outcome.err.splitlines()[2:4]] == [
        ["1", "Kunde", "3", "'k1',", "'k2'"],
        ["2", "item", "2", "'a',", "'b'", "item"],
    ]
    assert "Fill in the blanks: --columns user=___" in outcome.err.splitlines()


def test_two_columns_of_one_name():
    first, second = advised(save("user,item,rating,rating\nu,a,1,3\nu,b,2,4\n"), "two columns named")
    assert (first.events.ratings.tolist(), second.events.ratings.tolist()) == ([1, 2], [3, 4])


@pytest.mark.parametrize("bad", ["", "n/a", '"it\'s; $(bad), really"'])
def test_advice_on_a_value_that_is_no_number(bad):
    dropped, implicit = advised(save(f"user,item,stars\nu,a,4\nu,b,{bad}\nv,a,2\n"), r"line 3, column 3 \(stars\)")
    assert listed(dropped) == [("u", "a", 4), ("v", "a", 2)] and len(listed(implicit)) == 3


def test_advice_when_no_count_is_positive():
    (data,) = advised(save("user,item,qty\nu,a,-1\nu,b,0\n"), "no count is above 0")
    assert listed(data) == [("u", "a"), ("u", "b")]


def test_advice_on_encodings():
    for encoding, item, cause in (("shift_jis", "あ、", "is not UTF-8"), ("utf-16-le", "a", "NUL bytes")):
        name = save(f"user,item\nu,{item}\n".encode(encoding))
        with pytest.raises(RecgridError, match=f"{cause}.*--encoding"):
            data_of(name)
        assert list(data_of(name, encoding=encoding).item_ids) == [item]


def test_the_examples_and_demo_raise_none():
    demo = pd.DataFrame(listed(data_of("demo"))).to_csv(index=False, header=False)
    assert listed(read(demo)) == listed(data_of("demo"))
    assert len(data_of(ROOT / "docs/examples/orders.csv").events) > 250
