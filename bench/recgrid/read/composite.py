"""A role that several columns play together, as in `item=Artist+Track` and `time=Date+Time`."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from recgrid.errors import RecgridError
from recgrid.read import dates, values
from recgrid.read.columns import is_named_as, keys, parts, plain, usual_roles
from recgrid.read.table import Table

SAMPLE_ROWS = 200
_CLOCK = re.compile(r"\d?\d:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?(\d\d)?)?", re.IGNORECASE)
_CLOCK_NAMES = ("timeofday", "hour", "hourofday", "clock", "starttime", "localtime")
_HOUR = r"^([01]?\d|2[0-3])$"
_MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?Z?$"


def with_composites(table: Table, wanted: Mapping[str, str], flag: str = "--columns") -> Table:
    """With one more column for each role that names several."""
    for role, text in wanted.items():
        if len(own := parts(table, text, flag)) > 1:
            if role in ("rating", "count"):
                raise RecgridError(f"{flag}: the {role} is one column; to compute it, use a .sql query")
            table = _with_joined(table, own, is_time=role == "time")
    return table


def with_time_of_day(table: Table) -> Table:
    """With one more column, if the times are split between a column of dates and one of times of day."""
    names = keys(table.names or [])
    clocks = [at for at, name in enumerate(names) if re.search("time|hour|clock|^ts$", name) and _is_clock(table, at)]
    day = _day_column(table, names, clocks) if clocks else None
    if day is None or dates.has_time_of_day(table.columns[day]):
        return table
    own = (names[day].replace("date", "time"), *_CLOCK_NAMES)
    clock = next((at for at in clocks if names[at] in own or is_named_as("time", names[at])), None)
    return table if clock is None else _with_joined(table, (day, clock), is_time=True)


def _day_column(table: Table, names: list[str], clocks: list[int]) -> int | None:
    """The one that is named like a time; or else the only one that holds dates."""
    named = usual_roles(["" if at in clocks else name for at, name in enumerate(names)]).get("time")
    if named is not None:
        return named
    dated = [at for at, column in enumerate(table.columns) if at not in clocks and dates.holds_dates(column)]
    return dated[0] if len(dated) == 1 else None


def _sample(table: Table, column: int) -> list[str]:
    return list(filter(None, values.strings(table.columns[column].slice(0, SAMPLE_ROWS))))


def _is_clock(table: Table, column: int) -> bool:
    sample = _sample(table, column)
    form = _HOUR if plain(table.label(column)) in ("hour", "hourofday") and ":" not in "".join(sample) else _CLOCK
    return sum(bool(re.fullmatch(form, text)) for text in sample) > 0.9 * len(sample)


def _with_joined(table: Table, own: tuple[int, ...], is_time: bool) -> Table:
    """An id is missing only if all its parts are. Within a part the joiner is doubled, so that no two ids merge."""
    if is_time:
        clocks = [at for at in own if _is_clock(table, at)]
        days = [table.columns[at] for at in own if at not in clocks]
        pieces = [_texts(dates.written_out(each) if len(days) == 1 else each, _MIDNIGHT, "") for each in days]
        pieces += [_texts(table.columns[at], _HOUR, r"\1:00") for at in clocks]
        column = pc.binary_join_element_wise(*pieces, " ")
    else:
        column = pc.binary_join_element_wise(*(_texts(table.columns[at], r"\+", "++") for at in own), " + ")
        column = pc.if_else(pc.equal(column, " + " * (len(own) - 1)), "", column)
    names = None if table.names is None else [*table.names, "+".join(map(table.label, own))]
    composites = {**table.composites, len(table.columns): own}
    return replace(table, columns=[*table.columns, column], names=names, composites=composites)


def _texts(column: pa.ChunkedArray, pattern: str, replacement: str) -> pa.ChunkedArray:
    codes, texts = values.distinct(column)
    return pa.chunked_array(
        [pc.replace_substring_regex(pa.array(texts, pa.string()), pattern, replacement).take(codes)]
    )
