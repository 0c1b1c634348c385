"""Finding files and getting at their contents: plain, gzipped or zipped. Archives are read in place."""

import fnmatch
import glob
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import charset_normalizer

from recgrid.errors import RecgridError
from recgrid.machine import size

File: TypeAlias = Path | zipfile.Path
MAX_UNPACKED = 4 * 10**9
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_DATA = re.compile(r"[._]|~\$|readme|licen[cs]e(\.|$)|thumbs\.db|desktop\.ini", re.IGNORECASE)
_LAKES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
"""What marks each kind of table that keeps old files beside its current ones."""
MODEL_ENTRY = "recgrid-model"
"""The entry of a model file that holds its JSON, and marks the file as ours."""
_FIRST_NAME = slice(30, 60)
"""Where a zip file has the name of its first entry."""


def is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not path.exists()


def members(path: Path) -> list[File]:
    """The data files of a folder, zip or pattern, with `day2` before `day10`; or else the file itself."""
    if is_pattern(path):
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (it may be absolute)
        found = _data_among(matches) or [file for match in matches if match.is_dir() for file in _in_folder(match)]
    elif path.is_dir():
        found = _in_folder(path)
    elif path.exists():
        found = _unpacked(path)
    else:
        raise RecgridError(f"{path}: no such file or folder")
    if not found:
        raise RecgridError(f"{path}: found no data file there")
    if found != [path]:
        _check_no_lake(path, found[0])
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _check_no_lake(path: Path, file: File) -> None:
    if isinstance(file, Path):
        marks = (mark for folder in file.absolute().parents for mark in _LAKES if any(folder.glob(mark)))
    else:
        marks = (mark for mark in _LAKES if fnmatch.filter(file.root.namelist(), f"*{mark}*"))
    for mark in marks:
        raise RecgridError(
            f"{path} holds files of a table in {_LAKES[mark]} format, which keep the rows that were deleted or "
            "replaced; export its current rows to Parquet, or pass them from Python as an Arrow table"
        )


def _in_folder(folder: Path) -> list[File]:
    """Its own files; if it has none, those of its sub-folders."""
    entries = list(folder.iterdir())
    if found := _data_among(entries):
        return found
    return [file for entry in entries if entry.is_dir() and _is_data(entry.name) for file in _in_folder(entry)]


def _data_among(paths: Iterable[Path]) -> list[File]:
    data = (path for path in paths if _is_data(path.name) and path.is_file() and not is_model_file(path))
    return [file for path in data for file in _unpacked(path)]


def is_model_file(path: Path) -> bool:
    """One that is cut off has lost its list of entries, and goes by how it begins."""
    if not path.is_file():
        return False
    with _reading(path):
        try:
            with zipfile.ZipFile(path) as archive:
                return f"{MODEL_ENTRY}.npy" in archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            with path.open("rb") as file:
                start = file.read(_FIRST_NAME.stop)
    return start.startswith(b"PK") and start[_FIRST_NAME].startswith((f"{MODEL_ENTRY}.npy".encode(), b"0.npy"))


def _unpacked(path: Path) -> list[File]:
    if path.suffix.lower() != ".zip":
        return [path]
    with _reading(path):
        archive = zipfile.ZipFile(path)
    inside = (zipfile.Path(archive, name) for name in archive.namelist() if "__MACOSX" not in name)
    return [file for file in inside if file.is_file() and _is_data(file.name)]


def _is_data(name: str) -> bool:
    """A query runs only if it is named by itself."""
    return not _NOT_DATA.match(name) and not name.lower().endswith((".sql", ".sql.gz"))


def suffix(file: File) -> str:
    """Beneath any `.gz`."""
    return "." + file.name.lower().removesuffix(".gz").rpartition(".")[2]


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


def read_text(file: File, encoding: str | None) -> tuple[str, str]:
    """The text with no byte-order mark, and the name of its encoding."""
    content = read_bytes(file)
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (UnicodeError, LookupError) as error:
            raise RecgridError(f"cannot read {file.name} with --encoding {encoding}: {error}") from None
    # Tables are not prose, so no sample is judged by its looks: what counts is whether the bytes decode.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise RecgridError(f"{file.name} is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with --encoding")
    return str(match), match.encoding.replace("_", "-")


def check_size(name: str, unpacked: int) -> None:
    if unpacked > MAX_UNPACKED:
        raise RecgridError(f"{name} unpacks to more than {size(MAX_UNPACKED)}, the limit; give it as plain text")


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise RecgridError(f"cannot read {file.name}: {error}") from None
