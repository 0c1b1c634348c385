"""Columns of any type as the text that a person would see."""

import decimal
import json
import unicodedata
import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.read.table import Table, text_column

MISSING = {"", "-", "?", "na", "n/a", "nan", "null", "none", "tbd", "unknown", "#n/a"}
_EXACT = decimal.Context(prec=decimal.MAX_PREC)


def strings(column: pa.ChunkedArray) -> Array:
    """Trimmed. A missing value is ""."""
    codes, texts = distinct(column)
    values: Array = np.array(texts, object)[codes]
    return values


def distinct(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """A code for each row, and the trimmed text of each code."""
    codes, texts = spellings(column)
    return codes, [text.strip() for text in texts]


def spellings(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """As `distinct`, with the spaces kept."""
    column = decoded(column)
    if not len(column):
        return np.zeros(0, np.int32), []
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = text_column([as_text(value) for value in column.to_pylist()])
    elif pa.types.is_null(column.type) or pa.types.is_float16(column.type):
        column = text_column([as_text(value) for value in column.to_numpy()])
    encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    values = encoded.dictionary
    if pa.types.is_floating(values.type):
        texts = [as_text(value) for value in values.to_numpy(zero_copy_only=False)]
    elif pa.types.is_decimal(values.type):  # its scale pads every value with zeros
        texts = ["" if value is None else f"{value.normalize(_EXACT):f}" for value in values.to_pylist()]
    else:
        try:
            texts = [value or "" for value in values.cast(pa.string()).to_pylist()]
        except pa.ArrowException:  # bytes that are not text
            texts = [as_text(value) for value in values.to_pylist()]
    return encoded.indices.to_numpy(), [unicodedata.normalize("NFC", text) for text in texts]


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A categorical column as its values."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def as_text(value: Any) -> str:
    """One value. The entries of a list are joined with "|"."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() | np.floating():  # a whole number too, once a missing value has made its column float
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case bytes():
            return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()
        case dict():
            return json.dumps(value, default=str)
        case list() | tuple() | np.ndarray():
            return "|".join(filter(None, map(as_text, value)))
        case _:
            return str(value).encode(errors="replace").decode()


def empty_rows(table: Table, among: Array) -> Array:
    """Which of the rows that a mask chooses are empty throughout. They are not data, so nobody is told of them."""
    empty = np.zeros(len(table), bool)
    if among.any():
        empty[among] = np.all([strings(column.filter(among)) == "" for column in table.columns], axis=0)
    return empty


def without_empty_rows(table: Table) -> Table:
    if not len(table):
        return table
    codes, texts = distinct(table.columns[0])
    return table.keeping(~empty_rows(table, (np.array(texts, object) == "")[codes]))


def first_row(codes: Array, code: int) -> int:
    return int(np.argmax(codes == code))
