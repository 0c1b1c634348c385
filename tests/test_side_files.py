"""Features files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import data_of
from recgrid import RecgridError
from saved import advised, read, save


@pytest.fixture
def export():
    """Orders in which `aisle` describes the item, `town` the user, and the rest the event."""
    random = np.random.default_rng(0)
    users, items = random.integers(30, size=200), random.integers(40, size=200)
    return pd.DataFrame(
        {
            "user": [f"u{user}" for user in users],
            "item": [f"i{item}" for item in items],
            "rating": random.integers(1, 6, 200),
            "title": [f"review {number}" for number in range(200)],
            "tags": [f"u{user}|i{item}" for user, item in zip(users, items, strict=True)],
            "remark": ["late"] + [""] * 199,
            "aisle": [f"a{item % 4}" for item in items],
            "town": [f"t{user % 5}" for user in users],
        }
    )


def test_an_export_gives_only_the_columns_that_describe_the_item_or_the_user(export):
    export.to_csv("all.csv", index=False)
    data = data_of("all.csv", items="all.csv", users="all.csv")
    assert (data.item_features.attributes, data.user_features.attributes) == (("aisle",), ("town",))
    assert (
        data.item_features.titles is None
        and "describe events: user, rating, title, tags, remark, town" in data.notes[-2]
    )


def test_an_export_is_known_under_other_names_or_none(export):
    assert data_of(export, items=export.rename(columns={"user": "Kunde"})).item_features.attributes == ("aisle",)
    export.to_csv("all.csv", index=False, header=False)
    data = data_of("all.csv", items="all.csv", columns="user=1,item=2")
    assert data.item_features.attributes == ("column 7",)


def test_an_export_cut_to_one_line_for_each_item_still_names_no_user(export):
    cut = export.drop(columns=["title", "tags", "remark"]).drop_duplicates("item")
    assert data_of(export, items=cut).item_features.attributes == ("aisle",)


def test_two_frames_with_no_names_are_not_one_export():
    data = data_of(pd.DataFrame([("u", "a"), ("v", "b")]), items=pd.DataFrame([("a", "Tea"), ("b", "Jam")]))
    assert list(data.item_features.titles) == ["Tea", "Jam"]


def test_small_numbers_that_happen_to_be_user_ids_stay_features():
    everyone = [(user, item) for user in range(5) for item in range(8)]
    items = pd.DataFrame({"item": range(8), "shelf": [0, 1, 2, 3] * 2})
    assert data_of(everyone, items=items).item_features.attributes == ("shelf",)


def test_side_features_are_typed_merged_and_optional():
    Path("items.csv").write_text(
        "Name,item_id,Maker,Genres,Price,Description\n"
        "Alpha,a,Acme,x|y,9.5,A long and winding text\n"
        "Alpha 2,a,Other,y|z,1,Other words\nBeta,b,Acme,,n/a,\nStock,q,Z,x,3,\n"
    )
    data = data_of([("u", "a"), ("u", "b"), ("u", "c")], items="items.csv")
    features = data.item_features
    assert list(features.titles) == ["Alpha", "Beta", ""] and list(features.categories["Maker"]) == ["Acme", "Acme", ""]
    assert (
        list(features.tags["Genres"]) == ["x|y|z", "", ""]
        and features.documents()[0] == "Alpha A long and winding text"
    )
    assert np.array_equal(features.numbers["Price"], [9.5, np.nan, np.nan], equal_nan=True)
    assert "1 repeated ids merged; covers 2 of 3 items" in data.notes[-1]
    with pytest.raises(RecgridError, match="no id in items.csv is one of the data's users"):  # noqa: RUF043
        data_of([("u", "a")], users="items.csv")


@pytest.mark.parametrize("cells", [('"x, y"', '"y,z"'), ("x;y", "y; z"), ("\"['x', 'y']\"", "\"['y', 'z']\"")])
def test_tags_as_people_list_them(cells):
    items = save("id,genre\na,{}\nb,{}\n".format(*cells), "items.csv")
    assert list(data_of([("u", "a"), ("u", "b")], items=items).item_features.tags["genre"]) == ["x|y", "y|z"]


@pytest.mark.parametrize("cells", [("1,200.5", "3"), ("1.200,5", "3"), ("$1,200.50", "$3"), ("1200.5 kg", "3 kg")])
def test_numbers_as_people_write_them(cells):
    items = pd.DataFrame({"id": ["a", "b"], "price": cells})
    assert list(data_of([("u", "a"), ("u", "b")], items=items).item_features.numbers["price"]) == [1200.5, 3]


def test_slips_and_spreadsheet_errors_do_not_change_a_columns_meaning():
    content = (
        "id,name,aisle,tags,price,added\n,,,,EUR,\n"
        "a,Rye\xa0bread,Food,x|Y,1,13/01/1970\nb,Jam,FOOD.,y,#DIV/0!,\nc,Tea,Food,y,3,02/01/1970\n"
    )
    features = data_of([("u", "a"), ("u", "b"), ("u", "c")], items=save(content)).item_features
    assert features.titles[0] == "Rye bread" and list(features.categories["aisle"]) == ["Food"] * 3
    assert list(features.tags["tags"]) == ["x|y", "y", "y"]
    np.testing.assert_equal(features.numbers, {"price": [1, np.nan, 3], "added": [12 * 86_400, np.nan, 86_400]})


def test_addresses_records_and_second_ids_are_no_features():
    records = [
        {
            "shelf": f"s{number % 2}",
            "url": f"https://shop.example/{number % 3}",
            "photos": [{"small": "a.jpg"}],
            "barcode": f"X{number}",
            "tags": ["a", None],
            "sku": number,
        }
        for number in range(30)
    ]
    pd.DataFrame(records).to_parquet("items.parquet")
    for items in (save(json.dumps(records), "items.json"), "items.parquet"):
        data = data_of([("u", 1), ("u", 2)], items=items)
        assert data.item_features.attributes == ("shelf", "tags") and list(data.item_features.tags["tags"]) == ["a"] * 2
        assert "not read: url, photos, barcode" in data.notes[-1]


def test_ids_that_were_exported_as_floats_still_join():
    items = save("shelf,item_id\nx,1.0\ny,2.0\nz,\n", "items.csv")
    data = data_of([("u", 1), ("u", 2)], items=items)
    assert list(data.item_features.categories["shelf"]) == ["x", "y"] and "dropped 1 rows with no id" in data.notes[-1]


def test_a_side_file_has_roles_of_its_own():
    events, items = [("u", "a"), ("v", "b")], save("Regal,Artikel Nr,Bezeichnung,Preis\nx,a,Tee,1\ny,b,Brot,2\n")
    (data,) = advised(events, "seem to be in Artikel Nr", items=items)
    assert list(data.item_features.categories["Regal"]) == ["x", "y"]
    data = data_of(events, items=items, item_columns="id=2,title=Bezeichnung")
    assert list(data.item_features.titles) == ["Tee", "Brot"]
    (data,) = advised(events, "seem to be in Kunde", users=pd.DataFrame({"Ort": ["x"], "Kunde": ["v"]}))
    assert list(data.user_features.categories["Ort"]) == ["", "x"]
    with pytest.raises(RecgridError, match="--item-columns needs --items"):
        data_of(events, item_columns="id=1")


def test_an_items_file_settles_which_column_is_the_item():
    items = pd.DataFrame({"store": ["s", "t"], "title": ["Lamp", "Desk"], "parent_asin": ["P1", "P2"]})
    data = read("user_id,asin,parent_asin\nu,A1,P1\nv,A2,P1\nv,A3,P2\n", items=items)
    assert (list(data.item_ids), list(data.item_features.titles)) == (["P1", "P2"], ["Lamp", "Desk"])


def test_titles_from_the_events_are_the_commonest_and_fill_an_items_files_gaps():
    content = "user,item,label\nu,a,damaged\nv,a,Tea\nw,a,Tea\nu,b,\nv,b,\nw,b,Jam\n"
    assert list(read(content, columns="title=label").item_features.titles) == ["Tea", "Jam"]
    items = pd.DataFrame({"item": ["a"], "title": ["Green tea"]})
    assert list(read(content, columns="title=label", items=items).item_features.titles) == ["Green tea", "Jam"]


def test_tags_that_come_in_equal_numbers_are_not_taken_for_columns():
    Path("items.csv").write_text("item,labels\na,x|y|z\nb,x|w|z\n" + "".join(f"c{n},w|y|z\n" for n in range(30)))
    assert list(data_of([("u", "a"), ("u", "b")], items="items.csv").item_features.tags["labels"]) == ["x|y|z", "w|x|z"]


def purchases():
    """Each user's items are pure chance."""
    random = np.random.default_rng(0)
    pairs = {"user": np.repeat(np.arange(400), 4), "item": random.integers(40, size=1600)}
    return pd.DataFrame(pairs).astype(str).radd(pd.Series({"user": "u", "item": "i"}))


