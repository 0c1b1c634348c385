"""From any supported file, or a DataFrame, to a table."""

import csv
import io
import json
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pyarrow as pa

from recgrid.contract.grammar import spell
from recgrid.errors import RecgridError, describe
from recgrid.read import files
from recgrid.read.delimited import as_utf8, read_delimited
from recgrid.read.files import File
from recgrid.read.layouts import from_sparse
from recgrid.read.table import Table


def read_table(file: File, encoding: str | None, named: Collection[str] = (), separator: str | None = None) -> Table:
    kind = files.kind(file)
    if kind in (".parquet", ".pq"):
        return _parquet(files.read_bytes(file), file.name)
    if kind == ".npz":
        return _npz(files.read_bytes(file), file.name)
    if kind in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _workbook(files.read_bytes(file), file.name, named)
    text, used = as_utf8(files.read_bytes(file), file.name, encoding)
    if kind in (".json", ".jsonl", ".ndjson"):
        return _json(text.decode(), file.name, used)
    return read_delimited(text, file.name, used, named, separator)


def from_frame(frame: Any) -> Table:
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise RecgridError(f"data must be a name, a path or a pandas DataFrame, not {type(frame).__name__}")
    if any(frame.index.names):
        frame = frame.reset_index(drop=all(name in frame.columns for name in frame.index.names))
    columns = [_from_series(frame.iloc[:, place]) for place in range(frame.shape[1])]
    unnamed = all(isinstance(name, int) for name in frame.columns)
    return Table("the DataFrame", columns, None if unnamed else [str(name) for name in frame.columns], "in memory")


def _from_series(series: Any) -> pa.ChunkedArray:
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of mixed types
        column = pa.array([_text(value) for value in series.astype(object).where(series.notna(), None)], pa.string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _parquet(content: bytes, source: str) -> Table:
    from pyarrow import parquet

    try:
        stored = parquet.ParquetFile(pa.BufferReader(content))
        files.check_size(source, 4 * stored.metadata.num_rows * stored.metadata.num_columns)
        table = stored.read()
    except (pa.ArrowException, OSError) as error:
        raise RecgridError(f"cannot read {source} as Parquet: {describe(error)}") from None
    return Table(source, list(table.columns), list(table.column_names), "Parquet")


def _npz(content: bytes, source: str) -> Table:
    from scipy.sparse import load_npz

    try:
        files.check_size(source, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        return from_sparse(load_npz(io.BytesIO(content)), source)
    except (ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise RecgridError(f"cannot read {source} as a file of scipy.sparse.save_npz: {describe(error)}") from None


def _workbook(content: bytes, source: str, named: Collection[str]) -> Table:
    """The sheet with the most rows, read as the text that a person sees in it."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            files.check_size(source, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheet = max(sheets, key=lambda sheet: sheet.height)
    except (CalamineError, ValueError, zipfile.BadZipFile) as error:
        raise RecgridError(f"cannot read {source} as a workbook: {describe(error)}") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_text, row) for row in sheet.to_python(skip_empty_area=False))
    table = read_delimited(text.getvalue().encode(), source, "", named, "\t")
    return replace(table, form=f"sheet {sheet.name!r} of {len(book.sheet_names)}, {table.form.split(', ', 2)[2]}")


def _json(text: str, source: str, encoding: str) -> Table:
    """Records in a list, in a one-list wrapper or one to a line; or columns, as pandas writes them."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)  # so that the id 1.10 is not 1.1
    values, at = [], 0
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise RecgridError(f"cannot read {source} as JSON: {error}") from None
    rows = _records(values[0]) if len(values) == 1 else values
    if not rows or not all(isinstance(row, dict) for row in rows):
        raise RecgridError(f'{source}: expected JSON objects, such as {{"user": "a", "item": "b"}}, one for each row')
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = [pa.chunked_array([[_text(row.get(name)) for row in rows]], pa.string()) for name in names]
    return Table(source, columns, names, f"JSON, {encoding}", lambda row: f"record {row + 1}")


def _records(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if not all(isinstance(part, list | dict) for part in value.values()):
        return [value]
    columns = {name: part if isinstance(part, dict) else dict(enumerate(part)) for name, part in value.items()}
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    return [{name: column.get(key) for name, column in columns.items()} for key in keys]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(str, value))
    return "" if value is None else spell(value).encode(errors="replace").decode()
