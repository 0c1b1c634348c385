"""From a table to events."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.contract.outliers import FEW
from recgrid.data.dataset import Dataset, PrivateNote
from recgrid.data.events import Events
from recgrid.errors import DetailedError, RecgridError
from recgrid.machine import together
from recgrid.read import dates, values
from recgrid.read.doubts import weigh_doubts
from recgrid.read.ids import Ids, canonical, read_ids
from recgrid.read.numbers import Ambiguous, read_numbers
from recgrid.read.roles import Roles
from recgrid.read.table import BadValue, Table
from recgrid.read.where import where_flag

TOO_LARGE_FOR_RATINGS = 1e7


@dataclass(frozen=True)
class Reading:
    """A data set, and the columns that its events came from."""

    data: Dataset
    source: str = ""
    names: list[str] | None = None
    roles: Mapping[str, int] = field(default_factory=dict)
    before_where: Mapping[str, set[str]] = field(default_factory=dict)
    """For `user` and `item`, the ids that the table or `--where` named before rows were dropped."""


def read_events(name: str, table: Table, roles: Roles, is_test: bool) -> Reading:
    """It empties the table, to make room for sorting."""
    table, users, items = _with_ids(table, roles.columns)
    numbers = (partial(_numbers, table, roles, role) for role in ("rating", "count"))
    times, ratings, counts = together(partial(_times, table, roles, is_test), *numbers)
    events = Events(users.codes, items.codes, ratings, counts, times, table.order)
    if times is not None and (untimed := np.isnan(times)).any():
        note = f"dropped {untimed.sum():,} rows with a missing, unreadable or stray time"
        table = table.keeping(~untimed).noting(f"{note}, the first at {table.place(int(untimed.argmax()))}")
        users, items = (canonical(ids.codes, ids.texts, ~untimed) for ids in (users, items))
        events = replace(events.take(~untimed), users=users.codes, items=items.codes)
    features = Features(len(users.texts)), Features(len(items.texts), _titles(table, roles, items))
    data = Dataset(name, events, users.texts, items.texts, *features)
    data = data.noting(_understood(table, roles.columns), _first_event(data), *table.notes)
    data = data.noting(*_count_notes(table, roles, events), *weigh_doubts(table, roles, data, is_test))

    table.columns.clear()
    pa.default_memory_pool().release_unused()
    return Reading(replace(data, events=events.sorted()), table.source, table.names, roles.columns)


def _with_ids(table: Table, roles: Mapping[str, int]) -> tuple[Table, Ids, Ids]:
    """The rows that name a user and an item, with those users and items."""
    users, items = together(*(partial(read_ids, table, roles[role]) for role in ("user", "item")))
    notes = [*users.notes, *items.notes]
    keep = np.ones(len(table), bool)
    for ids in (users, items):
        if "" in ids.texts:
            keep &= (ids.texts != "")[ids.codes]
    if blank := int((~keep).sum() - values.empty_rows(table, ~keep).sum()):
        notes.append(f"dropped {blank:,} rows with no user or no item")
    if table.names and table.names[roles["user"]] in users.texts:
        headers = keep & (users.texts == table.names[roles["user"]])[users.codes]
        headers &= (items.texts == table.names[roles["item"]])[items.codes]
        if headers.any():
            keep &= ~headers
            notes.append(f"dropped {headers.sum():,} repeats of the header")
    if not keep.any():
        raise RecgridError(f"{table.source} has no rows with a user and an item")
    users, items = together(*(partial(canonical, ids.codes, ids.texts, keep) for ids in (users, items)))
    return replace(table.keeping(keep), notes=(*table.notes, *notes)), users, items


def _times(table: Table, roles: Roles, is_test: bool) -> Array | None:
    """NaN for a few that cannot be used; many are an error. A held-out part is too small to show which are stray."""
    if "time" not in roles.columns:
        return None
    column = roles.columns["time"]
    try:
        times = dates.read_times(table.columns[column])
    except BadValue as bad:
        leaving_out = roles.without(table, "time")
        raise RecgridError(f"{bad.located(table, column)}, or leave the column out with {leaving_out}") from None
    _allow_few(np.isnan(times), table, roles, "is not a time in the column's format, such as 2020-12-31")
    if not is_test:
        stray = dates.strays(times)
        _allow_few(stray, table, roles, "lies far from all the other times")
        times[stray] = np.nan
    return times


def _allow_few(unusable: Array, table: Table, roles: Roles, problem: str) -> None:
    if unusable.mean() > FEW:
        row, column = int(unusable.argmax()), roles.columns["time"]
        (text,) = values.strings(table.columns[column].slice(row, 1))
        fault = f"{text[:40]!r} {problem}" if text else "the time is missing"
        bad = BadValue(row, f"{fault} ({unusable.sum():,} of {len(unusable):,} rows)")
        raise RecgridError(f"{bad.located(table, column)}; {_ways_out(table, roles, 'time', row)}")


def _numbers(table: Table, roles: Roles, role: str) -> Array | None:
    if role not in roles.columns:
        return None
    column = roles.columns[role]
    by_position = table.names is None and role not in roles.named
    try:
        # Where commas are decimal marks, files have semicolons, and 1.200 may be over a thousand.
        found = read_numbers(table.columns[column], points_may_group=role == "count" and table.separator == ";")
        if by_position and found.min() > TOO_LARGE_FOR_RATINGS:
            raise BadValue(0, "these look like times or ids, not ratings")
    except Ambiguous as bad:
        raise bad.located(table, column) from None
    except BadValue as bad:
        if by_position and bad.row == 0:
            raise DetailedError(f"{bad.located(table, column)}; {roles.request(table)}") from None
        raise RecgridError(f"{bad.located(table, column)}; {_ways_out(table, roles, role, bad.row)}") from None
    return found


def _ways_out(table: Table, roles: Roles, role: str, row: int) -> str:
    column = roles.columns[role]
    drop = where_flag(table, column, values.strings(table.columns[column].slice(row, 1)).tolist())
    return f"correct it, drop such rows with {drop} or leave the column out with {roles.without(table, role)}"


def _titles(table: Table, roles: Roles, items: Ids) -> Array | None:
    """For each item, the title that most of its rows give."""
    if "title" not in roles.columns:
        return None
    given = Counter(zip(items.codes.tolist(), values.strings(table.columns[roles.columns["title"]]), strict=True))
    titles = np.full(len(items.texts), "", object)
    for item, title in sorted(given, key=lambda pair: (given[pair], pair)):
        titles[item] = title or titles[item]
    return titles


def _understood(table: Table, roles: Mapping[str, int]) -> str:
    used = ", ".join(f"{role}={table.label(column)}" for role, column in roles.items())
    ignored = [table.label(column) for column in table.unused(roles)]
    return f"{table.source}: {table.form}; {used}" + (f"; not read: {', '.join(ignored[:12])}" if ignored else "")


def _first_event(data: Dataset) -> str:
    events = data.events
    facts = [f"user {data.user_ids[events.users[0]][:70]!r}", f"item {data.item_ids[events.items[0]][:70]!r}"]
    for role, column in (("rating", events.ratings), ("count", events.counts)):
        if column is not None:
            facts.append(f"{role} {column[0]:g}")
    if events.times is not None:
        facts.append(f"time {dates.shown(events.times[0])}")
    return PrivateNote(f"first row: {', '.join(facts)}")


def _count_notes(table: Table, roles: Roles, events: Events) -> list[str]:
    if events.counts is None:
        return []
    if not events.positive().any():
        raise RecgridError(f"{table.source}: no count is above 0; leave them out with {roles.without(table, 'count')}")
    notes = []
    if returns := (events.counts < 0).sum():
        notes.append(f"{returns:,} rows with a negative count are returns, which subtract")
    if events.ratings is None and (zeros := (events.counts == 0).sum()):
        notes.append(f"{zeros:,} rows with a count of 0 are no likes")
    return notes
