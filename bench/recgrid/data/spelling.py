"""Recognising an id that has been through another program."""

import unicodedata
from collections.abc import Mapping


def place_of(text: str, places: Mapping[str, int]) -> int:
    """-1 if it is unknown. A data frame ends a whole number in `.0`, and our CSV files guard a formula with `'`."""
    if text in places:
        return places[text]
    text = unicodedata.normalize("NFC", text).strip()
    spellings = (text, text.removesuffix(".0"), text.removeprefix("'"), text.replace("\N{NO-BREAK SPACE}", " "))
    return next((places[each] for each in spellings if each in places), -1)
