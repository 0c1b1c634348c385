"""What a run is called, and where it goes, when its file is only called `ratings` or the like."""

from pathlib import Path

import pytest

import recgrid
from helpers import SMALL, data_of, frame, listed


def written(name, source=SMALL):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    frame(listed(data_of(source))).to_csv(name, index=False)
    return name


def run(dataset, adapter="popularity", **options):
    return recgrid.run(dataset, adapter, split="holdout", debug=True, charts=False, **options)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("books/ratings.csv", "books"),
        ("books/data/raw/Train.csv.gz", "books"),
        ("books/u.data", "books"),
        ("books/loans.csv", "loans"),
        ("books/ratings-of-2020.csv", "ratings-of-2020"),
        ("home/data/ratings.csv", "ratings"),
    ],
)
def test_a_run_takes_the_nearest_name_that_says_something(file, name, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    assert run(written(file)).path == Path("results", name, "holdout")


def test_notes_still_name_the_file():
    assert data_of(written("books/ratings.csv")).notes[0].startswith("ratings")


def test_two_files_of_one_name_go_to_two_folders():
    books, films = run(written("books/ratings.csv")), run(written("films/ratings.csv", "demo:users=100:items=60"))
    assert (books.path, films.path) == (Path("results/books/holdout"), Path("results/films/holdout"))
