"""Real ml-100k, against published figures and those of independent scripts."""

import pandas as pd
import pytest

import recgrid

pytestmark = pytest.mark.usefixtures("ml100k")


def table(*adapters, dataset="ml-100k", **options):
    return recgrid.run(dataset, adapters, charts=False, debug=True, **options).summary.set_index("adapter")


def test_the_four_published_rmse_values():
    published = {
        "surprise-knn:based=user:sim=pearson": 1.010936,
        "surprise-knn:based=item:sim=pearson": 1.041222,
        "surprise-svd": 0.936784,
        "surprise-nmf": 0.964507,
    }
    assert table(*published, metrics="rmse")["rmse"].to_dict() == pytest.approx(published, abs=0.005)


def test_the_u1_split(ml100k):
    rows = pd.read_csv(ml100k / "u.data", sep="\t", header=None)  # u1.test is its first 20,000 rows
    found = table(
        "popularity", "usercf", "itemcf", "ease", "knn:based=user,item", dataset=rows[20_000:], test=rows[:20_000]
    )
    expected = {"popularity": 0.325, "usercf": 0.517, "itemcf": 0.471, "ease": 0.565}
    assert found.loc[list(expected), "ndcg@10"].to_dict() == pytest.approx(expected, abs=0.003)
    assert sorted(found["rmse"].dropna()) == pytest.approx([0.9889, 0.9974], abs=0.001)


def test_a_real_gap_is_still_found():
    pytest.importorskip("lightfm")
    assert table("ease", "lightfm", metrics="ndcg").loc["lightfm", "ndcg@10_p"] < 0.001


def test_the_models_reach_their_known_levels():
    found = table("cbrs", "nmf-kl", "implicit-als", split="holdout")
    assert found.loc["cbrs", "rmse"] < 0.93 and found.loc["nmf-kl", "rmse"] < 0.965
    assert found.loc["implicit-als", "ndcg@10"] > 0.42


def test_cold_starts():
    items = table("tfidf", "random", split="cold-items")["precision@10"]
    users = table("demographic", "popularity", split="cold-users")["precision@10"]
    assert items["tfidf"] > 3 * items["random"] and users["demographic"] > users["popularity"] + 0.004


def test_fold_in():
    assert table("ease", split="cold-users:known=0.8")["ndcg@10"].item() == pytest.approx(0.46, abs=0.02)
