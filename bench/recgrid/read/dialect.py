"""Working out a text table's separator, header and first row from its opening lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from recgrid.errors import RecgridError
from recgrid.read.columns import is_known, plain
from recgrid.read.table import Hints

SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", "|": "'|'", ",": "comma", " ": "space"}
"""In order of preference, where two fit alike."""
STAND_IN = "\x1f"
"""Takes the place of `::`, since CSV parsers split on one character."""
SAMPLE_ROWS = 500
TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: bool
    names: list[str] | None
    width: int
    skip: int
    """Lines before the first row of data."""
    titles: int
    """How many of those hold text that is not the header."""
    ragged: bool
    """Whether the lines are of many lengths, as lists are."""


class CsvRecord(NamedTuple):
    first_line: int
    last_line: int
    fields: list[str]


class Fit(NamedTuple):
    """How well a separator suits the text; the most telling sign first."""

    has_named_header: bool
    is_plausible: bool
    even_share: float
    has_a_known_name: bool
    width: int


def records(text: str, separator: str, quoting: bool) -> Iterator[CsvRecord]:
    """Those that are not empty. Lines count from 1."""
    if separator == "::":
        text, separator = text.replace("::", STAND_IN), STAND_IN
    elif separator == " ":
        text = re.sub(r"(?m)^ +| +(?=\r?$)", "", text)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, quotechar='"' if quoting else None, skipinitialspace=True)
    first_line = 1
    try:
        for fields in reader:
            if fields:
                yield CsvRecord(first_line, reader.line_num, [field.strip() for field in fields])
            first_line = reader.line_num + 1
    except csv.Error:
        return  # an unclosed quote under this separator: judge it by what came before


def find_dialect(head: str, source: str, hints: Hints) -> Dialect:
    separators = [hints.separator] if hints.separator else [each for each in SEPARATORS if each in head]
    attempts = [attempt for each in separators if (attempt := _attempt(head, each, hints))]
    if not attempts:
        raise RecgridError(
            f"{source} has no rows of two or more columns; separate columns with a comma, semicolon, tab, space, "
            "| or ::, and close every quote"
        )
    _, dialect = max(attempts, key=lambda attempt: attempt[0])
    return dialect


def known_names(fields: list[str], hints: Hints) -> int:
    """How many of the fields are usual names of columns, or names that the user gave."""
    given = {plain(name) for name in hints.named if not name.isdecimal()}
    return sum(is_known(name) or name in given for name in set(map(plain, fields)) if name)


def _attempt(head: str, separator: str, hints: Hints) -> tuple[Fit, Dialect] | None:
    quoting = separator != "::" and not hints.literal_quotes
    sample = [record for record in islice(records(head, separator, quoting), SAMPLE_ROWS) if any(record.fields)]
    rows = [record.fields for record in sample]
    full = [at for at, fields in enumerate(rows) if sum(map(bool, fields)) > 1 and not _is_comment(fields, hints)]
    if not full:
        return None
    width = _commonest([len(rows[at]) for at in reversed(full)])
    top = _named_header(rows, full, width, hints)
    is_named = top is not None
    if top is None:
        top = _first_row(rows, full, width, hints)
    body = rows[top + 1 :]
    has_header = (is_named or _heads(rows[top], body, hints)) if hints.header is None else hints.header
    if has_header and body:
        width = _commonest([len(fields) for fields in body])

    widths = [len(fields) for fields in (rows[top:] if is_named else rows)]
    share = widths.count(width) / len(widths)
    # Spaces also stand inside names and dates, so they separate only where nothing else does, or between numbers.
    plausible = separator != " " or all(_NUMBER.fullmatch(field) for fields in body for field in fields)
    names = rows[top] if has_header else None
    has_a_known_name = known_names(names or [], hints) > 0
    fit = Fit(is_named and share > 0.5, plausible and share > 0.5, round(share, 1), has_a_known_name, width)
    skip = sample[top].last_line if has_header else sample[top].first_line - 1
    ragged = len(set(widths)) > 2 or share <= 0.5
    return fit, Dialect(separator, quoting, names, width, skip, top, ragged)


def _commonest(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _named_header(rows: list[list[str]], full: list[int], width: int, hints: Hints) -> int | None:
    """The first row that holds two known names; one of the table's width, if there is a choice."""
    named = [at for at in full[:TITLE_ROWS] if known_names(rows[at], hints) >= 2]
    return max(named, key=lambda at: len(rows[at]) == width, default=None)


def _first_row(rows: list[list[str]], full: list[int], width: int, hints: Hints) -> int:
    """Where the table starts, below any titles."""
    top = next(at for at in full if len(rows[at]) == width)
    while top and _belongs(rows[top - 1], width, hints):
        top -= 1
    return top


def _belongs(fields: list[str], width: int, hints: Hints) -> bool:
    """Whether a row above the first full one is no title, but a damaged row or header, to be counted or refused."""
    if _NUMBER.fullmatch(fields[0]) or (len(fields) == width and not fields[0]):
        return True
    return len(fields) > 1 and abs(len(fields) - width) == 1 and known_names(fields, hints) > 0


def _is_comment(fields: list[str], hints: Hints) -> bool:
    return fields[0].startswith("# ") and not known_names(fields[:1], hints)


def _heads(first: list[str], body: list[list[str]], hints: Hints) -> bool:
    """Whether a first row names its columns: no numbers, and a usual id name or a word above numbers."""
    if first == ["", *map(str, range(len(first) - 1))] and len(first) > 2:  # pandas's index, and its unnamed columns
        return True
    if any(_NUMBER.fullmatch(field) for field in first):
        return False
    if known_names([first[0], *(field for field in first if plain(field).endswith("id"))], hints):
        return True
    for at, name in enumerate(first):
        below = [fields[at] for fields in body if at < len(fields) and fields[at]]
        if re.search(r"[^\W\d_]", name) and below and all(map(_NUMBER.fullmatch, below)):
            return True
    return False
