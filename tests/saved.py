"""Writing a file and reading it back, and following the advice in an error."""

import re
import shlex
from pathlib import Path

import pytest

from helpers import data_of
from recgrid import RecgridError

ROWS = [
    ("007", "Café", 4.5, 1609372800),
    ("7", "NA", 3.0, 1577923200),
    ("nan", "1.10", 1.0, 1581638400),
    ("null", "1.1", 2.0, 1581724800),
]
HEADER = ("user", "item", "rating", "time")


def text(rows=ROWS, header=HEADER, separator=",", end="\n"):
    lines = [header, *rows] if header else rows
    return "".join(separator.join(map(str, line)) + end for line in lines)


def save(content, name="data.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(content, name="data.csv", **options):
    return data_of(save(content, name), **options)


def advised(source, cause, **options):
    """The data as each flag in the refusal reads it, once a shell has split the flag's words."""
    with pytest.raises(RecgridError, match=cause) as refusal:
        data_of(source, **options)
    readings = []
    advice = str(refusal.value).partition("; ")[2]
    for flag, value in re.findall(r"--([a-z-]+)(?: ((?:'[^']*'|\"[^\"]*\"|[^\s'\"])+))?", advice):
        setting = shlex.split(value)[0] if value else True
        readings.append(data_of(source, **options | {flag.replace("-", "_"): setting}))
    return readings
