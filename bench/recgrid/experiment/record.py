"""What a results folder keeps of a plan."""

import hashlib
import json
import platform
from dataclasses import fields, replace
from typing import Any

import numpy as np

from recgrid import machine
from recgrid.blend.jobs import KINDS
from recgrid.contract.outliers import time_span
from recgrid.contract.spec import Spec, digest
from recgrid.data.cut import Cut
from recgrid.data.dataset import Dataset, PrivateNote
from recgrid.data.fold import HELD
from recgrid.data.ordered_splits import date
from recgrid.experiment.models import Models, open_ranges
from recgrid.experiment.plan import Plan
from recgrid.options import Options, arguments, reading_options
from recgrid.store.example_users import choose_examples
from recgrid.store.folder import EXAMPLES, IDS, READING
from recgrid.store.formats import RunRecord
from recgrid.terminal import command_line
from recgrid.version import VERSION

INCIDENTAL = ("jobs", "scheduler", "force", "debug", "out", "charts", "examples")
"""Options that change no figure, and so stay out of the command that repeats a run."""


def private_files(plan: Plan) -> dict[str, bytes]:
    """Those beside the cells: the ids, a few users with the items' titles, and how to read the data again."""
    cut, data = plan.cut, plan.cut.data
    return {
        IDS: json.dumps({"users": data.user_ids.tolist(), "items": data.item_ids.tolist()}).encode(),
        EXAMPLES: choose_examples(data, cut.protocol, cut.folds).encoded(),
        READING: json.dumps(reading_options(plan.options)).encode(),
    }


def run_record(plan: Plan, ids: bytes) -> RunRecord:
    """What run.json says of this command."""
    cut, data = plan.cut, plan.cut.data
    return {
        "data": {
            "name": data.name,
            "fingerprint": _fingerprint(cut),
            "summary": data.summary(),
            "notes": [note for note in data.notes if not isinstance(note, PrivateNote)],
            "public": data.is_public,
            "shape": _shape(data),
        },
        "protocol": cut.protocol.record,
        "defaults": cut.defaults,
        "folds": cut.counts,
        "periods": _periods(cut),
        "ids": digest(ids),
        "models": {spec.folder: _description(spec, plan.models) for spec in plan.models.specs.values()},
        "metrics": list(plan.metrics),
        "versions": {"recgrid": VERSION, "python": platform.python_version()},
        "machine": machine.description(),
        "command": _command(plan.options, data),
    }


def _command(options: Options, data: Dataset) -> str:
    """With a placeholder for the ids in any `--where` on the users."""
    where = (f"{text.partition('=')[0]}=USERS" if text in data.user_filters else text for text in options.where)
    repeatable = [each.name for each in fields(options) if each.name not in INCIDENTAL]
    return command_line(["recgrid", *arguments(replace(options, where=tuple(where)), repeatable)])


def _fingerprint(cut: Cut) -> str:
    """Of all that cells see: the ids, the features, the events and their roles."""
    data = cut.data
    features = (list(each.as_lists().values()) for each in (data.user_features, data.item_features))
    hashed = hashlib.sha256(ascii([data.user_ids.tolist(), data.item_ids.tolist(), *features]).encode())
    for name, column in cut.folds[0].events.columns.items():
        hashed.update(name.encode())
        hashed.update(column.data)
    for fold in cut.folds:
        hashed.update(fold.roles.data)
    return hashed.hexdigest()[:32]


def _periods(cut: Cut) -> list[list[str]]:
    """The first and last held-out time of each fold, where the split goes by the clock."""
    times = cut.folds[0].events.times
    if times is None or not cut.protocol.split.dated:
        return []
    return [[date(held.min()), date(held.max())] for held in (times[fold.roles == HELD] for fold in cut.folds)]


def _description(spec: Spec, models: Models) -> dict[str, Any]:
    """What the report needs to know of an adapter, which it never imports."""
    kind = KINDS[spec.name] if spec.members else type(models.adapters[spec.label])
    first_paragraph = (kind.__doc__ or "").strip().partition("\n\n")[0]
    is_tunable = not spec.members and bool(open_ranges(models.adapters[spec.label]))
    return {"about": " ".join(first_paragraph.split()), "tunable": is_tunable}


def _shape(data: Dataset) -> dict[str, Any]:
    """From two counts and a range, so it sorts no events."""
    events, items = np.bincount(data.events.users), np.bincount(data.pairs.users)
    times = data.events.times
    return {
        "density": len(data.pairs) / (len(data.user_ids) * len(data.item_ids)),
        "median_items": float(np.median(items[items > 0])),
        "one_event_users": float((events[events > 0] == 1).mean()),
        "span": [] if times is None else [date(each).partition(" ")[0] for each in time_span(times, data.events.users)],
    }
