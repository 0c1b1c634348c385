"""One cell on disk: a NumPy archive of plain arrays and JSON, with its log beside it."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.cell.job import Result
from recgrid.store.atomic import write, writing

_PLAIN = ("status", "note", "values", "segments", "machine", "tuning")


class Damaged(Exception):
    """A cell's file cannot be read."""


@dataclass(frozen=True)
class Cell:
    row: dict[str, Any]
    """The row's record: label, parameters and code."""
    data: str
    """The fingerprint of the data and folds."""
    key: str
    metrics: list[str]
    command: str
    result: Result


def write_cell(path: Path, cell: Cell) -> None:
    result = cell.result
    about = {name: value for name, value in vars(cell).items() if name != "result"}
    about |= {"result": {name: getattr(result, name) for name in _PLAIN}, "per_user": list(result.per_user)}
    if result.log or path.with_suffix(".log").exists():
        write(path.with_suffix(".log"), result.log)
    with writing(path) as file:
        per_user = np.array(list(result.per_user.values()), np.float32)
        text = np.frombuffer(json.dumps(about).encode(), np.uint8)
        np.savez(file, about=text, users=result.users, per_user=per_user, lists=result.lists)


def read_cell(path: Path) -> Cell | None:
    """Everything but the lists and the log; None if there is no such cell."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            about = json.loads(archive["about"].tobytes())
            per_user = dict(zip(about.pop("per_user"), archive["per_user"], strict=True))
            return Cell(**about | {"result": Result(**about["result"], users=archive["users"], per_user=per_user)})
    except FileNotFoundError:
        return None
    except (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Damaged(f"{path.parent.name}/{path.name} is damaged") from None
