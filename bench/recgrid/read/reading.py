"""From a table to interactions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.errors import RecgridError
from recgrid.machine import together
from recgrid.read import dates, values
from recgrid.read.columns import assign_roles
from recgrid.read.table import BadValue, Table

LOOKS_LIKE_TIME = 1e7


@dataclass(frozen=True)
class Reading:
    """A data set, and the columns that its events came from."""

    data: Dataset
    source: str = ""
    names: list[str] | None = None
    roles: Mapping[str, int] = field(default_factory=dict)


def read_events(name: str, table: Table, wanted: Mapping[str, str]) -> Reading:
    """It empties the table, to make room for sorting."""
    if not len(table) or len(table.columns) < 2:
        raise RecgridError(f"{table.source} has no rows with a user and an item")
    roles = assign_roles(table, wanted)
    notes = [_understood(table, roles)]
    (users, user_ids), (items, item_ids) = together(*(partial(_ids, table, roles[role]) for role in ("user", "item")))

    keep, remarks = _rows_with_ids(table, roles, (users, user_ids), (items, item_ids))
    notes += remarks
    if not keep.any():
        raise RecgridError(f"{table.source} has no rows with a user and an item")
    if not keep.all():
        table, users, items = table.keeping(keep), users[keep], items[keep]

    numbers = (partial(_numbers, table, roles, role, bool(wanted)) for role in ("rating", "count"))
    (times, no_times), ratings, counts = together(partial(_times, table, roles), *numbers)
    if "time" in roles and times is None:
        notes.append(f"times are not used, as {no_times}")
    rows = Events(users, items, ratings, counts, times, table.order)
    if counts is not None and (returns := counts < 0).any():
        if returns.all():
            raise RecgridError(f"{table.source}: every count is negative; leave that column out with --columns")
        notes.append(f"{returns.sum():,} rows with a negative count are returns, which subtract")

    table.columns.clear()
    pa.default_memory_pool().release_unused()
    (users, user_ids), (items, item_ids) = together(
        partial(_canonical, rows.users, user_ids), partial(_canonical, rows.items, item_ids)
    )
    rows = replace(rows, users=users, items=items).sorted()
    if "time" in roles and times is None and rows.order is None and _rated_twice(rows):
        raise RecgridError(f"times must say which of two ratings of one pair is the latest, but {no_times}")
    nothing = Features(len(user_ids)), Features(len(item_ids))
    data = Dataset(name, rows, user_ids, item_ids, *nothing, notes=tuple(notes), no_times=no_times)
    return Reading(data, table.source, table.names, roles)


def _rows_with_ids(
    table: Table, roles: Mapping[str, int], user: tuple[Array, Array], item: tuple[Array, Array]
) -> tuple[Array, list[str]]:
    """Which rows name a user and an item, from each column's codes and ids; and notes on what was found."""
    (users, user_ids), (items, item_ids), notes = user, item, []
    keep = np.ones(len(table), bool)
    for codes, ids in (user, item):
        if spaced := [each for each in ids if each != each.strip()]:
            notes.append(f"kept {len(spaced):,} ids apart that differ from others by a space, such as {spaced[0]!r}")
        if "" in ids:
            keep &= (ids != "")[codes]
    if blank := int((~keep).sum() - _empty_rows(table, ~keep)):
        notes.append(f"dropped {blank:,} rows with no user or no item")
    if table.names and (user_name := table.names[roles["user"]]) in user_ids:
        headers = (user_ids == user_name)[users] & (item_ids == table.names[roles["item"]])[items]
        keep &= ~headers
        notes += [f"dropped {headers.sum():,} repeats of the header"] * bool(headers.any())
    return keep, notes


def _understood(table: Table, roles: Mapping[str, int]) -> str:
    used = ", ".join(f"{role}={table.title(column)}" for role, column in roles.items())
    ignored = [table.title(column) for column in range(len(table.columns)) if column not in roles.values()]
    return f"{table.source}: {table.form}; {used}" + (f"; not read: {', '.join(ignored[:12])}" if ignored else "")


def _ids(table: Table, column: int) -> tuple[Array, Array]:
    try:
        codes, texts = values.ids(table.columns[column])
    except BadValue as bad:
        raise bad.located(table, column) from None
    return codes, np.array(texts, object)


def _times(table: Table, roles: Mapping[str, int]) -> tuple[Array | None, str]:
    """The times, or why there are none. Unreadable times are an error only for work that needs them."""
    try:
        return dates.times(table.columns[roles["time"]]) if "time" in roles else None, Dataset.no_times
    except BadValue as bad:
        return None, f"they cannot be read: {bad.located(table, roles['time'])}"


def _numbers(table: Table, roles: Mapping[str, int], role: str, chosen: bool) -> Array | None:
    if role not in roles:
        return None
    guessed = not chosen and table.names is None
    try:
        found = values.numbers(table.columns[roles[role]], role == "count" and table.form.startswith("semicolon"))
        if guessed and found.min() > LOOKS_LIKE_TIME:
            raise BadValue(0, "these look like times, not ratings")
    except BadValue as bad:
        advice = " (such as --columns user=1,item=2 or --columns user=1,item=2,time=3)" if guessed else ""
        raise RecgridError(f"{bad.located(table, roles[role])}{advice}") from None
    return found


def _empty_rows(table: Table, among: Array) -> int:
    """How many of these rows are empty throughout; such rows are not data, so nobody is told of them."""
    if not among.any():
        return 0
    texts = [column for column in table.columns if not pa.types.is_nested(column.type)]
    return int(np.all([values.strings(column.filter(among)) == "" for column in texts], axis=0).sum())


def _canonical(codes: Array, texts: Array) -> tuple[Array, Array]:
    """Codes into the sorted, distinct ids that are in use."""
    used = np.zeros(len(texts), bool)
    used[codes] = True
    ids = np.array(sorted(set(texts[used])), object)
    return positions(texts, ids)[codes], ids


def positions(wanted: Array, ids: Array) -> Array:
    """Where each wanted id stands in `ids`; -1 if it does not."""
    places = {each: place for place, each in enumerate(ids)}
    return np.array([places.get(each, -1) for each in wanted], np.int32)


def _rated_twice(rows: Events) -> bool:
    return rows.ratings is not None and bool(((np.diff(rows.keys) == 0) & (np.diff(rows.ratings) != 0)).any())
