"""From one file, or from many like files, to one table."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read import files
from recgrid.read.columns import plain
from recgrid.read.copies import Copies
from recgrid.read.delimited import read_delimited
from recgrid.read.files import File
from recgrid.read.formats import READERS
from recgrid.read.pages import Page, gathered
from recgrid.read.table import Hints, Table, text_column
from recgrid.read.values import strings
from recgrid.terminal import command_line

_PARTITION = re.compile(r"([^/\\=]+)=([^/\\]*)(?=[/\\])")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_table(source: str, parts: list[File], hints: Hints) -> Table:
    """`source` names the parts together."""
    if len(parts) == 1:
        source = parts[0].name
    _check_alike(source, parts)
    partitions = [dict(_PARTITION.findall(str(file))) for file in parts]
    varying = [key for key in partitions[0] if len({each.get(key) for each in partitions}) > 1]
    if varying or files.suffix(parts[0]) in READERS:
        tables = [
            _with_constants(table, {key: partition.get(key, "") for key in varying})
            for file, partition in zip(parts, partitions, strict=True)
            for table in _read(file.name, [file], hints)
        ]
        copies = Copies()
        for table in tables:
            copies.check_table(table)
    else:
        tables = _read(source, parts, hints)
    if not tables:
        raise RecgridError(f"{source} is empty")
    return joined(source, tables, len(parts))


def _read(source: str, parts: list[File], hints: Hints) -> list[Table]:
    if reader := READERS.get(files.suffix(parts[0])):
        return [reader(file, hints) for file in parts]
    return [read_delimited(run) for run in gathered(source, read_pages(parts, hints), hints)]


def read_pages(parts: list[File], hints: Hints) -> Iterator[Page]:
    copies = Copies()
    for file in parts:
        page = Page(file.name, *files.read_text(file, hints.encoding))
        copies.check_text(page.name, page.text)
        yield page


def _check_alike(source: str, parts: list[File]) -> None:
    check_no_test_part(source, parts)
    if len({READERS.get(files.suffix(file)) for file in parts}) > 1:
        raise _unlike(source, "are of several formats")
    packed_twice = {str(file) + ".gz" for file in parts} & {str(file) for file in parts}
    if packed_twice:
        raise RecgridError(f"{min(packed_twice)} is there unpacked too, so its rows would count twice; remove one")


def check_no_test_part(source: str, parts: list[File]) -> None:
    """Joining a training file and its test file would undo their split."""
    paths = [str(file) for file in parts]
    folder = os.path.commonpath(paths)
    entries = {path.removeprefix(folder).lstrip(os.sep).partition(os.sep)[0] for path in paths}
    train, test = ({entry for entry in entries if word in entry.lower()} for word in ("train", "test"))
    if not train or not test or train == test:
        return
    is_zipped = isinstance(parts[0], zipfile.Path)
    training, testing = (min(each) if is_zipped else str(Path(folder, min(each))) for each in (train, test))
    flags = command_line(["--dataset", training, "--test", testing])
    raise RecgridError(f"{source} holds training and test files; {'unpack it and ' if is_zipped else ''}give {flags}")


def _with_constants(table: Table, constants: dict[str, str]) -> Table:
    """Spark and its like move a column out of the files and into folder names, such as `day=2020-12-31`."""
    added = {
        key: unquote(value).replace(_NO_VALUE, "") for key, value in constants.items() if key not in (table.names or [])
    }
    columns = [*table.columns, *(text_column([value] * len(table)) for value in added.values())]
    return replace(table, columns=columns, names=None if table.names is None else [*table.names, *added])


def joined(source: str, tables: list[Table], file_count: int) -> Table:
    """The rows of all the tables, in the columns of the first."""
    if file_count == 1:
        return tables[0]
    tables = [table for table in tables if len(table)] or tables[:1]
    first = tables[0]
    aligned = [_aligned(table, first, source) for table in tables]
    columns = [_stacked(list(pieces)) for pieces in zip(*aligned, strict=True)]
    starts = np.cumsum([0, *map(len, tables)])
    places = [(table.source, table.place) for table in tables]

    def place(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        name, within = places[part]
        found = within(row - int(starts[part]))
        return found if name == source else f"{found} of {name}"

    return replace(
        first,
        source=source,
        columns=columns,
        form=f"{file_count:,} files, {first.form}",
        place=place,
        order=None if first.order is None else np.arange(starts[-1]),
        files=file_count,
        notes=tuple(note for table in tables for note in table.notes),
    )


def _aligned(table: Table, first: Table, source: str) -> list[pa.ChunkedArray]:
    """Later files may order their columns otherwise, or leave the header to the first."""
    if len(table.columns) == len(first.columns):
        if table.names is None or table.names == first.names:
            return table.columns
        own, wanted = ([plain(name) for name in each.names or []] for each in (table, first))
        if sorted(own) == sorted(set(wanted)):
            return [table.columns[own.index(name)] for name in wanted]
    headers = [", ".join(map(each.label, range(min(len(each.columns), 12)))) for each in (first, table)]
    raise _unlike(source, f"differ in their columns ({headers[0]}; against {headers[1]} at {table.place(0)})")


def _stacked(pieces: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if any(pa.types.is_nested(piece.type) for piece in pieces):  # records may have other fields in each file
        with suppress(pa.ArrowException):
            return pa.concat_tables([pa.table({"": piece}) for piece in pieces], promote_options="permissive")[0]
    if len({piece.type for piece in pieces}) > 1:
        pieces = [text_column(strings(piece)) for piece in pieces]
    return pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)


def _unlike(source: str, how: str) -> RecgridError:
    return RecgridError(f"the files of {source} {how}; name one file, or like files by a pattern with *")
