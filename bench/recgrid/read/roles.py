"""Which column plays which role."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read import dates, values
from recgrid.read.columns import ID_ENDINGS, USUAL, columns_flag, plain, position, usual_roles
from recgrid.read.numbers import as_floats, is_number
from recgrid.read.table import Table

BY_POSITION = ("user", "item", "rating", "time")
LABELS = ("label", "click", "clicked", "isclick", "like", "liked", "islike", "purchased", "bought", "watched")
"""Names of columns that say yes or no to each row."""
SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Roles:
    columns: Mapping[str, int]
    named: Mapping[str, int]
    """Those that the user gave; the rest were guessed."""

    def flag(self, table: Table, **changes: int) -> str:
        """The `--columns` that makes these changes, and keeps what else the user named."""
        kept = {role: column for role, column in self.named.items() if column not in changes.values()}
        return columns_flag(table, kept | changes)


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
        raise _no_ids(table, roles)
    for role, column in guessed.items():
        if role not in named and [plain(name) for name in table.names or []].count(plain(table.label(column))) > 1:
            advice = Roles(roles, named).flag(table, **{role: column})
            raise RecgridError(f"{table.source} has two columns named {table.label(column)}; choose, as in {advice}")
    if "item" not in named:
        candidates = [roles["item"], *rivals(table, "item", roles)]
        keys = [column for column in candidates if plain(table.label(column)) in map(plain, described)]
        if len(candidates) > 1 and len(keys) == 1:
            named["item"] = roles["item"] = keys[0]
    return Roles(roles, named)


def _guessed(table: Table) -> dict[str, int]:
    if table.roles is not None:
        return dict(table.roles)
    if table.names is None:
        fits = len(table.columns) <= len(BY_POSITION)
        return dict(zip(BY_POSITION, range(len(table.columns)), strict=False)) if fits else {}
    roles = usual_roles(table.names)
    if "rating" not in roles and "count" not in roles:
        plainly = [plain(name) for name in table.names]
        labels = [plainly.index(name) for name in LABELS if name in plainly]
        if (label := next((column for column in labels if _is_yes_or_no(table.columns[column])), None)) is not None:
            roles["count"] = label
    return roles


def _is_yes_or_no(column: pa.ChunkedArray) -> bool:
    texts = {text.lower().removesuffix(".0") for text in values.distinct(column)[1] if text}
    return bool(texts) and texts <= {"-1", "0", "1", "true", "false", "yes", "no"}


def rivals(table: Table, role: str, roles: Mapping[str, int]) -> list[int]:
    """The unused columns whose names are as much those of the role's ids as the chosen column's is."""
    chosen = plain(table.label(roles[role]))
    if table.names is None or table.roles is not None or chosen in (role, f"{role}id"):
        return []
    found = []
    for column, name in enumerate(map(plain, table.names)):
        is_id = name.endswith((*ID_ENDINGS, "sku", "asin", "isbn"))
        if column not in roles.values() and is_id and (name in USUAL[role] or name.endswith(chosen)):
            found.append(column)
    return found


def _no_ids(table: Table, found: Mapping[str, int]) -> RecgridError:
    if table.names is None:
        problem = f"{table.source} has {len(table.columns)} columns and no header that names them"
    else:
        missing = " or ".join(role for role in ("user", "item") if role not in found)
        problem = f"{table.source}: no {missing} column among {', '.join(table.names[:12])}"
    likely = likely_roles(table, found)
    advice = f"say which to read, such as {columns_flag(table, likely)}"
    if _is_like_a_matrix(table):
        advice = "if it has a row for each user and a column for each item, give --layout matrix"
    elif len(table.columns) == 2 and plain(table.label(1)).endswith("s"):
        advice = "if each line is a user and then that user's items, give --layout lists"
    elif "user" not in likely or "item" not in likely:
        advice = "each row needs a user and an item"
    return RecgridError(f"{problem}; {advice}")


def _is_like_a_matrix(table: Table) -> bool:
    """Each row has its own first value, and the rest are numbers, of which many are blank or zero or all are small."""
    if len(table.columns) < 4 or len(table) < 2:
        return False
    first, *rest = (values.strings(column.slice(1, 50)) for column in table.columns[:50])
    cells = np.concatenate(rest)
    given = [cell for cell in cells if cell.lower() not in values.MISSING and cell not in ("0", "0.0")]
    is_sparse_or_small = len(given) < 0.7 * len(cells) or all(len(cell) <= 3 for cell in given)
    return len(set(first)) == len(first) and all(map(is_number, given)) and is_sparse_or_small


def likely_roles(table: Table, found: Mapping[str, int]) -> dict[str, int]:
    """What was found, completed from the looks of the other columns. It serves as advice, and never as a reading."""
    roles = dict(found)
    samples = {at: column.slice(0, SAMPLE_ROWS) for at, column in enumerate(table.columns) if at not in found.values()}
    times = [at for at, sample in samples.items() if dates.holds_dates(sample) or (at > 1 and _holds_epochs(sample))]
    if times:
        roles.setdefault("time", times[0])
    others = sorted(samples, key=lambda at: (at in times, not _could_be_ids(samples[at])))
    missing = [role for role in ("user", "item") if role not in roles]
    ids = dict(zip(missing, others, strict=False))
    roles = {role: column for role, column in roles.items() if column not in ids.values()} | ids
    return {role: roles[role] for role in (*USUAL, "title") if role in roles}


def _holds_epochs(sample: pa.ChunkedArray) -> bool:
    numbers = as_floats(sample)
    low, high = dates.RECENT
    return numbers is not None and any(low * unit < numbers.min() <= numbers.max() < high * unit for unit in (1, 1e3))


def _could_be_ids(sample: pa.ChunkedArray) -> bool:
    numbers = as_floats(sample)
    has_fractions = numbers is not None and (numbers % 1).any()
    return 1 < len(values.distinct(sample)[1]) < len(sample) and not has_fractions
