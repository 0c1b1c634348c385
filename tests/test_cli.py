import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import recgrid
from helpers import QUICK, SMALL, data_of, figures, frame, listed, summary


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("--dataset ml-100", "did you mean 'ml-100k'"),
        ("--dataset missing.csv", "no such file"),
        ("--adapter ease", "--dataset"),
        ("--dataset demo --adaptor ease", "--adapter"),
        ("--dataset demo --adapter eas", "did you mean 'ease'"),
        ("--dataset demo --split kfold:folds=1", "at least 2"),
        ("--dataset demo --split kfold:folds=2,3", "one value"),
        ("--dataset demo --split holdout:test=1", "below 1"),
        ("--dataset demo --split last --test a.csv", "one of them"),
        ("--dataset demo --split time:window=3x", "like 30d"),
        ("--dataset demo --split time:at=noon", "like 2020-12-31"),
        ("--dataset demo --split time:at=1999-01-01", "times run from 2020-09-1"),
        ("--dataset demo --split time:test=0.4:folds=3", "lower one"),
        ("--dataset demo --split time:test=0.1:window=1d", "not both"),
        ("--dataset demo --seen show", "allow"),
        ("--dataset demo --runs 0", ">= 1"),
        ("--dataset demo --device gpu", "'cpu'"),
        ("--dataset demo --device cuda:99 --adapter cbrs", "leave it out for the CPU"),
        ("--dataset demo --metric ndgc", "did you mean 'ndcg'"),
        ("--dataset demo --jobs 0", ">= 1"),
        ("--dataset demo --seed x", "--seed"),
        ("--dataset demo --relevant 9", "lower it"),
        ("--dataset demo --min-interactions 9999", "lower number"),
        ("--dataset demo --adapter-dir nowhere", "not a folder"),
        ("--dataset demo:users=10:items=20:rows=999", "rows=50"),
        ("--config missing.toml", "cannot read the config"),
        ("report nowhere", "not a results folder"),
        ("recommend --dataset demo --adapter ease", "--user"),
    ],
)
def test_bad_usage_exits_2_with_the_fix_before_any_work(cli, words, fix):
    outcome = cli(*words.split())
    assert (
        outcome.code == 2 and fix in outcome.err.splitlines()[-1] and not outcome.out and not Path("results").exists()
    )


def test_config_flags_and_python_are_the_same_options(cli):
    Path("study").mkdir()
    frame(listed(data_of(SMALL))).to_csv("study/data.csv", index=False)
    Path("study/a.toml").write_text(
        'dataset = "data.csv"\nadapter = ["itemcf:k=5,9", "random"]\ntop = [3, 5]\nmin_interactions = 3\n'
        'relevant = 3.5\nseed = 1\nout = "out"\ncharts = false\ndebug = true\n'
    )
    assert cli("--config", "study/a.toml", "--seed", 2).code == 0
    options = {"top": [3, 5], "min_interactions": 3, "relevant": 3.5, "seed": 2, "charts": False, "debug": True}
    results = recgrid.run(Path("study/data.csv"), ["itemcf:k=5,9", "random"], out="python", **options)
    repeat = shlex.split(json.loads(Path("study/out/run.json").read_text())["command"])
    assert cli(*repeat[1:], "--out", "flags", "--debug", "--no-charts").code == 0
    assert figures("study/out").equals(figures("python")) and figures("flags").equals(figures("python"))
    assert list(results.summary["adapter"]) == list(summary("python").index) and len(results.folds) == 15


@pytest.mark.parametrize(
    ("option", "value", "fix"),
    [
        ("runs", 0, ">= 1"),
        ("top", [5, 10**7], "<= 1000000"),
        ("top", 2.5, "whole number"),
        ("seed", None, "whole number"),
        ("timeout", float("nan"), "> 0"),
        ("timeout", "soon", "a number"),
        ("seen", "show", "hide, allow"),
        ("layout", "list", "did you mean 'lists'"),
    ],
)
def test_python_has_the_bounds_of_the_command_line(option, value, fix):
    with pytest.raises(recgrid.RecgridError, match=f"--{option}.*{fix}"):
        recgrid.run("demo", **{option: value})


def test_unknown_options_are_refused_everywhere(cli):
    Path("a.toml").write_text('dataset = "demo"\nsede = 1\n')
    assert (outcome := cli("--config", "a.toml")).code == 2 and "sede" in outcome.err
    with pytest.raises(recgrid.RecgridError, match="did you mean 'split'"):
        recgrid.run("demo", splt=1)


def test_tables_fit_100_columns_and_go_to_stdout(cli):
    outcome = cli(*QUICK, "--adapter", "knn:based=item:sim=pearson-baseline:center=baseline:k=100", "--debug")
    assert max(len(line) for line in outcome.out.splitlines() if not line.startswith("  recgrid fit")) <= 100
    assert "Rating prediction" in outcome.out and "rank poorly" in outcome.out.replace("\n", " ")
    assert "ndcg" not in outcome.err and "synthetic" in outcome.out


@pytest.mark.parametrize(
    ("words", "light"), [(["--help"], {"numpy"}), (["list"], {"pandas", "numba", "torch", "surprise", "sklearn"})]
)
def test_light_commands_import_nothing_heavy(words, light):
    program = f"import sys; from recgrid.cli import main; main({words}); sys.exit(len({light} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
