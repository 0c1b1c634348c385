"""The names that columns usually have, and the ways in which a user points at a column."""

import re
from collections.abc import Collection, Mapping

from recgrid.errors import RecgridError, unknown
from recgrid.read.table import Table
from recgrid.terminal import command_line

ID_ENDINGS = ("id", "no", "number", "code", "key")


def _named(*nouns: str) -> list[str]:
    return [noun + ending for ending in (*ID_ENDINGS, "", "name", "title") for noun in nouns]


USUAL = {
    "user": [
        *_named("user", "customer", "client", "member", "visitor", "reviewer", "buyer", "player", "account"),
        "uid",
    ],
    "item": [
        *_named("item", "movie", "product", "stock", "article", "book", "game", "film", "song", "track", "artist"),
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
_ID = f"({'|'.join(ID_ENDINGS)})"
_EVENT = "t|tx|txn|trans|transaction|event|action|interaction|order|purchase|sales?|invoice|review|rating|click|visit"
RARER = {
    "user": rf"(cust|usr|household|shopper|subscriber|listener|reader|viewer|student|person|profile){_ID}|session(id)?",
    "item": rf"(prod|place|venue|poi|restaurant|hotel|video|album|recipe|course|news|content|job|listing|sku){_ID}",
    "time": rf"({_EVENT})(date?|dt|time|ts|datetime)|(click|view|play|purchas|review|occurr)edat|.+timestamp",
}
"""Patterns for the names that count where no usual one is there."""
BASKET = re.compile(rf"(basket|cart|order|invoice|transaction){_ID}?")
"""Such a column stands for the user only in a file of histories."""
_KNOWN = {"id", "name", "genres", *(name for names in USUAL.values() for name in names)}
_RARER = re.compile("|".join(RARER.values()))
ROLES = (*USUAL, "title")


def plain(name: str) -> str:
    """A column name without case, punctuation or RecBole's type suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def is_known(name: str) -> bool:
    """Whether headers often hold this plain name."""
    return name in _KNOWN or bool(_RARER.fullmatch(name) or BASKET.fullmatch(name))


def usual_roles(names: list[str]) -> dict[str, int]:
    plainly = [plain(name) for name in names]
    roles = {}
    for role, usual in USUAL.items():
        found = [name for name in usual if name in plainly]
        if role in RARER:
            found += [name for name in plainly if re.fullmatch(RARER[role], name)]
        if found:
            # A title is the item only if nothing else is: reviews have titles too.
            roles[role] = plainly.index(min(found, key=lambda name: name == "title"))
    return roles


def parse_roles(text: str | None, flag: str = "--columns", roles: Collection[str] = ROLES) -> dict[str, str]:
    """`user=CustomerID,item=2` as a mapping."""
    wanted: dict[str, str] = {}
    for part in text.split(",") if text else []:
        role, _, column = (word.strip() for word in part.partition("="))
        if role not in roles:
            raise unknown(f"role in {flag}", role, roles)
        if not column or role in wanted:
            raise RecgridError(f"{flag} takes each role once, as {role}=NAME or {role}=POSITION")
        wanted[role] = column
    return wanted


def position(table: Table, column: str, flag: str) -> int:
    """Of the column that a user means by a name, or by a number from 1."""
    names = table.names or []
    if column.isdecimal() and len(column) < 10:
        if not 1 <= int(column) <= len(table.columns):
            raise RecgridError(f"{flag}: {table.source} has columns 1 to {len(table.columns)}, not {column}")
        return int(column) - 1
    if not names:
        raise RecgridError(f"{flag}: {table.source} has no header with {column!r}; give positions, from 1")
    if column in names:
        return names.index(column)
    if plain(column) in (plainly := [plain(name) for name in names]):
        return plainly.index(plain(column))
    raise unknown(f"column of {table.source}", column, names)


def reference(table: Table, column: int) -> str:
    """How a user would point at a column: by its name, if that is simple and its own."""
    name = table.names[column] if table.names else ""
    is_simple = re.fullmatch(r"[^\W\d][\w .:-]*", name) and (table.names or []).count(name) == 1
    return name if is_simple else str(column + 1)


def columns_flag(table: Table, roles: Mapping[str, int], flag: str = "--columns") -> str:
    """Ready for a shell."""
    return command_line([flag, ",".join(f"{role}={reference(table, column)}" for role, column in roles.items())])
