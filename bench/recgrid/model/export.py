"""Lists for the terminal, and for CSV or Parquet files, a batch at a time."""

from collections.abc import Iterable
from itertools import chain, groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recgrid.errors import RecgridError
from recgrid.report.tables import FORMULA, inert, paragraph
from recgrid.store.atomic import writing
from recgrid.terminal import printable, say

COLUMNS = ["user", "rank", "item", "title", "score", "new", "because", "basis"]
LEADS = {"contributions": "because of", "most similar": "most similar in the history:"}


def show(batches: Iterable[pa.Table]) -> None:
    for user, own in groupby((row for batch in batches for row in batch.to_pylist()), lambda row: row["user"]):
        print(f"For {printable(user)}")
        for row in own:
            marks = f" [{row['item']}]" * (row["item"] != row["title"]) + " (new stock)" * row["new"]
            print(printable(f"{row['rank']:>3}  {row['score']:>8.4f}  {row['title']}{marks}"))
            if row["because"]:
                print(paragraph(f"{'':15}{LEADS[row['basis']]} {row['because']}", " " * 17))
        print()


def export(batches: Iterable[pa.Table], path: Path) -> None:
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
        names = (
            parquet.read_schema(path).names if path.suffix.lower() == ".parquet" else csv.open_csv(path).schema.names
        )
    except (pa.ArrowException, OSError):
        return False
    return bool(names == COLUMNS)


def _for_spreadsheets(batch: pa.Table) -> pa.Table:
    def safe(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type != pa.string() or not pc.any(pc.match_substring_regex(column, FORMULA)).as_py():
            return column
        return pa.array(map(inert, column.to_pylist()), pa.string())

    return pa.table([safe(column) for column in batch.columns], batch.column_names)
