"""The form of a folder that `recgrid split` wrote, which its writer and its reader share.

Every event has a number, and each fold's files say which numbers have which role. The record's checksums are of
values and not of bytes, so a file may be saved again in any way that keeps its values.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.contract.features import GROUPS, Features
from recgrid.data.events import Events
from recgrid.data.fold import CONTEXT, FILTERED, HELD, TRAINING
from recgrid.errors import RecgridError
from recgrid.read.files import read_text

FORMAT = 1
RECORD, FEATURES = "split.json", "features.json"
UNUSED_FILE = "unused.csv"
"""The events that no fold has a role for."""
ROLE_FILES = {TRAINING: "train.csv", CONTEXT: "context.csv", HELD: "test.csv", FILTERED: "filtered.csv"}
HEADERS = {
    "users": "user",
    "items": "item",
    "ratings": "rating",
    "counts": "count",
    "times": "timestamp",
    "order": "order",
}
NUMBER = "event"


@dataclass(frozen=True)
class FileMark:
    rows: int
    checksum: str

    @classmethod
    def of(cls, numbers: Array, events: Events) -> "FileMark":
        """Of events in the order of their numbers."""
        hashed = hashlib.sha256()
        for column in (numbers, *events.columns.values()):
            hashed.update((column + 0.0).astype("<f8").data)  # adding 0 takes the sign from -0, as a spreadsheet does
        return cls(len(numbers), hashed.hexdigest()[:32])


@dataclass(frozen=True)
class SplitRecord:
    source: str
    """The name of the data that was split."""
    protocol: dict[str, Any]
    events: int
    columns: dict[str, str]
    """The type of each column of the events."""
    tied: list[int]
    """For each fold, the held-out events whose place in the order was left to the seed."""
    files: dict[str, FileMark]
    features: str
    """The checksum of the features file."""

    def text(self) -> str:
        content = {"format": FORMAT} | asdict(self)
        return json.dumps(content | {"checksum": checksum(content)}, indent=2) + "\n"

    @classmethod
    def read(cls, folder: Path) -> "SplitRecord":
        content = read_json(folder / RECORD)
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise RecgridError(
                f"{folder} has split format {content['format']} and this recgrid reads {FORMAT}; upgrade"
            )
        if content.pop("checksum", None) != checksum(content):
            raise changed(folder / RECORD, "has been edited")
        del content["format"]
        content["files"] = {name: FileMark(**mark) for name, mark in content["files"].items()}
        return cls(**content)


def fold_files(fold: int) -> dict[np.int8, str]:
    """Where each role's events are, if it has any. `fold` counts from 0."""
    return {role: f"fold-{fold + 1}/{name}" for role, name in ROLE_FILES.items()}


def described(ids: Array, features: Features) -> dict[str, Any]:
    """Users or items as plain JSON values."""
    content = {"ids": ids.tolist()} | features.as_lists()
    for group in GROUPS:  # as lists, since the checksum sorts keys and the columns' order matters
        content[group] = [[name, _without_nan(column)] for name, column in content[group].items()]
    return content


def _without_nan(column: list[Any]) -> list[Any]:
    """JSON has none."""
    return [None if isinstance(entry, float) and math.isnan(entry) else entry for entry in column]


def from_described(content: Mapping[str, Any]) -> tuple[Array, Features]:
    return np.array(content["ids"], object), Features.from_lists(len(content["ids"]), content)


def checksum(content: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def read_json(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise changed(file, "is missing")
    try:
        return dict(json.loads(read_text(file, None)[0]))
    except (ValueError, TypeError):
        raise changed(file, "is damaged") from None


def changed(file: Path, how: str) -> RecgridError:
    return RecgridError(
        f"{file} {how}, so these are not the folds that `recgrid split` wrote. Restore it or split again; "
        "to evaluate on files of your own, give --dataset TRAIN --test TEST"
    )
