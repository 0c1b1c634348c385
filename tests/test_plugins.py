import ast
import re
from functools import partial
from pathlib import Path

import pytest

from helpers import QUICK, REGISTRY, ROOT, plugin, summary
from recgrid.contract.grammar import parameters, replace
from recgrid.contract.needs import missing_library
from recgrid.contract.spec import Spec
from recgrid.plugins.conformance import check_adapter
from recgrid.plugins.discovery import discover
from recgrid.plugins.source import Source


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("row", REGISTRY.expand("all"), ids=str)
def test_every_built_in_conforms(row):
    if reason := missing_library(row):
        pytest.skip(reason)
    if row.name == "sasrec":  # its whole schedule takes several times as long, and shows no more
        row = replace(row, {"epochs": 6})
    assert {
        name: fault
        for name, fault in check_adapter(partial(Source.of(row, REGISTRY.origins[type(row)]).build, Spec.of(row)))
        if fault
    } == {}


@pytest.mark.parametrize("name", REGISTRY.adapters)
def test_every_built_in_is_documented_and_tunable(name):
    kind = REGISTRY.adapters[name]
    assert f"| `{name}` |" in (ROOT / "docs/adapters.md").read_text("utf-8")
    assert bool(kind().ranges) == bool(parameters(kind))


def test_the_default_grid_holds_the_papers_models_and_the_floors():
    knns = REGISTRY.expand("surprise-knn:based=user,item:sim=pearson,cosine,msd,pearson-baseline")
    others = "surprise-svd surprise-nmf implicit-knn usercf itemcf cbrs lightfm ease popularity random mean"
    assert {*map(str, knns), *others.split()} <= set(map(str, REGISTRY.expand("default")))


def test_built_ins_import_only_documented_names():
    manual = (ROOT / "docs/writing-an-adapter.md").read_text("utf-8")
    for file in (ROOT / "adapters").glob("*.py"):
        source = file.read_text("utf-8")
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
        ours = [node for node in statements if (node.module or "").startswith("recgrid")]
        assert {node.module for node in ours} <= {"recgrid"} and "import recgrid" not in source, file
        names = {alias.name for node in ours for alias in node.names} | set(re.findall(r"kernels\.(\w+)", source))
        assert [name for name in names if not re.search(rf"`(kernels\.)?{name}\b", manual)] == [], file


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        ({"score": "return np.zeros((len(users), 3))"}, "shape and values: score returned shape"),
        ({"fit": "train.matrix.data.base.flags.writeable = True; train.matrix.data.base[:] = 2"}, "inputs untouched"),
        ({"score": "users[:] = 0; return np.zeros((len(users), self.width))"}, "inputs untouched"),
        (
            {
                "fit": "self.v = np.random.default_rng().random(self.width)",
                "score": "return np.tile(self.v, (len(users), 1))",
            },
            "repeatable",
        ),
        ({"score": "return np.full((len(users), self.width), len(users))"}, "block size"),
        (
            {
                "fit": "with np.errstate(all='ignore'): self.v = 1 / train.matrix.sum(axis=0)",
                "score": "return np.tile(self.v, (len(users), 1))",
            },
            "empty rows and columns",
        ),
        ({"extra": "def predict(self, users, items): return items + 1.0"}, "predict equals score"),
        ({"extra": "def links(self, likes, items): return np.ones(len(items))"}, "links sum"),
        ({}, "planted tastes"),
        (
            {
                "extra": "kept = {}",
                "fit": "self.v = self.kept.setdefault('v', train.matrix.sum(axis=0))",
                "score": "return np.tile(self.v, (len(users), 1))",
            },
            "nothing kept from one fit to the next",
        ),
        (
            {
                "extra": "deterministic = True",
                "fit": "self.v = np.random.default_rng(train.seed).random(self.width)",
                "score": "return np.tile(self.v, (len(users), 1))",
            },
            "the seed changes nothing",
        ),
        (
            {"extra": "def score_histories(self, h): return np.outer(np.diff(h.indptr) ** -1.0, np.ones(90))"},
            "score_histories serves any history",
        ),
        (
            {"extra": "def score_histories(self, h): return np.tile(-np.arange(90), (len(h), 1))"},
            "score_histories agrees",
        ),
        (
            {
                "fit": "self.all = (train.matrix @ train.matrix.T @ train.matrix).toarray()",
                "score": "return self.all[users]",
                "extra": "def score_histories(self, h): return self.all[h.users]",
            },
            "planted tastes found from a stranger's history",
        ),
        (
            {
                "fit": "self.v, self.calls = np.zeros(self.width), 0\nfor _ in range(9):\n"
                "  self.v += train.matrix.sum(axis=0) * (_ == 1) + (self.calls > 0); yield",
                "score": "self.calls += 1; return np.tile(self.v, (len(users), 1))",
            },
            "ready to score after each epoch",
        ),
    ],
)
def test_check_finds_each_kind_of_fault(cli, faulty, check):
    plugin("faulty", **faulty)
    outcome = cli("check", "faulty", "--adapter-dir", "plugins")
    assert outcome.code == 1 and f"FAIL  {check}" in outcome.out


def test_a_dropped_in_file_joins_the_default_grid_and_a_broken_one_harms_nothing(cli, capsys):
    plugin("mine", extra="from ._shared import SIZE\nsize: int = SIZE")
    plugin("ease")
    Path("plugins/_shared.py").write_text("SIZE = 7")
    Path("plugins/typo.py").write_text("def (")
    Path("plugins/quits.py").write_text("raise SystemExit(3)")
    assert {"mine", "ease"} <= {str(row) for row in discover(["plugins"]).expand("default")}
    outcome = cli("list", "--adapter-dir", "plugins")
    assert "size=7" in outcome.out and "reg=500" in outcome.out and not Path("plugins/__pycache__").exists()
    assert all(fact in outcome.err for fact in ("typo.py is left out: SyntaxError", "quits.py", "'ease' is taken"))


def test_unmet_needs_skip_the_row_with_the_fix(cli):
    rows = [
        *plugin("absent", extra="libraries = {'no_such_module': 'some-package>=2'}"),
        *plugin("counting", extra="needs = ('counts',)"),
        *plugin("unwilling", fit="raise Skip('not on Sundays')"),
    ]
    assert cli(*QUICK, *rows, "--debug").code == 0
    table = summary()
    assert set(table["status"]) == {"skipped"} and table.loc["unwilling", "note"] == "not on Sundays"
    assert 'pip install "some-package>=2"' in table.loc["absent", "note"] and "count=" in table.loc["counting", "note"]
