"""A column that only its name chose, while another could be meant, stops the run. Clean exports do not."""

import numpy as np
import pandas as pd
import pytest

from helpers import data_of
from saved import advised, counts, exported, shopping

SHOP = shopping()
USER, ITEM, LINE, ORDER = "u" + SHOP.person.astype(str), "p" + SHOP["product"].astype(str), SHOP.line, SHOP.order
STARS = pd.Series(np.random.default_rng(1).integers(1, 6, 240))
ALL = (30, 20, 240)


@pytest.mark.parametrize(
    ("chosen", "rival"),
    [
        ("customer_id", "customer_unique_id"),
        ("user_id", "MasterUserId"),
        ("customer_id", "email"),
        ("session_id", "household_id"),
    ],
)
def test_a_user_who_is_new_with_each_order(chosen, rival):
    name = exported(order_id=ORDER, **{chosen: ORDER + 900, rival: USER}, product_id=ITEM)
    people, orders = advised(name, f"both {chosen} and {rival} could be the user")
    assert (counts(people), counts(orders)) == (ALL, (120, 20, 240))


@pytest.mark.parametrize(
    "columns",
    [
        {"customer_name": SHOP.person % 7, "email": USER, "item": ITEM},
        {"user_id": LINE % 7, "customer_id": USER, "item": ITEM},
        {"user": USER, "product_name": SHOP["product"] % 7, "id_product": ITEM},
        {"user": USER, "track_name": SHOP["product"] % 7, "track_uri": ITEM},
    ],
    ids=" ".join,
)
def test_an_id_that_tells_more_apart(columns):
    finer, kept = advised(exported(**columns), "could be the")
    assert counts(finer) == ALL and 7 in counts(kept)


def test_a_user_who_is_known_only_after_a_login():
    name = exported(user_id=USER.where(SHOP.person < 6), user_pseudo_id=USER, item=ITEM)
    visitors, members = advised(name, "user_id is mostly empty")
    assert counts(visitors) == ALL and len(members.user_ids) == 6


@pytest.mark.parametrize(
    ("maker", "name"), [("artist", "track"), ("Author", "Title"), ("brand", "product_name"), ("year", "movie")]
)
def test_one_name_under_several_makers(maker, name):
    columns = {maker: 1990 + SHOP["product"] // 4, name: SHOP["product"] % 4}
    joined, merged = advised(exported(user=USER, **columns), f"{name} does not settle {maker}")
    assert (counts(joined), counts(merged)) == (ALL, (30, 4, 240))


def test_an_artist_beside_the_names_of_tracks():
    name = exported(user=USER, artist=SHOP["product"] // 4, track_name=SHOP["product"] % 4)
    assert list(map(counts, advised(name, "those of track_name"))) == [ALL, (30, 5, 240)]


@pytest.mark.parametrize("numbers", [LINE, LINE % 2 + 1], ids=["all lines", "each order's"])
def test_an_item_id_that_numbers_lines(numbers):
    columns = {"product_id": ITEM, "weight": SHOP["product"] / 2, "qty_ordered": STARS, "customer_id": USER}
    (data,) = advised(exported(item_id=numbers, order_id=ORDER, **columns), "item_id seems to number the lines")
    assert counts(data) == ALL and data.events.counts.sum() == STARS.sum()


def test_a_weight_that_describes_the_item():
    without, kept = advised(exported(user=USER, item=ITEM, weight=SHOP["product"] + 1), "weight never varies")
    assert without.events.counts is None and kept.events.counts.sum() == (SHOP["product"] + 1).sum()


@pytest.mark.parametrize("column", ["Clothing ID", "wine"])
@pytest.mark.parametrize("headlines", [LINE % 7, LINE.clip(upper=230), LINE], ids=["few", "many", "all"])
def test_the_headline_of_a_review(column, headlines):
    name = exported(user=USER, title="Nice " + headlines.astype(str), rating=STARS, **{column: ITEM})
    assert advised(name, "headline") == []
    (data,) = advised(name, "headline", fill=[4])
    assert counts(data) == ALL and data.events.ratings.sum() == STARS.sum()


@pytest.mark.parametrize("column", ["EVENT_VALUE", "review_score", "myRating"])
def test_ratings_under_another_name(column):
    rated, implicit = advised(exported(USER_ID=USER, ITEM_ID=ITEM, **{column: STARS}), f"{column} may hold ratings")
    assert rated.events.ratings.sum() == STARS.sum() and implicit.events.ratings is None


def test_the_day_on_which_a_user_signed_up():
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(SHOP.person, "D")
    ordered, kept = advised(exported(user=USER, item=ITEM, created_at=joined, order_date=SHOP.moment), "never varies")
    assert (len(set(ordered.events.times)), len(set(kept.events.times))) == (120, 30)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("is_recommended", "true", "false"),
        ("voted_up", 1, 0),
        ("recommendation", "Recommended", "Not Recommended"),
        ("event_type", "view", "remove_from_cart"),
        ("event", "Product Added", "Product Removed"),
        ("action", "like", "dislike"),
        ("status", "liked", "disliked"),
        ("is_disliked", "no", "yes"),
        ("feedback", "THUMBS_UP", "THUMBS_DOWN"),
    ],
)
@pytest.mark.parametrize("columns", [None, "user=1,item=2"])
def test_rows_that_tell_against_an_item(column, good, bad, columns):
    name = exported(user=USER, item=ITEM, hours=STARS, **{column: np.where(LINE % 3, good, bad)})
    dropped, kept = advised(name, f"80 rows whose {column} is .* would count as likes; give --where", columns=columns)
    assert (len(dropped.events), len(kept.events)) == (160, 240)


