"""Columns to ids and numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.read.table import BadValue

_DECIMAL = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WHOLE = re.compile(r"[0-9]+\.0")
_DAMAGED = r"^[0-9]([.,][0-9]+)?E\+[0-9]{2}$"


def distinct(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """A code for each row, and the trimmed text of each code. A missing value is ""."""
    codes, texts = _untrimmed(column)
    return codes, [text.strip() for text in texts]


def _untrimmed(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    try:
        encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
        values = encoded.dictionary
        if pa.types.is_floating(values.type):  # whole numbers that a missing value turned into floats
            texts = ["" if v is None or v != v else str(v).removesuffix(".0") for v in values.to_pylist()]
        else:
            texts = [v or "" for v in values.cast(pa.string()).to_pylist()]
    except pa.ArrowException:
        raise BadValue(0, f"values of type {column.type} cannot be read") from None
    return encoded.indices.to_numpy(), [unicodedata.normalize("NFC", text) for text in texts]


def strings(column: pa.ChunkedArray) -> Array:
    codes, texts = distinct(column)
    values: Array = np.array(texts, object)[codes]
    return values


def ids(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """As `distinct`, refusing what can only be damage."""
    codes, texts = _untrimmed(column)
    texts = _trimmed(codes, texts)
    if all(_WHOLE.fullmatch(text) for text in texts if text):  # integers that a data frame exported as floats
        texts = [text.removesuffix(".0") for text in texts]
    for pattern, problem in (
        (r"[\r\n]", "an id runs over several lines; look there for an unclosed quote"),
        (_DAMAGED, "a spreadsheet has rounded this id to {!r}; export the column as text"),
    ):
        code = pc.index(pc.match_substring_regex(pa.array(texts, pa.string()), pattern), True).as_py()
        if code >= 0:
            raise BadValue(first_row(codes, code), problem.format(texts[code]))
    return codes, texts


def _trimmed(codes: Array, spellings: list[str]) -> list[str]:
    """Spaces around an id are slips, unless the source shows that it spells ids with them.

    Some exports blank a sign: "Sandbox " is then the sequel to "Sandbox". In such a column, most ids with a
    space have it on every one of their rows, so the few that also occur without it are other ids.
    """
    texts = [text.strip() for text in spellings]
    if texts == spellings:
        return texts
    uses, rows = Counter(texts), np.bincount(codes)
    padded = [code for code, text in enumerate(texts) if text and text != spellings[code]]
    twins = [code for code in padded if uses[texts[code]] > 1]
    steady = sum(uses[texts[code]] == 1 and rows[code] > 2 for code in padded)
    for code in twins if steady > 3 * len(twins) and len(padded) < len(texts) / 2 else ():
        texts[code] = spellings[code]
    return texts


def numbers(column: pa.ChunkedArray, dots_may_group: bool = False) -> Array:
    """Finite float64 values. Decimal commas are read where they cannot be thousands separators."""
    plain = as_floats(column)
    if plain is not None and not dots_may_group:
        return plain
    codes, texts = distinct(column)
    for code, text in enumerate(texts):
        if not _DECIMAL.fullmatch(text):
            problem = f"{text[:40]!r} is not a number" if text else "the value is missing"
            raise BadValue(first_row(codes, code), f"{problem}; correct it, or leave the column out with --columns")
    for mark in ",." if dots_may_group or any("," in text for text in texts) else ",":
        marked = [code for code, text in enumerate(texts) if mark in text]
        if marked and all(_GROUPED.fullmatch(texts[code]) for code in marked):
            problem = f"{texts[marked[0]]!r} could be a decimal or thousands; save without thousands separators"
            raise BadValue(first_row(codes, marked[0]), problem)
    return each_value(codes, texts, lambda text: float(text.replace(",", ".")))


def as_floats(column: pa.ChunkedArray) -> Array | None:
    """The column as float64 if every value is plainly a finite number."""
    values, start = np.empty(len(column)), 0
    try:
        for chunk in column.chunks:  # one at a time, so that the same small buffer serves them all
            values[start : start + len(chunk)] = chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            start += len(chunk)
    except pa.ArrowException:
        return None
    return values if np.isfinite(values).all() else None


def number_or_nan(text: str) -> float:
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else np.nan


def each_value(codes: Array, texts: list[str], convert: Callable[[str], float]) -> Array:
    values: Array = np.array([convert(text) for text in texts], np.float64)[codes]
    return values


def first_row(codes: Array, code: int) -> int:
    return int(np.argmax(codes == code))
