"""What kind of feature a column of a features file is, if any."""

import re

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.read.numbers import is_number
from recgrid.read.values import MISSING

TAGS = ("genres", "genre", "tags", "keywords", "categories")
CODES = ("id", "zip", "zipcode", "postcode", "postalcode", "occupation", "region", "category")
TEXTS = ("description", "summary", "overview", "plot", "text", "bio")
MANY_IDS = 20
_ADDRESS = re.compile(r"(https?://|www\.|//?\w)\S*|\S+\.(jpe?g|png|gif|webp|html?)", re.IGNORECASE)


def kind_of(name: str, column: Array) -> str | None:
    """The field of `Features` for a column with this plain name; None if it describes nothing."""
    present = [entry for entry in column if entry.lower() not in MISSING]
    if not any(column) or _mostly([_is_opaque(entry) for entry in present], 0.5):
        return None
    if name in TEXTS:
        return "texts"
    if name in TAGS or _mostly(["|" in entry for entry in present], 0.01):
        return "tags"
    if name not in CODES and not name.endswith("id") and _mostly([is_number(entry) for entry in present], 0.95):
        return "numbers"
    distinct = set(present)
    if len({tag for entry in distinct for tag in _listed(entry)}) < len(distinct):  # a few words, much recombined
        return "tags"
    is_wordy = sum(len(entry.split()) for entry in present) > 3 * len(present)
    if is_wordy and len(distinct) > len(present) / 2:
        return "texts"
    is_second_id = len(distinct) == len(present) >= MANY_IDS
    return None if is_second_id else "categories"


def split_tags(column: Array) -> list[list[str]]:
    """At `|` if the column has any, and else at commas and semicolons."""
    if any("|" in entry for entry in column):
        return [[tag.strip() for tag in entry.split("|")] for entry in column]
    return [_listed(entry) for entry in column]


def _listed(entry: str) -> list[str]:
    if entry.startswith("[") and entry.endswith("]"):  # a list, as Python or JSON prints one
        return [tag.strip(" '\"") for tag in entry[1:-1].split(",")]
    return [tag.strip() for tag in re.split("[,;]", entry)]


def _is_opaque(entry: str) -> bool:
    """An address, or a nested record."""
    return bool(_ADDRESS.fullmatch(entry)) or entry.startswith(("{", "[{"))


def _mostly(truths: list[bool], share: float) -> bool:
    return bool(truths) and bool(np.mean(truths) > share)
