"""Working out a text table's separator, header and first row from its opening lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from recgrid.errors import RecgridError
from recgrid.read.columns import USUAL, plain

SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", "|": "'|'", ",": "comma", " ": "space"}
"""In order of preference, where two fit alike."""
STAND_IN = "\x1f"
"""Takes the place of `::`, since CSV parsers split on one character."""
SAMPLE_ROWS = 500
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_KNOWN = {"id", "name", "genres", *(name for names in USUAL.values() for name in names)}


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str] | None
    width: int
    skip: int
    """Lines before the first row of data."""
    above: int
    """How many of those hold text that is not the header."""


def records(text: str, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each non-empty record's first line, last line (from 1) and fields."""
    if separator == "::":
        text = text.replace("::", STAND_IN)
    elif separator == " ":
        text = re.sub(r"(?m)^ +| +(?=\r?$)", "", text)
    delimiter, quote = (STAND_IN, None) if separator == "::" else (separator, '"')
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    first = 1
    try:
        for fields in reader:
            if fields:
                yield first, reader.line_num, [field.strip() for field in fields]
            first = reader.line_num + 1
    except csv.Error:
        return  # an unclosed quote under this separator: judge it by what came before


def find_layout(head: str, source: str, named: Collection[str], separator: str | None) -> Layout:
    """`named` holds column names that the user gave, which mark a header as the usual names do."""
    known = _KNOWN | {plain(name) for name in named if not name.isdecimal()}
    tries = [_try(head, each, known) for each in ([separator] if separator else SEPARATORS)]
    _, layout = max(tries, key=lambda attempt: attempt[0])
    if layout is None:
        problem = "has no rows of two or more columns" if head.strip() else "is empty"
        raise RecgridError(f"{source} {problem}; separate columns with a comma, semicolon, tab, space, | or ::")
    return layout


def _try(head: str, separator: str, known: set[str]) -> tuple[tuple[float, ...], Layout | None]:
    """The layout under one separator, and how well it fits."""
    sample = [row for row, _ in zip(records(head, separator), range(SAMPLE_ROWS), strict=False) if any(row[2])]
    rows = [fields for _, _, fields in sample]
    full = [at for at, fields in enumerate(rows) if sum(map(bool, fields)) > 1 and not _is_comment(fields, known)]
    if not full:
        return (0,), None
    width = Counter(len(rows[at]) for at in reversed(full)).most_common(1)[0][0]
    votes = {at: len({plain(field) for field in rows[at]} & known) for at in full[:20]}
    header = max(votes, key=lambda at: (min(votes[at], 2), len(rows[at]) == width))
    if votes[header] < 2:
        header = next(at for at in full if len(rows[at]) == width)
        while header and _is_row_with_gaps(rows[header - 1], width):
            header -= 1
    named = votes.get(header, 0)
    body = rows[header + 1 :]
    has_header = named >= 2 or _heads(rows[header], body, known)
    if has_header and body:
        width = Counter(map(len, body)).most_common(1)[0][0]

    share = sum(len(fields) == width for fields in rows[header * (named >= 2) :]) / len(rows[header * (named >= 2) :])
    # Spaces also stand inside names and dates, so they separate only where nothing else does, or between numbers.
    plausible = separator != " " or all(_NUMBER.fullmatch(field) for fields in body for field in fields)
    fit = (width > 1, named >= 2 and share > 0.5, plausible and share > 0.5, round(share, 1), width)
    skip = sample[header][1] if has_header else sample[header][0] - 1
    return fit, Layout(separator, rows[header] if has_header else None, width, skip, header)


def _is_comment(fields: list[str], known: set[str]) -> bool:
    return fields[0].partition(" ")[0] == "#" and plain(fields[0]) not in known and len(fields[0]) > 1


def _is_row_with_gaps(fields: list[str], width: int) -> bool:
    """Above the first full row: data, which must be counted or refused, and not a title."""
    return any(_NUMBER.fullmatch(field) for field in fields[:1]) or (len(fields) == width and not fields[0])


def _heads(first: list[str], body: list[list[str]], known: set[str]) -> bool:
    """Whether a first row names its columns: no numbers, and a usual id name or a word above numbers."""
    if any(_NUMBER.fullmatch(field) for field in first):
        return False
    if plain(first[0]) in known or any(plain(field) in known and plain(field).endswith("id") for field in first):
        return True
    return any(
        re.search(r"[^\W\d_]", name)
        and (values := [fields[at] for fields in body if at < len(fields) and fields[at]])
        and all(_NUMBER.fullmatch(value) for value in values)
        for at, name in enumerate(first)
    )
