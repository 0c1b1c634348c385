"""Columns to times, as float64 seconds. A column has one unit or one format."""

import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.read.numbers import is_number, read_numbers
from recgrid.read.table import BadValue, text_column
from recgrid.read.values import decoded, strings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = 86_400
FURTHEST = 200 * 365 * DAY
"""From 1970. A date beyond it, such as 9999-12-31, stands for "never" or "unknown"."""
RECENT = (6e8, 4e9)
"""Epoch seconds from 1989 to 2096."""
SERIALS = (30_000, 60_000)
"""Spreadsheets' day numbers from 1982 to 2064."""
SERIAL_OF_EPOCH = 25_569
_DIGIT_FORMATS = {"%Y%m%d": (1900e4, 2100e4), "%Y%m%d%H%M%S": (1900e10, 2100e10)}
_DAYS = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%d %b %y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %I:%M%p"]
"""With `_DAYS`, the formats that pandas does not recognise by itself: two-digit years and twelve-hour clocks."""


def read_times(column: pa.ChunkedArray) -> Array:
    column = _as_timestamps(decoded(column))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        values = column.to_numpy()
        seconds: Array = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
    elif is_number(_text_at(column, 0)):
        return _from_numbers(read_numbers(column))
    else:
        seconds = _from_texts(column)
    if not (believable := np.abs(seconds) < FURTHEST).all():
        row = int(believable.argmin())
        text = _text_at(column, row)
        problem = f"{text[:40]!r} is not a time in the column's format; write all its times as 2020-12-31"
        if not np.isnan(seconds[row]):
            problem = f"{text[:40]!r} is no real time; correct it"
        raise BadValue(row, problem if text else "the time is missing")
    return seconds


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether a column opens with dates that are written as such, and not as numbers."""
    first = _text_at(column, 0)
    return not is_number(first) and bool(_formats([first]))


def shown(seconds: float) -> str:
    if abs(seconds) < DAY * 365 or abs(seconds) > FURTHEST:  # a counter, and no date
        return f"{seconds:.15g}"
    return f"{EPOCH + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"


def _as_timestamps(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """If it plainly holds dates, or ISO's texts, which Arrow reads many times faster than pandas. Else as it is."""
    if pa.types.is_date(column.type):
        return column.cast(pa.timestamp("s"))
    if column.type in (pa.string(), pa.large_string()):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                column.slice(0, 1).cast(pa.timestamp("us", zone))  # a cast that fails still reads every value
                return column.cast(pa.timestamp("us", zone))
    return column


def _text_at(column: pa.ChunkedArray, row: int) -> str:
    return str(strings(column.slice(row, 1))[0])


def _from_numbers(values: Array) -> Array:
    low, high = values.min(), values.max()
    if SERIALS[0] < low and high < SERIALS[1]:
        return np.asarray(np.round((values - SERIAL_OF_EPOCH) * DAY))
    for style, (least, most) in _DIGIT_FORMATS.items():
        if (
            least < low
            and high < most
            and not np.isnan(dated := _parsed(values.astype(np.int64).astype(str), style)).any()
        ):
            return dated
    # Milli-, micro- and nanoseconds show by their size: 1e11 seconds is the year 5138.
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if max(-low, high) < 1e11 * unit), None)
    if unit is None:
        raise BadValue(int(np.abs(values).argmax()), "this number is too large for a time")
    if unit == 1:
        return values
    if low < high / 50:
        _check_one_unit(values, unit)
    return values / unit


def _check_one_unit(values: Array, unit: float) -> None:
    """Dates in a coarser unit, with nothing between them and the largest values, are not the same clock."""
    for coarser in (each for each in (1, 1e3, 1e6) if each < unit):
        dated = (RECENT[0] * coarser < values) & (values < RECENT[1] * coarser)
        between = (RECENT[1] * coarser <= values) & (values < values.max() / 10)
        if dated.any() and not between.any():
            raise BadValue(int(values.argmax()), "the column mixes units; write all its times in one")


def _from_texts(column: pa.ChunkedArray) -> Array:
    """NaN where a value is not in the format that suits the most of them."""
    if column.type not in (pa.string(), pa.large_string()):
        column = text_column(strings(column))
    column = pc.utf8_trim_whitespace(column)
    if _text_at(column, 0).endswith(")"):  # JavaScript names the zone after giving its offset
        column = pc.replace_substring_regex(column, r" \(.*\)$", "")
    texts = column.to_pandas()
    texts = texts.mask(texts.isin(["now", "today"]))  # pandas would read these as the present
    sample = [str(text) for text in texts.iloc[:: max(1, len(texts) // 10)]]
    readings = {style: _parsed(texts, style) for style in _formats(sample)}
    if not readings:
        return np.full(len(texts), np.nan)
    complete = {style: seconds for style, seconds in readings.items() if not np.isnan(seconds).any()}
    if not complete:
        return min(readings.values(), key=lambda seconds: np.isnan(seconds).sum())
    with_dots = [seconds for style, seconds in complete.items() if "%d." in style.partition("%m")[0]]
    first, *others = with_dots or complete.values()  # dates with dots have the day first
    for other in others:
        if (differs := first != other).any():
            row = int(differs.argmax())
            raise BadValue(row, f"in {texts.iloc[row]!r} the day or the month may be first; write dates as 2020-12-31")
    return first


def _formats(sample: list[str]) -> list[str]:
    """Those that read the first text of a sample."""
    from pandas.tseries.api import guess_datetime_format

    def reads_first(style: str) -> bool:
        return not np.isnan(_parsed(sample[:1], style)[0])

    if not any(map(str.isdigit, sample[0])):
        return []
    if reads_first("ISO8601"):
        return ["ISO8601"]
    dates = [text.partition(":")[0].rpartition(" ")[0] for text in sample if ":" in text]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(text, dayfirst) for text in sample + dates for dayfirst in (False, True)}
    days = {guess for guess in guesses if guess and "%Y" in guess and "%d" in guess}
    days |= {guess.replace("%B", "%b") for guess in days} | {guess.replace("%b", "%B") for guess in days}
    days = {guess for guess in days if not guess.startswith("%Y") or "%m" not in guess.partition("%d")[2]}
    styles = {day + clock for day in {*days, *_DAYS} if "%H" not in day and "%I" not in day for clock in _CLOCKS}
    return sorted(filter(reads_first, days | styles | {"%a %b %d %H:%M:%S %z %Y"}))


def _parsed(texts: Any, style: str) -> Array:
    import pandas as pd

    moments = pd.to_datetime(pd.Series(texts), format=style, utc=True, errors="coerce").dt.tz_localize(None).to_numpy()
    seconds: Array = (moments - np.zeros((), moments.dtype)) / np.timedelta64(1, "s")
    return seconds
