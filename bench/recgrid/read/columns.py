"""The names that columns usually have, and the ways in which a user points at a column."""

import re
from collections.abc import Collection, Mapping

from recgrid.errors import RecgridError, unknown
from recgrid.read.table import Table
from recgrid.terminal import command_line

ID_ENDINGS = ("id", "no", "number", "code", "key")
CODE_ENDINGS = (*ID_ENDINGS, "sku", "asin", "isbn")
"""A column whose name ends so holds codes, and not names."""
BLANK = "___"
"""In advice, it stands for a column that only the user can name."""
NOUNS = {
    "user": ("user", "customer", "client", "member", "visitor", "reviewer", "buyer", "player", "account"),
    "item": ("item", "movie", "product", "stock", "article", "book", "game", "film", "song", "track", "artist"),
}


def _named(role: str) -> list[str]:
    return [noun + ending for ending in (*ID_ENDINGS, "", "name", "title") for noun in NOUNS[role]]


USUAL = {
    "user": [*_named("user"), "uid"],
    "item": [*_named("item"), "iid", "sku", "asin", "isbn", "animeid", "businessid", "appid", "title"],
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
_PEOPLE = "cust|usr|household|shopper|subscriber|listener|reader|viewer|student|person|profile"
_THINGS = "prod|place|venue|poi|restaurant|hotel|video|album|recipe|course|news|content|job|listing|sku"
_USERS, _ITEMS = ("|".join(NOUNS[role]) for role in ("user", "item"))
RARER = {
    "user": rf"({_PEOPLE}){_ID}|id({_PEOPLE}|{_USERS})|(distinct|anonymous|userpseudo|fullvisitor)id|session(id)?",
    "item": rf"({_THINGS}){_ID}|id({_THINGS}|{_ITEMS})|({_ITEMS})(sid|desc|description)|aid",
    "count": r"(order(ed)?|(line)?items?|products?)(qty|quantity)|(qty|quantity)(ordered|purchased|sold)",
    "time": rf"({_EVENT})(date?|dt|time|ts|datetime)|(click|view|play|purchas|review|occurr)edat|.+timestamp",
}
"""Patterns for the names that count where no usual one is there."""
BASKET = re.compile(rf"(basket|cart|order|invoice|transaction){_ID}?")
"""Such a column stands for the user in a file of histories. Elsewhere the user must say so."""
ROLES = (*USUAL, "title")
Choice = int | tuple[int, ...] | None
"""For a role in advice: a column, several to join, or a blank."""


def plain(name: str) -> str:
    """A column name without case, punctuation or RecBole's type suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def is_named_as(role: str, name: str) -> bool:
    """Of a plain name."""
    return name in USUAL[role] or (role in RARER and bool(re.fullmatch(RARER[role], name)))


def is_known(name: str) -> bool:
    """Whether headers often hold this plain name."""
    return name in ("id", "name", "genres") or bool(BASKET.fullmatch(name)) or any(is_named_as(r, name) for r in USUAL)


def keys(names: list[str]) -> list[str]:
    """The plain names. A record that holds an id, as in `properties.product_id`, is left out of its fields'."""
    plainly = [plain(name) for name in names]
    missing = [role for role in NOUNS if not any(is_named_as(role, name) for name in plainly if name != "title")]
    ids = {}
    for name in names:
        endings = (name[dot.end() :] for dot in re.finditer(r"\.", name))
        known = (end for end in endings if plain(end) != "title" and any(is_named_as(r, plain(end)) for r in missing))
        if ending := next(known, None):
            ids[name] = ending
    # The other fields of a record such as `user` or `product` describe it, and not the event.
    paths = {name[: dot.end()] for name, ending in ids.items() for dot in re.finditer(r"\.", name.removesuffix(ending))}
    paths = {path for path in paths if plain(path.split(".")[-2]) not in (*NOUNS["user"], *NOUNS["item"])}
    shed = (max((path for path in paths if name.startswith(path)), key=len, default="") for name in names)
    return [plain(ids.get(name) or name.removeprefix(path)) for name, path in zip(names, shed, strict=True)]


def usual_roles(names: list[str]) -> dict[str, int]:
    plainly, roles = keys(names), {}
    for role, usual in USUAL.items():
        found = [name for name in usual if name in plainly] + [name for name in plainly if is_named_as(role, name)]
        if found:
            roles[role] = plainly.index(min(found, key=_reluctance))
    return roles


def _reluctance(name: str) -> int:
    """Reviews have titles too, and goods have weights. A description is the item only if not even a title is there."""
    if name.endswith(("desc", "description")):
        return 2
    return int(name in ("title", "weight", "clicks", "views", "hours"))


def parse_roles(text: str | None, flag: str = "--columns", roles: Collection[str] = ROLES) -> dict[str, str]:
    """`user=CustomerID,item=2` as a mapping."""
    wanted: dict[str, str] = {}
    for part in text.split(",") if text else []:
        role, _, column = (word.strip() for word in part.partition("="))
        if role not in roles:
            raise unknown(f"role in {flag}", role, roles)
        if not column or role in wanted:
            raise RecgridError(f"{flag} takes each role once, as {role}=NAME or {role}=POSITION")
        if column == BLANK:
            raise RecgridError(f"{flag}: in place of {BLANK}, put the name or the position of the {role}'s column")
        wanted[role] = column
    return wanted


def parts(table: Table, text: str, flag: str) -> tuple[int, ...]:
    """The columns that `A+B` joins; or the one column that has this name."""
    own = [name for at, name in enumerate(table.names or []) if at not in table.composites]
    return tuple(_place(table, part.strip(), flag) for part in ([text] if text in own else text.split("+")))


def position(table: Table, text: str, flag: str) -> int:
    """Of the column that a user means by a name, by a number from 1, or by the parts of a composite."""
    own = parts(table, text, flag)
    composites = {each: at for at, each in table.composites.items()}
    if len(own) > 1 and own not in composites:
        raise RecgridError(f"{flag} takes {text} only if --columns gives it a role")
    return composites.get(own, own[0])


def _place(table: Table, column: str, flag: str) -> int:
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


def reference(table: Table, column: Choice) -> str:
    """How a user would point at a column: by its name, if that is simple and its own."""
    if column is None:
        return BLANK
    if isinstance(column, tuple):
        return "+".join(reference(table, part) for part in column)
    if column in table.composites:
        return reference(table, table.composites[column])
    name = table.names[column] if table.names else ""
    is_simple = re.fullmatch(r"[^\W\d][\w .:$-]*", name) and (table.names or []).count(name) == 1
    return name if is_simple else str(column + 1)


def columns_flag(table: Table, roles: Mapping[str, Choice], flag: str = "--columns") -> str:
    """Ready for a shell."""
    return command_line([flag, ",".join(f"{role}={reference(table, column)}" for role, column in roles.items())])
