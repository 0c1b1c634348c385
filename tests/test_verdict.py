"""The report's words: the answer, what to try next, the command, and what explains the table."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import recgrid
from helpers import SMALL, frame, plugin

DIAL = "k: Annotated[float, Search(-1, 1)] = 1\nother: int = 1\nunset: int = 7"


def run(adapters, dataset="demo", **options):
    return recgrid.run(dataset, adapters, debug=True, charts=False, **{"split": "holdout", "out": "out"} | options)


def flags(report):
    return [re.match(r"--adapter \w+|\S+", step)[0] for step in report.steps]


def test_every_form_opens_with_the_winner_and_its_lead_over_the_better_baseline():
    results = run(["ease", "popularity", "trending", "surprise-baseline", "mean"], split="last")
    table, (lists, ratings) = results.summary.set_index("adapter"), results.report.verdict
    ndcg, rmse = table["ndcg@10"], table["rmse"]
    baseline = ndcg[["popularity", "trending"]].idxmax()
    ratio = ndcg["ease"] / ndcg[baseline]
    lead = f"{ratio:.1f} times" if ratio >= 2 else f"{ratio - 1:.0%} above"
    assert (
        lists.startswith("For top-10 lists, use ease.") and f"{lead} the {ndcg[baseline]:.4f} of {baseline}," in lists
    )
    below = float(re.search(rf"([\d.]+)% below the {rmse['mean']:.4f}", ratings)[1])
    assert below == pytest.approx(100 * (1 - rmse["surprise-baseline"] / rmse["mean"]), abs=0.5)
    assert repr(results).startswith(lists[:50]) and Path("out/summary.md").read_text("utf-8").split("\n\n")[2] == lists


def test_with_no_baseline_it_asks_for_one_and_a_baseline_may_win():
    plugin("blunt")
    alone = run("blunt", adapter_dir="plugins").report
    assert "Without a baseline" in alone.verdict[0] and flags(alone) == ["--adapter popularity", "--adapter default"]
    beaten = run("popularity").report
    assert "no model beats popularity" in beaten.verdict[0] and flags(beaten) == ["--adapter default"]


def test_among_new_items_the_baseline_is_chance():
    results = run(["tfidf", "popularity", "random"], SMALL, split="cold-items")
    chance = results.summary.set_index("adapter").loc["random", "ndcg@10"]
    assert f"the {chance:.4f} of random" in results.report.verdict[0]


def test_a_lead_over_the_baseline_that_could_be_chance_is_no_recommendation():
    train = [(f"u{user}", item) for user in range(30) for item in "ab"] + [("x", "c"), ("y", "c"), ("x", "d")]
    test = [(f"u{user}", "cd"[user < 16]) for user in range(30)]
    plugin("last-item")
    report = run(["last-item", "popularity"], frame(train), test=frame(test), split=None, top=1, adapter_dir="plugins")
    assert "last-item scores best, but popularity may do as well" in report.report.verdict[0]


def test_it_suggests_only_what_is_not_done_and_the_command_gives_the_tuned_values():
    plugin("plain", extra="k: int = 1")
    assert flags(run(["plain", "popularity"], SMALL, out="a", adapter_dir="plugins").report) == ["--adapter default"]
    assert flags(run(["itemcf", "usercf", "popularity"], SMALL).report) == ["--tune", "--blend"]
    assert flags(run(["itemcf", "usercf"], SMALL, tune=2).report) == ["--blend"]
    plugin("dial", score="return np.tile(np.arange(self.width) * self.k, (len(users), 1))", extra=DIAL)
    report = run("dial:other=3", SMALL, tune=4, adapter_dir="plugins", out="my dial", seed=1).report
    (chosen,) = set(pd.read_csv("my dial/trials.csv").query("chosen")["parameters"])
    assert shlex.split(report.fit_command) == ["recgrid", "fit", "--from", "my dial", "--out", "demo.recgrid"]
    saved = recgrid.fit(from_run="my dial")._fitted
    assert saved.parts[0].spec.parameters == {"k": float(chosen.partition("=")[2]), "other": 3, "unset": 7}
    assert saved.protocol.seed == 1


def test_the_command_finds_a_winner_from_an_earlier_command():
    plugin("mine", "self.v = train.matrix.sum(axis=0)", "return np.tile(self.v, (len(users), 1))")
    run("mine", adapter_dir="plugins")
    assert "model: mine;" in repr(recgrid.fit(run("random")))


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"split": "last"}, ["ndcg", "hit", "mrr"]),
        ({"split": "next"}, ["ndcg", "hit", "mrr"]),
        ({"split": "last:n=2"}, ["ndcg", "recall", "precision", "hit"]),
        ({"split": "last", "metrics": ["precision", "ndcg", "hit", "mrr"]}, ["precision", "ndcg", "hit", "mrr"]),
    ],
)
def test_tables_hold_and_define_the_metrics_that_suit_the_protocol(options, columns):
    results = run("popularity", SMALL, **options)
    page = Path("out/summary.md").read_text("utf-8")
    accuracy = r"(ndcg|hit|mrr|map|recall|precision)@10"
    assert re.findall(accuracy, " ".join(results.report.tables[0].header)) == columns
    assert set(re.findall(rf"(?m)^- {accuracy}: \w", page)) == set(columns) and "precision@10" in results.summary


def test_the_data_is_described():
    day = 86400
    regulars = [(f"r{user}", item, day * when) for user in range(6) for when, item in enumerate("abca", 11000)]
    events = pd.DataFrame(
        regulars + [(f"o{user}", "d", day * 10999) for user in range(2)], columns=["user", "item", "time"]
    )
    text = " ".join(run("popularity", events, split="last", seen="allow").report.background)
    for fact in (
        "has 3 of the items",
        "62% of all pairs",
        "25% of users",
        "2000-02-12 to 2000-02-16",
        "100% of held-out",
    ):
        assert fact in text


def test_a_note_about_many_models_is_short(cli):
    models = ["knn:k=2,3,4,5,6", "surprise-baseline", "popularity"]
    assert "ranks below popularity (5 knn models and surprise-baseline)" in run(models).report.notes
    shutil.rmtree(next(Path("out/cells").glob("surprise*")))
    assert "ranks below popularity (5 knn models)" in cli("report", "out", "--no-charts").out


def favouring(name, item):
    """A model that lists one item first for everyone."""
    plugin(name, f"self.v = 1.0 * (train.item_ids == {item!r})", "return np.tile(self.v, (len(users), 1))")


def days(*purchases):
    """Sixty customers buy "start", and one buys all. Then on each day, customers in turn buy that day's letters."""
    rows = [(f"u{user}", "start", 0) for user in range(60)] + [("all", item, 0) for item in "ab"]
    rows += [(f"u{user}", item, day) for day, own in enumerate(purchases, 1) for user, item in enumerate(own)]
    table = pd.DataFrame(rows, columns=["user", "item", "time"])
    return table.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta(table["time"], "D"))


