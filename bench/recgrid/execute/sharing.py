"""One file that all workers map into memory, so that the data is held once."""

import mmap
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ALIGNMENT = 64


def pack(value: object) -> list[bytes | memoryview]:
    """The pieces of the file: a pickle of everything but the arrays' contents, then those, aligned."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    contents = [buffer.raw() for buffer in buffers]
    head = pickle.dumps((skeleton, [len(each) for each in contents]))
    parts: list[bytes | memoryview] = [head, *contents]
    return [piece for part in parts for piece in (part, bytes(-len(part) % ALIGNMENT))]


def save(pieces: Iterable[bytes | memoryview], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def load(path: Path) -> Any:
    """The value, with its arrays as read-only views of the file."""
    with path.open("rb") as file:
        skeleton, sizes = pickle.load(file)
        at, whole = file.tell(), memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    buffers = []
    for size in sizes:
        at += -at % ALIGNMENT
        buffers.append(whole[at : at + size])
        at += size
    return pickle.loads(skeleton, buffers=buffers)
