"""A paper's table, checked against the CSV files and against planted models."""

import re
import shutil

import pytest

import recgrid
from helpers import ROOT, SMALL, summary
from recgrid.report.latex import escaped

MODELS = ["ease", "ease:reg=50", "popularity", "random"]


def run(out, adapters=MODELS, dataset="demo", **options):
    return recgrid.run(dataset, adapters, out=out, debug=True, charts=False, **{"split": "holdout"} | options)


@pytest.fixture
def table(cli):
    def printed(*words):
        outcome = cli("report", *words, "--latex", "--no-charts")
        assert outcome.code == 0 and outcome.out.startswith("%") and outcome.out.endswith("\\end{table}\n")
        assert outcome.out.count(r"\begin{tabular}") == 1
        rows = [line.removesuffix(r" \\").split(" & ") for line in outcome.out.splitlines() if line.endswith(r" \\")]
        return {name: cells for name, *cells in rows}

    return printed


def test_every_column_has_its_own_best_second_and_marks(table):
    run("out", [*MODELS, "mean", "surprise-baseline"], top=[10, 5])
    rows, truth = table("out", "--metric", "recall", "--metric", "mae"), summary()
    assert rows.pop("Model") == ["Recall@5", "Recall@10", "MAE"]
    for place, metric in enumerate(["recall@5", "recall@10", "mae"]):
        figures = truth[metric].dropna().sort_values(ascending=metric == "mae")
        for label, cells in rows.items():
            expected = f"{figures[label]:.4f}" if label in figures else "--"
            style = {figures.index[0]: "textbf", figures.index[1]: "underline"}.get(label)
            expected = rf"\{style}{{{expected}}}" if style else expected
            mark = r"\rlap{$^{\dagger}$}" if truth.loc[label, f"{metric}_p"] < 0.05 else ""
            assert cells[place] == expected + mark
        assert r"\dagger" in rows["mean"][place]


def caption(cli, *words):
    return re.search(r"caption\{(.*)\}", cli("report", *words, "--latex", "--no-charts").out)[1]


def test_the_caption_gives_each_rows_runs(cli):
    run("a", ["random"], SMALL, runs=3)
    assert "Every figure is the mean of 3 runs." in caption(cli, "a")
    run("a", ["popularity", "implicit-als"], SMALL)
    assert "A figure is the mean of 3 runs for Luck; and from one run otherwise." in caption(
        cli, "a", "--label", "random=Luck"
    )
    run("b", ["random"], SMALL, split="last")
    assert "run" not in caption(cli, "b")
    assert "3 runs for random on demo (synthetic), holdout:test=0.2; and from one run" in caption(cli, "a", "b")


@pytest.mark.parametrize(
    ("split", "words", "named"),
    [
        ("holdout", (), ["Nadeau and Bengio", "Bonferroni"]),
        ("holdout", ("--against", "random"), ["Nadeau and Bengio", "Holm"]),
        ("holdout", ("--against", "popularity"), ["Nadeau and Bengio", "Bonferroni"]),
        ("kfold", (), ["doubled", "Bonferroni"]),
        ("cold-items", (), ["doubled", "folds of held-out items", "Bonferroni"]),
    ],
)
def test_the_caption_names_the_corrections_that_were_made(split, words, named, cli):
    run("out", ["popularity", "random"], split=split)
    corrections = "Nadeau and Bengio|doubled|folds of held-out items|Holm|Bonferroni"
    assert re.findall(corrections, caption(cli, "out", *words)) == named


def test_against_a_row_marks_both_ways_and_labels_may_hold_equals_signs(table):
    run("out")
    labels = ("--label", "ease:reg=50=EASE (reg=50)", "--label", "ease=A&B")
    rows = table("out", "--metric", "ndcg@10", "--against", "popularity", *labels)
    marks = {name: re.findall(r"\^\{(.*?)\}", cells[0]) for name, cells in rows.items()}
    assert marks == {"Model": [], "EASE (reg=50)": ["*"], r"A\&B": ["*"], "popularity": [], "random": [r"\dagger"]}


def test_folders_are_column_groups_with_the_metrics_that_suit_each(table):
    run("a", ["ease", "popularity"], SMALL)
    run("b", ["ease", "random"], SMALL, split="last")
    rows = table("a", "b")
    assert [re.findall(r"multicolumn\{(\d)\}.*(holdout|last)", cell) for cell in rows[""]] == [
        [("4", "holdout")],
        [("3", "last")],
    ]
    assert rows["Model"] == ["NDCG@10", "Recall@10", "Precision@10", "HR@10", "NDCG@10", "HR@10", "MRR@10"]
    assert rows["random"][:4] == ["--"] * 4 and f"{summary('b').loc['random', 'hit@10']:.4f}" in rows["random"][5]


def test_stale_figures_are_shown_and_win_nothing(table):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    expected = summary("old")["ndcg@10"].dropna()
    rows = table("old", "--metric", "ndcg")
    assert rows == {"Model": ["NDCG@10"]} | {label: [f"({value:.4f})"] for label, value in expected.items()}


def test_slips_get_an_error_and_no_table(cli):
    run("out", ["ease:reg=50", "popularity", "demographic:by=height"], SMALL)
    for words, message in [
        (("--metric", "ndgc"), "did you mean 'ndcg'"),
        (("--metric", "ndcg@20"), "ndcg@20 was not measured"),
        (("--metric", "rmse"), "rmse was not measured"),
        (("--against", "popular"), "did you mean 'popularity'"),
        (("--against", "demographic:by=height"), "has no current figures"),
        (("--label", "ease:reg=5=EASE"), "did you mean 'ease:reg=50'"),
        (("--label", "ease:reg=50"), "cannot read --label"),
        (("--label", "popularity="), "cannot read --label"),
    ]:
        outcome = cli("report", "out", "--latex", "--no-charts", *words)
        assert (outcome.code, outcome.out) == (2, "") and message in outcome.err
    assert "add --latex" in cli("report", "out", "--against", "popularity").err


def test_text_stays_text():
    assert escaped(r"[a_b] & {c} 5% \x -- λ") == r"{[}a\_b] \& \{c\} 5\% \textbackslash{}x -{}- $\lambda$"
