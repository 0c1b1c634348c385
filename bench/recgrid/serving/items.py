"""Finding the items that a person names, and which items a list may hold."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import words
from recgrid.data.dataset import Dataset, place_of
from recgrid.errors import RecgridError
from recgrid.terminal import say

CANDIDATES = 8


class Catalogue:
    """A data set's items, by id and by title."""

    def __init__(self, data: Dataset) -> None:
        self.ids, self.titles = data.item_ids, data.item_names

    @cached_property
    def places(self) -> dict[str, int]:
        return {item: place for place, item in enumerate(self.ids)}

    def known(self, ids: Iterable[object], source: str) -> Array:
        """Each id's position, or -1. A catalogue moves on, so unknown ids are a note, and no error."""
        texts = [as_id(each) for each in ids]
        found = [place_of(text, self.places) for text in texts]
        if -1 in found:
            self._note_unknown([text for text, place in zip(texts, found, strict=True) if place < 0], texts, source)
        return np.array(found, np.int32)

    def named(self, texts: Iterable[object], flag: str) -> Array:
        """The distinct items that a person typed. A near miss is an error that lists the candidates."""
        return np.array(list(dict.fromkeys(self._typed(as_id(text).strip(), flag) for text in texts)), np.int32)

    def allowed(self, offered: Array, exclude: Any, only: Any) -> Array:
        """Each filter is a file or a DataFrame, or else the ids or titles themselves."""
        if exclude is not None:
            offered = offered & ~self._mask(exclude, "--exclude")
        if only is not None:
            offered = offered & self._mask(only, "--only")
        if not offered.any():
            raise RecgridError(
                f"--exclude and --only leave no item that the model knows (ids look like {self.ids[0]!r})"
            )
        return offered

    def _mask(self, given: Any, flag: str) -> Array:
        if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
            from recgrid.read.extras import read_item_list

            given = read_item_list(given, self._matches)
        texts = [as_id(each) for each in given]
        matches = [self._matches(text) for text in texts]
        if not all(matches):
            self._note_unknown([text for text, places in zip(texts, matches, strict=True) if not places], texts, flag)
        mask = np.zeros(len(self.ids), bool)
        mask[[place for places in matches for place in places]] = True
        return mask

    def _matches(self, text: str) -> list[int]:
        """The item with this id, or all those with this title."""
        place = place_of(text, self.places)
        return [place] if place >= 0 else self._by_title.get(text.strip().casefold(), [])

    def _note_unknown(self, unknown: list[str], texts: list[str], source: str) -> None:
        if lost := next((text for text in unknown if text in self._without_zeros), None):
            raise RecgridError(
                f"{source} has the item {lost!r} where the model has {self._without_zeros[lost]!r}; "
                "if a spreadsheet dropped the zeros, export the ids as text"
            )
        say(f"{source}: the model does not know {len(unknown):,} of {len(texts):,} items, such as {unknown[0]!r}")

    @cached_property
    def _without_zeros(self) -> dict[str, str]:
        return {item.lstrip("0"): item for item in self.ids if item.startswith("0") and item.isdecimal()}

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, title in enumerate(self.titles):
            places[title.casefold()].append(place)
        return dict(places)

    @cached_property
    def _keys(self) -> tuple[list[str], list[str]]:
        """Of each title, and of each title without a final (year)."""
        return [*map(_key, self.titles)], [_key(re.sub(r"\(\d{4}\)\s*$", "", title)) for title in self.titles]

    def _typed(self, text: str, flag: str) -> int:
        """By id, else by title: as written, then ignoring case and punctuation, then ignoring the year."""
        if (place := place_of(text, self.places)) >= 0:
            return place
        (keys, yearless), key = self._keys, _key(text)
        near: list[int] = []
        for column, wanted in ((self.titles, text), (keys, key), (yearless, key)):
            near = near or [place for place, candidate in enumerate(column) if candidate == wanted and wanted]
        if len(near) == 1:
            return near[0]
        problem = "is ambiguous" if near else "is not an item's id or title"
        if not near:
            close = get_close_matches(key, yearless, CANDIDATES)
            containing = [place for place, title_key in enumerate(keys) if key in title_key]
            near = containing or [yearless.index(title_key) for title_key in close]
        shown = [_described(self.titles[place], self.ids[place]) for place in near[:CANDIDATES]]
        more = f" and {len(near) - CANDIDATES} more" if len(near) > CANDIDATES else ""
        raise RecgridError(f"{flag} {text!r} {problem}" + (f"; did you mean {', '.join(shown)}{more}?" if near else ""))


def as_id(value: object) -> str:
    """A row of a DataFrame turns whole numbers into floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _described(title: str, item: str) -> str:
    return f'"{title}"' if title == item else f'"{title}" (id {item})'


def _key(title: str) -> str:
    """Articles are left out, as catalogues move them: "Matrix, The"."""
    return " ".join(word for word in words(title) if word not in ("the", "a", "an"))
