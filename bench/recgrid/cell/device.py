"""Whether torch can work where it is asked to."""

from collections.abc import Iterable

from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import missing_library, uses_torch
from recgrid.errors import RecgridError


def check_device(device: str, adapters: Iterable[Adapter]) -> None:
    if device == "cpu" or not any(uses_torch(each) and not missing_library(each) for each in adapters):
        return
    import torch

    gpus = torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= gpus:
        raise RecgridError(
            f"cannot use --device {device}: torch {torch.__version__} finds {gpus} GPUs here; leave it out for the CPU"
        )
