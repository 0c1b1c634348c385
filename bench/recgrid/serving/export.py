"""Lists for the terminal, for a DataFrame, and for CSV or Parquet files, a batch at a time."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError
from recgrid.store.atomic import writing
from recgrid.terminal import paragraph, printable, say, show

if TYPE_CHECKING:
    from pandas import DataFrame, Index

Batch: TypeAlias = dict[str, Array]
"""Columns by name. Text is in arrays of objects."""
LEADS = {"contributions": "because of", "most similar": "most similar in the history:"}
MARKS = {"popular": "popular", "repeat": "in the history", "audience": "by shared audience", "features": "by features"}


def deliver(batches: Iterable[Batch], out: Path | None) -> None:
    if out:
        export(batches, out)
        return
    entries = (dict(zip(batch, row, strict=True)) for batch in batches for row in zip(*batch.values(), strict=True))
    for heading, group in groupby(entries, _heading):
        if not show("\n".join([printable(heading), *map(_shown, group), ""])):
            return


def _heading(entry: dict[str, Any]) -> str:
    return f"For {entry['user']}" if "user" in entry else f"Like {_named(entry['title'], entry['item'])}"


def _named(title: str, item: str) -> str:
    return title if title == item else f"{title} [{item}]"


def _shown(entry: dict[str, Any]) -> str:
    name = _named(entry.get("similar_title", entry["title"]), entry.get("similar", entry["item"]))
    score = "" if math.isnan(entry["score"]) else f"{entry['score']:.4f}"
    text = f"{entry['rank']:>3}  {score:>8}  {name}"
    if entry.get("new"):
        text += " (new stock)"
    if entry["basis"] in MARKS:
        text += f" ({MARKS[entry['basis']]})"
    if not entry.get("because"):
        return printable(text)
    return printable(text) + "\n" + paragraph(f"{'':15}{LEADS[entry['basis']]} {entry['because']}", " " * 17)


def frame(batches: Iterable[Batch], out: Any = None) -> "DataFrame":
    """With `out`, they are written too."""
    import pandas as pd

    whole, *rest = batches
    if rest:
        whole = {name: np.concatenate([column, *(batch[name] for batch in rest)]) for name, column in whole.items()}
    if out:
        export([whole], Path(out))
    # pandas takes longer to work out the types of a short list's columns and names than a model takes to make it.
    names = _index(tuple(whole))
    columns = (pd.array(column, names.dtype) if column.dtype == object else column for column in whole.values())
    table = pd.DataFrame(dict(enumerate(columns)), copy=False)
    table.columns = names.copy()
    return table


@cache
def _index(names: tuple[str, ...]) -> "Index":
    import pandas as pd

    return pd.Index(names)


def export(batches: Iterable[Batch], path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    path = path.expanduser()
    kind = path.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise RecgridError(f"--out must end in .csv or .parquet, not {path.name!r}")
    tables = (pa.table({name: _column(column, kind) for name, column in batch.items()}) for batch in batches)
    first, count = next(tables), 0
    if path.exists() and _header(path) != first.column_names:
        raise RecgridError(f"{path} exists and is not a file of such lists by recgrid; move it, or give another --out")
    open_writer = parquet.ParquetWriter if kind == ".parquet" else csv.CSVWriter
    with writing(path) as file, open_writer(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            count += len(table)
    say(f"Wrote {count:,} lines to {path}")


def _header(path: Path) -> list[str] | None:
    from pyarrow import ArrowException, csv, parquet

    try:
        schema = parquet.read_schema(path) if path.suffix.lower() == ".parquet" else csv.open_csv(path).schema
    except (ArrowException, OSError):
        return None
    return list(schema.names)


def _column(values: Array, kind: str) -> Any:
    """In CSV, text is made safe for spreadsheets."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from recgrid.report.tables import FORMULA, inert

    column = pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
    if kind == ".csv" and values.dtype == object and pc.any(pc.match_substring_regex(column, FORMULA)).as_py():
        return pa.array(map(inert, values), pa.string())
    return column
