import hashlib
import io
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helpers import data_of, listed
from recgrid import RecgridError
from recgrid.read import named
from recgrid.read.download import Link


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVE = zipped({"ml-100k/u.data": "1\t5\t3\t9\n2\t5\t4\t9\n", "ml-100k/README": "terms", "../../escape": "x"})
ROWS = [("1", "5", 3, 9), ("2", "5", 4, 9)]
LISTS = b"1 8 7\n2 7\n"
LISTS_SUM = f"sha256:{hashlib.sha256(LISTS).hexdigest()}"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in for GroupLens. pip sees only the folder `wheels`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            own.requests += 1
            self.send_response(200 if own.body else 404)
            self.send_header("Content-Length", str(len(ARCHIVE if own.body == ARCHIVE[:50] else own.body)))
            self.end_headers()
            self.wfile.write(own.body)

    own = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    own.body, own.requests = ARCHIVE, 0
    threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
    own.address = f"http://127.0.0.1:{own.server_port}"
    small, checksum = named.SETS["ml-100k"], f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}"
    sets = {
        "ml-100k": replace(small, links=(Link(f"{own.address}/ml-100k.zip", checksum),)),
        "ml-1m": replace(small, links=(Link(f"{own.address}/ml-1m.zip", checksum),), wheel=None),
        "beauty": replace(named.SETS["beauty"], links=(Link(f"{own.address}/Beauty.txt", LISTS_SUM),)),
    }
    monkeypatch.setattr(named, "SETS", sets)
    Path("wheels").mkdir()
    settings = {"RECGRID_DATA": tmp_path / "cache", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path / "wheels"}
    for name, value in (settings | {"PIP_CONFIG_FILE": os.devnull, "NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, str(value))
    yield own
    own.shutdown()
    own.server_close()


def cached():
    return sorted(file.name for file in Path("cache").rglob("*") if file.is_file() and file.suffix != ".lock")


def test_two_commands_download_once_and_mention_the_terms(server, capsys):
    with ThreadPoolExecutor() as pool:
        assert [listed(data) for data in pool.map(data_of, ["ml-100k"] * 2)] == [ROWS, ROWS]
    assert server.requests == 1 and cached() == ["README", "u.data"] and "commercial" in capsys.readouterr().err


@pytest.mark.parametrize("body", [ARCHIVE[:50], ARCHIVE[::-1], b""], ids=["cut off", "wrong", "missing"])
def test_a_bad_download_is_never_used_or_cached(server, body):
    server.body = body
    with pytest.raises(RecgridError, match=r"save it as .*cache.ml-1m.zip"):
        named.fetch("ml-1m")
    assert cached() == []
    Path("cache/ml-1m.zip").write_bytes(ARCHIVE)
    assert listed(data_of("ml-1m")) == ROWS


def test_a_set_that_is_one_plain_file(server):
    server.body = LISTS
    assert listed(data_of("beauty")) == [("1", "7", 1), ("1", "8", 0), ("2", "7", 2)] and cached() == ["Beauty.txt"]


def test_the_second_source_comes_through_pip_and_is_checked(server, capsys):
    server.body = b""
    inside = "recbole/dataset_example/ml-100k/ml-100k"
    wheel = zipped(
        {
            "recbole-1.2.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: recbole\nVersion: 1.2.1\n",
            "recbole-1.2.1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{inside}.inter": "header\n1\t5\t3\t9\n2\t5\t4\t9\n",
            f"{inside}.user": "header\n1\t30\tF\tpoet\t12345\n",
            f"{inside}.item": "header\n5\tA Film\t1999\tAction Sci-Fi\n",
        }
    )
    Path("wheels/recbole-1.2.1-py3-none-any.whl").write_bytes(wheel)
    with pytest.raises(RecgridError, match="wheel's checksum is wrong"):
        named.fetch("ml-100k")
    assert cached() == []
    small = named.SETS["ml-100k"]
    named.SETS["ml-100k"] = replace(small, wheel=replace(small.wheel, sha256=hashlib.sha256(wheel).hexdigest()))
    data = data_of("ml-100k")
    assert listed(data) == ROWS and "through pip" in capsys.readouterr().err
    assert (data.item_features.titles[0], data.item_features.tags["genres"][0]) == ("A Film (1999)", "Action|Sci-Fi")


def test_demo_is_seeded_sized_long_tailed_and_labelled():
    data = data_of("demo:users=500:items=2000:rows=9000")
    assert (len(data.user_ids), len(data.item_ids), len(data.pairs)) == (500, 2000, 9000) and "synthetic" in data.name
    assert listed(data) == listed(data_of("demo:users=500:items=2000:rows=9000"))
    assert listed(data) != listed(data_of("demo:users=500:items=2000:rows=9000", seed=1))
    popularity = sorted((data.pairs.items == item).sum() for item in range(2000))
    assert sum(popularity[-400:]) > 0.55 * 9000
