"""Opening results of formats 1 and 2. They are upgraded as they are read, and their cells' files stay as they are."""

import re
from typing import Any

_QUOTES_DATA = re.compile(r"^first row: |by a space, such as |: the user '|^times are not used|^--where ")
"""The notes in which those formats quoted ids and values."""


def upgraded_run(run: dict[str, Any]) -> dict[str, Any]:
    if run["format"] == 1:
        run |= {"format_1_fingerprint": run["data"]["fingerprint"], "periods": [], "defaults": "", "ids": None}
        run |= {"format": 2, "protocol": run["protocol"] | {"seen": "hide"}, "shared": run["metrics"]}
    if run["format"] == 2:
        notes = [note for note in run["data"]["notes"] if not _QUOTES_DATA.search(note)]
        run |= {"format": 3, "data": {"shape": {}, **run["data"], "notes": notes, "public": False}}
        run.setdefault("models", {})
        run.pop("data_arguments", None)
    return run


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
