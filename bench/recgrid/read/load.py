"""From the options that name data to a data set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array, frozen
from recgrid.contract.features import Features
from recgrid.data.dataset import Dataset, Described, place_of
from recgrid.errors import RecgridError
from recgrid.options import DataOptions, arguments
from recgrid.read import files
from recgrid.read.bundles import read_bundled, read_features
from recgrid.read.columns import parse_roles
from recgrid.read.feeds import Feed, in_memory, locate, name_of, without_numbered_header
from recgrid.read.ids import positions
from recgrid.read.reading import Reading, read_events
from recgrid.read.roles import assign_roles
from recgrid.read.side import Side, read_side
from recgrid.read.split_folder import is_split_folder, read_split_folder
from recgrid.read.table import Hints, Table
from recgrid.read.values import distinct
from recgrid.read.where import conditions_on, filtered


@dataclass(frozen=True)
class SideFile:
    """The features of users or items: a table that the user gave, or else any file that lies beside the events."""

    role: str
    wanted: dict[str, str]
    table: Table | None = None
    bundled: files.File | None = None


def load(options: DataOptions, test: Any = None) -> Dataset:
    is_split = is_split_folder(options.dataset)
    feed = _split_feed(options, test) if is_split else locate(options.dataset, options)
    users = _side_file("user", options.users, options.user_columns, feed.users, options)
    items = _side_file("item", options.items, options.item_columns or feed.item_columns, feed.items, options)
    described = items.table.names if items.table is not None else None

    reading = _read(feed, options, described or [], is_test=False)
    data = reading.data
    held_out = feed.test if test is None else locate(test, options)
    if held_out is not None:
        held_out = replace(held_out, ordered=data.events.order is not None)
        data = _with_test(data, _read(held_out, options, described or [], is_test=True).data)
        data = replace(data, is_public=data.is_public and test is None)
    if not is_split:
        data = _without_equal_ratings(data)
    data = _with_side(replace(reading, data=data), items, options)
    data = _with_side(replace(reading, data=data), users, options)  # second, as it may name items by their titles
    return data.noting(feed.credit) if feed.credit else data


def _split_feed(options: DataOptions, test: Any) -> Feed:
    folder = Path(options.dataset).expanduser()
    given = ["--test"] if test is not None else arguments(options, ["columns", "where", "layout", "ordered", "header"])
    if given:
        raise RecgridError(
            f"{folder} holds finished folds, which {given[0]} cannot change; "
            "leave it out, or run `recgrid split` on the original data with it"
        )
    data = read_split_folder(folder)
    return Feed(data.name, data, {}, None, False)


def _read(feed: Feed, options: DataOptions, described: list[str], is_test: bool) -> Reading:
    if isinstance(feed.events, Dataset):
        return Reading(feed.events)
    whole = feed.table(options)
    table = filtered(whole, options.where)
    roles = assign_roles(table, feed.wanted, described)
    sides = ("user", "item") if options.where else ()
    before_where = {role: _ids_before_where(whole, roles.columns[role], options.where) for role in sides}
    del whole  # to make room for sorting
    user_filters = tuple(each.text for each in conditions_on(table, roles.columns["user"], options.where))
    reading = read_events(feed.name, table, roles, is_test)
    data = replace(reading.data, is_public=bool(feed.credit), user_filters=user_filters)
    return replace(reading, data=data, before_where=before_where)


def _ids_before_where(table: Table, column: int, where: Sequence[str]) -> set[str]:
    barred = (value for each in conditions_on(table, column, where) if not each.keeps for value in each.values)
    return {*distinct(table.columns[column])[1], *barred}


def _with_test(data: Dataset, test: Dataset) -> Dataset:
    ratings = data.events.ratings
    if ratings is not None and test.events.ratings is None and ratings.min() < ratings.max():
        raise RecgridError("the --test file has no ratings; add them, or leave ratings out with --columns")
    users, items = _united(data.user_ids, test.user_ids), _united(data.item_ids, test.item_ids)
    data, test = _reindexed(data, users, items), _reindexed(test, users, items)
    order = None
    if data.events.order is not None and test.events.order is not None:
        order = test.events.order + data.events.order.max() + 1
    features = _with_titles_of(data.item_features, test.item_features)
    return replace(data, test=replace(test.events, order=order), item_features=features).noting(*test.notes)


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


def _side_file(
    role: str, given: Any, columns: str | None, bundled: files.File | None, options: DataOptions
) -> SideFile:
    wanted = parse_roles(columns, f"--{role}-columns", ("id", "title"))
    if isinstance(given, str) and given == "none":
        given = bundled = None
    if given is None:
        if wanted and bundled is None:
            raise RecgridError(f"--{role}-columns needs --{role}s FILE")
        return SideFile(role, wanted, bundled=bundled)
    if not isinstance(given, str | os.PathLike):
        return SideFile(role, wanted, without_numbered_header(in_memory(given)))
    path = Path(given).expanduser()
    hints = Hints(options.encoding, tuple(wanted.values()), literal_quotes=options.literal_quotes)
    return SideFile(role, wanted, read_features(name_of(path), files.members(path), hints))


def _with_side(events: Reading, file: SideFile, options: DataOptions) -> Dataset:
    data = events.data
    if file.table is not None:
        side = read_side(file.table, file.role, file.wanted, events)
        if side.doubt:
            raise RecgridError(side.doubt)
    elif file.bundled is None:
        return data
    else:
        try:
            side = read_side(read_bundled(file.bundled, Hints(options.encoding)), file.role, file.wanted, events)
        except RecgridError as error:  # nobody asked for this file, so it cannot stop the run
            return data.noting(f"{file.bundled.name} is not read: {error}")
    data = data.noting(side.note)
    ids = data.user_ids if file.role == "user" else data.item_ids
    features = side.features.take(positions(ids, side.ids))
    new = None if file.table is None else _newcomers(side, {*ids, *events.before_where.get(file.role, ())})
    if file.role == "user":
        return replace(data, user_features=features, new_users=new)
    return replace(data, item_features=_with_titles_of(features, data.item_features), new_items=new)


def _newcomers(side: Side, known: set[str]) -> Described | None:
    places = {each: place for place, each in enumerate(side.ids)}
    others = np.setdiff1d(np.arange(len(side.ids)), [place_of(each, places) for each in known])
    return Described(side.ids[others], side.features.take(others)) if len(others) else None


def _with_titles_of(features: Features, other: Features) -> Features:
    """The other's titles fill the gaps."""
    if other.titles is None:
        return features
    own = other.titles if features.titles is None else features.titles
    return replace(features, titles=frozen(np.where(own == "", other.titles, own)))
