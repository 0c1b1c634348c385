"""A column of a features file as categories, tags, numbers or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.outliers import FEW
from recgrid.read.dates import holds_dates, read_times
from recgrid.read.numbers import is_number, numbers_of
from recgrid.read.table import BadValue, text_column
from recgrid.read.values import MISSING

TAGS = ("genres", "genre", "tags", "keywords", "categories")
CODES = ("id", "zip", "zipcode", "postcode", "postalcode", "occupation", "region", "category")
TEXTS = ("description", "summary", "overview", "plot", "text", "bio")
MANY_IDS = 20
_ADDRESS = re.compile(r"(https?://|www\.|//?\w)\S*|\S+\.(jpe?g|png|gif|webp|html?)", re.IGNORECASE)
_CELL_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def as_feature(name: str, column: Array) -> tuple[str, Array] | None:
    """The field of `Features` that a column of this plain name belongs in, and an entry for each row.

    None if it describes nothing.
    """
    given = np.array([entry.lower() not in MISSING and not _CELL_ERROR.fullmatch(entry) for entry in column])
    present = column[given].tolist()
    if not any(column) or _share(map(_is_opaque, present)) > 0.5:
        return None
    if name in TEXTS:
        return "texts", column
    if name in TAGS or _share("|" in entry for entry in present) > 0.01:
        return "tags", _tags(column)
    is_code = name in CODES or name.endswith("id")
    if not is_code and _share(map(is_number, present)) > 0.95:
        texts, codes = np.unique(column, return_inverse=True)
        return "numbers", numbers_of(codes, texts.tolist())
    if not is_code and (times := _times(column, given)) is not None:
        return "numbers", times
    distinct = set(present)
    if len({tag for entry in distinct for tag in _listed(entry)}) < len(distinct):  # a few words, much recombined
        return "tags", _tags(column)
    is_wordy = sum(len(entry.split()) for entry in present) > 3 * len(present)
    if is_wordy and len(distinct) > len(present) / 2:
        return "texts", column
    if len(distinct) == len(present) >= MANY_IDS:  # a second id
        return None
    usual = _usual_spellings(column)
    return "categories", np.array([usual[entry] for entry in column], object)


def could_be_titles(column: Array) -> bool:
    present = [entry for entry in column if entry.lower() not in MISSING]
    return _share(map(is_number, present)) <= 0.95 and _share("|" in entry for entry in present) <= 0.01


def _times(column: Array, given: Array) -> Array | None:
    """None unless nearly all that is given is dates."""
    texts = text_column(column[given])
    if not given.any() or not holds_dates(texts):
        return None
    times = np.full(len(column), np.nan)
    try:
        times[given] = read_times(texts)
    except BadValue:
        return None
    return None if np.isnan(times[given]).mean() > FEW else times


def _tags(column: Array) -> Array:
    """Joined by `|`. A column that has no `|` of its own is split at commas and semicolons."""
    if any("|" in entry for entry in column):
        lists = [[tag.strip() for tag in entry.split("|")] for entry in column]
    else:
        lists = [_listed(entry) for entry in column]
    usual = _usual_spellings(tag for tags in lists for tag in tags)
    return np.array(["|".join(usual[tag] for tag in tags) for tags in lists], object)


def _listed(entry: str) -> list[str]:
    if entry.startswith("[") and entry.endswith("]"):  # a list, as Python or JSON prints one
        return [tag.strip(" '\"") for tag in entry[1:-1].split(",")]
    return [tag.strip() for tag in re.split("[,;]", entry)]


def _usual_spellings(words: Iterable[str]) -> dict[str, str]:
    """For each word, the commonest of those that differ from it only in case, in width or by a closing period."""
    uses = Counter(words)
    keys = {word: unicodedata.normalize("NFKC", word).casefold().removesuffix(".") for word in uses}
    commonest = {keys[word]: word for word in sorted(uses, key=lambda word: (uses[word], word))}
    return {word: commonest[key] for word, key in keys.items()}


def _is_opaque(entry: str) -> bool:
    """An address, or a nested record."""
    return bool(_ADDRESS.fullmatch(entry)) or entry.startswith(("{", "[{"))


def _share(truths: Iterable[bool]) -> float:
    counts = Counter(truths)
    return counts[True] / max(counts.total(), 1)
