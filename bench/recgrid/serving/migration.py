"""Opening model files of format 1, from the arrays that they hold."""

from typing import Any

from recgrid.contract.spec import digest
from recgrid.plugins.source import Source
from recgrid.store.archive import Archive

_HARNESS = "341f38e71ff0142e"
"""The digest of release 0.2.0's own code, which went into its mark of an adapter's code."""


def upgraded(about: dict[str, Any], archive: Archive) -> dict[str, Any]:
    if about["format"] != 1:
        return about
    data, blend = about["data"], about["blend"]
    for side in (data["users"], data["items"]):
        side["numbers"] = {name: archive.array(number) for name, number in side["numbers"].items()}
    return about | {
        "label": blend["name"] if blend else about["parts"][0]["label"],
        "data": data | {"new_items": None},
        "parts": [_part(part, users=len(data["users"]["ids"])) for part in about["parts"]],
        "blend": blend and _blend(blend["state"]),
    }


def format_1_mark(source: Source) -> str:
    texts = source.classes.values() if source.origin is None else map(bytes.splitlines, source.imported_files.values())
    return digest([_HARNESS, *texts])


def _part(part: dict[str, Any], users: int) -> dict[str, Any]:
    if part["built_in"] and part["name"] == "tifu-knn" and part["parameters"]["k"] == "none":
        part["parameters"]["k"] = part["state"]["k"] = min(300, users // 10 + 1)  # it was resolved at each scoring
    source = part["file"] and {"file": part["file"], "folder": None if part["built_in"] else ""}
    spec = {name: part[name] for name in ("label", "name", "parameters", "epochs")} | {"source": source}
    return part | {"spec": spec, "state_version": 1, "probe": part.get("probe")}


def _blend(state: dict[str, Any]) -> dict[str, Any]:
    """What it had learnt was called its `combiner`: an array of weights, a `Ranker` with trees too, or None."""
    combiner, no_weights = state.pop("combiner"), ["container", "list", []]
    if "terms" in state:
        return {"terms": state["terms"], "weights": combiner or no_weights}
    return state | (combiner[-1] if combiner else {"weights": no_weights, "trees": ""})
