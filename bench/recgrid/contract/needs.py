"""Whether an adapter's declared needs are met: by the data, the installed libraries and the device."""

import re
from collections.abc import Iterable
from importlib.util import find_spec

from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.train import Profile
from recgrid.errors import RecgridError, unknown


def unmet(adapter: Adapter, data: Profile) -> str | None:
    """Why the adapter cannot run on this data here, with the fix."""
    gaps = {
        "ratings": (data.scale[0] < data.scale[1], "needs ratings, and this data has none that vary"),
        "counts": (data.has_counts, "needs counts: name the column with --columns count=NAME"),
        "times": (data.has_times, "needs times: name the column with --columns time=NAME"),
        "order": (data.has_order, "needs times or an order: name the time column, or add --ordered"),
        "item features": (bool(data.item_features), "needs item features: give --items FILE"),
        "user features": (bool(data.user_features.attributes), "needs user attributes: give --users FILE"),
    }
    needs = [*adapter.needs, "ratings"] if adapter.predicts_ratings else adapter.needs
    for need in needs:
        if need not in gaps:
            raise unknown(f"need of {adapter.name}", need, gaps)
        met, reason = gaps[need]
        if not met:
            return reason
    if data.new_histories and not provides(adapter, "score_histories"):
        return "has no score_histories, which this split needs, as its histories differ from those in training"
    if obstacle := missing_library(adapter) or adapter.unfit(data):
        return obstacle
    # Read now what is asked of it later, so that an error there costs only its own cells.
    float(adapter.memory(data))
    adapter.advice(data)
    str(adapter.lighter)
    return None


def uses_torch(adapter: Adapter) -> bool:
    return any(module.partition(".")[0] == "torch" for module in adapter.libraries)


def missing_library(adapter: Adapter) -> str | None:
    absent = [module for module in adapter.libraries if find_spec(module.partition(".")[0]) is None]
    return install_advice(adapter, absent[0]) if absent else None


def install_advice(adapter: Adapter, module: str) -> str:
    packages = (each if re.fullmatch(r"[\w.-]+", each) else f'"{each}"' for each in adapter.libraries[module].split())
    return f"needs {module}: pip install {' '.join(packages)}"


def check_device(device: str, adapters: Iterable[Adapter]) -> None:
    if device == "cpu" or not any(uses_torch(each) and not missing_library(each) for each in adapters):
        return
    import torch

    gpus = torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= gpus:
        raise RecgridError(
            f"cannot use --device {device}: torch {torch.__version__} finds {gpus} GPUs here; leave it out for the CPU"
        )
