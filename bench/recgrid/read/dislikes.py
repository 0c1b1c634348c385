"""The doubt about rows that tell against an item, and that would count as likes."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from recgrid.data.dataset import Dataset
from recgrid.read import values
from recgrid.read.columns import plain
from recgrid.read.roles import Doubt, Roles
from recgrid.read.table import Table
from recgrid.read.where import where_flag

MOST_KINDS, SAMPLE_ROWS = 50, 2000
_EVENT_TYPE = re.compile(r"event|action|type|kind|behavio|activity|feedback|signal|swipe|^column\d")
_AGAINST = re.compile(r".*(disliked?|thumbs?down|downvoted?|notinterested)|(is)?hated?")
_UNDOING = re.compile(
    r"(product|item|track|cart|wishlist)?(remove|delete)d?(item|product)?(from.*|cart|wishlist|favou?rite)?|"
    r"un(like|follow|favou?rite|save)d?|hide|skip|skipped|return|returned|(order)?(refund|refunded|cancel|cancell?ed)"
)
_VERDICT = re.compile(
    r"(is|would|do|does|user)?(recommend(s|ed|ation)?(ind)?|liked?|votedup|thumbs?(up)?|positive|sentiment|reaction)"
)
_NO = re.compile(r"false|f|no|n|0+|not.+|down|negative|disliked?|thumbs?down")


def dislikes(table: Table, roles: Roles, data: Dataset) -> Iterator[Doubt]:
    """Only `--where` settles it, as naming the other columns says nothing of this one."""
    if data.events.ratings is not None:
        return
    for at in table.unused(roles.columns):
        is_against = _test_for(plain(table.label(at).rpartition(".")[2]), data)
        column = table.columns[at]
        if not is_against or at in table.chosen_by or len(values.distinct(column[:SAMPLE_ROWS])[1]) > MOST_KINDS:
            continue
        codes, texts = values.distinct(column)
        against = np.array([is_against(text) for text in texts], bool)
        if against.any() and not against.all() and (rows := (against[codes] & data.events.positive()).sum()):
            named = sorted({text for text, is_so in zip(texts, against, strict=True) if is_so})
            cause = f"{rows:,} rows whose {table.label(at)} is {' or '.join(map(repr, named))} would count as likes"
            drop, keep = where_flag(table, at, named), where_flag(table, at, sorted(set(texts)), "=")
            yield Doubt(None, cause, f"give {drop} or, to read it as it is, {keep}")


def _test_for(name: str, data: Dataset) -> Callable[[str], bool] | None:
    """Which values of a column tell against an item. Beside a click of 0 or 1, a like of 0 only adds nothing."""
    counts = data.events.counts
    has_labels = counts is not None and counts.max() <= 1 and counts.min() <= 0
    if _VERDICT.fullmatch(name) and not has_labels:
        return lambda text: text == "-1" or bool(_NO.fullmatch(plain(text)))
    if _AGAINST.fullmatch(name) and not has_labels:
        return lambda text: text.lower() in ("true", "t", "yes", "y", "1", "1.0")
    if _EVENT_TYPE.search(name):
        return lambda text: bool(_AGAINST.fullmatch(plain(text)) or _UNDOING.fullmatch(plain(text)))
    return (lambda text: bool(_AGAINST.fullmatch(plain(text)))) if name.endswith("status") else None
