"""Asking whether what was read is believable.

A doubt about a column that was guessed stops the run, with the flag that settles it. One about a column that the user
named is a note.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recgrid.contract.arrays import Array, pair_keys
from recgrid.contract.outliers import outsized_users
from recgrid.data.dataset import Dataset, PrivateNote
from recgrid.errors import RecgridError
from recgrid.read import dates, values
from recgrid.read.columns import USUAL, columns_flag, plain
from recgrid.read.roles import Roles, likely_roles, rivals
from recgrid.read.table import Table
from recgrid.read.where import dropping_flag

ENOUGH_ROWS = 20
DOMINANT = (5, 0.02)
"""One user is in doubt with this many times the rows of the fifth busiest, and this share of all."""
PLACEHOLDERS = values.MISSING | {"0", "-1", "guest", "anonymous", "anon", "undefined", "not set", "\\n", "nil"}


@dataclass(frozen=True)
class Doubt:
    role: str
    cause: str
    advice: str | None
    """None if there is no other way to read the file."""


def weigh_doubts(table: Table, roles: Roles, data: Dataset, is_test: bool) -> list[str]:
    """The notes. The events are still in the order of the table's rows."""
    checks = [_numbered_header, _rival_ids, _rival_rating, _placeholders, _not_rated]
    if not is_test:  # a held-out part is too small to say what kind of data this is
        checks += [_counts_as_ratings, _not_ids, _dominant_user]
    notes: list[str] = []
    for check in checks:
        for doubt in check(table, roles, data):
            if doubt.advice and doubt.role not in roles.named:
                raise RecgridError(f"{table.source}: {doubt.cause}; {doubt.advice}")
            note = f"{table.source}: {doubt.cause}"
            notes.append(PrivateNote(note) if doubt.role == "user" else note)
    return notes


def _or_as_it_is(table: Table, roles: Roles, role: str) -> str:
    return f"or, to read it as it is, {roles.flag(table, **{role: roles.columns[role]})}"


def _ids_of(data: Dataset, role: str) -> tuple[Array, Array]:
    return (data.events.users, data.user_ids) if role == "user" else (data.events.items, data.item_ids)


def _kinds(first: Array, second: Array) -> int:
    """How many distinct pairs two columns of codes make."""
    return len(np.unique(pair_keys(first, second)))


def _numbered_header(table: Table, roles: Roles, _: Dataset) -> Iterator[Doubt]:
    first = [values.strings(column.slice(0, 1))[0] for column in table.columns]
    if table.names is None and table.separator and first == list(map(str, range(len(first)))):
        is_edge_list = len(first) == 2 and table.separator != ","
        if not is_edge_list and not table.is_header_settled:
            cause = f"the first row, {','.join(first)}, may be the header that pandas gives unnamed columns"
            yield Doubt("user", cause, "give --header yes or, if it is an event, --header no")


def _rival_ids(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    for role in ("user", "item"):
        codes, ids = _ids_of(data, role)
        for rival in [] if role in roles.named else rivals(table, role, roles.columns):
            other, texts = values.distinct(table.columns[rival])
            is_same_in_other_words = len(ids) == len(texts) == _kinds(codes, other)
            if len(texts) > 1 and not is_same_in_other_words:
                cause = f"both {table.label(roles.columns[role])} and {table.label(rival)} could be the {role}"
                flags = (roles.flag(table, **{role: column}) for column in (rival, roles.columns[role]))
                yield Doubt(role, cause, f"give {' or '.join(flags)}")


def _rival_rating(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    repeats = len(data.events) - len(data.item_ids)
    if "rating" not in roles.columns or repeats < ENOUGH_ROWS / 2:
        return

    def varies_within_an_item(column: int) -> bool:
        return _kinds(data.events.items, values.distinct(table.columns[column])[0]) > len(data.item_ids)

    chosen = roles.columns["rating"]
    for rival, name in enumerate(map(plain, table.names or [])):
        is_rival = rival not in roles.columns.values() and any(word in name for word in USUAL["rating"])
        if is_rival and not varies_within_an_item(chosen) and varies_within_an_item(rival):
            cause = f"{table.label(chosen)} never varies within an item, so {table.label(rival)} may be the rating"
            advice = f"give {roles.flag(table, rating=rival)} {_or_as_it_is(table, roles, 'rating')}"
            yield Doubt("rating", cause, advice)


def _placeholders(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    for role in ("user", "item"):
        codes, ids = _ids_of(data, role)
        suspect = np.array([_is_placeholder(text) for text in ids])
        if not suspect.any():
            continue
        rows = np.bincount(codes)
        swollen = suspect & (rows > 3 * rows[~suspect].max(initial=0)) & (rows >= ENOUGH_ROWS / 2)
        if swollen.any() and not suspect.all():
            names = " and ".join(map(repr, ids[swollen]))
            cause = f"the {role} {names} has {rows[swollen].sum():,} rows, and may stand for nobody in particular"
            drop = dropping_flag(table, roles.columns[role], ids[swollen].tolist())
            yield Doubt(role, cause, f"give {drop} {_or_as_it_is(table, roles, role)}")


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
        drop = dropping_flag(table, roles.columns["user"], names)
        yield Doubt("user", cause, f"give {drop} {_or_as_it_is(table, roles, 'user')}")


def _is_placeholder(text: str) -> bool:
    return text.lower().strip("()<>[]") in PLACEHOLDERS or not text.removesuffix(".0").strip("0-")


def _not_rated(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    ratings = data.events.ratings
    if ratings is None or len(ratings) < ENOUGH_ROWS or (ratings.min() > 0 and ratings.max() < 9):
        return
    if (code := _apart_from_scale(*np.unique(ratings, return_counts=True))) is not None:
        cause = f'{(ratings == code).sum():,} ratings are {code:g}, apart from the rest, which may mean "not rated"'
        drop = dropping_flag(table, roles.columns["rating"], [f"{code:g}"])
        yield Doubt("rating", cause, f"give {drop} {_or_as_it_is(table, roles, 'rating')}")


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
        yield Doubt("rating", cause, f"give {flag} {_or_as_it_is(table, roles, 'rating')}")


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
        sure = {} if table.names is None else {each: at for each, at in roles.columns.items() if each != role}
        likely = likely_roles(table, sure)
        advice = f"say which columns to read, such as {columns_flag(table, likely)}"
        yield Doubt(role, cause, None if likely[role] == column else advice)
