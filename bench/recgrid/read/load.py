"""From the options that name data to a data set."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recgrid.contract import grammar
from recgrid.contract.arrays import Array
from recgrid.data.dataset import Dataset
from recgrid.data.demo import Demo
from recgrid.errors import RecgridError
from recgrid.options import DataOptions
from recgrid.read import files
from recgrid.read.bundles import read_side_table
from recgrid.read.formats import from_frame
from recgrid.read.origins import Origin, locate
from recgrid.read.reading import Reading, positions, read_events
from recgrid.read.side import read_side
from recgrid.read.table import Table


def load(options: DataOptions, test: Any = None, new_stock: bool = False) -> Dataset:
    """With `new_stock`, items that only a features file names join the catalogue."""
    origin = locate(options.dataset, options)
    reading = _read(origin, options)
    data = reading.data
    held_out = origin.test if test is None else locate(test, options)
    if held_out is not None:
        held_out = replace(held_out, ordered=data.events.order is not None)
        data = _with_test(data, _read(held_out, options).data)
    data = _without_equal_ratings(data)
    if (table := _side_table(options.users, origin.users, options)) is not None:
        data = _with_side(replace(reading, data=data), table, "user")
    if (table := _side_table(options.items, origin.items, options)) is not None:
        data = _with_side(replace(reading, data=data), table, "item", new_stock and options.items is not None)
    return data.noting(origin.credit) if origin.credit else data


def _read(origin: Origin, options: DataOptions) -> Reading:
    if isinstance(origin.events, str):
        return Reading(grammar.parse(origin.events, {Demo.name: Demo}, "data set").generate(options.seed))
    table = origin.table(options.encoding)
    if origin.ordered and table.order is None:
        table = replace(table, order=np.arange(len(table)))
    return read_events(origin.name, table, origin.wanted)


def _with_test(data: Dataset, test: Dataset) -> Dataset:
    ratings = data.events.ratings
    if ratings is not None and test.events.ratings is None and ratings.min() < ratings.max():
        raise RecgridError("the --test file has no ratings; add them, or leave ratings out with --columns")
    users, items = _united(data.user_ids, test.user_ids), _united(data.item_ids, test.item_ids)
    later = _reindexed(test, users, items).events
    if data.events.order is None or later.order is None:
        later = replace(later, order=None)
    else:
        later = replace(later, order=later.order + data.events.order.max() + 1)
    return replace(_reindexed(data, users, items), test=later).noting(*test.notes)


def _without_equal_ratings(data: Dataset) -> Dataset:
    parts = [part.ratings for part in (data.events, data.test) if part is not None and part.ratings is not None]
    if data.events.ratings is None or min(part.min() for part in parts) < max(part.max() for part in parts):
        return data
    test = None if data.test is None else replace(data.test, ratings=None)
    implicit = replace(data, events=replace(data.events, ratings=None), test=test)
    return implicit.noting("all ratings are equal, so they are not used")


def _united(first: Array, second: Array) -> Array:
    return np.array(sorted({*first, *second}), object)


def _reindexed(data: Dataset, user_ids: Array, item_ids: Array) -> Dataset:
    """The same data over longer, sorted lists of ids."""
    users, items = positions(data.user_ids, user_ids), positions(data.item_ids, item_ids)
    events, test = data.events, data.test
    return replace(
        data,
        events=replace(events, users=users[events.users], items=items[events.items]),
        test=None if test is None else replace(test, users=users[test.users], items=items[test.items]),
        user_ids=user_ids,
        item_ids=item_ids,
        user_features=data.user_features.take(positions(user_ids, data.user_ids)),
        item_features=data.item_features.take(positions(item_ids, data.item_ids)),
    )


def _side_table(given: Any, bundled: files.File | None, options: DataOptions) -> Table | None:
    if given is None:
        return None if bundled is None else read_side_table(bundled, options.encoding)
    if isinstance(given, str | os.PathLike):
        return read_side_table(files.only_file(Path(given).expanduser()), options.encoding)
    return from_frame(given)


def _with_side(events: Reading, table: Table, role: Literal["user", "item"], new_stock: bool = False) -> Dataset:
    """With `new_stock`, the table's other ids join the data."""
    data = events.data
    ids = data.user_ids if role == "user" else data.item_ids
    side = read_side(table, role, events)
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
    features = side.features.take(positions(ids, side.ids))
    return replace(data, user_features=features) if role == "user" else replace(data, item_features=features)
