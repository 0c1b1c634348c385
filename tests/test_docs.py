"""The commands in the docs run, their links lead somewhere, and the wheel works away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from helpers import ROOT, SMALL, summary
from recgrid.cli import app
from recgrid.version import VERSION

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, cli):
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    for line in "".join(blocks(page, "bash")).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "recgrid" and cli(*words).code == 0, line
    for source in blocks(page, "python"):
        exec(source, {"__name__": "__main__"})
    # Commands that need the network, a cluster or minutes are in `sh` and `console` blocks: they must parse.
    for words in re.findall(
        r"(?m)^(?:\$ )?(?:recgrid|python run_bench.py) (.*)", "".join(blocks(page, "(?:sh|console)"))
    ):
        app.parse_args(shlex.split(words, comments=True), exit_on_error=False)
    for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_walk_through_shows_the_real_files():
    assert blocks(ROOT / "docs/writing-an-adapter.md", "python") == [
        (ROOT / "docs/examples" / name).read_text() for name in ("damped.py", "follows.py", "pooled.py")
    ]


def test_the_readme_table_is_the_reference():
    reference = summary(ROOT / "results/reference/ml-100k")
    rows = re.findall(r"(?m)^\| `(\S+)` \| ([\d.]+) \| ([\d.]+) \| ([\d.]*) ?\|", PAGES[0].read_text("utf-8"))
    assert len(rows) > 5
    for label, *shown in rows:
        figures = reference.loc[label, ["ndcg@10", "precision@10", "rmse"]]
        assert shown == [f"{value:.3f}".replace("nan", "") for value in figures]


def test_the_wheel_holds_one_package_and_runs_an_outside_adapter():
    for name in ("bench", "adapters", "setup.cfg", "pyproject.toml", "README.md"):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        Path("source").mkdir(exist_ok=True)
        copy(ROOT / name, Path("source", name))
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "./source"], check=True
    )
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
        names = set(wheel.namelist())
    assert {name.split("/")[0] for name in names} == {"recgrid", f"recgrid-{VERSION}.dist-info"}
    package = ROOT / "bench/recgrid"
    files = (file for kind in ("py", "html", "toml") for file in package.rglob(f"*.{kind}"))
    assert {file.relative_to(package.parent).as_posix() for file in files} <= names
    rows = ["--adapter-dir", ROOT / "docs/examples", "--adapter", "damped", "--adapter", "popularity"]
    command = [sys.executable, "-m", "recgrid", "--dataset", SMALL, *rows, "--no-charts", "--out", "out"]
    installed = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    subprocess.run(command, check=True, env=installed)
    assert set(summary()["status"]) == {"ok"} and list(Path("site").rglob("*.nbi"))
    for words in (f"fit --dataset {SMALL} --adapter popularity --out m", "recommend --model m --user u001 --out l.csv"):
        subprocess.run([*command[:3], *words.split()], check=True, env=installed)
    assert len(Path("l.csv").read_text("utf-8").splitlines()) == 11
