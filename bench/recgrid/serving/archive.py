"""The model file: a NumPy archive of plain arrays, and JSON that says what they are. Nothing in it is ever run."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError
from recgrid.machine import available_memory, size
from recgrid.store.atomic import writing

FORMAT = 1
ABOUT = "recgrid-model"
"""The entry that holds the JSON, and marks the file as ours."""
MOST_BYTES = 32 * 10**9
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)


class Arrays:
    """The arrays of one file. The JSON names each by its number."""

    def __init__(self) -> None:
        self.stored: list[Array] = []

    def add(self, array: Array) -> int:
        for number, other in enumerate(self.stored):
            if other is array:
                return number
        self.stored.append(array)
        return len(self.stored) - 1


def check_target(path: Path) -> None:
    if (path.exists() or path.is_symlink()) and not _is_ours(path):
        raise RecgridError(f"{path} exists and is not a model file of recgrid's; move it, or give another name")


def write_archive(path: Path, about: dict[str, Any], arrays: Arrays) -> None:
    check_target(path)
    entries: dict[str, Any] = {str(number): array for number, array in enumerate(arrays.stored)}
    entries[ABOUT] = np.frombuffer(json.dumps({"format": FORMAT} | about).encode(), np.uint8)
    with writing(path, durable=True, private=True) as file:
        np.savez(file, **entries)


class Archive:
    def __init__(self, entries: Any) -> None:
        self.entries = entries
        self.read: dict[int, Array] = {}
        self.about: dict[str, Any] = json.loads(entries[ABOUT].tobytes())

    def array(self, number: int) -> Array:
        """Of numbers or booleans. Its checksum is verified as it is read."""
        if number not in self.read:
            self.read[number] = self.entries[str(number)]
        array: Array = self.read[number]
        if array.dtype.kind not in "biuf":
            raise ValueError(f"an array of {array.dtype}")
        return array


@contextmanager
def read_archive(path: Path) -> Iterator[Archive]:
    """Within it, whatever shows that the content is not as we write it becomes one clear error."""
    _check_source(path)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as entries:
            unpacked = sum(entry.file_size for entry in entries.zip.infolist())
            if unpacked > (limit := min(MOST_BYTES, available_memory())):
                raise RecgridError(f"{path} unpacks to {size(unpacked)}, and the limit here is {size(limit)}")
            archive = Archive(entries)
            if archive.about["format"] > FORMAT:
                raise RecgridError(
                    f"{path} has model format {archive.about['format']} and this recgrid reads {FORMAT}; upgrade it"
                )
            yield archive
    except (*_DAMAGE, MemoryError, OSError) as error:
        raise RecgridError(f"{path} is damaged ({str(error)[:80]}); copy it again, or run `recgrid fit`") from None


def _check_source(path: Path) -> None:
    if not path.is_file():
        raise RecgridError(f"{path}: no such file; `recgrid fit` writes one")
    if not _is_ours(path):
        with path.open("rb") as file:
            is_cut_off = file.read(2) == b"PK" and not zipfile.is_zipfile(path)
        problem = "is cut off or damaged; copy it again" if is_cut_off else "is not a model file of recgrid's"
        raise RecgridError(f"{path} {problem}")


def _is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{ABOUT}.npy" in archive.namelist()
    except (*_DAMAGE, OSError):
        return False
