"""Whether an adapter's declared needs are met."""

import re
from functools import cache
from importlib import metadata
from importlib.util import find_spec

from recgrid.contract.adapter import Adapter
from recgrid.contract.train import Profile
from recgrid.errors import unknown


def unmet(adapter: Adapter, data: Profile) -> str | None:
    """Why the adapter cannot run on this data here, with the fix."""
    gaps = {
        "ratings": (data.scale[0] < data.scale[1], "needs ratings, and this data has none that vary"),
        "counts": (data.has_counts, "needs counts: name the column with --columns count=NAME"),
        "times": (data.has_times, "needs times: name the column with --columns time=NAME"),
        "item features": (bool(data.item_features), "needs item features: give --items FILE"),
        "user features": (bool(data.user_features.attributes), "needs user attributes: give --users FILE"),
    }
    for need in (*adapter.needs, *["ratings"] * adapter.predicts_ratings):
        if need not in gaps:
            raise unknown(f"need of {adapter.name}", need, gaps)
        met, reason = gaps[need]
        if not met:
            return reason
    return missing_library(adapter) or adapter.unfit(data)


def missing_library(adapter: Adapter) -> str | None:
    absent = [module for module in adapter.libraries if find_spec(module.partition(".")[0]) is None]
    return install_advice(adapter, absent[0]) if absent else None


def install_advice(adapter: Adapter, module: str) -> str:
    packages = (each if re.fullmatch(r"[\w.-]+", each) else f'"{each}"' for each in adapter.libraries[module].split())
    return f"needs {module}: pip install {' '.join(packages)}"


def distributions(adapter: Adapter) -> list[str]:
    """The installed packages whose versions can change the adapter's results."""
    declared = (re.split(r"[^\w.-]", requirement)[0] for requirement in adapter.libraries.values())
    return sorted({"numpy", "scipy", "numba", *declared})


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"
