"""Finding the users and items that a person names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import words
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.errors import RecgridError
from recgrid.read.ids import positions

NEW_PERSON = "(new person)"
CANDIDATES = 8


def titles(data: Dataset) -> Array:
    """What to call each item: its title, else its id."""
    given = data.item_features.titles
    return data.item_ids if given is None else np.where(given == "", data.item_ids, given)


def find_users(data: Dataset, wanted: Sequence[object]) -> Array:
    places = positions(np.array([str(each).strip() for each in wanted], object), data.user_ids)
    if (places < 0).any():
        raise RecgridError(
            f"no user {str(wanted[int(places.argmin())])!r} in the data (ids look like {data.user_ids[0]!r}); "
            'for someone new, use --like "TITLE"'
        )
    return places


def find_item(data: Dataset, text: str) -> int:
    """By id, else by title: as written, then ignoring case and punctuation, then ignoring a final (year)."""
    names = titles(data)
    keys = [_key(name) for name in names]
    yearless = [_key(re.sub(r"\(\d{4}\)\s*$", "", name)) for name in names]
    near: list[int] = []
    for column, wanted in ((data.item_ids, text), (names, text), (keys, _key(text)), (yearless, _key(text))):
        near = near or [place for place, own in enumerate(column) if own == wanted and wanted]
    if len(near) == 1:
        return near[0]
    problem = "is ambiguous" if near else "is not an item's id or title"
    if not near:
        close = get_close_matches(_key(text), yearless, CANDIDATES)
        near = [place for place, key in enumerate(keys) if _key(text) in key] or [yearless.index(key) for key in close]
    shown = [_described(names[place], data.item_ids[place]) for place in near[:CANDIDATES]]
    more = f" and {len(near) - CANDIDATES} more" if len(near) > CANDIDATES else ""
    raise RecgridError(f"--like {text!r} {problem}" + (f"; did you mean {', '.join(shown)}{more}?" if near else ""))


def _described(title: str, item: str) -> str:
    return f'"{title}"' if title == item else f'"{title}" (id {item})'


def _key(title: str) -> str:
    """Articles are left out, as catalogues move them: "Matrix, The"."""
    return " ".join(word for word in words(title) if word not in ("the", "a", "an"))


def with_new_person(data: Dataset, likes: Sequence[object]) -> Dataset:
    """The data with one more user, the last, who gave these items the top rating just now, in this order."""
    items = np.array(list(dict.fromkeys(find_item(data, str(each).strip()) for each in likes)), np.int32)
    events, pairs = data.events, data.pairs
    columns = {}
    if pairs.ratings is not None:
        columns["ratings"] = np.full(len(items), pairs.ratings.max())
    if pairs.counts is not None:
        columns["counts"] = np.full(len(items), np.median(pairs.counts))
    if events.times is not None:
        columns["times"] = events.times.max() + np.arange(len(items))
    if events.order is not None:
        columns["order"] = events.order.max() + np.arange(len(items))
    person = Events(np.full(len(items), len(data.user_ids), np.int32), items, **columns)
    return replace(
        data,
        events=events.plus(person.take(person.by_pair())),
        user_ids=np.append(data.user_ids, NEW_PERSON),
        user_features=data.user_features.take(np.append(np.arange(len(data.user_ids)), -1)),
    )
