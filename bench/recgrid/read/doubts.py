"""Asking whether what was read is believable.

A doubt about a column that was guessed stops the run, with the flag that settles it. One about a column that the user
named is a note.
"""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.contract.outliers import outsized_users
from recgrid.data.dataset import Dataset, PrivateNote
from recgrid.errors import DetailedError
from recgrid.read import dates, values
from recgrid.read.dislikes import dislikes
from recgrid.read.rivals import Rivals
from recgrid.read.roles import Doubt, Roles
from recgrid.read.table import Table, text_column
from recgrid.read.where import where_flag

ENOUGH_ROWS = 20
DOMINANT = (5, 0.02)
"""One user is in doubt with this many times the rows of the fifth busiest, and this share of all."""
PLACEHOLDERS = values.MISSING | {"0", "-1", "guest", "anonymous", "anon", "undefined", "not set", "\\n", "nil"}
_PLACEHOLDER = rf"^([()<>\[\]]*({'|'.join(map(re.escape, PLACEHOLDERS))})[()<>\[\]]*|[-0]*(\.0)?)$"


def weigh_doubts(table: Table, roles: Roles, data: Dataset, is_test: bool) -> list[str]:
    """The notes. The events are still in the order of the table's rows."""
    checks = [_lists_as_items, _placeholders, _not_rated]
    if not is_test:  # a held-out part is too small to say what kind of data this is
        checks += [_counts_as_ratings, _not_ids, _dominant_user]
    found = (check(table, roles, data) for check in (*checks, dislikes))
    notes: list[str] = []
    for doubt in chain(_numbered_header(table), Rivals(table, roles).doubts(is_test), *found):
        if doubt.advice and doubt.role not in (*roles.named, *roles.settled):
            raise DetailedError(f"{table.source}: {doubt.cause}; {doubt.advice}")
        note = f"{table.source}: {doubt.cause}"
        notes.append(PrivateNote(note) if doubt.role == "user" else note)
    return notes


def _ids_of(data: Dataset, role: str) -> tuple[Array, Array]:
    return (data.events.users, data.user_ids) if role == "user" else (data.events.items, data.item_ids)


def _numbered_header(table: Table) -> Iterator[Doubt]:
    first = [values.strings(column.slice(0, 1))[0] for column in table.columns]
    if table.names is None and table.separator and first == list(map(str, range(len(first)))):
        is_edge_list = len(first) == 2 and table.separator != ","
        if not is_edge_list and not table.is_header_settled:
            cause = f"the first row, {','.join(first)}, may be the header that pandas gives unnamed columns"
            yield Doubt("user", cause, "give --header yes or, if it is an event, --header no")


