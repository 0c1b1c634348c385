"""Reading delimited text into columns of strings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recgrid.errors import RecgridError
from recgrid.read.dialect import SEPARATORS, STAND_IN, CsvRecord, Dialect, records
from recgrid.read.pages import MAX_LINE, Pages, too_long
from recgrid.read.quotes import stray_quote
from recgrid.read.table import Table

_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")


def read_delimited(pages: Pages) -> Table:
    dialect, source = pages.dialect, pages.source
    content = _normalised(pages.content(), dialect)
    has_quotes = dialect.quoting and b'"' in content
    text = _Text(_well_quoted(content, pages) if has_quotes else content, pages)
    columns, names = _without_margins(text.columns(has_quotes), dialect.names, source)
    facts = [f"{SEPARATORS[dialect.separator]}-separated", pages.encodings, pages.heading]
    return Table(source, columns, names, ", ".join(facts), text.place, separator=dialect.separator, files=len(pages))


def _well_quoted(content: bytes, pages: Pages) -> bytes:
    """With the quotes inside values doubled, where MySQL and Spark put a backslash before them."""
    line = stray_quote(content, pages.dialect)
    if line and b'\\"' in content:
        content = b"\\".join(part.replace(b'\\"', b'""') for part in content.split(b"\\\\"))
        line = stray_quote(content, pages.dialect)
    if not line:
        return content
    advice = "correct it"
    if content.count(b'"') < 2 * content.count(b"\n"):
        advice += " or, if the file never quotes its values, give --literal-quotes"
    raise RecgridError(f"{pages.source}, {pages.place(line)}: a stray or unclosed quote; {advice}")


def _normalised(content: bytes, dialect: Dialect) -> bytes:
    """The same lines in the form that a plain CSV parser takes."""
    separator = dialect.separator.encode()
    if separator == b"::":
        return content.replace(separator, STAND_IN.encode())
    has_quotes = dialect.quoting and b'"' in content
    if has_quotes:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if separator == b" ":
        has_runs = any(run in content for run in (b"  ", b"\n ", b"\r ", b" \n", b" \r"))
        if has_runs or content.startswith(b" ") or content.endswith(b" "):
            return re.sub(rb'("[^"\r\n]*")|(?<![^\r\n]) +| +(?![^ \r\n])', rb"\1", content)
    elif has_quotes and separator + b' "' in content:  # a space typed before a quoted value
        return re.sub(rb'(^|[%s\n]) *("[^"]*(?:""[^"]*)*")' % separator, rb"\1\2", content)
    return content


@dataclass(frozen=True)
class _Text:
    content: bytes
    pages: Pages

    def columns(self, has_quotes: bool) -> list[pa.ChunkedArray]:
        dialect, start = self.pages.dialect, 0
        for _ in range(dialect.skip):
            start = next(_LINE.finditer(self.content, start)).end()
        names = [str(column) for column in range(dialect.width)]
        if start == len(self.content):
            return [pa.chunked_array([], pa.string()) for _ in names]
        delimiter = STAND_IN if dialect.separator == "::" else dialect.separator

        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.strip(f"{delimiter} \t\x1a") else "skip"

        parsing = csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if has_quotes else False,
            newlines_in_values=has_quotes,
            invalid_row_handler=skip_if_blank,
        )
        try:
            table = csv.read_csv(
                pa.py_buffer(self.content)[start:],
                csv.ReadOptions(column_names=names, block_size=4 * MAX_LINE),
                parsing,
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            raise self._refusal(error) from None
        return list(table.columns)

    def place(self, row: int) -> str:
        lines = (record.first_line for record in self._body() if len(record.fields) == self.pages.dialect.width)
        line = next(islice(lines, row, None), None)
        return f"row {row + 1}" if line is None else self.pages.place(line)

    def _body(self) -> Iterator[CsvRecord]:
        dialect = self.pages.dialect
        every = records(self.content.decode(), dialect.separator, dialect.quoting)
        return (record for record in every if record.first_line > dialect.skip)

    def _refusal(self, error: pa.ArrowInvalid) -> RecgridError:
        dialect, source = self.pages.dialect, self.pages.source
        advice = "look there for a missing value or a stray separator"
        if dialect.ragged:
            advice = "if each line is a user and then that user's items, give --layout lists"
        for line, _, fields in self._body():
            if len(fields) != dialect.width and any(fields):
                problem = f"{len(fields)} columns where other lines have {dialect.width}"
                return RecgridError(f"{source}, {self.pages.place(line)}: {problem}; {advice}")
        return too_long(source) if "straddl" in str(error) else RecgridError(f"cannot read {source}: {error!s:.200}")


def _without_margins(
    columns: list[pa.ChunkedArray], header: list[str] | None, source: str
) -> tuple[list[pa.ChunkedArray], list[str] | None]:
    """The columns and their names, less the empty ones that separators at the ends of rows make."""
    if header is None:
        while columns and _is_blank(columns[-1]):
            columns.pop()
        while columns and _is_blank(columns[0]):
            columns.pop(0)
        return columns, None
    if any(header[len(columns) :]):
        raise RecgridError(f"{source}: the header names more columns than the {len(columns)} that its rows have")
    while columns and not any(header[len(columns) - 1 :]) and _is_blank(columns[-1]):
        columns.pop()
    if len(columns) > len(header):
        raise RecgridError(
            f"{source}: rows have {len(columns)} columns but the header names {len(header)}; "
            "name every column, and quote values that hold the separator"
        )
    return columns, header[: len(columns)]


def _is_blank(column: pa.ChunkedArray) -> bool:
    return all(not pc.any(pc.not_equal(pc.utf8_trim_whitespace(chunk), "")).as_py() for chunk in column.chunks)
