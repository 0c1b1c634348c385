"""Reading delimited text into columns of strings."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recgrid.errors import RecgridError
from recgrid.read.dialect import SEPARATORS, STAND_IN, Layout, find_layout, records
from recgrid.read.table import Table

MAX_LINE = 10**6
HEAD = 2 * MAX_LINE
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")


def as_utf8(content: bytes, source: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with no byte-order mark, and the name of the encoding that it had."""
    if encoding:
        try:
            return content.decode(encoding).encode().removeprefix(BOM_UTF8), encoding
        except (UnicodeError, LookupError) as error:
            raise RecgridError(f"cannot read {source} with --encoding {encoding}: {error}") from None
    if content.isascii():  # spares decoding a copy of a large file
        return content, "utf-8"
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    for name in ENCODINGS:
        for match in matches:
            if name in match.could_be_from_charset:
                text = content if name == "utf_8" else str(match).encode()
                return text.removeprefix(BOM_UTF8), name.replace("_", "-")
    raise RecgridError(f"{source} is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with --encoding")


def read_delimited(text: bytes, source: str, encoding: str, named: Collection[str], separator: str | None) -> Table:
    head = text[:HEAD].decode(errors="ignore")
    if "\0" in head:
        raise RecgridError(f"{source} holds NUL bytes, so it is not {encoding} text; if it is text, give --encoding")
    if len(text) > HEAD:
        head = head[: max(head.rfind("\n"), head.rfind("\r"), MAX_LINE + 1)]
    if max(map(len, re.split(r"[\r\n]", head[: MAX_LINE + 1], maxsplit=1))) > MAX_LINE:
        raise _too_long(source)
    layout = find_layout(head, source, named, separator)
    content = _normalised(text, layout)

    def place(row: int) -> str:
        lines = (first for first, fields in _body(content, layout) if len(fields) == layout.width)
        return f"line {next(islice(lines, row, None), '?')}"

    columns = _parse(content, layout, source)
    names = layout.names and [*layout.names, *[""] * layout.width][: layout.width]
    if any(layout.names[layout.width :] if layout.names else []):
        raise RecgridError(f"{source}: the header names more columns than the {layout.width} that its rows have")
    while columns and not (names and names[len(columns) - 1]) and _is_blank(columns[-1]):
        columns.pop()
    if names and len(columns) > len(layout.names or []):
        raise RecgridError(
            f"{source}: rows have {len(columns)} columns but the header names {len(layout.names or [])}; "
            "name every column, and quote values that hold the separator"
        )
    while not names and columns and _is_blank(columns[0]):
        columns.pop(0)
    skipped = f", {layout.above} lines above it skipped" if layout.above else ""
    form = f"{SEPARATORS[layout.separator]}-separated, {encoding}, {'a' if names else 'no'} header{skipped}"
    return Table(source, columns, names and names[: len(columns)], form, place)


def _normalised(content: bytes, layout: Layout) -> bytes:
    """The same lines in the form that a plain CSV parser takes."""
    if layout.separator == "::":
        return content.replace(b"::", STAND_IN.encode())
    if layout.separator == " ":
        if any(run in content for run in (b"  ", b"\n ", b"\r ", b" \n", b" \r")) or b" " in content[:1] + content[-1:]:
            return re.sub(rb'("[^"\r\n]*")|(?<![^\r\n]) +| +(?![^ \r\n])', rb"\1", content)
    elif b'"' in content and f'{layout.separator} "'.encode() in content:  # a space typed before a quoted value
        return re.sub(rb'(^|[%s\r\n]) *("[^"]*(?:""[^"]*)*")' % layout.separator.encode(), rb"\1\2", content)
    return content


def _parse(content: bytes, layout: Layout, source: str) -> list[pa.ChunkedArray]:
    start = 0
    for _ in range(layout.skip):
        start = next(_LINE.finditer(content, start)).end()
    if start == len(content):
        raise RecgridError(f"{source} has a header and no rows")
    delimiter, quote = (STAND_IN, False) if layout.separator == "::" else (layout.separator, '"')
    names = [str(column) for column in range(layout.width)]

    def uneven(row: Any) -> str:
        return "error" if row.text.strip(f"{delimiter} \t\x1a") else "skip"

    try:
        table = csv.read_csv(
            pa.py_buffer(content)[start:],
            csv.ReadOptions(column_names=names, block_size=4 * MAX_LINE),
            csv.ParseOptions(
                delimiter=delimiter, quote_char=quote, newlines_in_values=b'"' in content, invalid_row_handler=uneven
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        for line, fields in _body(content, layout):
            if len(fields) != layout.width and any(fields):
                raise RecgridError(
                    f"{source}, line {line}: {len(fields)} columns where other lines have {layout.width}; "
                    "look there for a missing value, a stray separator or an unclosed quote"
                ) from None
        if "straddl" in str(error):
            raise _too_long(source) from None
        raise RecgridError(f"cannot read {source}: {str(error)[:200]}; look for an unclosed quote") from None
    return list(table.columns)


def _body(content: bytes, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    return ((first, fields) for first, _, fields in records(content.decode(), layout.separator) if first > layout.skip)


def _is_blank(column: pa.ChunkedArray) -> bool:
    return all(not pc.any(pc.not_equal(pc.utf8_trim_whitespace(chunk), "")).as_py() for chunk in column.chunks)


def _too_long(source: str) -> RecgridError:
    return RecgridError(f"{source} has a line of over {MAX_LINE:,} characters, the limit; is a quote unclosed?")