def test_advice_that_comes_to_name_both_ids_keeps_the_other_roles():
    columns = {"artist": SHOP["product"] // 4, "track": SHOP["product"] % 4, "date": SHOP.moment, "plays": STARS}
    data, _ = advised(exported(who=USER, **columns), "does not settle", columns="user=who")
    assert counts(data) == ALL and data.events.counts.sum() == STARS.sum() and len(set(data.events.times)) == 120


def test_a_till_names_its_baskets_and_never_its_clock():
    name = exported(Date=SHOP.moment.dt.date, Time=SHOP.moment.dt.time, Transaction=ORDER, Item=ITEM)
    (data,) = advised(name, "no user column")
    assert counts(data) == (120, 20, 240) and len(set(data.events.times)) == 120


def test_lists_that_were_written_as_text():
    name = exported(session_id=LINE, item_id=[f"[{line % 7}, {line % 5}]" for line in LINE])
    assert len(advised(name, "lists or records, written as text; take them apart with a .sql query")[0].events) == 240


CLEAN = {
    "attributes of the customer": {"order_id": ORDER, "customer_id": USER, "customer_group_id": SHOP.person % 3},
    "a second id": {"customer_id": USER, "customer_unique_id": USER + "x", "email": USER + "@example.org"},
    "sessions and households": {"user_id": USER, "session_id": ORDER, "household_id": SHOP.person // 2},
    "variants": {"item_id": ITEM, "product_id": SHOP["product"] // 2},
    "tracks of one artist each": {"track": ITEM, "artist": SHOP["product"] // 4},
    "films": {"title": ITEM, "rating": STARS, "genre_id": SHOP["product"] % 3, "age": SHOP.person, "review": LINE},
    "films on devices": {"title": ITEM, "device_id": STARS},
    "scores of others": {"avg_rating": SHOP["product"] % 5, "credit_score": SHOP.person % 9, "start_hour": STARS},
    "orders that were cancelled": {"order_status": np.where(LINE % 9, "delivered", "canceled")},
    "takings": {"value": LINE * 1.5},
    "a funnel": {"event_type": np.array(["view", "cart", "purchase"])[LINE % 3], "user_type": "returning"},
    "returns that subtract": {"qty": np.where(LINE % 9, 2, -1), "type": np.where(LINE % 9, "sale", "return")},
    "a like beside a click": {"is_click": LINE % 2, "is_like": (LINE % 8 == 1) * 1},
    "a verdict beside a rating": {"rating": STARS, "recommended": STARS > 2},
    "weights of edges": {"weight": STARS},
    "a duration": {"date": SHOP.moment.dt.date, "time": STARS, "watch_time": "00:03:10"},
}


@pytest.mark.parametrize("case", CLEAN)
def test_a_clean_export_raises_no_doubt(case):
    columns = CLEAN[case]
    user = {} if {"customer_id", "user_id"} & columns.keys() else {"user": USER}
    item = {} if {"item_id", "track", "title"} & columns.keys() else {"item": ITEM}
    assert counts(data_of(exported(**user, **item, **columns))) == ALL


@pytest.mark.parametrize(
    ("user", "item"), [("Member_number", "itemDescription"), ("id_student", "id_course"), ("ID_USER", "product_desc")]
)
def test_rarer_names_are_found(user, item):
    assert counts(data_of(exported(note=LINE % 2, **{item: ITEM, user: USER}))) == ALL
