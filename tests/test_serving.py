"""A fitted model's lists: for users, histories and items, under filters."""

import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

import recgrid
from helpers import SMALL, all_scores, data_of, fitted, frame, listed, train_of
from recgrid import RecgridError
from recgrid.cell import score
from test_recommend import ITEMS, SEEN

DATA = data_of(SMALL)
TRAIN, IDS = train_of(DATA), DATA.item_ids


@pytest.fixture(scope="module")
def models():
    return {name: recgrid.fit(SMALL, name) for name in ("ease", "itemcf:k=3", "rules", "implicit-bpr")}


@pytest.fixture
def films():
    return recgrid.fit(SEEN, "itemcf", items=ITEMS, out="m.recgrid")


@given(
    name=st.sampled_from(["ease", "itemcf:k=3", "rules", "implicit-bpr"]),
    history=st.lists(st.sampled_from(IDS), max_size=4),
    exclude=st.sets(st.sampled_from(IDS), max_size=20),
    only=st.none() | st.sets(st.sampled_from(IDS), min_size=25),
)
def test_filtered_lists_stay_full_and_keep_the_unfiltered_order(models, name, history, exclude, only):
    whole = models[name].recommend(history=history, top=len(IDS))
    left = [item for item in whole["item"] if item not in exclude and (only is None or item in only)]
    lists = models[name].recommend(history=history, exclude=exclude, only=only)
    assert lists["item"].tolist() == left[:10] and len(whole) == len(IDS) - len(set(history))
    assert ((lists["basis"] == "popular") == lists["score"].isna()).all()


def test_a_history_gets_the_sums_of_its_items_weights_with_the_largest_as_reasons(models):
    weights = fitted("ease", TRAIN).weights
    scores = weights[[3, 9, 20]].sum(axis=0)
    scores[[3, 9, 20]] = -np.inf
    best = np.argsort(-scores)[:4]
    lists = models["ease"].recommend(history=["i09", "i03", "nothing known", "i20"], top=4)
    assert lists["item"].tolist() == IDS[best].tolist() and np.allclose(lists["score"], scores[best])
    strongest = max([3, 9, 20], key=lambda item: weights[item, best[0]])
    assert lists["because"][0].startswith(
        f"{DATA.item_features.titles[strongest]} ({weights[strongest, best[0]]:+.3g})"
    )


@pytest.mark.parametrize("name", ["ease", "rules"])
def test_users_own_events_as_histories_give_their_own_lists_in_any_batches(models, name, monkeypatch):
    own = models[name].recommend(all_users=True, top=3)
    monkeypatch.setattr("recgrid.serving.lists.BATCH_ENTRIES", 50)
    events = frame(listed(DATA, DATA.events)).sample(frac=1, random_state=0)
    theirs = models[name].recommend(histories=events, top=3)
    assert theirs["user"].equals(own["user"]) and np.allclose(theirs["score"], own["score"], equal_nan=True)


def test_the_order_of_a_history_counts_and_is_the_files_where_it_has_no_times(models):
    def first(history):
        return models["rules"].recommend(history=history)["score"].tolist()

    Path("baskets.csv").write_text("Order No;SKU\r\nA;i01\r\nB;i20\r\nA;i20\r\nB;i01\r\nC;new\r\n")
    lists = models["rules"].recommend(histories="baskets.csv").groupby("user")
    assert lists.get_group("A")["score"].tolist() == first(["i01", "i20"]) != first(["i20", "i01"])
    assert lists.get_group("B")["score"].tolist() == first(["i20", "i01"])
    assert set(lists.get_group("C")["basis"]) == {"popular"}


def test_a_model_that_knows_only_its_users_answers_by_the_most_similar_ones(capsys):
    likes, scores = TRAIN.matrix.toarray(), all_scores(fitted("surprise-svd", TRAIN), TRAIN)

    def cosines_of(history):
        return likes[:, history].sum(axis=1) / np.sqrt(len(history) * likes.sum(axis=1).clip(1))

    histories = (list(range(first, 60, 7)) for first in range(7))
    history = next(each for each in histories if np.diff(np.sort(cosines_of(each))[-21:-19]) > 0)  # no tie at the end
    cosines, lists = cosines_of(history), recgrid.fit(SMALL, "surprise-svd").recommend(history=IDS[history], top=60)
    expected = np.average(scores, axis=0, weights=np.where(cosines >= np.sort(cosines)[-20], cosines, 0))
    np.testing.assert_allclose(lists.sort_values("item")["score"], np.delete(expected, history), rtol=1e-6)
    assert "20 most similar users" in capsys.readouterr().err


def test_an_unknown_user_gets_the_most_popular_items_labelled_so(films, cli):
    lists = films.recommend(user=["x", "nobody"], top=2).query("user == 'nobody'")
    assert lists[["item", "basis"]].iloc[0].tolist() == ["1", "popular"] and len(lists) == 2
    outcome = cli("recommend", "--model", "m.recgrid", "--user", "nobody")
    assert "Alien (1979) [1] (popular)" in outcome.out and "unknown" in outcome.err


