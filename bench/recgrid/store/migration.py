"""Opening results of format 1. They are upgraded as they are read, and their cells' files stay as they are."""

import hashlib
import re
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array, among
from recgrid.data.events import Events
from recgrid.data.fold import HELD, TRAINING, Fold

FORMAT = 2
_QUOTES_DATA = re.compile(r"^first row: |by a space, such as |: the user '|^times are not used|^--where (?!on )")
"""The notes in which releases before 0.3 quoted ids and values."""


def upgraded_run(run: dict[str, Any]) -> dict[str, Any]:
    """The content of run.json. Its old fingerprint stays known, as that is all that its cells carry."""
    run["data"]["notes"] = [note for note in run["data"]["notes"] if not _QUOTES_DATA.search(note)]
    if run["format"] == FORMAT:
        return run
    added: dict[str, Any] = {
        "format_1_fingerprint": run["data"]["fingerprint"],
        "periods": [],
        "defaults": "",
        "ids": None,
    }
    return run | added | {"format": FORMAT, "protocol": run["protocol"] | {"seen": "hide"}, "shared": run["metrics"]}


def upgraded_cell(about: dict[str, Any]) -> dict[str, Any]:
    if "format" in about:
        return about
    row, result = about["row"] | {"default": False}, about["result"] | {"blind": False, "curve": None}
    code = row.pop("code")
    result["code"] = {"harness": {"cell": code["harness"]}, "libraries": code["libraries"]}
    result["tuning"] = {"aim": row["aim"], "trials": result["tuning"]["trials"]} if result["tuning"] else None
    return about | {"row": row, "result": result, "experiment": about["data"]}


def format_1_fingerprint(folds: list[Fold], described: bytes) -> str:
    """As format 1 took it, of merged pairs. It matches an old folder's only if the folds are the very same."""
    digest = hashlib.sha256()
    for number, fold in enumerate(folds):
        pairs, held = _merged_sides(fold)
        if not number:
            for name, column in pairs.columns.items():
                digest.update(name.encode())
                digest.update(column.data)
        digest.update(held.data)
    digest.update(described)
    return digest.hexdigest()[:32]


def _merged_sides(fold: Fold) -> tuple[Events, Array]:
    training, held = fold.side(TRAINING).merged(), fold.side(HELD).merged()
    pairs = training.plus(held.take(~among(held.keys, training.keys)))
    order = pairs.by_pair()
    return pairs.take(order), np.asarray(order >= len(training))
