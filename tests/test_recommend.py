import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import REGISTRY, SMALL, all_scores, data_of, fitted, frame, train_of
from recgrid import RecgridError
from recgrid.contract.needs import missing_library

FILMS = {
    "1": "Alien (1979)",
    "2": "Aliens (1986)",
    "3": "Matrix, The (1999)",
    "4": "Heat (1995)",
    "5": "Heat (1972)",
    "6": "Alien Dawn",
}
ITEMS = pd.DataFrame({"id": list(FILMS), "title": list(FILMS.values())})
SEEN = frame([(user, item) for user, items in {"u": "12", "v": "123", "w": "345", "x": "1"}.items() for item in items])


def like(*titles, adapter="itemcf"):
    return recgrid.recommend(SEEN, adapter, items=ITEMS, like=titles)


def test_lists_are_the_best_unseen_items_and_need_no_results_folder():
    train = train_of(data_of(SMALL))
    scores = np.where(train.matrix.toarray(), -np.inf, all_scores(fitted("ease", train), train))
    lists = recgrid.recommend(SMALL, "ease", user=["u007", "u003"], top=4)
    assert lists["item"].tolist() == [train.item_ids[item] for user in (7, 3) for item in np.argsort(-scores[user])[:4]]
    assert lists["rank"].tolist() == [1, 2, 3, 4] * 2 and not list(Path().iterdir())


def test_reasons_are_true_contributions_or_labelled_similarities():
    first = like("Alien", "the matrix").iloc[0]
    assert (first["title"], first["basis"]) == ("Aliens (1986)", "contributions")
    assert first["because"] == "Alien (1979) (+0.816); Matrix, The (1999) (+0.5)"
    assert first["score"] == pytest.approx(2 / 6**0.5 + 1 / 4**0.5)
    other = like("1", "3", adapter="usercf").iloc[0]
    assert (other["because"], other["basis"]) == ("Alien (1979); Matrix, The (1999)", "most similar")


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("Heat", r'ambiguous; did you mean "Heat \(1995\)" \(id 4\), "Heat \(1972\)"'),
        ("Matricks", "did you mean.*Matrix"),
        ("zzz", "not an item"),
    ],
)
def test_a_near_miss_or_an_ambiguous_title_lists_the_candidates(title, message):
    with pytest.raises(RecgridError, match=message):
        like(title)


def test_only_content_models_recommend_new_stock():
    new = like("Alien", adapter="tfidf").query("new")
    assert new[["title", "because"]].to_numpy().tolist() == [["Alien Dawn", "Alien (1979)"]]
    assert not like("Alien", adapter="popularity")["new"].any()


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("name", REGISTRY.adapters)
def test_every_adapter_serves_a_new_person(name):
    if reason := missing_library(REGISTRY.adapters[name]()):
        pytest.skip(reason)
    liked = [f"i0{n}" for n in range(6)]
    seen = "allow" if name == "buy-again" else "hide"
    lists = recgrid.recommend(SMALL, name, like=liked, top=3, seen=seen)
    assert len(lists) == 3 and len(set(lists["item"]) & set(liked)) == (3 if seen == "allow" else 0)


def test_explore_is_seeded_and_zero_is_the_plain_list():
    def items(**options):
        lists = recgrid.recommend(SMALL, "ease", top=3, **options)
        return lists.query("user == 'u005'")["item"].tolist()

    assert items(user="u005", explore=0) == items(user="u005", explore=1e-9) == items(user="u005")
    assert items(user="u005", explore=0.9) == items(all_users=True, explore=0.9) != items(user="u005")


def test_exports_stream_every_user_and_spare_other_files(cli, monkeypatch):
    monkeypatch.setattr("recgrid.serving.lists.BATCH_ENTRIES", 70)
    words = ("recommend", "--dataset", SMALL, "--adapter", "popularity", "--all-users", "--out")
    assert [cli(*words, name).code for name in ("a.csv", "a.parquet", "a.csv", "a.parquet", "a.txt")] == [0, 0, 0, 0, 2]
    table = pd.read_parquet("a.parquet")
    assert len(table) == 1200 and table["item"].tolist() == pd.read_csv("a.csv")["item"].tolist()
    Path("orders.csv").write_text("user,item\n")
    assert cli(*words, "orders.csv").code == 2 and Path("orders.csv").read_text() == "user,item\n"


