from pathlib import Path

import pytest

from helpers import CATALOGUE, QUICK, ROOT, plugin, summary
from recgrid.catalogue.conformance import check_adapter
from recgrid.catalogue.discovery import discover
from recgrid.contract.grammar import parameters
from recgrid.contract.needs import missing_library


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("row", CATALOGUE.expand("all"), ids=str)
def test_every_built_in_conforms(row):
    if reason := missing_library(row):
        pytest.skip(reason)
    assert {name: fault for name, fault in check_adapter(row) if fault} == {}


@pytest.mark.parametrize("name", CATALOGUE.adapters)
def test_every_built_in_is_documented_and_tunable(name):
    kind = CATALOGUE.adapters[name]
    assert f"| `{name}` |" in (ROOT / "docs/adapters.md").read_text("utf-8")
    assert bool(kind().ranges) == bool(parameters(kind))


def test_the_default_grid_has_eighteen_rows():
    assert len({str(row) for row in CATALOGUE.expand("default")}) == 18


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
        ({"extra": "def explain(self, user, items): return np.ones((len(items), 1))"}, "explain sums"),
        ({}, "planted tastes"),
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
