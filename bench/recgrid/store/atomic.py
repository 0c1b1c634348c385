"""Writing a file whole or not at all."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from recgrid.errors import RecgridError

PARTIAL = ".recgrid-partial"


@contextmanager
def writing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """The file takes its name only once it is complete, so an earlier version survives any failure.

    If `durable`, it has reached the disk by then, which takes time and covers a loss of power too.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_leftovers(path: Path) -> None:
    """Of writes to this path by processes that were killed."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL}"):
        writer = partial.stem.rpartition(".")[2]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            with suppress(OSError):
                partial.unlink()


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
