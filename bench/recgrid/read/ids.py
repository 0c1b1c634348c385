"""Columns to the ids of users or items."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid.contract.arrays import Array
from recgrid.data.dataset import PrivateNote
from recgrid.read.table import BadValue, Table
from recgrid.read.values import decoded, first_row, spellings

_EXPORTED_AS_FLOAT = re.compile(r"-?[0-9]+\.0+")
_WHOLE = re.compile(r"-?[0-9]+(\.0+)?")
_ROUNDED = "a spreadsheet or a float has rounded this id to {!r}; export the column as text"
_DAMAGE = {
    r"[\r\n]": "an id runs over several lines; look there for an unclosed quote",
    r"^-?[0-9]([.,][0-9]+)?E\+[0-9]{2}$": _ROUNDED,
    # R writes 100000 as 1e+05, which is exact. More digits, or a larger number, have been cut short.
    r"^-?[0-9]([.,][0-9]{3,}e\+[0-9]{2}|([.,][0-9]+)?e\+[1-9][0-9])$": _ROUNDED,
    r"^-?(9[0-9]{15}|[0-9]{17,})\.0$": _ROUNDED,
}


class Ids(NamedTuple):
    codes: Array
    """For each row, a position in `texts`."""
    texts: Array
    """A missing id is ""."""
    notes: tuple[str, ...] = ()


def read_ids(table: Table, column: int) -> Ids:
    """Refuses what can only be damage."""
    codes, spelt = spellings(table.columns[column])
    texts = _trimmed(codes, spelt)
    notes: list[str] = []
    try:
        _check_floats(decoded(table.columns[column]))
        _check_texts(codes, texts)
    except BadValue as bad:
        raise bad.located(table, column) from None
    if spaced := [text for text in texts if text != text.strip()]:
        notes.append(
            PrivateNote(f"kept {len(spaced):,} ids apart that differ from others by a space, such as {spaced[0]!r}")
        )
    if respaced := _respaced(texts):
        texts = [respaced.get(text, text) for text in texts]
        notes.append(f"joined {len(respaced):,} ids to others that differ only by a no-break space")
    # A data frame writes integers as floats once one is missing. Of many files, only some may be so.
    whole = _WHOLE if table.files > 1 else _EXPORTED_AS_FLOAT
    if any(".0" in text for text in texts) and all(whole.fullmatch(text) for text in texts if text):
        texts = [text.partition(".")[0] for text in texts]
        notes.append(f"dropped the .0 that ends the ids in {table.label(column)}")
    return Ids(codes, np.array(texts, object), tuple(notes))


def _check_floats(column: pa.ChunkedArray) -> None:
    if pa.types.is_floating(column.type):
        values = column.to_numpy()
        inexact = np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)
        if inexact.any():
            raise BadValue(int(inexact.argmax()), _ROUNDED.format(str(values[inexact][0])))


def _check_texts(codes: Array, texts: list[str]) -> None:
    column = pa.array(texts, pa.large_string())
    for pattern, problem in _DAMAGE.items():
        code = pc.index(pc.match_substring_regex(column, pattern), True).as_py()
        if code >= 0:
            raise BadValue(first_row(codes, code), problem.format(texts[code]))


def _trimmed(codes: Array, spelt: list[str]) -> list[str]:
    """Spaces around an id are slips, unless the source shows that it spells ids with them.

    Some exports blank a sign: "Sandbox " is then the sequel to "Sandbox". In such a column, most ids with a
    space have it on every one of their rows, so the few that also occur without it are other ids.
    """
    texts = [text.strip() for text in spelt]
    if texts == spelt:
        return texts
    uses, rows = Counter(texts), np.bincount(codes)
    padded = [code for code, text in enumerate(texts) if text and text != spelt[code]]
    twins = [code for code in padded if uses[texts[code]] > 1]
    steady = [code for code in padded if uses[texts[code]] == 1 and rows[code] > 2]
    if len(steady) > 3 * len(twins) and len(padded) < len(texts) / 2:
        for code in twins:
            texts[code] = spelt[code]
    return texts


def _respaced(texts: list[str]) -> dict[str, str]:
    """The ids with a no-break space, as text from a web page has, that also occur with a plain one."""
    plainly = {text: text.replace("\N{NO-BREAK SPACE}", " ") for text in texts if "\N{NO-BREAK SPACE}" in text}
    present = set(plainly.values()).intersection(texts) if plainly else set()
    return {text: twin for text, twin in plainly.items() if twin in present}


def canonical(codes: Array, texts: Array, rows: Array | None = None) -> Ids:
    """Codes into the sorted, distinct ids; with a mask, only those of its rows."""
    used = texts
    if rows is not None and not rows.all():
        codes = codes[rows]
        used = texts[np.bincount(codes, minlength=len(texts)) > 0]
    ids = np.array(sorted(set(used)), object)
    return Ids(positions(texts, ids)[codes], ids)


def positions(wanted: Array, ids: Array) -> Array:
    """Where each wanted id stands in `ids`; -1 if it does not."""
    places = {each: place for place, each in enumerate(ids)}
    return np.array([places.get(each, -1) for each in wanted], np.int32)
