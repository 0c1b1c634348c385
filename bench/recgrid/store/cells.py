"""One cell on disk: a NumPy archive of plain arrays and JSON, with its log beside it."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.cell.result import Blending, Code, Curve, Result, Trial, Tuning
from recgrid.store import migration
from recgrid.store.atomic import explained, write, writing

_PLAIN = ("status", "note", "values", "segments", "blind", "curve", "tuning", "blending", "code", "machine")


class Damaged(Exception):
    """A cell's file cannot be read."""


@dataclass(frozen=True)
class Cell:
    row: dict[str, Any]
    """The row's record: label, parameters and source."""
    experiment: str
    """The digest of the data, the folds and the protocol."""
    key: str
    """The digest of all else that it was given."""
    metrics: list[str]
    command: str
    result: Result

    @property
    def ok(self) -> bool:
        return self.result.status == "ok"

    def belongs_with(self, other: "Cell") -> bool:
        """Their figures may be averaged: they had the same inputs and the same code."""
        return self.key == other.key and self.result.code.agrees(other.result.code)


def write_cell(path: Path, cell: Cell) -> None:
    result = cell.result
    about = {name: value for name, value in vars(cell).items() if name != "result"}
    about["result"] = {name: getattr(result, name) for name in _PLAIN}
    about |= {"format": migration.FORMAT, "per_user": list(result.per_query)}
    if result.log or path.with_suffix(".log").exists():
        write(path.with_suffix(".log"), result.log)
    with writing(path) as file:
        per_query = np.array(list(result.per_query.values()), np.float32)
        text = np.frombuffer(json.dumps(about, default=asdict).encode(), np.uint8)
        np.savez(file, about=text, users=result.users, per_user=per_query, lists=result.lists)


def read_cell(path: Path) -> Cell | None:
    """Everything but the lists and the log; None if there is no such cell."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            about = migration.upgraded_cell(json.loads(archive["about"].tobytes()))
            result = _result(about["result"])
            result.users = archive["users"]
            result.per_query = dict(zip(about["per_user"], archive["per_user"], strict=True))
            return Cell(about["row"], about["experiment"], about["key"], about["metrics"], about["command"], result)
    except FileNotFoundError:
        return None
    except (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Damaged(f"{path.parent.name}/{path.name} is damaged") from None


def move_cell(source: Path, target: Path) -> None:
    with explained(target):
        source.replace(target)
        target.with_suffix(".log").unlink(missing_ok=True)
        if source.with_suffix(".log").exists():
            source.with_suffix(".log").replace(target.with_suffix(".log"))


def remove_cell(path: Path) -> None:
    with explained(path):
        path.unlink(missing_ok=True)
        path.with_suffix(".log").unlink(missing_ok=True)


def _result(plain: dict[str, Any]) -> Result:
    typed: dict[str, Any] = {"code": _code(plain["code"])}
    if curve := plain["curve"]:
        typed["curve"] = Curve(**curve)
    if tuning := plain["tuning"]:
        typed["tuning"] = Tuning(tuning["aim"], [Trial(**trial) for trial in tuning["trials"]])
    if blending := plain.get("blending"):
        typed["blending"] = Blending(**blending)
    return Result(**plain | typed)


def _code(plain: dict[str, Any]) -> Code:
    members = {label: _code(each) for label, each in plain.get("members", {}).items()}
    return replace(Code(**plain), members=members)
