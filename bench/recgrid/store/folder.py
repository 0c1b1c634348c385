"""A results folder: one data set under one protocol, written by one command at a time."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from recgrid.cell.result import Result
from recgrid.contract.spec import Spec, digest
from recgrid.errors import RecgridError
from recgrid.store.atomic import PARTIAL, explained, write
from recgrid.store.cells import Cell
from recgrid.store.formats import FORMAT, RunRecord, upgraded_record
from recgrid.terminal import say

OUTPUTS = ("summary.md", "summary.csv", "folds.csv", "segments.csv", "trials.csv", "report.html", "charts", "cells")
RECORD, RECORD_COPY, IDS = "run.json", "cells/run.json", "cells/ids.json"
EXAMPLES, READING = "cells/examples.json", "cells/reading.json"
_REQUIRED = {"data", "protocol", "folds", "files", "command"}


class Unusable(RecgridError):
    """The folder belongs to something else."""


class Store:
    def __init__(self, path: Path, record: RunRecord) -> None:
        self.path, self.record = path, record

    @cached_property
    def experiment(self) -> str:
        """What each new cell carries, to show that it belongs here."""
        return digest([self.record["data"]["fingerprint"], sorted(self.record["protocol"].items())])

    @property
    def experiments(self) -> set[str | None]:
        return {self.experiment, self.record.get("format_1_fingerprint")}

    def cell(self, spec: Spec, key: str, metrics: Iterable[str], result: Result) -> Cell:
        """As this command makes it."""
        return Cell(spec, self.experiment, key, list(metrics), self.record["command"], result)

    def row_folders(self) -> list[str]:
        return sorted({file.parent.name for file in self.path.glob("cells/*/fold-*.npz")})

    def save_record(self) -> None:
        text = json.dumps(self.record, indent=2, ensure_ascii=False) + "\n"
        write(self.path / RECORD, text)
        write(self.path / RECORD_COPY, text)

    def ids_are_intact(self) -> bool:
        file = self.path / IDS
        return file.is_file() and self.record["ids"] in (None, digest(file.read_bytes()))

    def save_private(self, files: Mapping[str, bytes]) -> None:
        """The files that say who and what is in the cells, by name."""
        if self.row_folders() and not self.ids_are_intact():
            say(f"{self.path / IDS} was missing or damaged; writing it again")
        for name, content in files.items():
            file = self.path / name
            if not file.is_file() or file.read_bytes() != content:
                write(file, content)

    def publish(self, files: dict[str, str | bytes]) -> None:
        """Write files, none of them over a file that recgrid did not write."""
        if new := [name for name in files if name not in self.record["files"]]:
            _refuse_foreign(self.path, new)
            self.record["files"] += new
            self.save_record()
        for name, content in files.items():
            write(self.path / name, content)

    def withdraw(self, names: Iterable[str]) -> None:
        """Remove those of these files that recgrid wrote."""
        for name in set(names) & set(self.record["files"]):
            with explained(self.path / name):
                (self.path / name).unlink(missing_ok=True)
            self.record["files"].remove(name)


@contextmanager
def open_for_run(out: Path | None, record: RunRecord) -> Iterator[Store]:
    """The folder for this data and protocol: `out`, or the first default path that matches or is free."""
    for path in [Path(out).expanduser()] if out else _default_paths(record):
        with ExitStack() as held:
            try:
                _matching(path, record)  # before waiting for a lock on somebody else's folder
                held.enter_context(_locked(path))
                stored = _matching(path, record)
            except Unusable:
                if out:
                    raise
                continue
            if stored:
                record = stored | record | {"models": stored["models"] | record["models"]}
            shared = list(dict.fromkeys([*record.get("shared", []), *record["metrics"]]))
            yield _opened(path, record | {"format": FORMAT, "files": record.get("files", []), "shared": shared})
            return


@contextmanager
def open_existing(path: Path) -> Iterator[Store]:
    if not (record := read_record(path)):
        raise RecgridError(f"{path} is not a results folder: it has no run.json")
    with _locked(path):
        yield _opened(path, read_record(path) or record)  # another command may have changed it meanwhile


def read_record(path: Path) -> RunRecord | None:
    """The folder's run.json, or else its copy; None if it has none."""
    record = _parsed(path / RECORD) or _parsed(path / RECORD_COPY)
    if not record and (path / RECORD).exists():
        raise Unusable(f"{path / RECORD} is damaged or is not recgrid's; restore it, or use another folder")
    return record


def _parsed(file: Path) -> RunRecord | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(file.read_bytes())
        if record["format"] > FORMAT:
            raise Unusable(f"{file} has results format {record['format']} and this recgrid reads {FORMAT}; upgrade it")
        if record.keys() >= _REQUIRED:
            return cast(RunRecord, upgraded_record(record))
    return None


def _opened(path: Path, record: RunRecord) -> Store:
    if (path / RECORD_COPY).exists() and not _parsed(path / RECORD):
        say(f"{path / RECORD} was missing or damaged; restoring it from its copy")
    store = Store(path, record)
    store.save_record()
    _keep_private(path / "cells")
    return store


def _keep_private(cells: Path) -> None:
    """The cells hold every id, and lists from which users' histories can be read."""
    with suppress(OSError):  # the folder is someone else's, or its file system has no permissions
        cells.chmod(0o700)
    if not (cells / ".gitignore").exists():
        write(cells / ".gitignore", "*\n")


def file_name(name: str) -> str:
    """A data set's name, as a folder or a file can have it."""
    return re.sub(r"[^\w.-]+", "-", name.removesuffix(" (synthetic)")).strip(".-") or "data"


def _default_paths(record: RunRecord) -> Iterator[Path]:
    name, split = file_name(record["data"]["name"]), record["protocol"]["split"].partition(":")[0]
    yield Path("results", name, split)
    yield from (Path("results", name, f"{split}-{number}") for number in itertools.count(2))


def _matching(path: Path, record: RunRecord) -> RunRecord | None:
    if not (stored := read_record(path)):
        _refuse_foreign(path, OUTPUTS)
        return None
    differences = [
        f"{name} {stored['protocol'].get(name)} there, {value} here"
        for name, value in record["protocol"].items()
        if stored["protocol"].get(name) != value
    ]
    if not differences:
        if stored["data"]["fingerprint"] == record["data"]["fingerprint"]:
            return stored
        if "format_1_fingerprint" in stored and stored["ids"] is None:
            raise Unusable(f"{path} is of results format 1, which opens but takes no new models; give another --out")
        differences = [f"other data, features or folds: {stored['data']['name']}, {stored['data']['summary']}"]
    raise Unusable(f"{path} holds another experiment ({'; '.join(differences)}); give another --out")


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
