"""Folders and archives whose files have fixed meanings: MovieLens in its three layouts, and RecBole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read import files
from recgrid.read.files import File
from recgrid.read.formats import read_table
from recgrid.read.table import Table, text_column
from recgrid.read.values import strings

GENRES = [
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
"""The flags that end each line of ml-100k's `u.item`."""


@dataclass(frozen=True)
class Bundle:
    """An interactions file and the feature files beside it."""

    interactions: File
    items: File | None = None
    users: File | None = None


def find_bundle(path: Path) -> Bundle:
    found = {file.name: file for file in files.members(path)}
    known = [
        ("u.data", "u.item", "u.user"),
        ("ratings.dat", "movies.dat", "users.dat"),
        ("ratings.csv", "movies.csv", ""),
    ]
    atomic = [name.removesuffix("inter") for name in found if name.endswith(".inter")]
    known += [(stem + "inter", stem + "item", stem + "user") for stem in atomic if len(atomic) == 1]
    for interactions, items, users in known:
        if interactions in found:
            return Bundle(found[interactions], found.get(items), found.get(users))
    return Bundle(files.only_file(path))


def ml_100k_from_recbole(atomic: dict[str, bytes]) -> dict[str, bytes]:
    """ml-100k's own files, rebuilt from RecBole's copy."""
    ratings, users, items = (atomic[f"ml-100k.{part}"].partition(b"\n")[2] for part in ("inter", "user", "item"))
    films = []
    for line in items.decode().splitlines():
        film, title, year, genres = line.split("\t")
        flags = ["1" if genre in genres.split() else "0" for genre in GENRES]
        films.append("|".join([film, f"{title} ({year})" if film != "267" else "unknown", "", "", "", *flags]) + "\n")
    return {"u.data": ratings, "u.user": users.replace(b"\t", b"|"), "u.item": "".join(films).encode()}


def read_side_table(file: File, encoding: str | None) -> Table:
    """A features file, with names for the columns where it is one of MovieLens's headerless ones."""
    if file.name in _HEADERLESS:
        separator, width, name_columns = _HEADERLESS[file.name]
        table = read_table(file, encoding, separator=separator)
        if table.names is None and len(table.columns) != width:
            raise RecgridError(f"{file.name} has {len(table.columns)} columns; MovieLens's has {width}. Rename it")
        if table.names is None:
            columns = name_columns(table.columns)
            return replace(table, columns=list(columns.values()), names=list(columns))
    return read_table(file, encoding)


Columns = Mapping[str, pa.ChunkedArray]


def _films_100k(columns: list[pa.ChunkedArray]) -> Columns:
    flags = zip(*map(strings, columns[5:]), strict=True)
    genres = ["|".join(name for name, flag in zip(GENRES, film, strict=True) if flag == "1") for film in flags]
    return {"id": columns[0], "title": columns[1], "genres": text_column(genres)}


def _people(*names: str) -> Callable[[list[pa.ChunkedArray]], Columns]:
    def name_columns(columns: list[pa.ChunkedArray]) -> Columns:
        regions = [code[0] if code[:1].isdigit() else "" for code in strings(columns[-1])]
        return dict(zip(names, columns, strict=False)) | {"region": text_column(regions)}

    return name_columns


_HEADERLESS: dict[str, tuple[str, int, Callable[[list[pa.ChunkedArray]], Columns]]] = {
    "u.item": ("|", 5 + len(GENRES), _films_100k),
    "u.user": ("|", 5, _people("id", "age", "gender", "occupation")),
    "movies.dat": ("::", 3, lambda columns: dict(zip(("id", "title", "genres"), columns, strict=True))),
    "users.dat": ("::", 5, _people("id", "gender", "age", "occupation")),
}
