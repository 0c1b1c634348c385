"""What databases, warehouses and Spark write."""

import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from helpers import data_of, listed
from recgrid import RecgridError
from saved import advised, read, save


def test_a_stand_in_among_int96_times():
    moments = [datetime(2024, 1, 1 + row % 28, tzinfo=UTC) for row in range(199)]
    times = pa.array([*moments, datetime(9999, 12, 31, tzinfo=UTC)], pa.timestamp("us"))
    table = pa.table({"user": range(200), "item": [1, 2] * 100, "time": times})
    parquet.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True)
    assert sorted(data_of("a.parquet").events.times) == sorted(moment.timestamp() for moment in moments)
    parquet.write_table(table.slice(190), "a.parquet", use_deprecated_int96_timestamps=True)
    dropped, _ = advised("a.parquet", "'9999-12-31")
    assert len(dropped.events) == 9


@pytest.mark.parametrize("style", ["2024-03-13 {} UTC", "2024-03-13T{}+00:00", "03/13/2024 {}", "13 Mar 2024 {} UTC"])
def test_times_with_and_without_a_fraction(style):
    rows = "".join(f"u,a,{style.format(clock)}\n" for clock in ("10:00:01", "10:00:00.5", "10:00:02.125000"))
    start = datetime(2024, 3, 13, 10, tzinfo=UTC).timestamp()
    assert (read("user,item,time\n" + rows).events.times - start).tolist() == [0.5, 1, 2.125]


def test_decimal_ids_lose_their_padding():
    ids = ["0", "100", "12", "1234567890123456789012345678"]
    table = pa.table({"user": pa.array(map(Decimal, ids), pa.decimal128(38, 10)), "item": ["a"] * 4})
    padded = "user,item\n" + "".join(f"{each}.0000000000,a\n" for each in ids)
    assert list(data_of(table).user_ids) == list(read(padded).user_ids) == ids


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/1.metadata.json", "Iceberg"),
    ],
)
def test_a_lake_table_is_refused(mark, kind):
    with zipfile.ZipFile("lake.zip", "w") as archive:
        for name in (mark, "day=1/part-0.parquet"):
            archive.write(save("x", f"lake/{name}"))
    for source in ("lake", "lake/day=1", "lake/*/*.parquet", "lake.zip"):
        with pytest.raises(RecgridError, match=f"{kind}.*deleted"):
            data_of(source)


def test_hives_default_partition_is_no_user():
    pa.table({"user": ["u", None, "v"], "item": list("abc")}).to_pandas().to_parquet("log", partition_cols=["user"])
    data = data_of("log")
    assert listed(data) == [("u", "a"), ("v", "c")] and "dropped 1 rows with no user or no item" in data.notes


@pytest.mark.parametrize("separator", ",;\t")
def test_quotes_that_a_backslash_escapes(separator):
    rows = [("user", "item"), ("u", r"\"a\""), ("u", rf"12\"{separator} pan"), ("v", "C:\\\\"), ("v", "b")]
    content = "".join(f'"{user}"{separator}"{item}"\n' for user, item in rows)
    assert listed(read(content)) == [("u", '"a"'), ("u", f'12"{separator} pan'), ("v", "C:\\"), ("v", "b")]


def test_a_backslash_is_otherwise_an_ordinary_character():
    assert list(read('user,item\nu,"C:\\"\nu,"a\\\\b"\n').item_ids) == ["C:\\", "a\\\\b"]


def test_a_file_that_quotes_throughout_is_not_told_to_take_quotes_literally():
    assert advised(save('"u","a"\n"u","b"c"\n"v","a"\n'), "line 2: a stray") == []