@pytest.mark.parametrize(
    "content",
    [
        b"2\n3\n",
        b"\xef\xbb\xbfitem_id\r\n2\r\n\r\n 3 \r\n",
        b'"2","gone, sadly"\n"3",x\n"77",x\n',
        b"Qty;SKU\n1;2\n4;3.0\n",
        b"stock,sku\n4,2\n5,3\n",
        b"qty,code\n4,2\n5,3\n",
        b"2, 3\n",
        b"2,Aliens (1986)\n3,x\n",
        b",0\n0,2\n1,3\n",
        b"Aliens (1986)\nmatrix, the (1999)\n",
        b'title\n"Matrix, The (1999)"\nAliens (1986)\n',
        "id\tname\n2\tAliéns\n3\tx\n".encode("utf-16"),
    ],
)
def test_a_list_of_items_is_read_as_people_save_it(films, content):
    Path("gone.csv").write_bytes(content)
    assert set(films.recommend(user="x", exclude="gone.csv")["item"]) == {"4", "5"}
    assert set(films.recommend(user="x", only="gone.csv")["item"]) == {"2", "3"}


def test_it_may_also_be_a_workbook_a_frame_or_empty(films):
    table = pd.DataFrame({"product": [2, 3]})
    table.to_excel("gone.xlsx", index=False)
    table.to_parquet("gone.parquet")
    Path("none.csv").touch()
    for gone in ("gone.xlsx", "gone.parquet", table, table["product"], [2, 3]):
        assert set(films.recommend(user="x", exclude=gone)["item"]) == {"4", "5"}
    assert len(films.recommend(user="x", exclude="none.csv")) == 4


def test_a_list_whose_item_column_is_in_doubt_is_refused(films):
    Path("stock.csv").write_text("2,4\n3,5\n")
    with pytest.raises(RecgridError, match="cannot tell which column"):
        films.recommend(user="x", only="stock.csv")


def test_a_history_with_no_like_left_is_marked_so_and_a_repeat_is_called_one():
    model = recgrid.fit(f"{SMALL}:ratings=false:repeats=0.3", "buy-again")
    Path("baskets.csv").write_text("basket,item,quantity\na,i01,2\na,i01,-2\nb,i01,1\n")
    firsts = model.recommend(histories="baskets.csv", top=1)
    assert firsts[["user", "basis"]].to_numpy().tolist() == [["a", "no history"], ["b", "repeat"]]
    Path("baskets.csv").write_text("cart_id,sku\na,i01\n")
    assert set(model.recommend(histories="baskets.csv")["user"]) == {"a"}


def test_python_values_are_taken_or_refused_as_flags_are(films):
    assert films.similar(1.0).equals(films.similar("1"))
    for slip in ({"explore": 50}, {"all_users": True}, {"k": 3}, {"top": 3.0}):
        with pytest.raises(RecgridError):
            films.recommend(user="x", **slip)
    with pytest.raises(RecgridError, match="did you mean 'item'"):
        films.similar(items=["1"])


def test_ids_that_a_spreadsheet_has_shortened_are_refused():
    model = recgrid.fit(SEEN.assign(item="00" + SEEN["item"]), "itemcf")
    with pytest.raises(RecgridError, match="'2' where the model has '002'"):
        model.recommend(user="x", exclude=["2"])


def test_similar_items_are_the_models_own_or_else_those_of_the_same_audience(models, films, cli):
    weights = fitted("ease", TRAIN).weights[7]
    own = models["ease"].similar("i07", top=3, exclude=IDS[[weights.argmax()]])
    assert own["similar"].tolist() == IDS[np.argsort(-weights)[1:4]].tolist() and set(own["basis"]) == {"model"}
    first = recgrid.fit(SEEN, "popularity", items=ITEMS).similar("alien").iloc[0]
    assert first[["title", "similar_title", "basis"]].tolist() == ["Alien (1979)", "Aliens (1986)", "audience"]
    assert first["score"] == pytest.approx(2 / ((3 + 5) * (2 + 5)) ** 0.5)
    assert (
        "Like Alien (1979) [1]\n  1    0.8165  Aliens" in cli("similar", "--model", "m.recgrid", "--item", "Alien").out
    )
    assert cli("similar", "--model", "m.recgrid", "--all-items", "--out", "like.csv").code == 0
    table = pd.read_csv("like.csv")
    assert table["item"].nunique() == 5 and (table["item"] != table["similar"]).all()
    assert cli("recommend", "--model", "m.recgrid", "--all-users", "--out", "like.csv").code == 2


def test_threads_share_a_model(models):
    blend = recgrid.fit(SMALL, ["ease", "rules"], blend=True)
    for model in (blend, models["ease"]):
        with ThreadPoolExecutor(4) as pool:
            lists = list(pool.map(lambda item, own=model: own.recommend(history=[item]), IDS[:12]))
        assert all(own.equals(model.recommend(history=[item])) for own, item in zip(lists, IDS, strict=False))


