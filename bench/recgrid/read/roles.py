"""Which column plays which role."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgrid.errors import DetailedError, RecgridError
from recgrid.read import dates, values
from recgrid.read.columns import (
    CODE_ENDINGS,
    USUAL,
    Choice,
    columns_flag,
    is_named_as,
    keys,
    plain,
    position,
    usual_roles,
)
from recgrid.read.table import Table, is_list
from recgrid.read.view import basket_column, is_like_lists, layout_advice, view

BY_POSITION = ("user", "item", "rating", "time")
LABELS = ("label", "click", "clicked", "isclick", "like", "liked", "islike", "purchased", "bought", "watched")
"""Names of columns that say yes or no to each row."""
SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Doubt:
    role: str | None
    """Naming this role's column settles it."""
    cause: str
    advice: str | None
    """None if there is no other way to read the file."""


@dataclass(frozen=True)
class Roles:
    columns: Mapping[str, int]
    named: Mapping[str, int]
    """Those that the user gave; the rest were guessed."""
    settled: tuple[str, ...] = ()
    """Those that were guessed, and that another file bears out."""

    @property
    def is_complete(self) -> bool:
        """Whether only the named roles are read."""
        return "user" in self.named and "item" in self.named

    def flag(self, table: Table, **changes: Choice) -> str:
        """The `--columns` that makes these changes, and keeps the rest of the reading."""
        lists_all = {"user", "item"} <= {*self.named, *changes}
        rest = self.columns if lists_all else self.named
        return columns_flag(table, {role: at for role, at in rest.items() if at not in changes.values()} | changes)

    def without(self, table: Table, role: str) -> str:
        return columns_flag(table, {other: column for other, column in self.columns.items() if other != role})

    def or_as_it_is(self, table: Table, role: str) -> str:
        flag = self.flag(table, **{role: self.columns[role]}) if role in self.columns else self.without(table, role)
        return f"or, to read it as it is, {flag}"

    def request(self, table: Table, *unsure: str) -> str:
        """Advice that shows the columns, and leaves a blank for each of these roles. A position proves no role."""
        if table.names is None:
            unsure = tuple(role for role in ("user", "item") if role not in self.named)
        found = self.named if table.names is None else self.columns
        sure = Roles({role: column for role, column in found.items() if role not in unsure}, self.named)
        flag = sure.flag(table, **dict.fromkeys(unsure))
        lines = ["its columns are:", view(table, sure.columns), f"Fill in the blanks: {flag}"]
        if unsure == ("user",) and (basket := basket_column(table)) not in (None, *found.values()):
            lines.append(f"To take each basket as a user: {sure.flag(table, user=basket)}")
        return "\n".join([*lines, "Other roles are rating, count and time. For other shapes, use a .sql query."])


def assign_roles(table: Table, wanted: Mapping[str, str], described: Collection[str] = ()) -> Roles:
    """`described` holds the names in the header of an items file, which show which column the items are."""
    named = {role: position(table, column, "--columns") for role, column in wanted.items()}
    if len(set(named.values())) < len(named):
        raise RecgridError("--columns gives one column two roles; give each role its own")
    if "user" in named and "item" in named:
        return Roles(named, named)
    guessed = {role: column for role, column in _guessed(table).items() if column not in named.values()}
    roles = guessed | named
    if "user" not in roles or "item" not in roles:
        raise _no_ids(table, Roles(roles, named))
    if table.names is not None and table.roles is None:
        _check_one_of_each(table, Roles(roles, named))
        if "user" not in named:
            _check_user_is_given(table, Roles(roles, named))
    if "item" not in named:
        candidates = [roles["item"], *namesakes(table, "item", roles)]
        listed = [column for column in candidates if plain(table.label(column)) in map(plain, described)]
        if len(candidates) > 1 and len(listed) == 1:
            return Roles(roles | {"item": listed[0]}, named, settled=("item",))
    return Roles(roles, named)


