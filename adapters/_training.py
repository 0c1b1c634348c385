"""The training loop of every torch model. Imported only by a cell that fits one."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


def run_epoch(optimiser: Optimizer, losses: Iterable[Tensor], schedule: LRScheduler | None = None) -> None:
    """Take a step on each loss, before the next one is computed."""
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if schedule:
            schedule.step()


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 on a processor with instructions for it, where it multiplies several times faster; else float32."""
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if device.type == "cpu" and has_bfloat16() else torch.float32


def fast_products(device: torch.device) -> torch.autocast:
    """Inside, matrices are multiplied in the `fast_type`. Weights, and the optimiser's state, stay in float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=fast_type(device) == torch.bfloat16)
