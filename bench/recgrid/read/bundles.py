"""Folders and archives whose files have fixed meanings: MovieLens in its three layouts, and RecBole."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from recgrid.errors import RecgridError
from recgrid.read import files
from recgrid.read.files import File
from recgrid.read.table import Hints, Table, text_column
from recgrid.read.tables import read_table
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
    """The files of events, and the feature files beside them."""

    events: list[File]
    items: File | None = None
    users: File | None = None


def find_bundle(path: Path) -> Bundle:
    members = files.members(path)
    found = {file.name: file for file in members}
    known = [
        ("u.data", "u.item", "u.user"),
        ("ratings.dat", "movies.dat", "users.dat"),
        ("ratings.csv", "movies.csv", ""),
    ]
    stems = [name.removesuffix(".inter") for name in found if name.endswith(".inter")]
    if len(stems) == 1:
        known.append((f"{stems[0]}.inter", f"{stems[0]}.item", f"{stems[0]}.user"))
    for events, items, users in [] if files.is_pattern(path) else known:
        if events in found:  # perhaps once in each of many folders
            return Bundle([file for file in members if file.name == events], found.get(items), found.get(users))
    return Bundle(members)


def ml_100k_from_recbole(atomic: dict[str, bytes]) -> dict[str, bytes]:
    """ml-100k's own files, rebuilt from RecBole's copy."""
    ratings, users, items = (atomic[f"ml-100k.{part}"].partition(b"\n")[2] for part in ("inter", "user", "item"))
    films = []
    for line in items.decode().splitlines():
        film, title, year, genres = line.split("\t")
        flags = ["1" if genre in genres.split() else "0" for genre in GENRES]
        films.append("|".join([film, f"{title} ({year})" if film != "267" else "unknown", "", "", "", *flags]) + "\n")
    return {"u.data": ratings, "u.user": users.replace(b"\t", b"|"), "u.item": "".join(films).encode()}


def read_bundled(file: File, hints: Hints) -> Table:
    """A features file that lies beside the events. Under one of MovieLens's names, it must have MovieLens's columns."""
    table = read_features(file.name, [file], hints)
    if file.name in _HEADERLESS and table.names is None:
        raise RecgridError(f"it has {len(table.columns)} columns, where MovieLens's has {_HEADERLESS[file.name][1]}")
    return table


def read_features(source: str, parts: list[File], hints: Hints) -> Table:
    """A features table, with names for the columns where it is one of MovieLens's headerless ones."""
    if parts[0].name in _HEADERLESS:
        separator, width, name_columns = _HEADERLESS[parts[0].name]
        with suppress(RecgridError):  # then it only shares the name
            table = read_table(source, parts, replace(hints, separator=separator))
            if table.names is None and len(table.columns) == width:
                columns = name_columns(table.columns)
                return replace(table, columns=list(columns.values()), names=list(columns))
    return read_table(source, parts, hints)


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
