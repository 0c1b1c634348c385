"""The results format: the content of run.json, and the upgrades from formats 1 and 2.

Older results are upgraded as they are read, and their cells' files stay as they are.
"""

import re
from typing import Any, NotRequired, TypedDict

FORMAT = 3
_QUOTES_DATA = re.compile(r"^first row: |by a space, such as |: the user '|^times are not used|^--where ")
"""The notes in which those formats quoted ids and values."""


class DataRecord(TypedDict):
    name: str
    fingerprint: str
    summary: str
    notes: list[str]
    public: bool
    """It is `demo` or a named set."""
    shape: dict[str, Any]
    """Empty in folders of format 1."""


class RunRecord(TypedDict):
    """The latest command gives the required keys, and the folder keeps the others from one command to the next."""

    data: DataRecord
    protocol: dict[str, Any]
    defaults: str
    folds: list[dict[str, int]]
    """Counts, by what the report calls them."""
    periods: list[list[str]]
    ids: str | None
    """The digest of ids.json."""
    models: dict[str, dict[str, Any]]
    """What each row's adapter is `about` and whether it is `tunable`, by the row's folder."""
    metrics: list[str]
    versions: dict[str, str]
    machine: str
    command: str
    format: NotRequired[int]
    files: NotRequired[list[str]]
    """Those that recgrid wrote, and so may replace."""
    shared: NotRequired[list[str]]
    """Every metric asked for so far, the earliest first."""
    drawn: NotRequired[str | None]
    """The digest of the figures in the charts."""
    format_1_fingerprint: NotRequired[str]
    """What the cells of format 1 carry in place of the experiment's digest."""


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    if record["format"] == 1:
        record |= {"format_1_fingerprint": record["data"]["fingerprint"], "periods": [], "defaults": "", "ids": None}
        record |= {"format": 2, "protocol": record["protocol"] | {"seen": "hide"}, "shared": record["metrics"]}
    if record["format"] == 2:
        notes = [note for note in record["data"]["notes"] if not _QUOTES_DATA.search(note)]
        record |= {"format": 3, "data": {"shape": {}, **record["data"], "notes": notes, "public": False}}
        record.setdefault("models", {})
        record.pop("data_arguments", None)
    return record


def upgraded_cell(about: dict[str, Any]) -> dict[str, Any]:
    result = about["result"]
    if "format" not in about:
        code = about["row"].pop("code")
        result |= {"blind": False, "curve": None}
        result["code"] = {"harness": {"cell": code["harness"]}, "libraries": code["libraries"]}
        result["tuning"] = result["tuning"] and {"aim": about["row"]["aim"], "trials": result["tuning"]["trials"]}
        about |= {"format": 2, "experiment": about["data"]}
    if about["format"] == 2:
        if blending := result.setdefault("blending", None):
            blending["faults"] |= dict.fromkeys(blending.pop("lacking"), "its own cell did not finish")
            blending["candidates"] = []
        about |= {"format": 3, "spec": about["row"]}
    return about
