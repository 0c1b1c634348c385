"""The training data in a model file. This form is part of the format, as a refit rests on it."""

from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.serving.archive import Archive, Arrays

TEXTS = ("categories", "tags", "texts")


def stored_data(data: Dataset, arrays: Arrays) -> dict[str, Any]:
    return {
        "name": data.name,
        "events": {name: arrays.add(column) for name, column in data.events.columns.items()},
        "users": _stored_side(data.user_ids, data.user_features, arrays),
        "items": _stored_side(data.item_ids, data.item_features, arrays),
    }


def restored_data(stored: dict[str, Any], archive: Archive) -> Dataset:
    """It is checked, since compiled loops trust every position."""
    events = Events(**{name: archive.array(number) for name, number in stored["events"].items()})
    (user_ids, user_features), (item_ids, item_features) = (_side(stored[each], archive) for each in ("users", "items"))
    if {column.shape for column in events.columns.values()} != {(len(events),)}:
        raise ValueError("the events' columns differ in length")
    for codes, ids in ((events.users, user_ids), (events.items, item_ids)):
        if codes.dtype != np.int32 or codes.min() < 0 or codes.max() >= len(ids):
            raise ValueError("an event names no known id")
    if (np.diff(events.keys) < 0).any():
        raise ValueError("the events are out of order")
    return Dataset(str(stored["name"]), events, user_ids, item_ids, user_features, item_features)


def _stored_side(ids: Array, features: Features, arrays: Arrays) -> dict[str, Any]:
    texts = {kind: {name: own.tolist() for name, own in getattr(features, kind).items()} for kind in TEXTS}
    return texts | {
        "ids": ids.tolist(),
        "titles": None if features.titles is None else features.titles.tolist(),
        "numbers": {name: arrays.add(column) for name, column in features.numbers.items()},
    }


def _side(stored: dict[str, Any], archive: Archive) -> tuple[Array, Features]:
    size = len(stored["ids"])

    def column(texts: list[str]) -> Array:
        return np.array([*map(str, texts)], object).reshape(size)

    groups = {kind: {name: column(own) for name, own in stored[kind].items()} for kind in TEXTS}
    groups["numbers"] = {name: archive.array(number).reshape(size) for name, number in stored["numbers"].items()}
    titles = None if stored["titles"] is None else column(stored["titles"])
    return column(stored["ids"]), Features(size, titles, **groups)
