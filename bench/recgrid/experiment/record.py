"""What a results folder keeps of a plan."""

import hashlib
import json
import platform
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from recgrid import machine
from recgrid.contract.features import Features
from recgrid.contract.outliers import time_span
from recgrid.data.dataset import Dataset, PrivateNote
from recgrid.data.defaults import choose_seen
from recgrid.data.fold import HELD
from recgrid.data.ordered_splits import date
from recgrid.experiment.plan import Plan
from recgrid.experiment.row import Row
from recgrid.options import DataOptions, Options, arguments
from recgrid.plugins.folder import digest
from recgrid.store import migration
from recgrid.store.example_users import choose_examples
from recgrid.store.folder import EXAMPLES, IDS
from recgrid.terminal import command_line
from recgrid.version import VERSION

INCIDENTAL = ("jobs", "scheduler", "force", "debug", "out", "charts", "examples")
"""Options that change no figure, and so stay out of the command that repeats a run."""


class Record:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def ids(self) -> dict[str, bytes]:
        """The files that say who and what is in the cells: the ids, and a few users with the items' titles."""
        plan, data = self.plan, self.plan.data
        return {
            IDS: json.dumps({"users": data.user_ids.tolist(), "items": data.item_ids.tolist()}).encode(),
            EXAMPLES: choose_examples(data, plan.protocol, plan.folds).encoded(),
        }

    @cached_property
    def run(self) -> dict[str, Any]:
        """What run.json says of this command."""
        plan, options, data = self.plan, self._shareable_options, self.plan.data
        repeatable = [each.name for each in fields(options) if each.name not in INCIDENTAL]
        return {
            "data": {
                "name": data.name,
                "fingerprint": self._fingerprint(),
                "summary": data.summary(),
                "notes": [note for note in data.notes if not isinstance(note, PrivateNote)],
                "public": data.is_public,
                "shape": _shape(data),
            },
            "protocol": plan.protocol.record,
            "defaults": plan.defaults,
            "folds": plan.counts,
            "periods": self._periods(),
            "ids": digest(self.ids[IDS]),
            "models": {row.folder: _model(row) for row in plan.rows},
            "metrics": plan.metrics,
            "versions": {"recgrid": VERSION, "python": platform.python_version()},
            "machine": machine.description(),
            "command": command_line(["recgrid", *arguments(options, repeatable)]),
            "data_arguments": self._data_arguments(),
        }

    @property
    def _shareable_options(self) -> Options:
        """With a placeholder for the ids in any `--where` on the users."""
        options, user_filters = self.plan.options, self.plan.data.user_filters
        where = (f"{text.partition('=')[0]}=USERS" if text in user_filters else text for text in options.where)
        return replace(options, where=tuple(where))

    def format_1_fingerprint(self) -> str:
        return migration.format_1_fingerprint(self.plan.folds, self._described)

    def _data_arguments(self) -> list[str]:
        """For `fit`. Its default for `--seen` knows nothing of the split, so this run's rule is named if it differs."""
        options, seen = self._shareable_options, self.plan.protocol.seen
        if self.plan.protocol.split.moves_pairs and seen != choose_seen(self.plan.data)[0]:
            options = replace(options, seen=seen)
        return arguments(options, [each.name for each in fields(DataOptions)])

    def _fingerprint(self) -> str:
        """Of all that cells see: the events, their roles, the ids and the features."""
        hashed = hashlib.sha256(self._described)
        for name, column in self.plan.folds[0].events.columns.items():
            hashed.update(name.encode())
            hashed.update(column.data)
        for fold in self.plan.folds:
            hashed.update(fold.roles.data)
        return hashed.hexdigest()[:32]

    @cached_property
    def _described(self) -> bytes:
        data = self.plan.data
        features = map(_listed, (data.user_features, data.item_features))
        return ascii([data.user_ids.tolist(), data.item_ids.tolist(), *features]).encode()

    def _periods(self) -> list[list[str]]:
        """The first and last held-out time of each fold, where the split goes by the clock."""
        times = self.plan.folds[0].events.times
        if times is None or not self.plan.protocol.split.dated:
            return []
        held = (times[fold.roles == HELD] for fold in self.plan.folds)
        return [[date(own.min()), date(own.max())] for own in held]


def _model(row: Row) -> dict[str, Any]:
    """What the report needs to know of an adapter, which it never imports."""
    first_paragraph = (type(row.adapter).__doc__ or "").strip().partition("\n\n")[0]
    return {"about": " ".join(first_paragraph.split()), "tunable": bool(row.open_ranges)}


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


def _listed(features: Features) -> list[Any]:
    groups = (features.categories, features.tags, features.numbers, features.texts)
    titles = None if features.titles is None else features.titles.tolist()
    return [titles, *({name: column.tolist() for name, column in group.items()} for group in groups)]
