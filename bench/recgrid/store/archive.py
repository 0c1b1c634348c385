"""The container of cells and of model files: a NumPy archive of plain arrays, and JSON. Nothing in it is ever run."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError


class Damaged(Exception):
    """An archive is not as recgrid wrote it."""


def write_archive(file: BinaryIO, json_entry: str, about: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = np.frombuffer(json.dumps(about, default=asdict).encode(), np.uint8)
    entries: dict[str, Any] = {json_entry: text, **arrays}
    np.savez(file, **entries)


class Archive:
    def __init__(self, entries: zipfile.ZipFile) -> None:
        self.entries = entries
        self._read: dict[str, Array] = {}

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self.entries.namelist()

    def array(self, name: str | int) -> Array:
        """Of numbers or booleans."""
        if (name := str(name)) not in self._read:
            with self.entries.open(f"{name}.npy") as entry:
                self._read[name] = np.lib.format.read_array(entry, allow_pickle=False)
                if entry.read(1) or self._read[name].dtype.kind not in "biuf":  # its end has the checksum verified
                    raise ValueError(f"the array {name} has another shape or type")
        return self._read[name]

    def json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.array(name).tobytes()))


@contextmanager
def read_archive(path: Path) -> Iterator[Archive]:
    """Damage can raise nearly anything, from the zip reader to whatever uses the content. Within, all is `Damaged`."""
    try:
        with zipfile.ZipFile(path) as entries:
            yield Archive(entries)
    except (RecgridError, FileNotFoundError):
        raise
    except Exception as error:
        raise Damaged(str(error)[:80]) from None
