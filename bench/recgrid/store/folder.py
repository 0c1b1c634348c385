"""A results folder: one data set under one protocol, written by one command at a time."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from recgrid.errors import RecgridError
from recgrid.store.atomic import PARTIAL, explained, write
from recgrid.terminal import say

FORMAT = 1
OUTPUTS = ("summary.md", "summary.csv", "folds.csv", "segments.csv", "trials.csv", "report.html", "charts", "cells")
_REQUIRED = {"data", "protocol", "folds", "files", "command"}


class Unusable(RecgridError):
    """The folder belongs to something else."""


class Store:
    def __init__(self, path: Path, run: dict[str, Any]) -> None:
        self.path, self.run = path, run
        """`run` is the content of run.json."""

    def cell(self, row: str, fold: int, trial: int | None = None) -> Path:
        name = f"fold-{fold + 1}" if trial is None else f"trials/fold-{fold + 1}-trial-{trial + 1}"
        return self.path / "cells" / row / f"{name}.npz"

    def rows(self) -> list[str]:
        return sorted({file.parent.name for file in self.path.glob("cells/*/fold-*.npz")})

    def save_run(self) -> None:
        write(self.path / "run.json", json.dumps(self.run, indent=2, ensure_ascii=False) + "\n")

    def publish(self, files: dict[str, str | bytes]) -> None:
        """Write files, none of them over a file that recgrid did not write."""
        if new := [name for name in files if name not in self.run["files"]]:
            _refuse_foreign(self.path, new)
            self.run["files"] += new
            self.save_run()
        for name, content in files.items():
            write(self.path / name, content)

    def withdraw(self, names: Iterable[str]) -> None:
        """Remove those of these files that recgrid wrote."""
        for name in set(names) & set(self.run["files"]):
            with explained(self.path / name):
                (self.path / name).unlink(missing_ok=True)
            self.run["files"].remove(name)


@contextmanager
def open_for_run(out: Path | None, dataset: str, split: str, run: dict[str, Any]) -> Iterator[Store]:
    """The folder for this data and protocol: `out`, or the first default path that matches or is free."""
    base = Path("results", re.sub(r"[^\w.-]+", "-", dataset.removesuffix(" (synthetic)")).strip(".-") or "data")
    defaults = (base / (split if number == 1 else f"{split}-{number}") for number in itertools.count(1))
    for path in [Path(out).expanduser()] if out else defaults:
        with ExitStack() as held:
            try:
                _matching(path, run)  # before waiting for a lock on somebody else's folder
                held.enter_context(_locked(path))
                store = Store(path, {"format": FORMAT, "files": []} | _matching(path, run) | run)
            except Unusable:
                if out:
                    raise
                continue
            store.save_run()
            yield store
            return


@contextmanager
def open_existing(path: Path) -> Iterator[Store]:
    if not read_run(path):
        raise RecgridError(f"{path} is not a results folder: it has no run.json")
    with _locked(path):
        yield Store(path, read_run(path))


def read_run(path: Path) -> dict[str, Any]:
    """The folder's run.json; empty if it has none."""
    if not (path / "run.json").is_file():
        return {}
    with suppress(ValueError, KeyError, TypeError):
        run: dict[str, Any] = json.loads((path / "run.json").read_bytes())
        if run["format"] > FORMAT:
            raise Unusable(f"{path} has results format {run['format']} and this recgrid reads {FORMAT}; upgrade it")
        if run.keys() >= _REQUIRED:
            return run
    raise Unusable(f"{path / 'run.json'} is damaged or is not recgrid's; restore it, or use another folder")


def _matching(path: Path, run: dict[str, Any]) -> dict[str, Any]:
    if not (stored := read_run(path)):
        _refuse_foreign(path, OUTPUTS)
        return {}
    differences = [
        f"{name} {stored['protocol'].get(name)} there, {value} here"
        for name, value in run["protocol"].items()
        if stored["protocol"].get(name) != value
    ]
    if not differences and stored["data"]["fingerprint"] != run["data"]["fingerprint"]:
        differences = [f"other data or features: {stored['data']['name']}, {stored['data']['summary']}"]
    if differences:
        raise Unusable(f"{path} holds another experiment ({'; '.join(differences)}); give another --out")
    return stored


def _refuse_foreign(path: Path, names: Iterable[str]) -> None:
    for name in names:
        if (path / name).exists() or (path / name).is_symlink():
            raise Unusable(f"{path / name} was not written by recgrid; move it, or give another --out")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / ".recgrid.lock")
    with explained(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another command to finish with {path}")
            lock.acquire()
        for leftover in [*path.glob(f".*{PARTIAL}"), *path.glob(f"cells/**/.*{PARTIAL}")]:
            leftover.unlink()
    try:
        yield
    finally:
        lock.release()