def test_hostile_text_stays_text_in_lists(cli):
    hostile = ["=1+1", "<script>", "a|b", "[bold]", "\x1b[2J"]
    Path("a.json").write_text(
        json.dumps([{"user": "@u", "item": "x"}] + [{"user": "v", "item": i} for i in ["x", *hostile]])
    )
    words = ("recommend", "--dataset", "a.json", "--adapter", "itemcf", "--user", "@u")
    shown = cli(*words).out
    assert all(text in shown for text in hostile[:4]) and "\x1b" not in shown
    cli(*words, "--out", "a.csv")
    table = pd.read_csv("a.csv")
    assert set(table["item"]) == {"'=1+1", *hostile[1:]} and set(table["user"]) == {"'@u"}


def test_pipe_separated_latin_1_gives_the_same_list():
    table = SEEN.assign(item=SEEN["item"].map(FILMS).str.replace("Aliens", "Aliéns"))
    table.to_csv("a.csv", index=False)
    table.to_csv("b.txt", index=False, header=False, sep="|", encoding="iso-8859-1")
    first, second = (recgrid.recommend(name, "itemcf:neighbours=history", like="Alien") for name in ("a.csv", "b.txt"))
    assert first.equals(second) and first["title"][0] == "Aliéns (1986)"


@pytest.mark.parametrize("where", ["item!=4,6", "kind!=old"])
def test_an_item_that_where_dropped_is_no_new_stock(where):
    events = SEEN.assign(kind=np.where(SEEN["item"] == "4", "old", "now"))
    lists = recgrid.recommend(events, "tfidf", items=ITEMS, like=["5", "1"], where=[where])
    assert set(lists["item"]) == {"2", "3"} | ({"6"} if where == "kind!=old" else set())


def test_a_title_that_the_catalogue_spells_otherwise_is_no_new_stock():
    owned = {"u": ["Half Life 2", "Sid Meiers Pirates"], "v": ["Half Life 2", "C", "Doom"], "w": ["Doom", "C"]}
    events = frame([(user, game) for user, games in owned.items() for game in games])
    names = ["HALF-LIFE 2", "Sid Meier's Pirates!", "Half-Life 3", "C++", "DOOM", "doom"]
    catalogue = pd.DataFrame({"name": names, "genres": "game"})
    lists = recgrid.recommend(events, "tfidf", items=catalogue, user=["u"])
    assert set(lists.query("new")["item"]) == {"Half-Life 3", "C++", "DOOM", "doom"}


def test_a_poor_join_by_titles_stops_until_its_column_is_named():
    events = frame([(f"u{number % 7}", f"The Game {number}") for number in range(30)])
    names = [f"The Game {number}" if number < 9 else f"Game {number}, The" for number in range(30)]
    catalogue = pd.DataFrame({"name": names, "genres": "game"})
    with pytest.raises(RecgridError, match=r"covers 9 of 30 items.* --item-columns id=name to keep"):
        recgrid.fit(events, "tfidf", items=catalogue)
    assert recgrid.recommend(events, "tfidf", items=catalogue, item_columns="id=name", user=["u0"])["new"].any()


@pytest.mark.parametrize("name", ["shop.recgrid", "model", "model.zip"])
def test_a_model_in_the_data_folder_is_passed_over(name):
    Path("shop").mkdir()
    SEEN.to_csv("shop/events.csv", index=False)
    first = recgrid.fit("shop", "itemcf", out=f"shop/{name}").recommend(user=["x"])
    pd.testing.assert_frame_equal(recgrid.fit("shop", "itemcf").recommend(user=["x"]), first)
