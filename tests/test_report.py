import os
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import recgrid
from helpers import QUICK, SMALL, data_of, frame, listed, plugin, summary
from recgrid.report import verdict

HOSTILE = "=1+1 <script>alert(1)</script> a|b [bold](x) *z* `c` $\\bad{$ <img src=x>"


@pytest.fixture
def hostile_folder():
    plugin("noisy", f"raise Skip({HOSTILE!r})")
    plugin("named", extra="tag: str = ''")
    table = frame(listed(data_of(SMALL))).assign(**{HOSTILE: 1})
    adapters = ["noisy", "named:tag=<b>$\\bad{$|", "ease", "popularity", "surprise-baseline"]
    return recgrid.run(table, adapters, adapter_dir="plugins", split="kfold:folds=2", debug=True, out="out").path


def test_the_page_loads_offline_sorts_and_keeps_text_as_text(hostile_folder):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_context(offline=True).new_page()
        problems, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((hostile_folder / "report.html").resolve().as_uri())
        assert page.inner_text("body").count(HOSTILE) == 2 and page.locator("script, b").count() == 1
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) == 7 and min(widths) > 500
        table = page.locator("table").first
        for column, name, key in ((3, "ndcg@10", float), (2, "model", str)):
            for descending in (False, True):
                table.get_by_role("button", name=name).click()
                cells = table.locator(f"td:nth-child({column})").all_inner_texts()
                assert len(cells) == 4 and cells == sorted(cells, key=key, reverse=descending)
        assert not problems and all(url.startswith(("file:", "data:")) for url in requests)


def test_files_keep_text_as_text_and_charts_follow_the_figures(hostile_folder, cli):
    source = Path("out/summary.md").read_text("utf-8")
    tokens = [
        child for token in MarkdownIt("commonmark").enable("table").parse(source) for child in token.children or []
    ]
    assert {token.type for token in tokens} == {"text", "image"}
    assert sum(HOSTILE in token.content for token in tokens) == 2
    assert summary().loc["noisy", "note"] == "'" + HOSTILE
    charts = {
        Path("out", name): Path("out", name).stat().st_mtime_ns for name in re.findall(r"\]\((charts/.*)\)", source)
    }
    assert len(charts) == 7 and HOSTILE in cli("report", "out").out.replace("\n  ", " ")
    assert charts == {file: file.stat().st_mtime_ns for file in Path("out/charts").iterdir()}
    shutil.rmtree(next(Path("out/cells").glob("ease*")))
    cli("report", "out", "--no-charts")
    page = Path("out/report.html").read_text("utf-8")
    assert "popularity" in page and ">ease<" not in page and "<img alt" not in page and "recgrid report" in page
    assert "charts/" not in Path("out/summary.md").read_text("utf-8") and not list(Path("out/charts").iterdir())


def test_report_rebuilds_the_same_tables(cli):
    cli(*QUICK, "--adapter", "ease", "--debug")
    files = {file: file.read_bytes() for file in Path("out").glob("*.[cm]*")}
    for file in files:
        file.unlink()
    shown = cli("report", "out", "--metric", "map", "--no-charts").out
    assert re.search(rf"ease +{summary()['map@10'].item():.4f}", shown) and "recall@10" not in shown
    assert len(files) == 4 and files == {file: file.read_bytes() for file in files}


def test_the_verdict_marks_and_flags_follow_the_results():
    results = recgrid.run("demo", ["itemcf:k=400", "itemcf:k=399", "popularity", "knn"], debug=True, charts=False)
    found = results.report.summary
    marks = {row[1]: row[0] for row in results.report.tables[0].rows}
    assert sorted(marks.values()) == ["", "", "*", "="] and not marks["popularity"]
    best, runner_up, *_ = found.ranked("ndcg@10")
    for row, seconds in ((best, 9), (runner_up, 2), (found.row("popularity"), 0)):
        row.mean |= {"fit_s": seconds, "score_s": 0}
    ranking, ratings = verdict.verdict(found)
    assert ratings.startswith("For predicting ratings, use knn") and f"lists, use {best.label}." in ranking
    assert f"use {runner_up.label}: it scores at most 2% worse, and takes 2.000 s against 9.000 s" in ranking
    runner_up.mean["fit_s"] = 10
    found.row("knn:based=user:sim=msd").mean |= {"fit_s": 0, "score_s": 0}
    assert verdict.verdict(found)[0].endswith("could be chance.")
    table = results.summary.set_index("adapter")
    assert "ranks below popularity" in table.loc["knn:based=user:sim=msd", "note"]
    assert table.loc["popularity", "ndcg@10_p"] < 0.001 and table.loc[best.label, "ndcg@10_p"] == 1
    assert ((table["ndcg@10_low"] < table["ndcg@10"]) & (table["ndcg@10"] < table["ndcg@10_high"])).all()


def test_a_row_that_often_falls_back_to_the_mean_is_flagged():
    table = recgrid.run(SMALL, "knn", split="cold-items", metrics="rmse", debug=True, charts=False).summary
    assert (
        table["note"].item() == "predicts ratings no better than the mean; falls back to the mean for 100% of ratings"
    )


def favouring(folder, test, items):
    """Each model lists its own item first, so its hit rate is that item's share of `test`."""
    train = frame([(f"u{user}", "start") for user in range(len(test))] + [("all", item) for item in "abc"])
    for item in items:
        plugin(
            f"likes-{item}", f"self.v = 1.0 * (train.item_ids == {item!r})", "return np.tile(self.v, (len(users), 1))"
        )
    held = frame([(f"u{user}", item) for user, item in enumerate(test)])
    options = {"top": 1, "adapter_dir": "plugins", "debug": True, "charts": False}
    recgrid.run(train, [f"likes-{item}" for item in items], test=held, out=folder, **options)


def order(cli, *folders):
    shown = cli("report", *folders, "--no-charts").out.partition("Order for ranking")[2]
    return " ".join(shown.split())


def test_several_folders_show_how_the_order_changes_and_lose_no_model(cli):
    favouring("first", "aaab", "ab")
    favouring("second", "abbccccc", "abc")
    favouring("third", "cccb", "c")
    shown = order(cli, "first", "second")
    assert "likes-a 0.7500 #1 0.1250 #2 (-1) likes-b 0.2500 #2 0.2500 #1 (+1) likes-c - 0.6250 best" in shown
    assert "tau with A -1.00" in shown
    assert "likes-a 0.7500 best - likes-b 0.2500 - likes-c - 0.7500 best" in order(cli, "first", "third")


def test_a_model_that_is_not_compared_has_no_place_in_the_order(cli):
    for split in ("kfold", "cold-users"):
        recgrid.run(SMALL, ["itemcf", "popularity"], split=split, out=split, debug=True, charts=False)
    assert re.search(
        r"popularity [\d.]+ #1 [\d.]+ #1 itemcf [\d.]+( best)? \([\d.]+\)", order(cli, "kfold", "cold-users")
    )


def test_the_report_says_when_a_larger_k_is_called_for():
    def advised(source):
        table = recgrid.run(source, ["usercf:k=20,500", "itemcf"], split="holdout", debug=True, charts=False).summary
        return sorted(table.loc[table["note"].str.contains("a larger k"), "adapter"])

    assert advised("demo:users=1000:items=4000:rows=5000") == ["itemcf", "usercf"] and advised(SMALL) == []
