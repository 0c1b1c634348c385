"""One cell on disk: a NumPy archive of plain arrays and JSON, with its log beside it."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.cell.result import Answers, Blending, Code, Curve, Result, Trial, Tuning
from recgrid.contract.spec import Spec
from recgrid.store.archive import read_archive, write_archive
from recgrid.store.atomic import explained, write, writing
from recgrid.store.formats import FORMAT, upgraded_cell

_PLAIN = ("status", "note", "values", "segments", "blind", "curve", "tuning", "blending", "code", "machine")
_ANSWERS = {f"answer_{each.name}": each.name for each in fields(Answers)}


@dataclass(frozen=True)
class Cell:
    spec: Spec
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
    about |= {"format": FORMAT, "per_user": list(result.per_query)}
    if result.log or path.with_suffix(".log").exists():
        write(path.with_suffix(".log"), result.log)
    per_query = np.array(list(result.per_query.values()), np.float32)
    arrays = {"users": result.users, "per_user": per_query, "lists": result.lists}
    if result.answers:
        arrays |= {entry: getattr(result.answers, name) for entry, name in _ANSWERS.items()}
    with writing(path) as file:
        write_archive(file, "about", about, arrays)


def read_cell(path: Path, with_answers: bool = False) -> Cell | None:
    """Without the lists and the log; None if there is no such cell. It may raise `Damaged`."""
    if not path.exists():
        return None
    with read_archive(path) as archive:
        about = upgraded_cell(archive.json("about"))
        result = _result(about["result"])
        result.users = archive.array("users")
        result.per_query = dict(zip(about["per_user"], archive.array("per_user"), strict=True))
        if with_answers and "answer_lists" in archive:
            result.answers = Answers(*map(archive.array, _ANSWERS))
        spec = Spec.from_json(about["spec"])
        return Cell(spec, about["experiment"], about["key"], about["metrics"], about["command"], result)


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
    if blending := plain["blending"]:
        typed["blending"] = replace(Blending(**blending), candidates=tuple(map(Spec.from_json, blending["candidates"])))
    return Result(**plain | typed)


def _code(plain: dict[str, Any]) -> Code:
    members = {label: _code(each) for label, each in plain.get("members", {}).items()}
    return replace(Code(**plain), members=members)
