"""From the options that name data to a data set."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recgrid.contract import grammar
from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.dataset import Dataset
from recgrid.data.demo import Demo
from recgrid.data.events import Events
from recgrid.errors import RecgridError, unknown
from recgrid.options import DataOptions
from recgrid.read import files, named
from recgrid.read.bundles import find_bundle, read_side_table
from recgrid.read.columns import parse_columns
from recgrid.read.formats import from_frame, read_table
from recgrid.read.reading import positions, read_interactions
from recgrid.read.side import read_side
from recgrid.read.table import Table


def load(options: DataOptions, test: Any = None, new_stock: bool = False) -> Dataset:
    """With `new_stock`, items that only a features file names join the catalogue."""
    data, bundled = _interactions(options.dataset, options)
    if test is not None:
        data = _with_test(data, _interactions(test, options)[0])
    ratings = data.events.ratings
    if ratings is not None and ratings.min() == ratings.max() and test is None:
        data = replace(data, events=replace(data.events, ratings=None)).noting(
            "all ratings are equal, so they are not used"
        )
    if (table := _side_table(options.users, bundled.get("user"), options)) is not None:
        data = _with_side(data, table, "user")
    if (table := _side_table(options.items, bundled.get("item"), options)) is not None:
        data = _with_side(data, table, "item", new_stock and options.items is not None)
    return data


def _interactions(source: Any, options: DataOptions) -> tuple[Dataset, dict[str, files.File | None]]:
    wanted = parse_columns(options.columns)
    if not isinstance(source, str | os.PathLike):
        return read_interactions("dataframe", _frame(source), wanted), {}
    if isinstance(source, str) and source.partition(":")[0] == Demo.name:
        return grammar.parse(source, {Demo.name: Demo}, "data set").generate(options.seed), {}
    path = named.fetch(source) if isinstance(source, str) and source in named.SOURCES else Path(source).expanduser()
    if not path.exists() and path.name == source and not path.suffix:
        raise unknown("data set or file", path.name, [*named.SOURCES, Demo.name])
    bundle = find_bundle(path)
    table = read_table(bundle.interactions, options.encoding, wanted.values())
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)
    name = name if path.is_dir() else Path(name.removesuffix(".gz")).stem
    return read_interactions(name, table, wanted), {"user": bundle.users, "item": bundle.items}


def _frame(source: Any) -> Table:
    if not hasattr(source, "iloc") or not hasattr(source, "columns"):
        raise RecgridError(f"data must be a name, a path or a pandas DataFrame, not {type(source).__name__}")
    return from_frame(source)


def _with_test(data: Dataset, test: Dataset) -> Dataset:
    if data.events.ratings is not None and test.events.ratings is None:
        raise RecgridError("the --test file has no ratings; add them, or leave ratings out with --columns")
    users, items = _united(data.user_ids, test.user_ids), _united(data.item_ids, test.item_ids)
    wider = _reindexed(data, users, items)
    return replace(wider, test=_reindexed(test, users, items).events).noting(*test.notes)


def _united(first: Array, second: Array) -> Array:
    return np.array(sorted({*first, *second}), object)


def _reindexed(data: Dataset, user_ids: Array, item_ids: Array) -> Dataset:
    """The same data over longer, sorted lists of ids."""
    users, items = positions(data.user_ids, user_ids), positions(data.item_ids, item_ids)
    rows: Events = replace(data.events, users=users[data.events.users], items=items[data.events.items])
    user_features = data.user_features.take(positions(user_ids, data.user_ids))
    item_features = data.item_features.take(positions(item_ids, data.item_ids))
    return replace(
        data,
        events=rows,
        user_ids=user_ids,
        item_ids=item_ids,
        user_features=user_features,
        item_features=item_features,
    )


def _side_table(source: Any, bundled: files.File | None, options: DataOptions) -> Table | None:
    if source is None:
        return None if bundled is None else read_side_table(bundled, options.encoding)
    if isinstance(source, str | os.PathLike):
        return read_side_table(files.only_file(Path(source).expanduser()), options.encoding)
    return _frame(source)


def _with_side(data: Dataset, table: Table, role: Literal["user", "item"], new_stock: bool = False) -> Dataset:
    """With `new_stock`, the table's other ids join the data."""
    ids = data.user_ids if role == "user" else data.item_ids
    side = read_side(table, role, ids)
    matched = int((positions(ids, side.ids) >= 0).sum())
    if not matched:
        raise RecgridError(
            f"no id in {table.source} is one of the data's {role}s (such as {ids[0]!r}); "
            f"put the ids in its first column, or name that column {role}_id"
        )
    data = data.noting(f"{side.note}; covers {matched:,} of {len(ids):,} {role}s")
    if new_stock:
        ids = _united(ids, side.ids)
        data = _reindexed(data, data.user_ids, ids)
    features: Features = side.features.take(positions(ids, side.ids))
    return replace(data, user_features=features) if role == "user" else replace(data, item_features=features)