def _lists_as_items(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    sample = data.item_ids[:: len(data.item_ids) // 100 + 1]
    if sum(bool(re.fullmatch(r"\[.*,.*\]|\{.*[:,].*\}", text)) for text in sample) > len(sample) / 2:
        cause = f"the items in {table.label(roles.columns['item'])} are lists or records, written as text"
        yield Doubt("item", cause, f"take them apart with a .sql query {roles.or_as_it_is(table, 'item')}")


def _placeholders(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    for role in ("user", "item"):
        codes, ids = _ids_of(data, role)
        suspect = pc.match_substring_regex(text_column(ids), _PLACEHOLDER, ignore_case=True).to_numpy()
        rows_in_doubt = sum(np.count_nonzero(codes == code) for code in np.flatnonzero(suspect).tolist())
        if rows_in_doubt <= len(codes) / len(ids):  # the usual case, which needs no count of the others
            continue
        rows = np.bincount(codes)
        swollen = suspect & (rows > 3 * rows[~suspect].max(initial=0)) & (rows >= ENOUGH_ROWS / 2)
        if swollen.any() and not suspect.all():
            names = " and ".join(map(repr, ids[swollen]))
            cause = f"the {role} {names} has {rows[swollen].sum():,} rows, and may stand for nobody in particular"
            drop = where_flag(table, roles.columns[role], ids[swollen].tolist())
            yield Doubt(role, cause, f"give {drop} {roles.or_as_it_is(table, role)}")


def _dominant_user(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    """Such as a crawler, or a shared account. Hitting one item over and over, as a monitor does, sways no model."""
    events = data.events
    sizes = np.bincount(events.users)
    for user in np.flatnonzero(outsized_users(sizes, *DOMINANT)):
        sizes[user] -= np.bincount(events.items[events.users == user]).max()
    dominant = outsized_users(sizes, *DOMINANT)
    if dominant.any():
        names, share = data.user_ids[dominant].tolist(), dominant[events.users].mean()
        cause = (
            f"the user {' and '.join(map(repr, names))} has {share:.0%} of the rows, and may be a bot or many people"
        )
        drop = where_flag(table, roles.columns["user"], names)
        yield Doubt("user", cause, f"give {drop} {roles.or_as_it_is(table, 'user')}")


def _not_rated(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    ratings = data.events.ratings
    if ratings is None or len(ratings) < ENOUGH_ROWS or (ratings.min() > 0 and ratings.max() < 9):
        return
    if (code := _apart_from_scale(*np.unique(ratings, return_counts=True))) is not None:
        cause = f'{(ratings == code).sum():,} ratings are {code:g}, apart from the rest, which may mean "not rated"'
        drop = where_flag(table, roles.columns["rating"], [f"{code:g}"])
        yield Doubt("rating", cause, f"give {drop} {roles.or_as_it_is(table, 'rating')}")


def _apart_from_scale(levels: Array, counts: Array) -> float | None:
    """The lowest or highest of the distinct ratings, if it looks like a code."""
    if len(levels) < 3:
        return None
    low, high, steps = float(levels[0]), float(levels[-1]), np.diff(levels)
    is_far_above = steps[-1] >= levels[-2] - low and high > 1.5 * levels[-2]
    if re.fullmatch(r"9+|255", f"{high:g}") and is_far_above and len(levels) > 3:
        return high
    if re.fullmatch(r"-99+", f"{low:g}") and steps[0] >= high - levels[1]:
        return low
    if low < 0 and low.is_integer() and levels[1] >= 0 and high > 2 * -low:
        return low
    if low == 0 and counts[0] >= 5 and len(levels) <= 25:
        stands_alone = steps[0] > 1.5 * steps[1:].max()
        # A true scale has about as many of its lowest value as of the next, or else falls all the way.
        is_a_spike = counts[0] > 5 * counts[1] and counts[0] > counts.sum() / 5 and counts[2:].max() > 2 * counts[1]
        if stands_alone or is_a_spike:
            return low
    return None


def _counts_as_ratings(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    ratings = data.events.ratings
    has_header = table.names is not None and table.roles is None
    if ratings is None or has_header or len(ratings) < ENOUGH_ROWS or ratings.min() < 0 or ratings.max() <= 10:
        return
    if np.median(ratings) <= ratings.max() / 10:
        cause = f"the ratings are mostly small but reach {ratings.max():g}, so they look like counts"
        flag = roles.flag(table, count=roles.columns["rating"])
        yield Doubt("rating", cause, f"give {flag} {roles.or_as_it_is(table, 'rating')}")


def _not_ids(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    events = len(data.events)
    if events < ENOUGH_ROWS or table.roles is not None:
        return
    for role in ("item", "user"):
        column, (_, ids) = roles.columns[role], _ids_of(data, role)
        if len(ids) == events and (role == "item" or table.names is None):
            cause = f"no {role} occurs twice in {table.label(column)}"
        elif table.names is None and dates.holds_dates(table.columns[column]):
            cause = f"the {role}s in {table.label(column)} are dates"
        else:
            continue
        has_others = table.names is None or any(_repeats(table, at) for at in table.unused(roles.columns))
        yield Doubt(role, cause, roles.request(table, role) if has_others and role not in roles.named else None)


def _repeats(table: Table, column: int) -> bool:
    return 1 < len(values.distinct(table.columns[column])[1]) < len(table)
