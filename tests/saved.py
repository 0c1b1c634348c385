"""Writing a file and reading it back, and following the advice in an error."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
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


def advised(source, cause, fill=(), **options):
    """The data as each flag in the refusal reads it, once a shell has split its words. `fill` is for its blanks."""
    with pytest.raises(RecgridError, match=cause) as refusal:
        data_of(source, **options)
    readings = []
    advice = str(refusal.value).partition("; ")[2]
    for column in fill:
        advice = advice.replace("=___", f"={column}", 1)
    for flag, value in re.findall(r"--([a-z-]+)(?: ((?:'[^']*'|\"[^\"]*\"|[^\s'\"])+))?", advice):
        setting = shlex.split(value)[0] if value else True
        if "=___" not in value:
            readings.append(data_of(source, **options | {flag.replace("-", "_"): setting}))
    return readings


def shopping():
    """240 lines of 120 orders, in which 30 people buy 20 products. Tests derive their exports from it."""
    line = np.arange(240)
    order = line // 2
    moment = pd.Timestamp("2024-03-01 08:00") + pd.to_timedelta(order * 431, "min")
    product = np.random.default_rng(0).permutation(line % 20)
    return pd.DataFrame({"line": line, "order": order, "person": order % 30, "product": product, "moment": moment})


def exported(name="data.csv", **columns):
    """Its columns are Series, or single values."""
    return save(pd.DataFrame(columns).to_csv(index=False), name)


def counts(data):
    """Of users, items and events."""
    return len(data.user_ids), len(data.item_ids), len(data.events)
