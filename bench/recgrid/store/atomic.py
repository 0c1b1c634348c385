"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from recgrid.errors import RecgridError

PARTIAL = ".recgrid-partial"


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file takes its name only once it is complete, so an earlier version survives any failure."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
    finally:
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
