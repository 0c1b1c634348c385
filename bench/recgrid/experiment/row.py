"""A row: one adapter with its parameters, and what identifies it and its code."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from recgrid.catalogue.discovery import BUILT_IN, Catalogue, Folder, Source, check_name, digest
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.grammar import Search
from recgrid.contract.needs import distributions, version
from recgrid.errors import RecgridError

HARNESS = ("experiment/search.py", "contract/*.py", "kernels/*.py", "cell/*.py")
"""The code that can change a cell's figures. Reading and splitting show in the data's fingerprint."""


@dataclass(frozen=True)
class Row:
    adapter: Adapter
    source: Source | None
    """None for an instance whose class is in no plug-in folder; its cells are never reused."""
    trials: int = 0
    aim: str = ""
    """The metric that tuning aims at."""

    @cached_property
    def open_ranges(self) -> dict[str, Search]:
        """The ranges of the parameters that nobody fixed."""
        return {k: v for k, v in self.adapter.ranges.items() if k not in grammar.given(self.adapter)}

    @cached_property
    def label(self) -> str:
        if not self.trials:
            return grammar.label(self.adapter)
        fixed = grammar.given(self.adapter) & set(self.adapter.ranges)
        return f"{grammar.label(self.adapter, fixed, self.open_ranges)} (tuned {self.trials}, {self.aim})"

    @cached_property
    def folder(self) -> str:
        """A name that is the same for the same resolved parameters, and safe on every file system."""
        tuning = (self.trials, self.aim, sorted(self.open_ranges)) if self.trials else ()
        identity = digest([self.adapter.name, sorted(grammar.resolved(self.adapter).items()), tuning])
        return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', self.label)[:80].strip('_')}-{identity[:8]}"

    @cached_property
    def code(self) -> dict[str, Any]:
        """Fingerprints and versions of all that computes this row."""
        libraries = [*distributions(self.adapter), *["optuna"] * bool(self.trials)]
        return _code(self.source, libraries)

    @cached_property
    def record(self) -> dict[str, Any]:
        """What is stored with each of its cells."""
        path = self.source and self.source.folder.path
        return {
            "label": self.label,
            "name": self.adapter.name,
            "parameters": grammar.resolved(self.adapter),
            "trials": self.trials,
            "aim": self.aim,
            "code": self.code,
            "source": self.source and {"folder": None if path == BUILT_IN else str(path), "file": self.source.file},
        }


def resolve(adapters: Iterable[Any], catalogue: Catalogue) -> list[Adapter]:
    """Adapter instances, from text in the grammar, classes or instances."""
    found: list[Adapter] = []
    for each in adapters:
        if isinstance(each, str):
            found += catalogue.expand(each)
            continue
        instance = each() if isinstance(each, type) else each
        if not isinstance(instance, Adapter):
            raise RecgridError(f"an adapter is a name or an instance of recgrid.Adapter, not {each!r}")
        check_name(type(instance))
        found.append(instance)
    if len(found) > grammar.MAX_ROWS:
        raise RecgridError(f"that is {len(found):,} rows and the limit is {grammar.MAX_ROWS:,}; use --tune to search")
    return found


def distinct_rows(rows: Iterable[Row]) -> list[Row]:
    unique: dict[str, Row] = {}
    for row in rows:
        first = unique.setdefault(row.folder, row)
        if first.adapter is not row.adapter and None in (first.source, row.source):
            raise RecgridError(f"two adapters have the label {row.label}; give them different names or parameters")
    return list(unique.values())


class Staleness:
    """Tells whether the code behind a stored row has changed since."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.running = {row.adapter.name: row for row in rows}
        self.folders: dict[str | None, Folder] = {}

    def __call__(self, record: dict[str, Any]) -> bool:
        stored, source = record["code"], record["source"]
        running = self.running.get(record["name"])
        if running and running.source:
            return bool(_code(running.source, stored["libraries"]) != stored)
        if source and source["folder"] not in self.folders:
            self.folders[source["folder"]] = Folder(Path(source["folder"] or BUILT_IN))
        if source and source["file"] in (folder := self.folders[source["folder"]]).sources:
            return bool(_code(Source(folder, source["file"]), stored["libraries"]) != stored)
        # The adapter's file is not on this machine: judge by what can be seen.
        return bool(stored["harness"] != harness())


def _code(source: Source | None, libraries: Iterable[str]) -> dict[str, Any]:
    return {
        "adapter": source and source.folder.fingerprint(source.file),
        "harness": harness(),
        "libraries": {name: version(name) for name in libraries},
    }


@cache
def harness() -> str:
    here = Path(__file__).parents[1]
    return digest([file.read_text("utf-8") for pattern in HARNESS for file in sorted(here.glob(pattern))])


def environment(libraries: Iterable[str]) -> dict[str, str]:
    """What must be the same on every machine of a cluster."""
    python = ".".join(map(str, sys.version_info[:2]))
    return {"python": python, "recgrid": harness(), **{name: version(name) for name in libraries}}
