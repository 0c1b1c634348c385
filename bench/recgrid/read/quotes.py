"""Finding stray quotes, which a CSV parser would take for the start of one value that swallows many rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.read.dialect import Dialect

_QUOTED = r'"[^"]*(?:""[^"]*)*" *'
_DIGIT = re.compile(rb"\d")


def stray_quote(content: bytes, dialect: Dialect) -> int | None:
    """The first line, from 1, with a quote that does not enclose a value. Lines end in a line feed alone."""
    lines = pc.split_pattern(pa.array([content], pa.large_binary()), "\n").flatten()
    separator = dialect.separator.encode()
    openings = content.count(separator + b'"') + content.count(b'\n"')
    pattern = _record_pattern(dialect.separator, quotes_throughout=openings >= len(lines) / 2)
    whole = pc.match_substring_regex(lines, f"^{pattern}$").to_numpy(zero_copy_only=False)
    if whole.all():
        return None

    record = re.compile(f"{pattern}(?=\n|$)".encode())
    starts = np.append(0, np.cumsum(pc.binary_length(lines).to_numpy() + 1))
    checked = 0
    for line in np.flatnonzero(~whole).tolist():
        is_harmless_title = line < dialect.skip - 1 and lines[line].as_py().count(b'"') % 2 == 0
        if starts[line] < checked or is_harmless_title:
            continue
        match = record.match(content, starts[line])
        if match is None or _holds_rows(match[0], separator, dialect.width):
            return int(line) + 1
        checked = match.end()
    return None


def _record_pattern(separator: str, quotes_throughout: bool) -> str:
    """A record whose quotes enclose values, or stand inside unquoted ones, as in `12" pan`."""
    anything, letter = f"[^{separator}\n]", f'[^"{separator}\n]'
    closed = f"(?:{_QUOTED}|{letter}(?:{anything}*{letter})?|)"
    rest = f"{closed}(?:[{separator}]{closed})*"
    if quotes_throughout:  # then a value that only ends in a quote has lost its first
        return rest
    # Otherwise it may be `Mix 12"`, though not after a quote in mid-value: those two once enclosed a separator.
    leading = f'(?:{_QUOTED}|(?:{letter}+")+|{letter}*)'
    return f"(?:{leading}[{separator}])*(?:{leading}|{rest})"


def _holds_rows(record: bytes, separator: bytes, width: int) -> bool:
    """Whether a later line of a record looks like a row: as wide as one, with digits where the first line has them."""
    first, *later = (line.split(separator) for line in record.split(b"\n"))
    with_digits = [at for at, field in enumerate(first[:width]) if _DIGIT.search(field) and b'"' not in field]
    for fields in later:
        if len(fields) == width and all(_DIGIT.search(fields[at]) or not fields[at] for at in with_digits):
            return True
    return False
