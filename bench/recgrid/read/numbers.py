"""Columns to numbers. A column has one decimal mark and one unit."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.read.table import BadValue
from recgrid.read.values import decoded, distinct, first_row

_UNIT = re.compile(r"[$€£¥₹] ?| ?[$€£¥₹%]$|(?<=[0-9]) [^\W\d]+$")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_EXPONENT = r"([eE][-+]?[0-9]{1,2})?"


def _form(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+"
    return re.compile(rf"[-+]?(({grouped}|[0-9]+)([{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}")


_WITH_POINT, _WITH_COMMA = _form(".", ","), _form(",", ".")


class Ambiguous(BadValue):
    """A mark may be a decimal one or a thousands separator."""


def read_numbers(column: pa.ChunkedArray, points_may_group: bool = False) -> Array:
    """Finite float64 values."""
    plain = as_floats(column)
    if plain is not None and not points_may_group:
        return plain
    codes, texts = distinct(column)
    values = numbers_of(codes, [_TRUTHS.get(text.lower(), text) for text in texts], points_may_group)
    if np.isnan(values).any():
        row = int(np.isnan(values).argmax())
        text = texts[codes[row]]
        raise BadValue(row, f"{text[:40]!r} is not a number" if text else "the value is missing")
    return values


def numbers_of(codes: Array, texts: Sequence[str], points_may_group: bool = False) -> Array:
    """A number for each row, or NaN. A lone point is a decimal mark unless `points_may_group`."""
    bare = _without_unit([_signed(text) for text in texts])
    by_point = np.array([_value(text, _WITH_POINT, ".") for text in bare])
    by_comma = np.array([_value(text, _WITH_COMMA, ",") for text in bare])
    only_point, only_comma = np.isnan(by_comma) & ~np.isnan(by_point), np.isnan(by_point) & ~np.isnan(by_comma)
    if only_point.any() != only_comma.any():  # some value shows which mark the column uses
        values: Array = by_point if only_point.any() else by_comma
        return values.take(codes)
    for code in np.flatnonzero(np.abs(by_point - by_comma) > 0).tolist():
        if "," in bare[code] or points_may_group or only_comma.any():
            problem = f"{texts[code]!r} could be a decimal or thousands; save without thousands separators"
            raise Ambiguous(first_row(codes, code), problem)
    return np.where(only_comma, by_comma, by_point).take(codes)


def as_floats(column: pa.ChunkedArray) -> Array | None:
    """The column as float64 if every value is plainly a finite number."""
    column = decoded(column)
    if column.type in (pa.float16(), pa.float32()):  # widening 0.7 would give 0.699999988
        return None
    values, start = np.empty(len(column)), 0
    try:
        for chunk in column.chunks:  # one at a time, so that the same small buffer serves them all
            values[start : start + len(chunk)] = chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            start += len(chunk)
    except pa.ArrowException:
        return None
    return values if np.isfinite(values).all() else None


def is_number(text: str) -> bool:
    (bare,) = _without_unit([_signed(text)])
    return bool(_WITH_POINT.fullmatch(bare) or _WITH_COMMA.fullmatch(bare))


def _signed(text: str) -> str:
    """With plain digits and spaces, and a plain minus in front."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    negative = _NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _without_unit(texts: list[str]) -> list[str]:
    """A currency or unit goes only if the column has no other."""
    units = {unit.strip() for text in texts for unit in _UNIT.findall(text)}
    return [_UNIT.sub("", text) for text in texts] if len(units) == 1 else texts


def _value(text: str, form: re.Pattern[str], decimal: str) -> float:
    if not form.fullmatch(text):
        return np.nan
    return float(re.sub(rf"[^-+0-9eE{decimal}]", "", text).replace(",", "."))
