"""Lists for the terminal, and for CSV or Parquet files, a batch at a time."""

from collections.abc import Iterable
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recgrid.errors import RecgridError
from recgrid.report.tables import FORMULA, inert
from recgrid.store.atomic import writing
from recgrid.terminal import paragraph, printable, say, show

COLUMNS = ["user", "rank", "item", "title", "score", "new", "because", "basis"]
LEADS = {"contributions": "because of", "most similar": "most similar in the history:"}


def show_lists(batches: Iterable[pa.Table]) -> None:
    entries = (entry for batch in batches for entry in batch.to_pylist())
    for user, own in groupby(entries, lambda entry: entry["user"]):
        if not show("\n".join([f"For {printable(user)}", *map(_shown, own), ""])):
            return


def _shown(entry: dict[str, Any]) -> str:
    text = f"{entry['rank']:>3}  {entry['score']:>8.4f}  {entry['title']}"
    if entry["item"] != entry["title"]:
        text += f" [{entry['item']}]"
    if entry["new"]:
        text += " (new stock)"
    if not entry["because"]:
        return printable(text)
    return printable(text) + "\n" + paragraph(f"{'':15}{LEADS[entry['basis']]} {entry['because']}", " " * 17)


def export(batches: Iterable[pa.Table], path: Path) -> None:
    path = path.expanduser()
    kind = path.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise RecgridError(f"--out must end in .csv or .parquet, not {path.name!r}")
    if path.exists() and not _is_ours(path):
        raise RecgridError(f"{path} exists and is not a file of recgrid's lists; move it, or give another --out")
    rest = iter(batches if kind == ".parquet" else map(_for_spreadsheets, batches))
    first, count = next(rest), 0
    if kind == ".parquet":
        from pyarrow.parquet import ParquetWriter as Writer
    else:
        Writer = csv.CSVWriter
    with writing(path) as file, Writer(file, first.schema) as writer:
        for batch in chain([first], rest):
            writer.write_table(batch)
            count += len(batch)
    say(f"Wrote {count:,} recommendations to {path}")


def _is_ours(path: Path) -> bool:
    from pyarrow import parquet

    try:
        schema = parquet.read_schema(path) if path.suffix.lower() == ".parquet" else csv.open_csv(path).schema
    except (pa.ArrowException, OSError):
        return False
    return bool(schema.names == COLUMNS)


def _for_spreadsheets(batch: pa.Table) -> pa.Table:
    def safe(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type != pa.string() or not pc.any(pc.match_substring_regex(column, FORMULA)).as_py():
            return column
        return pa.array(map(inert, column.to_pylist()), pa.string())

    return pa.table([safe(column) for column in batch.columns], batch.column_names)
