"""`reproduce`, on small stand-ins for the studies' data."""

import json
import re
from pathlib import Path

import pytest
from scipy.sparse import csr_array, save_npz

from helpers import REGISTRY, ROOT, SMALL, data_of, frame, listed, summary
from recgrid.studies import reproduce
from recgrid.studies.reproduce import Published, standing


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ({"lowest": "a"}, "holds"),
        ({"highest": "a"}, "does not hold"),
        ({"highest": "b1", "among": ["a", "b1"]}, "holds"),
        ({"near": 2.5, "within": 0.6, "among": ["b*"]}, "holds"),
        ({"near": 2.5, "within": 0.6}, "does not hold"),
        ({"varies_under": 0.1, "among": ["a"]}, "does not hold"),
        ({"lowest": "absent"}, "not tested"),
    ],
)
def test_claims_are_judged_by_the_run(claim, outcome):
    assert reproduce.judge({"metric": "m"} | claim, {"a": [0.5, 1.5], "b1": [2, 2], "b2": [3, 3]})[0] == outcome


@pytest.mark.parametrize("name", ["ratings", "topn"])
def test_a_study_runs_on_a_local_copy(name, cli, monkeypatch):
    saved = reproduce.load_study(name)
    saved["options"] |= {"split": "holdout:repeats=2", "debug": True}
    monkeypatch.setattr(reproduce, "load_study", lambda _: saved)
    frame(listed(data_of(SMALL))).to_csv("copy.csv", index=False)
    assert cli("reproduce", name, "--dataset", "copy.csv", "--no-charts").code == 0
    page = Path("results/reproduce", name, "reproduction.md").read_text("utf-8")
    assert "not tested" not in page and "does not hold" in page and "fold 2" in page
    assert all(str(value) in page for rows in saved["published"].values() for value in rows.values())


def as_lists(events, path):
    path.write_text("".join(f"{user} {' '.join(own)}\n" for user, own in events.groupby("user")["item"]))


def as_baskets(events, path):
    baskets = {user: [own[:3], own[3:6], own[6:]] for user, own in events.groupby("user")["item"].agg(list).items()}
    path.write_text(json.dumps({user: list(filter(None, own)) for user, own in baskets.items()}))


def as_matrix(events, path):
    places = tuple(events[column].str[1:].astype(int) for column in ("user", "item"))
    save_npz(path, csr_array(([1] * len(events), places), shape=(120, 60)))


@pytest.mark.parametrize(
    ("name", "dataset", "file", "write"),
    [
        ("next-item", "beauty", "Beauty.txt", as_lists),
        ("next-item", "diginetica", "train.txt", as_lists),
        ("graph", "gowalla", "gowalla_train.npz", as_matrix),
        ("baskets", "tafeng", "tafeng_merged.json", as_baskets),
    ],
)
def test_a_record_study_sets_its_blend_beside_the_published_figures(name, dataset, file, write, cli, monkeypatch):
    saved = reproduce.load_study(name)
    own = saved["sets"][dataset]
    own["options"] |= {"adapter": ["itemcf", "popularity"], "debug": True}
    monkeypatch.setattr(reproduce, "load_study", lambda _: saved)
    monkeypatch.setenv("RECGRID_DATA", "data")
    if dataset == "diginetica":
        assert "cannot be downloaded" in cli("reproduce", name, "--dataset", dataset).err
    events = frame(listed(data_of(SMALL)))[["user", "item"]].sample(frac=1, random_state=0)
    Path("data", dataset).mkdir(parents=True)
    write(events[:1200], Path("data", dataset, file))
    write(events[1200:], Path("data", dataset, file.replace("train", "test") if "train" in file else "unread"))
    assert cli("reproduce", name, "--dataset", dataset, "--no-charts").code == 0
    folder = Path("results/reproduce", name, dataset)
    page = (folder / "reproduction.md").read_text("utf-8")
    assert f"The blend has {own['metric']} {summary(folder).loc['blend', own['metric']]:.4f}" in page
    assert "picked beforehand" in page and all(f"{each['value']:g}" in page for each in own["published"])


def test_every_model_of_a_record_study_exists(cli):
    sets = [own for name in ("next-item", "graph", "baskets") for own in reproduce.load_study(name)["sets"].values()]
    assert all(REGISTRY.expand(text) for own in sets for text in own["options"]["adapter"]) and len(sets) == 6
    assert "choose from: beauty, sports" in cli("reproduce", "next-item", "--dataset", "zzz").err


FIRST, RUMOUR = Published("A", 0.2, ""), Published("B", 0.25, "", second_hand=True)


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        (
            [FIRST, Published("B", 0.1, "", second_hand=True)],
            "It is 10.0% above the 0.2 of A, the best first-hand figure.",
        ),
        (
            [FIRST, RUMOUR],
            "It is 10.0% above the 0.2 of A, the best first-hand figure. "
            "It is 12.0% below the 0.25 of B (second-hand).",
        ),
        ([Published("A", 0.215, "")], "It ties with the 0.215 of A, the best first-hand figure."),
        (
            [Published("B", 0.25, "", True, margin=0.03)],
            "We found no first-hand figure. It ties with the 0.25 of B (second-hand).",
        ),
    ],
)
def test_only_a_first_hand_figure_is_the_best_and_a_tie_is_a_tie(published, expected):
    assert standing(0.22, 0.01, published) == expected


def test_the_readme_sets_the_reference_beside_the_studies_figures():
    cells = r"(?m)^\| `(\S+)` \| (\w+@\d+) \| ?([\d.]*) \| ?([\d.]*)(.*) \| ([\d.]+) \| (\d+) \|"
    rows = re.findall(cells, (ROOT / "README.md").read_text("utf-8"))
    assert len(rows) == 6
    for name, metric, first_hand, second_hand, remark, measured, minutes in rows:
        (folder,) = (ROOT / "results/reference").glob(f"*/{name}")
        blend, metric = summary(folder).loc["blend"], metric.lower()
        assert measured == f"{blend[metric]:.4f}" and int(minutes) == round((blend.fit_s + blend.score_s) / 60)
        published = [
            Published(**entry) for entry in reproduce.load_study(folder.parent.name)["sets"][name]["published"]
        ]
        for shown, mark in ((first_hand, False), (second_hand, True)):
            assert float(shown or 0) == max((each.value for each in published if each.second_hand == mark), default=0)
        words = standing(blend[metric], blend[f"{metric}_high"] - blend[metric], published)
        assert ("a tie" in remark, "above ours" in remark) == ("ties with" in words, "below" in words)
