"""Which column plays which role."""

import re
from collections.abc import Mapping

from recgrid.errors import RecgridError, unknown
from recgrid.read.table import Table


def _ids(*nouns: str) -> list[str]:
    return [noun + ending for ending in ("id", "no", "number", "code", "key", "", "name", "title") for noun in nouns]


USUAL = {
    "user": [*_ids("user", "customer", "client", "member", "visitor", "reviewer", "buyer", "player", "account"), "uid"],
    "item": [
        *_ids("item", "movie", "product", "stock", "article", "book", "game", "film", "song", "track", "artist"),
        *("iid", "sku", "asin", "isbn", "animeid", "businessid", "appid", "title"),
    ],
    "rating": ["rating", "ratings", "score", "stars", "overall", "bookrating", "userrating", "vote"],
    "count": ["count", "counts", "plays", "playcount", "weight", "quantity", "qty", "clicks", "views", "hours"],
    "time": [
        *("timestamp", "datetime", "date", "createdat", "ratedat", "eventtime", "unixreviewtime"),
        *("invoicedate", "orderdate", "purchasedate", "transactiondate", "ratingdate", "orderedat", "time", "ts"),
    ],
}
"""Each role's usual names, the most telling first."""
BY_POSITION = ("user", "item", "rating", "time")


def plain(name: str) -> str:
    """A column name without case, punctuation or RecBole's type suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def usual_roles(names: list[str]) -> dict[str, int]:
    places = {plain(name): place for place, name in reversed(list(enumerate(names)))}
    found = {role: next((places[name] for name in usual if name in places), None) for role, usual in USUAL.items()}
    return {role: place for role, place in found.items() if place is not None}


def parse_columns(text: str | None) -> dict[str, str]:
    """`user=CustomerID,item=2` as a mapping."""
    wanted: dict[str, str] = {}
    for part in text.split(",") if text else []:
        role, _, column = (word.strip() for word in part.partition("="))
        if role not in USUAL:
            raise unknown("role in --columns", role, USUAL)
        if not column or role in wanted:
            raise RecgridError(f"--columns takes each role once, as {role}=NAME or {role}=POSITION")
        wanted[role] = column
    if wanted and not {"user", "item"} <= wanted.keys():
        raise RecgridError("--columns reads only the roles it lists, so it needs both user=... and item=...")
    return wanted


def assign_roles(table: Table, wanted: Mapping[str, str]) -> dict[str, int]:
    """The position of each role's column."""
    if wanted:
        roles = {role: _position(table, column) for role, column in wanted.items()}
        if len(set(roles.values())) < len(roles):
            raise RecgridError("--columns gives one column two roles; give each role its own")
        return roles
    if table.roles is not None:
        return dict(table.roles)
    if table.names is None:
        if len(table.columns) > len(BY_POSITION):
            raise RecgridError(
                f"{table.source} has {len(table.columns)} columns and no header that names them; "
                "say which to read, such as --columns user=1,item=2"
            )
        return dict(zip(BY_POSITION, range(len(table.columns)), strict=False))
    roles = usual_roles(table.names)
    if missing := [role for role in ("user", "item") if role not in roles]:
        raise RecgridError(
            f"{table.source}: no {' or '.join(missing)} column among {', '.join(table.names[:12])}; "
            "name them, such as --columns user=1,item=2"
        )
    for place in roles.values():
        if sum(plain(name) == plain(table.names[place]) for name in table.names) > 1:
            raise RecgridError(f"{table.source} has two columns named {table.names[place]}; choose with --columns")
    return roles


def _position(table: Table, column: str) -> int:
    names = table.names or []
    if column.isdecimal() and len(column) < 10:
        if not 1 <= int(column) <= len(table.columns):
            raise RecgridError(f"--columns: {table.source} has columns 1 to {len(table.columns)}, not {column}")
        return int(column) - 1
    if not names:
        raise RecgridError(f"--columns: {table.source} has no header with {column!r}; give positions, from 1")
    if column in names:
        return names.index(column)
    if plain(column) in (plainly := [plain(name) for name in names]):
        return plainly.index(plain(column))
    raise unknown(f"column of {table.source}", column, names)
