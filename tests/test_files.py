import gzip
import json
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import data_of, frame, listed
from recgrid import RecgridError
from recgrid.read import files
from saved import HEADER, ROWS, advised, read, save, text


def dated(form):
    return text([(*row[:3], pd.Timestamp(row[3], unit="s").strftime(form)) for row in ROWS])


SAME = {
    "clean": text(),
    "no header": text(header=None),
    "bom": text().encode("utf-8-sig"),
    "bom, no header": text(header=None).encode("utf-8-sig"),
    "cr": text(end="\r"),
    "crlf": text(end="\r\n"),
    "no last newline": text().rstrip(),
    "names in another order": text(
        [(r, u, t, i) for u, i, r, t in ROWS], ("Rating", " User ID", " TIMESTAMP", " movieId")
    ),
    "decimal commas": text([(u, i, str(r).replace(".", ","), t) for u, i, r, t in ROWS], separator=";"),
    "decimal commas, no header": text([(u, i, str(r).replace(".", ","), t) for u, i, r, t in ROWS], None, ";"),
    **{f"separator {each!r}": text(separator=each) for each in ("\t", " ", "|", "::", "   ", ", ")},
    **{f"separator {each!r}, no header": text(header=None, separator=each) for each in ("\t", " ", "|", "::")},
    "title and empty rows": "Ratings of 2020, all shops\n\n,,,\n" + text() + "\n,,,\n  \n",
    "title, no header": "My ratings\n\n" + text(header=None),
    "separator ends each row": text(end=",\n"),
    "separator ends each row, no header": text(header=None, end=",\n"),
    "separator ends data rows": text([], HEADER) + text(header=None, end=",\n"),
    "all quoted": text([[f'"{value}"' for value in row] for row in ROWS]),
    "index column": text([(n, *row) for n, row in enumerate(ROWS)], ("", *HEADER)),
    "two exports joined": text(ROWS[:2]) + text(ROWS[2:]),
    "excel's sep line": "sep=;\n" + text(separator=";"),
    "latin-1": text().encode("iso-8859-1"),
    "utf-16": text(separator="\t").encode("utf-16"),
    "decomposed accent": text().replace("é", "e\u0301"),
    "spreadsheet day numbers": text([(*row[:3], row[3] // 86400 + 25569) for row in ROWS]),
    "dates as digits": dated("%Y%m%d"),
    "weekdays": dated("%a %d/%m/%Y"),
    "short month names and years": dated("%d-%b-%y"),
    "twelve hours": dated("%m/%d/%Y %I:%M:%S %p"),
    "javascript": dated("%a %b %d %Y 01:00:00 GMT+0100 (Central European Standard Time)"),
    "pandas's index and unnamed columns": "," + text([(n, *row) for n, row in enumerate(ROWS)], range(4)),
    "milliseconds": text([(*row[:3], row[3] * 1000) for row in ROWS]),
    "iso dates": dated("%Y-%m-%d"),
    "iso times": dated("%Y-%m-%dT%H:%M:%SZ"),
    "dotted dates": dated("%d.%m.%Y"),
    "day first": dated("%d/%m/%Y %H:%M"),
    "month first": dated("%m/%d/%y %I:%M %p"),
    "month names": dated("%d %b %Y"),
    "recbole": text(header=("user_id:token", "item_id:token", "rating:float", "timestamp:float"), separator="\t"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_same_rows(name):
    assert listed(read(SAME[name])) == ROWS


def test_every_format_gives_the_same_rows():
    table = frame(ROWS)
    stamped = table.assign(time=pd.to_datetime(table["time"], unit="s"))
    stamped.to_parquet("a.parquet")
    stamped.to_excel("a.xlsx", index=False, startrow=2, startcol=1)
    table.to_json("a.json", orient="records")
    table.to_json("columns.json")
    table.to_json("a.jsonl", orient="records", lines=True)
    Path("wrapped.json").write_text(json.dumps({"count": 4, "rows": table.to_dict("records")}))
    Path("a.csv.gz").write_bytes(gzip.compress(text().encode()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../../export/a.csv", text())
        archive.writestr("__MACOSX/._a.csv", "x")
    for source in [
        *map(str, Path().iterdir()),
        stamped,
        table.set_index(["user", "item"]),
        table.astype({"user": "category"}),
    ]:
        assert listed(data_of(source)) == ROWS, source
    assert not Path("../../export").exists()


def test_numeric_ids_are_the_text_that_a_person_sees():
    assert listed(data_of(pd.DataFrame({"user": [17850.0, None, 1e15], "item": [1, "b", 2.5]}))) == [
        ("1000000000000000", "2.5"),
        ("17850", "1"),
    ]
    assert listed(read("user,item\n17850.0,1.0\n7.0,1\n")) == [("17850", "1.0"), ("7", "1")]
    assert list(read('[{"user": 1.10, "item": 7}, {"user": 1.1, "item": 7}]', "a.json").user_ids) == ["1.1", "1.10"]


def test_a_space_before_a_quote_is_dropped_only_outside_quotes():
    assert list(read('user, item\nu, "a, b"\nv,"say, ""hi"""\n').item_ids) == ["a, b", 'say, "hi"']


def test_spaces_around_ids_are_slips_unless_the_source_spells_with_them():
    steady = [(user, item) for user in "uvw" for item in ("a ", "b ", "c ", "d ", *"efghijk")]
    data = read(text([*steady, ("u", "Sandbox"), ("u", "Sandbox ")], HEADER[:2]))
    assert list(data.item_ids[:3]) == ["Sandbox", "Sandbox ", "a"] and "kept 1 ids apart" in data.notes[2]
    assert listed(read("user,item\nu,a\nu , a \n")) == [("u", "a")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,item,rating\n\nu,a,4\nv,a,-\n", r"data.csv, line 4, column 3 \(rating\): '-' is not a number"),
        ("u,a,4\n,b,3\nv,a,\n", "data.csv, line 3, column 3: the value is missing"),
        ("u,a,-\nv,a,4\n", "line 1, column 3"),
        ("user,item,rating\nu,a,nan\nv,a,4\n", "'nan' is not a number"),
        ("1,Skyrim,play,273.0,0\n2,Doom,play,1.0,0\n", "5 columns and no header"),
        ("1,2,1700000000\n2,2,1700000001\n", "look like times"),
        ("who,what,how\n1,2,3\n", "(?s)no user or item column.*who.*what.*how"),
        ("user,item,rating\nu,a,4\nu,b,4,5\nv,a,1\n", "line 3: 4 columns where other lines have 3"),
        ("user,item,rating\nu,a,4,5\nu,b,3,5\n", "rows have 4 columns but the header names 3"),
        ('user,item\nu,"a\nv,b"\nw,c\n', "line 2.*unclosed quote"),
        ('user,item\nu,"a\nb"\nw,c\n', "line 2.*an id runs over several lines"),
        ('user,item,plays\nu,a,"1,234"\nu,b,7\n', "decimal or thousands"),
        ("user,item\n1.23457E+11,a\n", "has rounded this id"),
        ("user,item,rating,rating\nu,a,1,2\n", "two columns named rating"),
        ("user,item,rating,date\nu,a,1,03/04/2020\nu,a,2,04/03/2020\n", "day or the month"),
        ("user,rating\nu,4\n", "(?s)no item column.*--columns item=___"),
        ("", "is empty"),
        ("user,item\n", "no rows"),
        ("just words\0\1", "NUL bytes"),
        ("x" * 3_000_000, "line of over 1,000,000"),
        ("user,item\n" + "u,a\n" * 600 + "u," + "x" * 9_000_000 + "\nv,b\n", "line of over 1,000,000"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_input_names_its_cause(content, message):
    with pytest.raises(RecgridError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz", "a.xlsx", "a.parquet", "a.json"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(RecgridError, match=f"cannot read {name}"):
        read(text(), name)


def test_archives_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED", 1000)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "u,a\n" * 1000)
    Path("a.csv.gz").write_bytes(gzip.compress(b"u,a\n" * 1000))
    frame([("u", "a")] * 1000).to_parquet("a.parquet")
    frame([("u", "a")] * 1000).to_excel("a.xlsx")
    for name in ("a.zip", "a.csv.gz", "a.parquet", "a.xlsx"):
        with pytest.raises(RecgridError, match="the limit"):
            data_of(name)


def test_ambiguous_dates_stop_the_run_unless_they_are_left_out():
    name = save("user,item,date\nu,a,03/04/2020\nu,b,05/06/2020\n")
    (data,) = advised(name, r"line 2, column 3 \(date\): in '03/04/2020' the day or the month")
    assert listed(data) == [("u", "a"), ("u", "b")]


def test_columns_by_name_or_position_read_only_those_roles():
    content = "Invoice,Article Ref,rating,Kunde\n1,a,x,u\n"
    assert listed(read(content, columns="user=kunde,item=2")) == [("u", "a")]
    for columns, message in (
        ("user=Kunda,item=2", "did you mean 'Kunde'"),
        ("user=9,item=2", "1 to 4"),
        ("user=1,time=1", "two roles"),
    ):
        with pytest.raises(RecgridError, match=message):
            read(content, columns=columns)


def test_what_was_understood_is_said_and_reported(cli):
    rows = [(f"u{n % 9}", f"é{n % 7}", 1 + n % 3) for n in range(40)] + [("", "a", 1), ("u0", "é0", 2), ("u1", "z", -1)]
    Path("orders.csv").write_bytes(text(rows, ("Customer ID", "SKU", "Quantity"), ";").encode("cp1252"))
    outcome = cli(
        "--dataset",
        "orders.csv",
        "--split",
        "kfold",
        "--adapter",
        "popularity",
        "--adapter",
        "surprise-svd",
        "--debug",
        "--no-charts",
    )
    report = Path("results/orders/kfold/summary.md").read_text("utf-8")
    for fact in (
        "semicolon-separated, cp1252",
        "user=Customer ID, item=SKU, count=Quantity",
        "dropped 1 rows with no user",
        "1 rows with a negative count",
        "9 users, 8 items, 40 interactions",
    ):
        assert fact in outcome.err and fact in report
    assert outcome.code == 0 and "skipped: needs ratings" in outcome.out


def test_equal_ratings_are_implicit_data():
    assert read("u,a,1\nv,a,1\n").pairs.ratings is None


@given(
    st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=5), st.sampled_from(["utf-8", "utf-16"])
)
def test_unicode_is_never_taken_for_another_encoding(word, encoding):
    word = unicodedata.normalize("NFC", f"<{word}>")
    Path("a.json").write_bytes(json.dumps([{"user": "u", "item": word}], ensure_ascii=False).encode(encoding))
    assert listed(data_of("a.json")) == [("u", word)]


def test_a_hidden_sheet_is_passed_over():
    with pd.ExcelWriter("a.xlsx") as book:
        frame(ROWS).to_excel(book, sheet_name="shown", index=False)
        frame([("old", "x")] * 9).to_excel(book, sheet_name="hidden", index=False)
        book.sheets["hidden"].sheet_state = "hidden"
    assert listed(data_of("a.xlsx")) == ROWS


def test_another_encoding_can_be_named():
    assert list(read("user,item\nu,Москва\n".encode("cp1251"), encoding="cp1251").item_ids) == ["Москва"]


FLAGS = "|0|1" + "|0" * 16 + "|1"
LAYOUTS = {
    "100k": {
        "u.data": "1\t5\t3\t9\n2\t5\t4\t9\n",
        "u.item": f"5|Été (1999)|||{FLAGS}\n",
        "u.user": "1|30|F|poet|12345\n",
    },
    "1m": {
        "ratings.dat": "1::5::3\n2::5::4\n",
        "movies.dat": "5::Été (1999)::Action|Western\n",
        "users.dat": "1::F::25::3::12345\n",
    },
    "latest": {
        "ratings.csv": "userId,movieId,rating\n1,5,3\n2,5,4\n",
        "movies.csv": "movieId,title,genres\n5,Été (1999),Action|Western\n",
        "tags.csv": "a,b\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_movielens_folders_and_zips(layout):
    Path("folder").mkdir()
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name, content in LAYOUTS[layout].items():
            Path("folder", name).write_bytes(content.encode("iso-8859-1"))
            archive.writestr(f"inner/{name}", content.encode())
    for data in map(data_of, ("folder", "a.zip")):
        assert [row[:3] for row in listed(data)] == [("1", "5", 3), ("2", "5", 4)]
        assert (data.item_features.titles[0], data.item_features.tags["genres"][0]) == ("Été (1999)", "Action|Western")
        assert layout == "latest" or list(data.user_features.categories["region"]) == ["1", ""]


def test_an_odd_file_beside_the_ratings_is_noted():
    for name, content in (LAYOUTS["1m"] | {"users.dat": "1::4711\n2::4712\n"}).items():
        save(content, f"folder/{name}")
    data = data_of("folder")
    assert data.item_features.titles[0] == "Été (1999)" and not data.user_features
    assert any(note.startswith("users.dat is not read: it has 2 columns") for note in data.notes)


PIECES = [
    *HEADER,
    "plays",
    *',,,;\t |\n\n\r"#-.[]{}:',
    "::",
    "1",
    "2",
    "4,5",
    "a",
    "é",
    "03/04/2020",
    "2020-01-02",
    "1e400",
    "\0",
]
junk = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda parts: "".join(parts).encode()) | st.binary(
    max_size=60
)
spliced = st.builds(
    lambda at, piece: text().encode()[:at] + piece[:12] + text().encode()[at:], st.integers(0, 130), junk
)


@given(junk | spliced, st.sampled_from(["a.csv", "a.csv", "a.json", "a.gz"]), st.booleans())
def test_any_bytes_give_data_or_our_error(content, name, as_items):
    try:
        Path(name).write_bytes(content)
        data = data_of(ROWS, items=name) if as_items else data_of(name)
    except RecgridError:
        return
    assert all(user and item and np.isfinite(rest).all() for user, item, *rest in listed(data))


ids = st.text(st.sampled_from('ab1 ,;|"é.=<'), min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    st.dictionaries(st.tuples(ids, ids), st.integers(1, 5), min_size=2),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "cp1252", "utf-16"]),
)
def test_what_a_csv_writer_writes_is_read_back(ratings, separator, encoding):
    rows = sorted((*pair, rating) for pair, rating in ratings.items())
    frame(rows).to_csv("a.csv", sep=separator, index=False, encoding=encoding)
    assert [row[:2] for row in listed(data_of("a.csv"))] == [row[:2] for row in rows]
