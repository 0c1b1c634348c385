"""Writing a file whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from recgrid.errors import RecgridError

PARTIAL = ".recgrid-partial"


@contextmanager
def writing(path: Path, durable: bool = False, private: bool = False) -> Iterator[BinaryIO]:
    """The file takes its name only once it is complete, so an earlier version survives any failure.

    An earlier version's permissions are kept, and so is a link to it. A new `private` file is its owner's only.
    If `durable`, it has reached the disk by then, which takes time and covers a loss of power too.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}{PARTIAL}")
    try:
        with explained(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            remove_leftovers(target.parent)
            partial.touch(0o600 if private or target.exists() else 0o666)
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            _take_permissions(partial, target)
            partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_leftovers(folder: Path) -> None:
    """Of writes by processes that were killed."""
    for partial in folder.glob(f".*{PARTIAL}"):
        writer = partial.stem.rpartition(".")[2]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(partial, ignore_errors=True)
            with suppress(OSError):
                partial.unlink()


def _take_permissions(partial: Path, earlier: Path) -> None:
    with suppress(OSError):  # there is no earlier file, or the file system has no permissions
        shutil.copymode(earlier, partial)
        if sys.platform != "win32":
            os.chown(partial, earlier.stat().st_uid, earlier.stat().st_gid)


def write(path: Path, content: str | bytes) -> None:
    with writing(path) as file:
        file.write(content if isinstance(content, bytes) else content.encode(errors="replace"))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecgridError(
            f"cannot write {path}: {error.strerror or error}. Earlier results are intact; "
            "make room or allow writing there, or give another --out"
        ) from None
