"""Columns to times, as float64 seconds."""

import re

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.read.table import BadValue
from recgrid.read.values import as_floats, distinct, each_value, first_row, number_or_nan

_YEAR_LAST = re.compile(r"([0-9]{1,2})([./-]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9]),?(.*)")
_HAS_YEAR = re.compile(r"[0-9]{4}|[0-9]{1,2}[- ][A-Za-z]{3,}[- ][0-9]{2}")


def times(column: pa.ChunkedArray) -> Array:
    if pa.types.is_timestamp(column.type) and not column.null_count:
        seconds: Array = (column.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return seconds
    if (values := as_floats(column)) is not None:
        return _epoch_seconds(values)
    codes, texts = distinct(column)
    if np.isfinite(number_or_nan(texts[0])):
        seconds = _epoch_seconds(each_value(codes, texts, number_or_nan))
    else:
        seconds = _parse(_year_first(codes, texts))[codes]
    if np.isnan(seconds).any():
        row = int(np.isnan(seconds).argmax())
        text = texts[codes[row]]
        raise BadValue(row, f"{text[:40]!r} is not a time; write it as 2020-12-31" if text else "the time is missing")
    return seconds


def _epoch_seconds(values: Array) -> Array:
    """Milli-, micro- and nanoseconds show by their size: 1e11 seconds is the year 5138."""
    for _ in range(3):
        if not (large := values >= 1e11).any():
            break
        values = np.where(large, values / 1000, values)
    return values


def _year_first(codes: Array, texts: list[str]) -> list[str]:
    """Dates such as 31/12/2020 rewritten as 2020-12-31, in the one order that the whole column allows."""
    matches = {code: match for code, text in enumerate(texts) if (match := _YEAR_LAST.fullmatch(text))}
    day_first = any(int(m[1]) > 12 for m in matches.values())
    month_first = any(int(m[3]) > 12 for m in matches.values())
    if not day_first and not month_first:
        day_first = all(m[2] == "." for m in matches.values())
    if day_first == month_first:
        for code, m in matches.items():
            if int(m[1]) != int(m[3]):
                why = "the column mixes day-first and month-first" if day_first else "the day or the month may be first"
                raise BadValue(first_row(codes, code), f"in {texts[code]!r} {why}; write dates as 2020-12-31")
    rewritten = list(texts)
    for code, m in matches.items():
        day, month = (m[1], m[3]) if day_first else (m[3], m[1])
        year = m[4] if len(m[4]) == 4 else ("19" if m[4] >= "69" else "20") + m[4]
        rewritten[code] = f"{year}-{month:0>2}-{day:0>2}{m[5]}"
    return rewritten


def _parse(texts: list[str]) -> Array:
    import pandas as pd

    def seconds(values: list[str], style: str) -> Array:
        parsed = pd.to_datetime(values, format=style, utc=True, errors="coerce")
        return np.array((parsed - pd.Timestamp(0, tz="UTC")).total_seconds(), np.float64)

    dated = [text if _HAS_YEAR.search(text) else "" for text in texts]  # or the parser would fill in today
    result = seconds(dated, "ISO8601")
    rest = np.flatnonzero(np.isnan(result))
    result[rest] = seconds([dated[code] for code in rest], "mixed")
    return result
