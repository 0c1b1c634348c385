"""What `--dataset` or `--test` stands for: which files, and how they are to be read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from recgrid.data.demo import Demo
from recgrid.errors import unknown
from recgrid.options import DataOptions
from recgrid.read import files, layouts, named
from recgrid.read.bundles import find_bundle
from recgrid.read.columns import parse_columns
from recgrid.read.delimited import as_utf8
from recgrid.read.files import File
from recgrid.read.formats import from_frame, read_table
from recgrid.read.table import Table


@dataclass(frozen=True)
class Origin:
    name: str
    events: File | Table | str
    """A file, data that is in memory, or the text that describes a demo."""
    wanted: Mapping[str, str]
    """The column asked for, for each role."""
    layout: str | None
    ordered: bool
    items: File | None = None
    users: File | None = None
    test: "Origin | None" = None
    credit: str = ""

    def table(self, encoding: str | None) -> Table:
        if isinstance(self.events, Table):
            return self.events
        assert not isinstance(self.events, str)
        if self.layout is None:
            return read_table(self.events, encoding, self.wanted.values())
        text, _ = as_utf8(files.read_bytes(self.events), self.events.name, encoding)
        rearrange = layouts.from_lists if self.layout == "lists" else layouts.from_baskets
        return rearrange(text.decode(), self.events.name)


def locate(given: Any, options: DataOptions) -> Origin:
    how = parse_columns(options.columns), options.layout, options.ordered
    if issparse(given):
        return Origin("matrix", layouts.from_sparse(given, "the matrix"), *how)
    if not isinstance(given, str | os.PathLike):
        return Origin("dataframe", from_frame(given), *how)
    if isinstance(given, str) and given.partition(":")[0] == Demo.name:
        return Origin(Demo.name, given, *how)
    if isinstance(given, str) and given in named.SETS:
        return _named(given, options)
    path = Path(given).expanduser()
    if not path.exists() and path.name == given and not path.suffix:
        raise unknown("data set or file", path.name, [*named.SETS, Demo.name])
    bundle = find_bundle(path)
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)
    if not path.is_dir():
        name = Path(name.removesuffix(".gz")).stem
    return Origin(name, bundle.interactions, *how, items=bundle.items, users=bundle.users)


def _named(name: str, options: DataOptions) -> Origin:
    folder, known = named.fetch(name), named.SETS[name]

    def present(file: str | None) -> Path | None:
        return folder / file if file and (folder / file).is_file() else None

    wanted = parse_columns(options.columns or known.columns)
    origin = Origin(name, folder / known.events, wanted, known.layout, known.ordered or options.ordered)
    test = replace(origin, events=folder / known.test) if known.test else None
    return replace(origin, items=present(known.items), users=present(known.users), test=test, credit=known.credit)
