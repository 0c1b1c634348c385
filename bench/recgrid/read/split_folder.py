"""Reading a folder that `recgrid split` wrote: exactly its folds, or else the cause."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.data.fold import UNUSED, Fold, SavedFolds
from recgrid.read import named, values
from recgrid.read import split_record as form
from recgrid.read.columns import plain
from recgrid.read.feeds import name_of
from recgrid.read.ids import positions
from recgrid.read.numbers import read_numbers
from recgrid.read.split_record import FileMark, SplitRecord, changed
from recgrid.read.table import BadValue, Hints, Table
from recgrid.read.tables import read_table


def is_split_folder(given: Any) -> bool:
    """One that has lost its record counts too, or its folds would be joined as like files."""
    if not isinstance(given, str | os.PathLike) or given in (*named.SETS, "demo"):
        return False
    folder = Path(given).expanduser()
    if any(folder.glob("fold-*/train.csv")):
        return True
    return (folder / form.RECORD).is_file() and (folder / form.FEATURES).is_file()


def read_split_folder(folder: Path) -> Dataset:
    record = SplitRecord.read(folder)
    data = _without_events(folder, record)
    by_fold = [form.fold_files(fold) for fold in range(len(record.tied))]
    for name in form.ROLE_FILES.values():
        for file in folder.glob(f"fold-*/{name}"):
            if file.relative_to(folder).as_posix() not in record.files:
                raise changed(file, "has been added")

    folds = [Fold(data.events, np.full(record.events, UNUSED), tied) for tied in record.tied]
    for fold, names in zip(folds, by_fold, strict=True):
        for role, name in names.items():
            if name in record.files:
                fold.roles[_fill(data, folder / name, record.files[name])] = role
    if form.UNUSED_FILE in record.files:
        _fill(data, folder / form.UNUSED_FILE, record.files[form.UNUSED_FILE])
    note = f"{folder}: the folds of {record.source}, as `recgrid split` wrote them"
    return replace(data, saved=SavedFolds(record.protocol, folds)).noting(note)


def _without_events(folder: Path, record: SplitRecord) -> Dataset:
    """The ids and features, with room for the events."""
    content = form.read_json(folder / form.FEATURES)
    if form.checksum(content) != record.features:
        raise changed(folder / form.FEATURES, "has been edited")
    user_ids, user_features = form.from_described(content["users"])
    item_ids, item_features = form.from_described(content["items"])
    events = Events(**{name: np.zeros(record.events, kind) for name, kind in record.columns.items()})
    return Dataset(name_of(folder), events, user_ids, item_ids, user_features, item_features)


def _fill(data: Dataset, file: Path, mark: FileMark) -> Array:
    """Put the file's events in their places in the data, and return those places."""
    if not file.is_file():
        raise changed(file, "is missing")
    table = values.without_empty_rows(read_table(str(file), [file], Hints(header=True)))
    if len(table) != mark.rows:
        raise changed(file, f"has {len(table):,} rows and had {mark.rows:,}")
    ids = {"users": data.user_ids, "items": data.item_ids}
    events = Events(**{name: _column(table, file, form.HEADERS[name], ids.get(name)) for name in data.events.columns})
    numbers = _column(table, file, form.NUMBER, None)
    order = np.argsort(numbers)
    numbers, events = numbers[order], events.take(order)
    if FileMark.of(numbers, events) != mark:
        raise changed(file, "has values that were edited, or rounded by a spreadsheet")
    places: Array = numbers.astype(np.int64) - 1
    for name, column in events.columns.items():
        data.events.columns[name][places] = column
    return places


def _column(table: Table, file: Path, header: str, ids: Array | None) -> Array:
    """Numbers, or positions in `ids`."""
    headers = [plain(name) for name in table.names or []]
    if header not in headers:
        raise changed(file, f"has lost its column {header}")
    column = table.columns[headers.index(header)]
    if ids is None:
        try:
            return read_numbers(column)
        except BadValue as bad:
            raise changed(file, f"has an unreadable {header} at {table.place(bad.row)} ({bad})") from None
    codes, texts = values.spellings(column)
    found: Array = positions(np.array(texts, object), ids)[codes]
    if (found < 0).any():
        row = int(found.argmin())
        where = f"{texts[codes[row]][:70]!r} at {table.place(row)}"
        raise changed(file, f"has the unknown {header} {where} (a spreadsheet changes ids such as 007)")
    return found
