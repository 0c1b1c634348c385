"""Columns to times, as float64 seconds. A column has one unit or one format."""

import re
import warnings
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.contract.outliers import FEW
from recgrid.read.numbers import as_floats, is_number, numbers_of
from recgrid.read.table import BadValue, text_column
from recgrid.read.values import decoded, distinct, strings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = 86_400
FURTHEST = 200 * 365 * DAY
"""From 1970. A date beyond it, such as 9999-12-31, stands for "never" or "unknown"."""
RECENT = (6e8, 4e9)
"""Epoch seconds from 1989 to 2096."""
SERIALS = (30_000, 60_000)
"""Spreadsheets' day numbers from 1982 to 2064."""
SERIAL_OF_EPOCH = 25_569
SAMPLE_SIZE, FEWEST_TO_JUDGE = 10_000, 10
_DIGIT_FORMATS = {"%Y%m%d": (1900e4, 2100e4), "%Y%m%d%H%M%S": (1900e10, 2100e10)}
_DAYS = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%d %b %y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %I:%M%p"]
"""With `_DAYS`, the formats that pandas does not recognise by itself: two-digit years and twelve-hour clocks."""
_FRACTION = r"(?P<clock>:\d\d:\d\d)(?P<fraction>\.\d+)"


def read_times(column: pa.ChunkedArray) -> Array:
    """NaN where a value is missing, is not in the column's unit or format, or is no real time."""
    column = _as_timestamps(decoded(column))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        values = column.to_numpy()
        seconds: Array = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
    elif is_number(_sample(column)[0]):
        return _from_numbers(_numbers(column))
    else:
        seconds = _from_texts(column)
    seconds[np.abs(seconds) >= FURTHEST] = np.nan
    return seconds


