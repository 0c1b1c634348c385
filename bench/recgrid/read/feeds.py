"""What `--dataset` or `--test` stands for: which files, and how they become a table of events."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from recgrid.contract import grammar
from recgrid.data.dataset import Dataset
from recgrid.data.demo import Demo
from recgrid.errors import RecgridError, unknown
from recgrid.options import DataOptions
from recgrid.read import files, layouts, named
from recgrid.read.bundles import find_bundle
from recgrid.read.columns import USUAL, parse_roles, plain
from recgrid.read.composite import with_composites, with_time_of_day
from recgrid.read.files import File
from recgrid.read.formats import READERS, from_frame
from recgrid.read.nested import unnested
from recgrid.read.table import Hints, Table, from_arrow
from recgrid.read.tables import check_no_test_part, joined, read_pages, read_table
from recgrid.read.where import Condition

GENERIC = re.compile(
    r"(u|data|dataset|ratings?|interactions?|events?|logs?|train|training|raw|input|export|query)"
    r"([-_. ]?(data|set|[0-9]))?",
    re.IGNORECASE,
)
"""Names that do not say whose data it is."""


@dataclass(frozen=True)
class Feed:
    name: str
    events: list[File] | Table | Dataset
    """Like files, a table in memory, or demo's events, which need no reading."""
    wanted: Mapping[str, str]
    """The column asked for, for each role."""
    layout: str | None
    ordered: bool
    items: File | None = None
    users: File | None = None
    test: "Feed | None" = None
    credit: str = ""
    item_columns: str | None = None
    """The roles in `items`, unless the user names others."""
    file_name: str = ""
    """Where the data is named after a folder, what its file is called."""

    @property
    def source(self) -> str:
        """What notes and errors call the table."""
        return self.file_name or self.name

    def table(self, options: DataOptions) -> Table:
        """With a row for each event, before `--where`."""
        given = (*self.wanted.values(), *(Condition.parse(text).column for text in options.where))
        names = (*given, *(part for text in given for part in text.split("+")))
        header = None if options.header is None else options.header == "yes"
        table = self._rearranged(Hints(options.encoding, names, None, header, options.literal_quotes))
        if not len(table) or len(table.columns) < 2:
            raise RecgridError(f"{table.source} has no rows with a user and an item")
        table = with_composites(table, self.wanted)
        if "time" not in self.wanted and not {"user", "item"} <= self.wanted.keys():
            table = with_time_of_day(table)
        if self.ordered and table.order is None:
            table = replace(table, order=np.arange(len(table)))
        return replace(table, is_header_settled=header is not None)

    def _rearranged(self, hints: Hints) -> Table:
        assert not isinstance(self.events, Dataset)
        if self.layout is not None:  # the layout itself says whether there is a header
            hints = replace(hints, header=self.layout == "matrix")
        if isinstance(self.events, Table):
            table = self.events
        elif self.layout == "baskets" or (self.layout == "lists" and files.suffix(self.events[0]) not in READERS):
            check_no_test_part(self.source, self.events)
            rearrange = layouts.from_lists if self.layout == "lists" else layouts.from_baskets
            tables = [rearrange(page.text, page.name) for page in read_pages(self.events, hints)]
            return joined(self.source, tables, len(tables))
        else:
            table = read_table(self.source, self.events, hints)
        if self.layout is None or table.roles is not None:
            return unnested(without_numbered_header(table), self.wanted)
        return layouts.from_matrix(table) if self.layout == "matrix" else layouts.from_table_of_lists(table)


def without_numbered_header(table: Table) -> Table:
    """pandas calls unnamed columns 0, 1, 2, and may write its index before them."""
    names = table.names or []
    has_index = names[:1] == [""]
    labels = names[1:] if has_index else names
    if not labels or not all(label.isdecimal() for label in labels):
        return table
    return replace(table, columns=table.columns[1:] if has_index else table.columns, names=None)


def locate(given: Any, options: DataOptions) -> Feed:
    how = parse_roles(options.columns), options.layout, options.ordered
    if issparse(given):
        return Feed("matrix", layouts.from_sparse(given, "the matrix"), *how)
    if not isinstance(given, str | os.PathLike):
        return Feed("dataframe", in_memory(given, options.layout), *how)
    if isinstance(given, str) and given.partition(":")[0] == Demo.name:
        if options.where:
            raise RecgridError("--where needs a table, and demo has none; leave it out")
        return Feed(Demo.name, grammar.parse(given, {Demo.name: Demo}, "data set").generate(options.seed), *how)
    if isinstance(given, str) and given in named.SETS:
        return _named(given, options)
    path = Path(given).expanduser()
    if not path.exists() and path.name == given and not path.suffix and not files.is_pattern(path):
        raise unknown("data set or file", path.name, [*named.SETS, Demo.name])
    bundle = find_bundle(path)
    feed = Feed(name_of(path), bundle.events, *how, bundle.items, bundle.users)
    if path.is_file() and GENERIC.fullmatch(feed.name):
        return replace(feed, name=_telling_folder(path) or feed.name, file_name=feed.name)
    return feed


def in_memory(frame: Any, layout: str | None = None) -> Table:
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        if hasattr(frame, "__arrow_c_stream__"):
            with suppress(pa.ArrowInvalid):  # a stream of one column
                return from_arrow("the table", frame, "in memory")
        kinds = "a name, a path, a DataFrame, an Arrow table or a sparse matrix"
        raise RecgridError(f"data must be {kinds}, not {type(frame).__name__}")
    starts_with_users = len(frame.columns) > 0 and plain(str(frame.columns[0])) in USUAL["user"]
    if layout == "matrix" and frame.index.name is None and not starts_with_users:
        frame = frame.rename_axis("user")
    return from_frame(frame)


def name_of(path: Path) -> str:
    """A name that can also be a folder's. A pattern is named for the folder that it searches."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    while files.is_pattern(path):
        path = path.parent
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _telling_folder(file: Path) -> str | None:
    """The nearest folder above a file whose name says more. The home folder's only says who the user is."""
    for folder in Path(os.path.abspath(file)).parents:  # noqa: PTH100
        if folder == Path("~").expanduser():
            break
        if not GENERIC.fullmatch(folder.name):
            return folder.name
    return None


def _named(name: str, options: DataOptions) -> Feed:
    folder, known = named.fetch(name), named.SETS[name]

    def present(file: str | None) -> Path | None:
        return folder / file if file and (folder / file).is_file() else None

    wanted = parse_roles(options.columns)
    if "user" not in wanted or "item" not in wanted:
        wanted = parse_roles(known.columns) | wanted
    feed = Feed(name, [folder / known.events], wanted, known.layout, known.ordered or options.ordered)
    test = replace(feed, events=[folder / known.test]) if known.test else None
    feed = replace(feed, items=present(known.items), users=present(known.users), test=test, credit=known.credit)
    return replace(feed, item_columns=known.item_columns) if feed.items and options.items is None else feed