def global_state():
    import torch

    generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    return generators, sys.stdout, sys.stderr, torch.get_num_threads(), threadpool_info(), dict(os.environ)


@pytest.mark.parametrize(
    "members", [["multvae:epochs=2"], ["implicit-als"], ["ease", "rules"], ["knn", "mean"]], ids=str
)
def test_while_a_model_serves_no_global_state_is_other_than_its_hosts(members, monkeypatch):
    recgrid.fit("demo:order=0.4", members, blend=len(members) > 1, out="m.recgrid")
    model, during, checked = recgrid.load("m.recgrid", threads=2), [], score._checked
    monkeypatch.setattr(score, "_checked", lambda *given: during.append(global_state()) or checked(*given))
    random.random(), np.random.random()
    before = global_state()
    model.recommend(all_users=True), model.recommend(history=["i001"]), model.similar("i001")
    assert len(during) > 2 and all(state == before for state in [*during, global_state()])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("recommend --user x", "--model FILE, or else"),
        ("recommend --model m.recgrid --dataset demo --user x", "--model FILE, or else"),
        ("recommend --model m.recgrid --user x --relevant 4", "--relevant was settled"),
        ("recommend --model m.recgrid --user x --only other.csv", "leave no item"),
        ("recommend --model m.recgrid --histories other.csv", "knows no item"),
        ("recommend --model m.recgrid --user x --exclude absent.csv", "no such file"),
        ("similar --model m.recgrid", "--all-items"),
        ("fit --dataset demo --adapter ease", "--out"),
        ("fit --dataset demo --out x.recgrid", "--adapter ease"),
        ("fit --dataset demo --adapter ease:reg=1,2 --out x.recgrid", "--blend"),
    ],
)
def test_a_slip_gets_its_advice(films, cli, words, message):
    Path("other.csv").write_text("user,item\na,p\nb,q\n")
    outcome = cli(*words.split())
    assert outcome.code == 2 and message in outcome.err


REGIONS = frame(
    [
        (f"{side}{n}", f"{side}-thing{(n + k) % 4}")
        for side, size in (("n", 40), ("s", 12))
        for n in range(size)
        for k in range(3)
    ]
)


@pytest.mark.parametrize("name", ["demographic", "lightfm"])
def test_a_user_who_is_only_in_the_users_file_is_served_by_their_features(name, capsys):
    if name == "lightfm":
        pytest.importorskip("lightfm")
    users = pd.DataFrame({"user": [*REGIONS["user"].unique(), "s-new"]}).assign(region=lambda ids: ids["user"].str[0])
    recgrid.fit(REGIONS, name, users=users, out="m.recgrid")
    lists = recgrid.load("m.recgrid").recommend(user="s-new", top=4)
    assert (
        set(lists["item"].str[0]) == {"s"} and lists["score"].notna().all() and "unknown" not in capsys.readouterr().err
    )


def test_new_stock_has_similar_items_whatever_the_model():
    items = pd.DataFrame({"item": [*REGIONS["item"].unique(), "s-new"]}).assign(kind=lambda ids: ids["item"].str[0])
    recgrid.fit(REGIONS, "itemcf", items=items, out="m.recgrid")
    similar = recgrid.load("m.recgrid").similar("s-new")
    assert similar["similar"].str[:7].tolist() == ["s-thing"] * 4 and set(similar["basis"]) == {"features"}


def test_a_blends_similar_items_depend_on_the_item():
    model = recgrid.fit("demo:order=0.3", ["ease:reg=50", "rules", "trending"], blend=True, split="last:n=2")
    lists = model.similar(all_items=True)
    assert len(model._fitted.parts) > 1 and lists["similar"].value_counts().max() < 0.5 * lists["item"].nunique()


def test_ids_may_be_spelt_as_in_the_file_that_was_fitted():
    Path("floats.csv").write_text("user,item\n" + "".join(f"{n % 5}.0,{n % 7}.0\n" for n in range(12)))
    model = recgrid.fit("floats.csv", "itemcf")
    assert model.recommend(user="3.0").equals(model.recommend(user="3")) and model.similar("2.0").equals(
        model.similar("2")
    )


def test_quantities_in_histories_mean_nothing_to_a_model_that_was_fitted_without():
    model, basket = recgrid.fit(f"{SMALL}:ratings=false", "implicit-als"), frame([("b", "i01"), ("b", "i20")])
    assert model.recommend(histories=basket.assign(quantity=[50, 1])).equals(model.recommend(histories=basket))


def test_histories_whose_dates_cannot_be_read_are_refused(models):
    with pytest.raises(RecgridError, match="the day or the month may be first"):
        models["rules"].recommend(histories=frame([("b", "i01", 5, "03/04/2026"), ("b", "i20", 5, "02/04/2026")]))