def strays(seconds: Array) -> Array:
    """Which times lie beyond a gap that is longer than the span of nearly all the others, as 0 does among dates."""
    low, high = _bulk(seconds[:: len(seconds) // SAMPLE_SIZE + 1])
    if np.nanmin(seconds) >= low - (high - low) / 2 and np.nanmax(seconds) <= high + (high - low) / 2:
        return np.zeros(len(seconds), bool)  # the usual case, which needs no sort
    moments = np.unique(seconds[~np.isnan(seconds)])
    if len(moments) < FEWEST_TO_JUDGE:
        return np.zeros(len(seconds), bool)
    low, high = _bulk(moments)
    after_gaps = np.flatnonzero(np.diff(moments) > high - low) + 1
    first = moments[after_gaps[moments[after_gaps] <= low].max(initial=0)]
    last = moments[after_gaps[moments[after_gaps] > high].min(initial=len(moments)) - 1]
    stray: Array = (seconds < first) | (seconds > last)
    return stray


def _bulk(seconds: Array) -> tuple[float, float]:
    """The range of the distinct times, without a few at each end."""
    moments = np.unique(seconds[~np.isnan(seconds)])
    if len(moments) < FEWEST_TO_JUDGE:
        return np.nan, np.nan
    few = 1 + int(FEW * len(moments))
    return moments[few], moments[-few - 1]


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether a column opens with dates that are written as such, and not as numbers."""
    first = _text_at(column, 0)
    return not is_number(first) and bool(_formats([first]))


def is_recent(column: pa.ChunkedArray) -> bool:
    """Whether a column opens with times of our era, and not with durations or counters."""
    seconds = _opening(column)
    return bool(((RECENT[0] < seconds) & (seconds < RECENT[1])).mean() > 0.5)


def refines(moments: pa.ChunkedArray, days: pa.ChunkedArray) -> bool:
    """Whether one column opens with whole days, and the other with moments of those days, in any time zone."""
    if has_time_of_day(days) or not has_time_of_day(moments):
        return False
    return bool((np.abs(_opening(moments) - _opening(days) - DAY / 2) < 1.1 * DAY).mean() >= 1 - FEW)


def has_time_of_day(column: pa.ChunkedArray) -> bool:
    return bool((_opening(column) % DAY > 0).any())


def written_out(days: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dates that are numbers, such as a spreadsheet's, become timestamps. Any other column stays as it is."""
    with suppress(BadValue):
        if is_number(_sample(days)[0]):
            return pa.chunked_array([pa.array(read_times(days).astype("datetime64[s]"))])
    return days


def _opening(column: pa.ChunkedArray) -> Array:
    """The first rows' times, and NaN if they cannot be read."""
    try:
        return read_times(column.slice(0, SAMPLE_SIZE // 10))
    except BadValue:
        return np.array([np.nan])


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


def _sample(column: pa.ChunkedArray) -> list[str]:
    """A few values from all over the column. Those of the commonest shape come first, so that an odd one never does."""
    texts = strings(column.take(np.arange(0, len(column), len(column) // 20 + 1))).tolist()
    shapes = {text: re.sub(r"\w+", "0", text) + str(is_number(text)) for text in texts}
    uses = Counter(shapes[text] for text in texts if text)
    return sorted(texts, key=lambda text: -uses[shapes[text]])


def _numbers(column: pa.ChunkedArray) -> Array:
    """NaN where there is none. Arrow reads the plain ones, as nearly every time is distinct."""
    if (values := as_floats(column)) is not None:
        return values
    texts = column.cast(pa.string()).fill_null("")
    is_plain = pc.match_substring_regex(texts, r"^-?[0-9]+(\.[0-9]+)?(e\+?[0-9]+)?$").to_numpy()
    values = np.empty(len(texts))
    values[is_plain] = texts.filter(is_plain).cast(pa.float64()).to_numpy()
    values[~is_plain] = numbers_of(*distinct(texts.filter(~is_plain)))
    return values


def _from_numbers(values: Array) -> Array:
    """The unit is that of nearly all the values."""
    sample = values[:: len(values) // SAMPLE_SIZE + 1]
    low, high = np.nanquantile(sample, FEW, method="lower"), np.nanquantile(sample, 1 - FEW, method="higher")
    if SERIALS[0] < low and high < SERIALS[1]:
        return np.asarray(np.round((values - SERIAL_OF_EPOCH) * DAY))
    for style, (least, most) in _DIGIT_FORMATS.items():
        if least < low and high < most:
            dated = _parsed(np.where((least < values) & (values < most), values, 0).astype(np.int64).astype(str), style)
            if np.isnan(dated[~np.isnan(values)]).mean() <= FEW:
                return dated
    # Milli-, micro- and nanoseconds show by their size: 1e11 seconds is the year 5138.
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if max(-low, high) < 1e11 * unit), None)
    if unit is None:
        raise BadValue(int(np.nanargmax(np.abs(values))), "this number is too large for a time")
    if unit == 1:
        return values
    if low < high / 50:
        _check_one_unit(values, unit)
    return values / unit


def _check_one_unit(values: Array, unit: float) -> None:
    """Dates in a coarser unit, with nothing between them and the largest values, are not the same clock."""
    for coarser in (each for each in (1, 1e3, 1e6) if each < unit):
        dated = (RECENT[0] * coarser < values) & (values < RECENT[1] * coarser)
        between = (RECENT[1] * coarser <= values) & (values < np.nanmax(values) / 10)
        if dated.any() and not between.any():
            raise BadValue(int(np.nanargmax(values)), "the column mixes units; write all its times in one")


def _from_texts(column: pa.ChunkedArray) -> Array:
    """NaN where a value is not in the format that suits the most of them."""
    if column.type not in (pa.string(), pa.large_string()):
        column = text_column(strings(column))
    # JavaScript names the zone after giving its offset. BigQuery names UTC, and gives a fraction only if there is one.
    column = pc.utf8_trim_whitespace(column)
    if _sample(column)[0].endswith((")", "UTC")):
        column = pc.replace_substring_regex(column, r" \(.*\)$| ?UTC$", "")
    if not pc.any(pc.match_substring_regex(column, _FRACTION)).as_py():
        return _in_best_format(column)
    fractions = pc.struct_field(pc.extract_regex(column, _FRACTION), "fraction").fill_null("0").cast(pa.float64())
    seconds = _in_best_format(pc.replace_substring_regex(column, _FRACTION, r"\1"))
    seconds += fractions.to_numpy()
    return seconds


def _in_best_format(column: pa.ChunkedArray) -> Array:
    texts = column.to_pandas()
    texts = texts.mask(texts.isin(["now", "today"]))  # pandas would read these as the present
    readings = {style: _parsed(texts, style) for style in _formats(_sample(column))}
    if not readings:
        return np.full(len(texts), np.nan)
    fewest_unread = min(np.isnan(seconds).sum() for seconds in readings.values())
    best = {style: seconds for style, seconds in readings.items() if np.isnan(seconds).sum() == fewest_unread}
    with_dots = [seconds for style, seconds in best.items() if "%d." in style.partition("%m")[0]]
    first, *others = with_dots or best.values()  # dates with dots have the day first
    for other in others:
        if (differs := abs(first - other) > 0).any():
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
