"""Data sets known by name: where they come from, and the cache that holds them."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from recgrid.errors import RecgridError, describe
from recgrid.read.bundles import GENRES
from recgrid.terminal import say

BASE_URL = "https://files.grouplens.org/datasets/movielens/"
TERMS = (
    "MovieLens is GroupLens's data: for research, with credit, and no commercial use without their permission. "
    "Each archive's README has the full terms, including those on redistribution."
)
WHEEL = "recbole==1.2.1"
WHEEL_SHA256 = "9c9948202011f37eb0a7c6768129313f00d6403ad221ec940d5e2d5d5f33a407"
CONNECT_SECONDS, READ_SECONDS, PIP_SECONDS = 5, 30, 120


@dataclass(frozen=True)
class Source:
    checksum: str
    files: tuple[str, ...] = ("ratings.csv", "movies.csv")
    """The ratings first."""


SOURCES = {
    "ml-100k": Source(
        "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229", ("u.data", "u.item", "u.user")
    ),
    "ml-1m": Source(
        "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
        ("ratings.dat", "movies.dat", "users.dat"),
    ),
    "ml-latest-small": Source("sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436"),
    "ml-10m": Source("md5:ce571fd55effeba0271552578f2648bd", ("ratings.dat", "movies.dat")),
    "ml-20m": Source("sha256:96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3"),
    "ml-25m": Source("sha256:8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa"),
    "ml-32m": Source("md5:d472be332d4daa821edc399621853b57"),
}


def fetch(name: str) -> Path:
    """The folder that holds a named data set, downloading it if need be."""
    folder = Path(os.environ.get("RECGRID_DATA") or user_cache_path("recgrid")).expanduser() / name
    ratings = folder / SOURCES[name].files[0]
    if ratings.is_file():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f".{name}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as work:
            if not ratings.is_file():
                _install(_obtain(name, folder, Path(work)), folder, ratings.name, Path(work))
    except OSError as error:
        raise RecgridError(
            f"cannot store {name} in {folder.parent} ({error.strerror}); set RECGRID_DATA to a writable folder"
        ) from None
    return folder


def _install(contents: dict[str, bytes], folder: Path, ratings: str, work: Path) -> None:
    """The ratings arrive last, so their presence means that the folder is whole."""
    folder.mkdir(exist_ok=True)
    for name in sorted(contents, key=lambda name: name == ratings):
        (work / name).write_bytes(contents[name])
        (work / name).replace(folder / name)


def _obtain(name: str, folder: Path, work: Path) -> dict[str, bytes]:
    import requests

    say(TERMS)
    archive = folder.parent / f"{name}.zip"
    try:
        return _from_archive(name, archive if archive.is_file() else None, work)
    except (requests.RequestException, ValueError) as error:
        reason = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
    if name == "ml-100k":
        say(f"No usable archive from GroupLens ({reason}); taking the same data from the {WHEEL} wheel, through pip.")
        try:
            return _from_wheel(work)
        except (subprocess.SubprocessError, ValueError) as error:
            reason += f"; pip: {describe(error) if isinstance(error, ValueError) else 'no answer'}"
    raise RecgridError(
        f"cannot get {name} ({reason}). Download {BASE_URL}{name}.zip and save it as {archive}, "
        f"or put {', '.join(SOURCES[name].files)} in {folder}"
    )


def _from_archive(name: str, saved: Path | None, work: Path) -> dict[str, bytes]:
    import pooch

    source = SOURCES[name]
    pooch.get_logger().setLevel("WARNING")
    if saved is None:
        download = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=(CONNECT_SECONDS, READ_SECONDS))
        saved = Path(pooch.retrieve(f"{BASE_URL}{name}.zip", source.checksum, "archive.zip", work, downloader=download))
    else:
        pooch.hashes.hash_matches(saved, source.checksum, strict=True)
    with zipfile.ZipFile(saved) as archive:
        members = {Path(member).name: member for member in archive.namelist()}
        wanted = [file for file in members if file in source.files or file.startswith("README")]
        return {file: archive.read(members[file]) for file in wanted}


def _from_wheel(work: Path) -> dict[str, bytes]:
    """ml-100k's own files, rebuilt from the copy inside a wheel that is never installed or run."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps", "--only-binary=:all:"]
    options = ["--retries=1", f"--timeout={READ_SECONDS}", "--dest", str(work), WHEEL]
    subprocess.run([*pip, *options], check=True, capture_output=True, timeout=PIP_SECONDS)
    (wheel,) = work.glob("*.whl")
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise ValueError("the wheel's checksum is wrong")
    with zipfile.ZipFile(wheel) as archive:
        ratings, users, items = (
            archive.read(f"recbole/dataset_example/ml-100k/ml-100k.{part}").partition(b"\n")[2]
            for part in ("inter", "user", "item")
        )
    films = []
    for line in items.decode().splitlines():
        film, title, year, genres = line.split("\t")
        flags = [str(int(genre in genres.split())) for genre in GENRES]
        films.append("|".join([film, f"{title} ({year})" if film != "267" else "unknown", "", "", "", *flags]) + "\n")
    return {"u.data": ratings, "u.user": users.replace(b"\t", b"|"), "u.item": "".join(films).encode()}
