"""Folders and patterns of like files."""

import gzip
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from helpers import data_of, frame, listed
from recgrid import RecgridError
from saved import HEADER, ROWS, save, text

FIRST, REST = ROWS[:1], ROWS[1:]
PARTS = {
    "alike": (text(FIRST), text(REST)),
    "no headers": (text(FIRST, None), text(REST, None)),
    "one header": (text(FIRST), text(REST, None)),
    "no last newline": (text(FIRST).rstrip(), text(REST, end="\r\n")),
    "titles": ("Monday\n\n" + text(FIRST), "Tuesday\n\n" + text(REST)),
    "other dialects": (text(FIRST).encode("cp1252"), text(REST, separator=";").encode("utf-16")),
    "other order": (text(FIRST), text([row[::-1] for row in REST], HEADER[::-1])),
    "days with no rows": (text([]), text(FIRST), "", text([]), text(REST)),
}


@pytest.mark.parametrize("case", PARTS)
def test_a_folder_a_pattern_or_a_zip_is_one_table(case):
    with zipfile.ZipFile("days.zip", "w") as archive:
        for number, content in enumerate(PARTS[case]):
            archive.write(save(content, f"days/day{number}.csv"))
    for other in ("_SUCCESS", ".day0.csv.crc", "README.md"):
        save("nothing of interest", f"days/{other}")
    for source in ("days", "days/day*.csv", "days.zip"):
        data = data_of(source)
        assert listed(data) == ROWS and data.name == "days" and f"{len(PARTS[case])} files" in data.notes[0]


def test_files_follow_their_numbers():
    for day in (10, 9):
        save(gzip.compress(f"user,item\nu,from{day}\n".encode()), f"days/day{day}.csv.gz")
    assert listed(data_of("days", ordered=True)) == [("u", "from10", 1), ("u", "from9", 0)]


def test_ids_are_the_same_in_a_file_that_a_missing_value_turned_to_floats():
    for day, users in enumerate([[17, 18], [17, None]]):
        part = pd.DataFrame({"user": users, "item": f"i{day}"})
        save(part.to_csv(index=False), f"text/{day}.csv")
        save(part.to_parquet(), f"parquet/{day}.parquet")
    assert listed(data_of("text")) == listed(data_of("parquet")) == [("17", "i0"), ("17", "i1"), ("18", "i0")]


def test_partition_folders_give_their_column_back():
    table = frame(ROWS).assign(date=lambda own: pd.to_datetime(own.pop("time"), unit="s").dt.date)
    table.to_parquet("log", partition_cols=["date"])
    assert listed(data_of("log")) == ROWS


@pytest.mark.parametrize("separator", [",", ";"])
def test_an_error_names_the_file_and_its_line(separator):
    save("Monday\n" + text(), "days/a.csv")
    save("Tuesday\n" + text(ROWS[::-1]), "days/b.csv")
    save("Wednesday\n" + text([*FIRST, ("u", "a", "?", 1)], separator=separator), "days/c.csv")
    with pytest.raises(RecgridError, match=r"days, line 4 of c.csv, column 3"):
        data_of("days")


def test_unlike_files_are_refused_and_a_pattern_chooses_among_them():
    save(text(), "shop/orders1.csv")
    save("item,shelf\na,x\n", "shop/products.csv")
    with pytest.raises(RecgridError, match=r"differ in their columns.*pattern"):
        data_of("shop")
    assert listed(data_of("shop/orders*")) == ROWS
    Path("shop/products.csv").rename("shop/orders1.csv.gz")
    with pytest.raises(RecgridError, match="count twice"):
        data_of("shop")


@pytest.mark.parametrize("ending", [".csv", "/part-0.csv"])
def test_a_training_file_and_its_test_file_are_never_joined(ending):
    save(text(REST), f"my split/train{ending}")
    save(text(FIRST), f"my split/test{ending}")
    with pytest.raises(RecgridError) as refusal:
        data_of("my split")
    _, train, _, test = shlex.split(re.search("--dataset.*", str(refusal.value))[0])
    data = data_of(train, test)
    assert (listed(data), listed(data, data.test)) == (REST, FIRST)
