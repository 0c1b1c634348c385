"""Writing folds as CSV files with the original ids."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from recgrid.contract.arrays import Array
from recgrid.data.cut import Cut, cut_data
from recgrid.data.fold import UNUSED
from recgrid.data.histories import in_sequence
from recgrid.errors import RecgridError
from recgrid.exchange.options import SplitOptions
from recgrid.read import split_record as form
from recgrid.read.load import load
from recgrid.read.split_folder import read_split_folder
from recgrid.read.split_record import FileMark, SplitRecord
from recgrid.report.tables import inert
from recgrid.store.atomic import PARTIAL, explained, remove_leftovers
from recgrid.terminal import command_line, say

_NEEDS_QUOTES = re.compile(r'[",]|^\s|\s$')


def write_split(options: SplitOptions) -> Path:
    """Returns the folder. Nothing is ever replaced, since someone's predictions may rest on an earlier split."""
    out = Path(options.out).expanduser()
    if not (out / form.RECORD).is_file():
        _require_empty(out)  # before a large file is read
    cut = cut_data(load(options, options.test), options, lists=True)
    with explained(out):
        out.mkdir(parents=True, exist_ok=True)
        remove_leftovers(out)
        with TemporaryDirectory(f".{os.getpid()}{PARTIAL}", ".", out) as staging:
            record = _write_files(cut, Path(staging))
            if _holds(out, record):
                say(f"{out} already holds these folds")
                return out
            _require_empty(out)
            # The record goes last: without it, recgrid refuses the folder.
            for entry in sorted(Path(staging).iterdir(), key=lambda entry: entry.name == form.RECORD):
                entry.rename(out / entry.name)
    if formula := next((each for each in (*cut.data.user_ids, *cut.data.item_ids) if inert(each) != each), None):
        say(f"Ids are written exactly, and a spreadsheet would run {formula[:70]!r} as a formula; import them as text")
    folds = "1 fold" if len(cut.folds) == 1 else f"{len(cut.folds)} folds"
    say(f"Wrote {folds} to {out}. To evaluate on them: {command_line(['recgrid', '--dataset', str(out)])}")
    return out


def _require_empty(out: Path) -> None:
    if (out / form.RECORD).is_file():
        raise RecgridError(
            f"{out} holds another split, which predictions may rest on; remove it, or give another --out"
        )
    if out.exists() and (not out.is_dir() or any(not entry.name.startswith(".") for entry in out.iterdir())):
        raise RecgridError(f"{out} exists and is not an empty folder; give another --out")


def _holds(out: Path, record: SplitRecord) -> bool:
    """Whether these very folds are there already. It is an error if their files have changed."""
    if not (out / form.RECORD).is_file() or SplitRecord.read(out) != record:
        return False
    read_split_folder(out)
    return True


def _write_files(cut: Cut, folder: Path) -> SplitRecord:
    data, events = cut.data, cut.folds[0].events
    ids = {"users": pa.array(data.user_ids, pa.string()), "items": pa.array(data.item_ids, pa.string())}
    # Some frameworks split lines at commas, so quotes appear only where an id needs them.
    quoting = "needed" if any(map(_NEEDS_QUOTES.search, (*data.user_ids, *data.item_ids))) else "none"
    in_order, marks = in_sequence(events, cut.protocol.seed), {}
    for name, chosen in _parts(cut):
        if chosen.any():
            places = in_order[chosen[in_order]]
            stored = events.take(places).columns.items()
            columns = {form.HEADERS[key]: ids[key].take(column) if key in ids else column for key, column in stored}
            _write_csv(folder / name, pa.table(columns | {form.NUMBER: places + 1}), quoting)
            marks[name] = FileMark.of(np.flatnonzero(chosen) + 1, events.take(chosen))

    features = {
        "users": form.described(data.user_ids, data.user_features),
        "items": form.described(data.item_ids, data.item_features),
    }
    (folder / form.FEATURES).write_text(json.dumps(features), "utf-8")
    protocol = json.loads(json.dumps(cut.protocol.record, default=np.generic.item))  # Python may give NumPy's numbers
    record = SplitRecord(
        source=data.name,
        protocol=protocol,
        events=len(events),
        columns={name: column.dtype.name for name, column in events.columns.items()},
        tied=[fold.tied for fold in cut.folds],
        files=marks,
        features=form.checksum(features),
    )
    (folder / form.RECORD).write_text(record.text(), "utf-8")
    return record


def _parts(cut: Cut) -> Iterator[tuple[str, Array]]:
    """Each file's name, and which events it holds."""
    for number, fold in enumerate(cut.folds):
        for role, name in form.fold_files(number).items():
            yield name, fold.roles == role
    yield form.UNUSED_FILE, np.logical_and.reduce([fold.roles == UNUSED for fold in cut.folds])


def _write_csv(path: Path, table: pa.Table, quoting: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(f"{','.join(table.column_names)}\n".encode())
        csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style=quoting))
