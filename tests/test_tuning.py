import re
import shlex
from pathlib import Path
from typing import Annotated

import pandas as pd

import recgrid
from helpers import QUICK, SMALL, data_of, frame, listed, plugin, stamps, summary
from recgrid.cell.result import Result
from recgrid.experiment.search import tune


def trials(folder="out"):
    return pd.read_csv(Path(folder, "trials.csv"))


def test_held_out_data_changes_no_tuned_value():
    rows = listed(data_of(SMALL))
    train, test = frame([row for n, row in enumerate(rows) if n % 5]), frame(rows[::5])
    other = test.assign(rating=6 - test["rating"], item=test["item"].to_numpy()[::-1])
    for out, held in (("a", test), ("b", other)):
        recgrid.run(train, ["itemcf", "knn"], test=held, tune=6, debug=True, charts=False, out=out)
    first, second = (
        trials(out).drop(columns="seconds").sort_values(["adapter", "trial"], ignore_index=True) for out in "ab"
    )
    assert first.equals(second) and first["parameters"].nunique() > 8
    assert set(first["adapter"]) == {"itemcf (tuned 6, ndcg@10)", "knn (tuned 6, rmse)"}
    assert not summary("a")["ndcg@10"].equals(summary("b")["ndcg@10"])


def test_a_tuned_row_stands_beside_the_untuned_and_ends_with_a_command_that_works(cli):
    row = (*QUICK, "--debug", "--adapter", "itemcf:neighbours=target", "--adapter", "random")
    assert "Untuned: itemcf." in cli(*row).out
    command = shlex.split(re.search("recgrid fit .*", cli(*row, "--tune", 5).out)[0])
    assert set(summary().index) == {"itemcf", "itemcf:neighbours=target (tuned 5, ndcg@10)", "random"}
    table = trials()
    assert len(table) == 10 and set(table.query("trial == 1")["parameters"]) == {"itemcf:k=20"}
    assert table.query("chosen").groupby("fold")["score"].max().equals(table.groupby("fold")["score"].max())
    assert summary()["tune_s"].count() == 1 and cli(*command[1:], "--adapter", table["adapter"][0]).code == 0
    saved = recgrid.load("demo.recgrid")._fitted.parts[0].spec
    assert f"itemcf:k={saved.parameters['k']}" in set(table.query("chosen and fold == 2")["parameters"])


def test_the_aim_follows_the_kind_of_model_unless_given(cli):
    rows = (*QUICK, "--debug", "--tune", 2, "--adapter", "surprise-baseline", "--adapter", "ease")
    cli(*rows)
    table = trials().query("adapter.str.contains('rmse')")
    assert table.query("chosen").groupby("fold")["score"].min().equals(table.groupby("fold")["score"].min())
    cli(*rows, "--tune-metric", "recall@5")
    aims = [label.partition(" ")[2] for label in sorted(summary().index)]
    assert aims == ["(tuned 2, ndcg@10)", "(tuned 2, recall@5)", "(tuned 2, recall@5)", "(tuned 2, rmse)"]


def test_a_crash_costs_one_trial_and_finished_trials_are_reused(cli):
    row = plugin("fragile", "if self.k == 5: os._exit(1)", extra="k: Annotated[int, Search(6, 1000)] = 5")
    words = ("--dataset", SMALL, "--split", "holdout", "--no-charts", "--out", "out", *row, "--tune", 3)
    assert cli(*words).code == 0
    assert trials()[["status", "chosen"]].to_numpy().tolist() == [["failed", False], ["ok", True], ["ok", False]]
    before = stamps()
    next(Path("out/cells").glob("*/fold-1.npz")).unlink()
    assert cli(*words).code == 0
    assert [file.parent.name for file, _ in before.items() & stamps().items()] == ["validation"] * 2


def test_the_first_metric_asked_for_is_the_aim(cli):
    cli(*QUICK, "--debug", "--adapter", "itemcf", "--metric", "coverage@5", "--metric", "recall@20", "--tune", 2)
    assert summary().index.tolist() == ["itemcf (tuned 2, recall@20)"]


def test_the_closing_command_is_for_the_winner_even_if_it_is_untuned(cli):
    loser = plugin("loser", extra="k: Annotated[int, Search(1, 9)] = 1")
    outcome = cli("--dataset", "demo", *QUICK[2:], "--debug", *loser, "--adapter", "popularity", "--tune", 2)
    assert "To train popularity on" in outcome.out and "recgrid fit --from out --out demo.recgrid" in outcome.out


class Wide(recgrid.Adapter):
    name = "wide"
    x: Annotated[float | None, recgrid.Search(0, 1)] = None


def test_the_search_moves_away_from_trials_that_time_out():
    def attempt(values):
        x = values["x"] or 0
        return Result("timeout") if x > 0.3 else Result("ok", values={"ndcg@10": 0.5 - abs(x - 0.1)})

    searches = [tune(Wide(), Wide().ranges, 30, "ndcg@10", seed, attempt) for seed in range(4)]
    later = [trial.status for search in searches for trial in search.trials[11:]]
    assert later.count("timeout") < 0.35 * len(later)


def test_a_default_outside_the_range_lends_its_score_to_no_other_value():
    def proposals(default_score):
        def attempt(values):
            return Result("ok", values={"ndcg@10": default_score if values["x"] is None else values["x"]})

        return [trial.values["x"] for trial in tune(Wide(), Wide().ranges, 12, "ndcg@10", 0, attempt).trials]

    assert proposals(99) == proposals(-99) and proposals(99)[0] is None


def test_a_model_that_lost_trials_to_the_time_limit_says_so_and_is_tuned_again(cli):
    row = plugin(
        "slow", "if self.k > 1 and Path('slow').exists(): time.sleep(99)", extra="k: Annotated[int, Search(2, 9)] = 1"
    )
    words = ("--dataset", SMALL, "--split", "holdout", "--no-charts", "--out", "out", *row, "--tune", 2)
    Path("slow").touch()
    cli(*words, "--timeout", 1)
    assert "1 of its 2 trials timed out" in summary()["note"].item()
    Path("slow").unlink()
    cli(*words)
    assert set(trials()["status"]) == {"ok"} and "timed out" not in summary()["note"].item()