def by_day(*purchases):
    favouring("likes-a", "a")
    favouring("likes-b", "b")
    options = {"split": f"time:window=1d:folds={len(purchases)}", "seen": "allow", "top": 1, "adapter_dir": "plugins"}
    return run(["likes-a", "likes-b"], days(*purchases), **options).report.verdict[0]


def test_the_periods_that_the_winner_lost_are_named():
    text = by_day("a" * 60, "a" * 29 + "b" * 31, "b" * 31 + "a" * 29)
    assert "likes-a scores best on average" in text and "too large" not in text
    assert (
        "It lost 2 of the 3 periods: period 2 (2020-01-03 to 2020-01-03) to likes-b and "
        "period 3 (2020-01-04 to 2020-01-04) to likes-b."
    ) in text


def test_many_lost_periods_go_by_number():
    assert "It lost 5 of the 6 periods, numbers 2, 3, 4, 5 and 6, to likes-b." in by_day(
        "a" * 60, *["ab" * 9 + "b"] * 5
    )


def test_a_period_that_is_drawn_is_not_lost():
    text = by_day("a" * 60, "ab" * 30)
    assert "use likes-a" in text and "too large to be chance" in text


def test_the_hit_rate_says_whom_it_counts():
    text = by_day("a" * 6 + "b" * 2)
    assert "75% of its lists hold a hit" in text
    assert "only the 8 users who have a history, and an item in the test period: 13% of all 61." in text
    assert "That counts all 120 users." in run("popularity", SMALL, split="cold-users", out="all").report.verdict[0]


@pytest.mark.parametrize(
    ("lines", "options", "tied"),
    [
        (3, {"split": "next:test=0.3"}, True),
        (3, {"split": "last"}, True),
        (3, {"split": "last:unit=visit"}, False),
        (3, {"split": "next:test=0.3", "ordered": True}, False),
        (1, {"split": "next:test=0.3"}, False),
        (1, {"split": "last"}, False),
    ],
)
def test_it_says_when_the_seed_ordered_most_held_out_events(lines, options, tied):
    rows = [
        (f"u{user}", f"i{(user + 3 * day + line) % 20}", 86400 * (11000 + day))
        for user in range(30)
        for day in range(5)
        for line in range(lines)
    ]
    text = run("popularity", pd.DataFrame(rows, columns=["user", "item", "time"]), **options).report.verdict[0]
    assert ("Use --split last:unit=visit to hold out whole baskets, or --ordered" in text) == tied
