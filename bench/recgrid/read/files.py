"""Getting at a file's bytes: plain, gzipped or inside a zip. Archives are read in place, never unpacked."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from recgrid.errors import RecgridError
from recgrid.machine import size

File: TypeAlias = Path | zipfile.Path
MAX_UNPACKED = 4 * 10**9


def members(path: Path) -> list[File]:
    """The visible files of a folder (one level of sub-folders if it holds no files) or zip; else the file."""
    if not path.exists():
        raise RecgridError(f"{path}: no such file or folder")
    found: list[File]
    if path.is_dir():
        found = _visible(path.glob("*")) or _visible(path.glob("*/*"))
    elif path.suffix.lower() == ".zip":
        with _reading(path):
            archive = zipfile.ZipFile(path)
        found = _visible(zipfile.Path(archive, name) for name in archive.namelist() if "__MACOSX" not in name)
    else:
        return [path]
    return sorted(found, key=str)


def only_file(path: Path) -> File:
    """The one data file that a path stands for."""
    files = members(path)
    data = [file for file in files if not file.name.lower().startswith(("readme", "licen"))] or files
    if len(data) != 1:
        names = ", ".join(file.name for file in data[:6]) or "none"
        raise RecgridError(f"{path}: expected one data file or a MovieLens layout, found {names}; name the file")
    return data[0]


def kind(file: File) -> str:
    """The file's suffix, beneath any `.gz`."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_bytes(file: File) -> bytes:
    with _reading(file):
        if isinstance(file, zipfile.Path):
            declared = file.root.getinfo(file.at).file_size
            check_size(file.name, declared)
            with file.open("rb") as stream:
                content = stream.read(declared)
        else:
            content = file.read_bytes()
        if not file.name.lower().endswith(".gz"):
            return content
        with gzip.open(io.BytesIO(content)) as unpacked:
            check_size(file.name, unpacked.seek(MAX_UNPACKED + 1))  # seeking unpacks without keeping anything
        return gzip.decompress(content)


def _visible(files: Iterator[File]) -> list[File]:
    return [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]


def check_size(name: str, unpacked: int) -> None:
    if unpacked > MAX_UNPACKED:
        raise RecgridError(f"{name} unpacks to more than {size(MAX_UNPACKED)}, the limit; give it as plain text")


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise RecgridError(f"cannot read {file.name}: {error}") from None
