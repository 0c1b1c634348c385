"""Order, layouts, sparse matrices and the named sets that use them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers import data_of, listed
from recgrid import RecgridError
from saved import advised, read, save


def events(data):
    return listed(data, data.events)


def test_the_order_is_each_events_place_and_goes_on_through_the_test_file():
    train, test = (
        [("v", "b"), ("u", "b"), ("", "a"), ("u", "a"), ("u", "b")],
        pd.DataFrame({"user": ["w"], "item": "a"}),
    )
    data = data_of(train, test, ordered=True)
    assert events(data) == [("u", "a", 3), ("u", "b", 1), ("u", "b", 4), ("v", "b", 0)]
    assert listed(data, data.test) == [("w", "a", 5)]


def test_without_an_order_the_files_order_changes_nothing():
    rows = [("v", "b"), ("u", "b"), ("u", "a"), ("u", "b")]
    assert data_of(rows).events.order is None and events(data_of(rows)) == events(data_of(rows[::-1]))


@pytest.mark.parametrize(
    "content",
    [
        "u c a c\nv a\n",
        "u  c a c \r\n\r\nv a \r\n",
        "u\tc\ta\tc\nv\ta\t\t\n",
        "\ufeffu;c;a;c\nv;a;;\n;;;\n",
        "user_id,items\nu,c a c\nv,a\n",
        "u\tc,a,c\nv\ta\n",
    ],
)
def test_lists(content):
    Path("train.txt").write_bytes(content.encode())
    Path("test.txt").write_text("w a d\nx\n")
    data = data_of("train.txt", "test.txt", layout="lists")
    assert events(data) == [("u", "a", 1), ("u", "c", 0), ("u", "c", 2), ("v", "a", 3)]
    assert listed(data, data.test) == [("w", "a", 4), ("w", "d", 5)]
    assert any("dropped 1 rows with no user or no item" in note for note in data.notes)


def test_lists_in_a_workbook_or_a_data_frame():
    pd.DataFrame([["u", "c", "a"], ["v", "a", None]]).to_excel("a.xlsx", header=False, index=False)
    for source in ("a.xlsx", pd.DataFrame({"who": ["u", "v"], "what": [["c", "a"], ["a"]]})):
        assert events(data_of(source, layout="lists")) == [("u", "a", 1), ("u", "c", 0), ("v", "a", 2)]


@pytest.mark.parametrize("content", ["1 5 6 7 8\n2 5\n3 6 7\n", "user,items\n1,5 6 7 8\n2,5\n3,6 7\n"])
def test_lists_are_refused_with_their_flag(content):
    (data,) = advised(save(content), "--layout lists")
    assert [" ".join(event[:2]) for event in events(data)] == ["1 5", "1 6", "1 7", "1 8", "2 5", "3 6", "3 7"]


RATED = [("1", "101", 5), ("1", "104", 2), ("2", "102", 3), ("3", "103", 1)]


@pytest.mark.parametrize("empty", ["", "0", "NA"])
@pytest.mark.parametrize("corner", ["userId", ""])
def test_a_matrix_is_refused_with_its_flag(corner, empty):
    content = f"{corner},101,102,103,104\n1,5,_,_,2\n2,_,3,_,_\n3,_,_,1,_\n".replace("_", empty)
    (data,) = advised(save(content), "--layout matrix")
    assert listed(data) == RATED


def test_a_pivot_table_is_a_matrix():
    pivot = pd.DataFrame(RATED).pivot(index=0, columns=1, values=2).rename_axis(None)
    pivot.assign(Total=9).to_excel("a.xlsx", startrow=1, startcol=1)
    assert listed(data_of(pivot, layout="matrix")) == listed(data_of("a.xlsx", layout="matrix")) == RATED


def test_a_zero_beside_empty_cells_is_a_rating():
    assert listed(read("user,a,b\nu,0,\nv,,4\n", layout="matrix")) == [("u", "a", 0), ("v", "b", 4)]
    with pytest.raises(RecgridError, match=r"line 3, under 'b'.*'x' is not a number"):
        read("user,a,b\nu,0,\nv,,x\n", layout="matrix")


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_and_its_file(kind):
    matrix = kind(([4.0, 2.0, 0.0], ([0, 10, 2], [1, 0, 2])))
    sparse.save_npz("m.npz", matrix)
    assert listed(data_of(matrix)) == listed(data_of("m.npz")) == [("0", "1", 4), ("10", "0", 2)]
    assert matrix.nnz == 3 and listed(data_of(matrix > 0)) == [("0", "1"), ("10", "0")]


def test_an_npz_of_other_arrays_is_refused():
    np.savez("m.npz", values=[1, 2])
    with pytest.raises(RecgridError, match="save_npz"):
        data_of("m.npz")


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("RECGRID_DATA", str(tmp_path))

    def make(name):
        Path(name).mkdir()
        return Path(name)

    return make


def test_a_named_set_brings_its_order_and_credit(folder):
    (folder("ml-1m-seq") / "ml-1m.txt").write_text("1 9\n1 8\n")
    (folder("tafeng") / "tafeng_merged.json").write_text(json.dumps({"1": [[7, 5], [5]], "2": [[7]]}))
    assert events(data_of("ml-1m-seq")) == [("1", "8", 1), ("1", "9", 0)]
    baskets = data_of("tafeng")
    assert events(baskets) == [("1", "5", 0), ("1", "5", 1), ("1", "7", 0), ("2", "7", 0)]
    assert baskets.events.times is None and "Ta Feng" in baskets.notes[-1]


def test_a_fixed_test_part_gives_way_to_the_users_own(folder):
    gowalla = folder("gowalla")
    sparse.save_npz(gowalla / "gowalla_train.npz", sparse.csr_array(np.eye(2)))
    sparse.save_npz(gowalla / "gowalla_test.npz", sparse.csr_array([[0, 1.0], [0, 0]]))
    data = data_of("gowalla")
    assert (events(data), listed(data, data.test)) == ([("0", "0"), ("1", "1")], [("0", "1")])
    data = data_of("gowalla", pd.DataFrame({"user": [1], "item": [0]}))
    assert listed(data, data.test) == [("1", "0")]


def test_complete_journey_has_times_and_features_but_no_counts(folder):
    journey = folder("complete-journey")
    bought = {"household_id": [1, 2], "product_id": [5, 6], "quantity": [0, 9000]}
    pd.DataFrame(bought | {"transaction_timestamp": pd.to_datetime([1, 2], unit="s")}).to_parquet(
        journey / "transactions.parquet"
    )
    products = {"product_id": [5, 6], "department": ["tea", "fuel"], "product_type": ["GREEN TEA", "DIESEL"]}
    pd.DataFrame(products).to_parquet(journey / "products.parquet")
    pd.DataFrame({"household_id": [2], "age": ["65+"]}).to_parquet(journey / "demographics.parquet")
    data = data_of("complete-journey")
    assert events(data) == [("1", "5", 1), ("2", "6", 2)] and data.events.counts is None
    assert (data.item_features.attributes, data.user_features.attributes) == (("department",), ("age",))
    assert data.item_names.tolist() == ["GREEN TEA", "DIESEL"]


@pytest.mark.parametrize("header", ["", "basket_id,first,second,third\n"])
@pytest.mark.parametrize("spelt", ["i{}", "{}"])
def test_padded_baskets_are_refused_with_their_flag(header, spelt):
    baskets = [[spelt.format((line + at) % 5) for at in range(1 + line % 3)] for line in range(12)]
    rows = "".join(",".join([f"{line}", *basket, "", ""][:4]) + "\n" for line, basket in enumerate(baskets))
    (data,) = advised(save(header + rows), "--layout lists")
    assert {event[:2] for event in events(data)} == {
        (str(line), item) for line, basket in enumerate(baskets) for item in basket
    }


def test_baskets_with_no_number_are_told_to_take_one():
    with pytest.raises(RecgridError, match="put a number before each"):
        read("milk,tea,jam,,\ntea,jam,,,\nmilk,jam,tea,rye,egg\njam,,,,\n")


def test_none_leaves_out_a_named_sets_features(folder, cli):
    films = folder("ml-latest-small")
    save(
        "userId,movieId,rating\n" + "".join(f"{n % 9},{n % 7},{1 + n % 5}\n" for n in range(50)), films / "ratings.csv"
    )
    save("movieId,title,genres\n1,Up,Comedy|Drama\n", films / "movies.csv")
    assert data_of("ml-latest-small").item_features and not data_of("ml-latest-small", items="none").item_features
    config = save('dataset = "ml-latest-small"\nitems = "none"\n', "configs/a.toml")
    outcome = cli("--config", config, "--adapter", "popularity", "--split", "holdout", "--debug", "--no-charts")
    assert outcome.code == 0 and "movies.csv" not in outcome.err
