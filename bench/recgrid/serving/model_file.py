"""The model file: the training data, and each part's spec, state and a few of its scores."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.cell.score import score_histories, score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, dense, occupied
from recgrid.contract.features import Features
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset, Described
from recgrid.data.events import Events
from recgrid.errors import RecgridError
from recgrid.machine import size
from recgrid.read.files import MODEL_ENTRY, is_model_file
from recgrid.serving.fitted import Fitted, Part
from recgrid.serving.state import Arrays, Unstorable, Writer
from recgrid.store.archive import Archive, write_archive
from recgrid.store.atomic import writing
from recgrid.terminal import say
from recgrid.version import VERSION

FORMAT = 2
MOST_BYTES = 32 * 10**9
PROBED_USERS, PROBED_ITEMS = 3, 1000


def save(fitted: Fitted, path: Path) -> None:
    check_target(path)
    arrays = Arrays()
    about = {
        "format": FORMAT,
        "recgrid": VERSION,
        "label": fitted.label,
        "protocol": fitted.protocol.record,
        "data": _stored_data(fitted.data, arrays),
        "parts": [_stored_part(part, fitted, arrays) for part in fitted.parts],
        "blend": fitted.blend and Writer(fitted.blend, fitted.train, arrays).state(),
    }
    with writing(path, durable=True, private=True) as file:
        write_archive(file, MODEL_ENTRY, about, {str(number): array for number, array in enumerate(arrays.stored)})
    say(f"Saved {fitted.label} to {path}. It holds the training events.")


def check_target(path: Path) -> None:
    is_empty = path.is_file() and not path.stat().st_size
    if (path.exists() or path.is_symlink()) and not (is_empty or is_model_file(path)):
        raise RecgridError(f"{path} exists and is not a model file of recgrid's; move it, or give another name")


def probe(adapter: Adapter, train: Train) -> Array:
    """A few scores, by each way of asking for them. They show whether a restored model is the one that was saved."""
    users = np.flatnonzero(occupied(train.ratings)[0])[:PROBED_USERS]
    blocks = [score_users(adapter, train, users)]
    if provides(adapter, "score") and provides(adapter, "score_histories"):
        blocks.append(score_histories(adapter, train, train.histories.take(users)))
    return np.vstack([dense(block)[:, :PROBED_ITEMS] for block in blocks], dtype=np.float64)


def _stored_part(part: Part, fitted: Fitted, arrays: Arrays) -> dict[str, Any]:
    with fitted.scoring():
        scores = probe(part.adapter, fitted.train)
    stored = {
        "spec": asdict(part.spec),
        "inputs": {name: [file.path.name, arrays.add(file.content)] for name, file in part.source.inputs.items()},
        "code": asdict(part.source.state_code),
        "state_version": part.adapter.state_version,
        "probe": arrays.add(scores),
    }
    before = len(arrays.stored)
    try:
        state = Writer(part.adapter, fitted.train, arrays).state()
        if sum(array.nbytes for array in arrays.stored) > 0.9 * MOST_BYTES:
            raise Unstorable(f"its arrays would pass the limit of {size(MOST_BYTES)}")
    except Unstorable as cause:
        del arrays.stored[before:]
        advice = "" if part.spec.is_built_in else ". If scoring does not need it, name it in `unsaved`."
        say(f"{part.spec.label} will be fitted again each time that it is loaded, as {cause}{advice}")
        return stored | {"unstored": str(cause)}
    return stored | {"state": state}


def _stored_data(data: Dataset, arrays: Arrays) -> dict[str, Any]:
    def side(ids: Array, features: Features) -> dict[str, Any]:
        return {"ids": ids.tolist()} | features.as_lists()

    return {
        "name": data.name,
        "events": {name: arrays.add(column) for name, column in data.events.columns.items()},
        "users": side(data.user_ids, data.user_features),
        "items": side(data.item_ids, data.item_features),
        "new_items": data.new_items and side(data.new_items.ids, data.new_items.features),
    }


def restored_data(stored: dict[str, Any], archive: Archive) -> Dataset:
    """It is checked, since compiled loops trust every position."""

    def side(lists: dict[str, Any]) -> Described:
        return Described(np.array([*map(str, lists["ids"])], object), Features.from_lists(len(lists["ids"]), lists))

    events = Events(**{name: archive.array(number) for name, number in stored["events"].items()})
    users, items = side(stored["users"]), side(stored["items"])
    if {column.shape for column in events.columns.values()} != {(len(events),)}:
        raise ValueError("the events' columns differ in length")
    for codes, ids in ((events.users, users.ids), (events.items, items.ids)):
        if codes.dtype != np.int32 or codes.min() < 0 or codes.max() >= len(ids):
            raise ValueError("an event names no known id")
    if (np.diff(events.keys) < 0).any():
        raise ValueError("the events are out of order")
    new_items = side(stored["new_items"]) if stored["new_items"] else None
    return Dataset(
        str(stored["name"]), events, users.ids, items.ids, users.features, items.features, new_items=new_items
    )