def _check_one_of_each(table: Table, roles: Roles) -> None:
    names = keys(table.names or [])
    for role, column in roles.columns.items():
        twins = [] if role in roles.named else [at for at, name in enumerate(names) if name == names[column]]
        if len(twins) > 1:
            flags = " or ".join(roles.flag(table, **{role: at}) for at in twins)
            raise RecgridError(f"{table.source} has two columns named {table.label(column)}; give {flags}")


def _check_user_is_given(table: Table, roles: Roles) -> None:
    """Many logs name a user only after a login, and a visitor always."""
    names, user = keys(table.names or []), roles.columns["user"]
    for at in table.unused(roles.columns):
        if is_named_as("user", names[at]) and (filled := _filled(table, user)) < _filled(table, at) / 2:
            cause = f"{table.label(user)} is mostly empty, so {table.label(at)} may be the user"
            keep = f" {roles.or_as_it_is(table, 'user')}" if filled else ""
            raise RecgridError(f"{table.source}: {cause}; give {roles.flag(table, user=at)}{keep}")


def _filled(table: Table, column: int) -> int:
    """In a sample of the rows."""
    rows = np.arange(0, len(table), len(table) // SAMPLE_ROWS + 1)
    return int((values.strings(table.columns[column].take(rows)) != "").sum())


def _guessed(table: Table) -> dict[str, int]:
    if table.roles is not None:
        return dict(table.roles)
    if table.names is None:
        width = len(table.columns)
        fits = width <= len(BY_POSITION) and not table.composites and not (is_like_lists(table) and len(table) > 9)
        return dict(zip(BY_POSITION, range(width), strict=False)) if fits else {}
    roles = usual_roles(table.names)
    if "count" in roles and is_list(table.columns[roles["count"]].type):  # such as a list of clicks
        del roles["count"]
    if "time" in roles:
        roles["time"] = _finest_time(table, roles["time"])
    if "rating" not in roles and "count" not in roles:
        plainly = keys(table.names)
        labels = [plainly.index(name) for name in LABELS if name in plainly]
        if (label := next((column for column in labels if _is_yes_or_no(table.columns[column])), None)) is not None:
            roles["count"] = label
    return roles


def _finest_time(table: Table, chosen: int) -> int:
    """In place of a column of days, one that tells the same days with the time of day."""
    names = keys(table.names or [])
    for at, parts in table.composites.items():
        if chosen in parts:
            return at
    others = (at for at, name in enumerate(names) if at != chosen and is_named_as("time", name))
    return next((at for at in others if dates.refines(table.columns[at], table.columns[chosen])), chosen)


def _is_yes_or_no(column: pa.ChunkedArray) -> bool:
    texts = {text.lower().removesuffix(".0") for text in values.distinct(column)[1] if text}
    return bool(texts) and texts <= {"-1", "0", "1", "true", "false", "yes", "no"}


def namesakes(table: Table, role: str, roles: Mapping[str, int]) -> list[int]:
    """The unused columns whose names are as much those of the role's ids as the chosen column's is."""
    if table.names is None or table.roles is not None:
        return []
    names = keys(table.names)
    chosen = names[roles[role]]
    ids = [at for at in table.unused(roles) if names[at].endswith(CODE_ENDINGS)]
    found = [at for at in ids if names[at] in USUAL[role] or names[at].endswith(chosen)]
    return [] if chosen in (role, f"{role}id") else found


def _no_ids(table: Table, roles: Roles) -> RecgridError:
    missing = [role for role in ("user", "item") if role not in roles.columns]
    if table.names is None:
        problem = f"{table.source} has {len(table.columns)} columns and no header that names them"
    else:
        problem = f"{table.source}: found no {' or '.join(missing)} column"
    if advice := layout_advice(table):
        problem = f"{problem}; {advice}\nOtherwise"
    return DetailedError(f"{problem}{',' if advice else ';'} {roles.request(table, *missing)}")
