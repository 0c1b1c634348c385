"""Features files."""

import numpy as np
import pandas as pd
import pytest

from helpers import data_of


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
            "aisle": [f"a{item % 4}" for item in items],
            "town": [f"t{user % 5}" for user in users],
        }
    )


def test_an_export_gives_only_the_columns_that_describe_the_item_or_the_user(export):
    export.to_csv("all.csv", index=False)
    data = data_of("all.csv", items="all.csv", users="all.csv")
    assert (data.item_features.attributes, data.user_features.attributes) == (("aisle",), ("town",))
    assert data.item_features.titles is None and "describe events: user, rating, title, tags, town" in data.notes[-1]


def test_an_export_is_known_under_other_names_or_none(export):
    assert data_of(export, items=export.rename(columns={"user": "Kunde"})).item_features.attributes == ("aisle",)
    export.to_csv("all.csv", index=False, header=False)
    data = data_of("all.csv", items="all.csv", columns="user=1,item=2")
    assert data.item_features.attributes == ("column 6",)


def test_an_export_cut_to_one_line_for_each_item_still_names_no_user(export):
    cut = export.drop(columns=["title", "tags"]).drop_duplicates("item")
    assert data_of(export, items=cut).item_features.attributes == ("aisle",)


def test_small_numbers_that_happen_to_be_user_ids_stay_features():
    everyone = [(user, item) for user in range(5) for item in range(8)]
    items = pd.DataFrame({"item": range(8), "shelf": [0, 1, 2, 3] * 2})
    assert data_of(everyone, items=items).item_features.attributes == ("shelf",)
