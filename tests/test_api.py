"""The Python API leaves its caller alone, and takes what callers have at hand."""

import random
import subprocess
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import torch

import recgrid
from helpers import QUICK, SMALL, data_of, frame, listed, plugin
from recgrid.terminal import command_line

ESCAPE = "\x1b[2J"


def callers_state():
    generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    return generators, torch.get_num_threads(), optuna.logging.get_verbosity()


def test_the_callers_state_is_untouched():
    torch.set_num_threads(2)
    optuna.logging.set_verbosity(optuna.logging.DEBUG)
    before = callers_state()
    recgrid.recommend(SMALL, "cbrs:epochs=1", user="u001")
    recgrid.run(SMALL, "itemcf", split="holdout", tune=2, debug=True, charts=False)
    assert callers_state() == before
    optuna.logging.set_verbosity(optuna.logging.INFO)


@pytest.mark.parametrize("kind", [np.array, pd.Series, pd.Index, iter])
def test_several_users_may_come_in_any_collection(kind):
    lists = recgrid.recommend(SMALL, "popularity", user=kind(["u002", "u001"]), top=1)
    assert lists["user"].tolist() == ["u002", "u001"]


def test_an_index_level_may_also_be_a_column():
    table = frame(listed(data_of(SMALL)))
    indexed = table.set_index(["user", "item"]).assign(user=table["user"].to_numpy())
    assert listed(data_of(indexed)) == listed(data_of(table))


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    recgrid.recommend(SMALL, "popularity", user="u001", out="~/lists.csv")
    assert Path("home/lists.csv").exists() and not Path("~").exists()


def test_terminal_escapes_stay_text(cli):
    row = plugin("loud", f"raise Skip({ESCAPE!r})")
    frame(listed(data_of(SMALL))).to_csv(f"a{ESCAPE}.csv", index=False)
    words = ("--dataset", f"a{ESCAPE}.csv", *QUICK[2:], *row, "--adapter", "itemcf", "--tune", 2, "--debug")
    outcomes = [cli(*words), cli("check", "loud", "--adapter-dir", "plugins")]
    files = [Path("out", name).read_text("utf-8") for name in ("summary.md", "summary.csv")]
    assert all("[2J" in text and "\x1b" not in text for text in [*(each.out + each.err for each in outcomes), *files])


def test_a_printed_command_gives_the_shell_the_same_words():
    words = [f"it's{ESCAPE}\n$HOME", "\u2028", "plain"]
    line = command_line(["printf", r"%s\0", *words])
    assert line.isprintable()
    assert subprocess.run(["bash", "-c", line], capture_output=True).stdout.decode().split("\0")[:-1] == words
