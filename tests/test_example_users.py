"""The users on the page, checked against the events themselves."""

import html
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recgrid
from recgrid.report.example_users import example_panels
from recgrid.store import example_users
from recgrid.store.folder import open_existing

TITLES = {f"i{number}": f"<b>Title & {number}</b>" for number in range(25)}
RANDOM = np.random.default_rng(0)
EVENTS = pd.DataFrame(
    [(f"u{user}", item) for user in range(40) for item in RANDOM.choice(list(TITLES), 3 + user % 8, replace=False)],
    columns=["user", "item"],
).assign(time=lambda table: 10**9 + 3600 * RANDOM.permutation(len(table)))


def run(**options):
    items = pd.DataFrame({"id": TITLES.keys(), "title": TITLES.values()})
    return recgrid.run(EVENTS, ["itemcf", "popularity"], items=items, out="out", debug=True, **options)


@pytest.mark.parametrize("split", ["last:n=2", "last:context=1", "time:folds=2", "next:test=0.3"])
def test_histories_and_hits_are_the_users_own(split, monkeypatch):
    monkeypatch.setattr(example_users, "CANDIDATES", 12)
    results = run(split=split, charts=False)
    with open_existing(results.path) as store:
        shown = example_panels(results.report.summary, store)
    users = [query.user for query in example_users.read_examples(Path("out/cells/examples.json")).people]
    assert len(set(users)) == 3
    for user, panels in zip(users, shown, strict=True):
        own = (
            EVENTS[EVENTS["user"] == sorted(set(EVENTS["user"]))[user]].sort_values("time")["item"].map(TITLES).tolist()
        )
        history, held, *lists = ([entry.title for entry in column.entries] for column in panels)
        assert history[::-1] == own[: len(history)] and set(held) == set(own[len(history) :][: len(held)])
        assert held and len(lists) == 2 and all(titles and not set(titles) & set(history) for titles in lists)
        assert all(entry.is_hit == (entry.title in held) for column in panels[2:] for entry in column.entries)


def test_only_the_page_shows_them_as_text_and_it_opens_without_them(cli):
    run(split="last")
    Path("out/report.html").unlink()
    assert cli("report", "out", "--examples").code == 0
    page = Path("out/report.html").read_text("utf-8")
    assert "<b>" not in page and set(map(html.unescape, re.findall("<mark>✓ (.*?)</mark>", page))) <= {*TITLES.values()}
    assert not any(
        "Title &" in file.read_text("utf-8") for kind in ("md", "csv") for file in Path("out").glob(f"*.{kind}")
    )

    sales = Counter(EVENTS.sort_values("time").groupby("user").head(-1)["item"].map(TITLES))
    lists = re.findall("<h4>popularity</h4><ol>(.*?)</ol>", page)
    counts = [[sales[html.unescape(title)] for title in re.findall("&lt;b.*?/b&gt;", own)] for own in lists]
    assert len(counts) == 3 and all(len(own) == 10 and own == sorted(own, reverse=True) for own in counts)

    for damage in (lambda file: file.write_text("{"), Path.unlink):
        damage(Path("out/cells/examples.json"))
        assert cli("report", "out", "--examples").code == 0 and "Title &" not in Path("out/report.html").read_text(
            "utf-8"
        )
