"""From JSON to a table, whose columns may hold records and lists."""

import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read import files
from recgrid.read.columns import usual_roles
from recgrid.read.files import File
from recgrid.read.nested import MOST_FIELDS
from recgrid.read.table import Hints, Table
from recgrid.read.values import as_text

_VALUE_START = re.compile(r"\S")
_BETWEEN_LINES = re.compile(r"\}(?=\r?\n\s*\{)")


def read_json(file: File, hints: Hints) -> Table:
    """Records, one to a line or in a list; or columns, as pandas writes them."""
    text, encoding = files.read_text(file, hints.encoding)
    try:
        values = _json_values(text)
        records = _unwrapped(values[0]) if len(values) == 1 else values
        if not all(isinstance(record, dict) for record in records):
            raise ValueError('expected an object for each row, such as {"user": "a", "item": "b"}')
        fields = _fields(records)
    except (ValueError, TypeError, RecursionError) as error:
        raise RecgridError(f"cannot read {file.name} as JSON: {error}") from None
    columns = [pa.chunked_array([column]) for column in fields.values()]
    return Table(file.name, columns, list(fields), f"JSON, {encoding}", lambda row: f"record {row + 1}")


def _json_values(text: str) -> list[Any]:
    """Numbers stay as they were written, so that the id 1.10 is not 1.1."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    with suppress(ValueError):  # lines are read faster as one list; the loop finds any fault's true place
        return list(decoder.decode(f"[{_BETWEEN_LINES.sub('},', text)}]"))
    values, end = [], 0
    while start := _VALUE_START.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    return values


def _unwrapped(value: Any) -> list[Any]:
    """The records of a file that holds one value."""
    import pandas as pd

    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = [part for part in value.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    is_one_users = "user" in usual_roles(list(value)) and not any("user" in usual_roles(list(own[0])) for own in lists)
    if len(lists) == 1 and not is_one_users:
        return lists[0]
    is_columns = all(isinstance(part, list | dict) for part in value.values())
    return list(pd.DataFrame(value, dtype=object).to_dict("records")) if is_columns else [value]


def _fields(records: list[dict[str, Any]]) -> dict[str, pa.Array]:
    names = dict.fromkeys(chain.from_iterable(records))
    return {as_text(name): _column([record.get(name) for record in records]) for name in names}


def _column(values: list[Any]) -> pa.Array:
    """Arrow's own reader would refuse a field whose type varies, and would rewrite ids that look like numbers."""
    kinds = set(map(type, filter(None, values)))
    if kinds == {dict} and len(set(chain.from_iterable(filter(None, values)))) <= MOST_FIELDS:
        fields = _fields([value or {} for value in values])
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))
    if list in kinds:
        lists = [value if isinstance(value, list) else [value] if value else [] for value in values]
        return pa.LargeListArray.from_arrays(
            np.cumsum([0, *map(len, lists)]), _column(list(chain.from_iterable(lists)))
        )
    if all(value is None or value == [] for value in values):  # of no type yet, so that it joins any other file's
        return pa.nulls(len(values))
    with suppress(pa.ArrowException, UnicodeError):
        return pa.array(values, pa.large_string())
    return pa.array(map(as_text, values), pa.large_string())
