"""From a file that is not delimited text, or from a DataFrame, to a table."""

import csv
import io
import zipfile
from dataclasses import replace
from typing import Any

import pyarrow as pa

from recgrid.errors import RecgridError, describe
from recgrid.read import files
from recgrid.read.delimited import read_delimited
from recgrid.read.files import File
from recgrid.read.layouts import from_sparse
from recgrid.read.pages import Page, Pages
from recgrid.read.query import read_query
from recgrid.read.records import read_json
from recgrid.read.table import Hints, Table, from_arrow, text_column
from recgrid.read.values import as_text


def from_frame(frame: Any) -> Table:
    """Named levels of the index become columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(level=levels)
    columns = [_from_series(frame.iloc[:, place]) for place in range(frame.shape[1])]
    return Table("the DataFrame", columns, [str(name) for name in frame.columns], "in memory")


def _from_series(series: Any) -> pa.ChunkedArray:
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of mixed types
        return text_column([as_text(value) for value in series.astype(object).where(series.notna(), None)])
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _parquet(file: File, _: Hints) -> Table:
    from pyarrow import parquet

    try:
        stored = parquet.ParquetFile(pa.BufferReader(files.read_bytes(file)), coerce_int96_timestamp_unit="us")
        files.check_size(file.name, 4 * stored.metadata.num_rows * stored.metadata.num_columns)
        return from_arrow(file.name, stored.read(), "Parquet")
    except (pa.ArrowException, OSError) as error:
        raise RecgridError(f"cannot read {file.name} as Parquet: {describe(error)}") from None


def _npz(file: File, _: Hints) -> Table:
    from scipy.sparse import load_npz

    try:
        return from_sparse(load_npz(_within_limit(file)), file.name)
    except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise RecgridError(f"cannot read {file.name} as a file of scipy.sparse.save_npz: {describe(error)}") from None


def _workbook(file: File, hints: Hints) -> Table:
    text, which = sheet_text(file)
    pages = Pages(file.name, Page(file.name, text, "utf-8"), replace(hints, separator="\t", literal_quotes=False))
    return replace(read_delimited(pages), form=f"{which}, {pages.heading}")


def sheet_text(file: File) -> tuple[str, str]:
    """What a person sees in the visible sheet with the most rows, separated by tabs; and which sheet that is."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_within_limit(file))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
        sheet = max(sheets, key=lambda sheet: sheet.height)
    except (CalamineError, ValueError, zipfile.BadZipFile) as error:
        raise RecgridError(f"cannot read {file.name} as a workbook: {describe(error)}") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(as_text, row) for row in sheet.to_python(skip_empty_area=False))
    return text.getvalue(), f"sheet {sheet.name!r} of {len(visible)}"


def _within_limit(file: File) -> io.BytesIO:
    """The bytes of a file that may be a zip inside."""
    content = files.read_bytes(file)
    if zipfile.is_zipfile(io.BytesIO(content)):
        files.check_size(file.name, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    return io.BytesIO(content)


WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
READERS = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys(WORKBOOKS, _workbook),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    ".sql": read_query,
    ".npz": _npz,
}
"""By suffix. Any other file is delimited text."""