@pytest.mark.parametrize("blank", [0.12, 0.7])
@pytest.mark.parametrize(
    "spelt",
    [
        lambda items: items,
        lambda items: items.str.upper(),
        lambda items: "Thing " + items,
        lambda items: "Unknown to the data: " + items,
        lambda items: items + "|" + items.shift(fill_value="i0"),
    ],
    ids=["ids", "capitals", "titles", "other names", "lists"],
)
def test_a_column_that_names_a_users_own_items_is_not_read(spelt, blank):
    events, random = purchases(), np.random.default_rng(1)
    last = events.groupby("user")["item"].last()
    users = pd.DataFrame(
        {
            "last": spelt(last).mask(random.random(400) < blank),
            "advertised": spelt(pd.Series(random.permutation(last), last.index)),
            "town": random.choice(list("ABCDEFGHIJKL"), 400),
        }
    )
    items = pd.DataFrame({"item": last.unique(), "title": "Thing " + last.unique()})
    data = data_of(events, users=users, items=items)
    assert set(data.user_features.attributes) == {"advertised", "town"} and "describe events: last" in data.notes[-1]


def test_nor_is_one_that_names_an_items_own_users():
    events = purchases()
    buyers = events.groupby("item")["user"].last()
    items = pd.DataFrame({"buyer": buyers.mask(np.arange(40) % 4 == 0), "shelf": list("xy") * 20})
    assert data_of(events, items=items).item_features.attributes == ("shelf",)


@pytest.mark.parametrize("column", ["cuisine", "category_id"])
def test_a_row_for_each_value_gives_tags(column):
    items = pd.DataFrame({"item": list("aabb"), column: ["Thai", "Bar", "Bar", ""], "town": list("xxyy")})
    features = data_of([("u", "a"), ("u", "b")], items=items).item_features
    assert list(features.tags[column]) == ["Bar|Thai", "Bar"] and list(features.categories["town"]) == ["x", "y"]
