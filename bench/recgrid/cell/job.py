"""What a cell is given, and what it gives back."""

import pickle
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from recgrid.catalogue.discovery import Folder
from recgrid.cell.folds import Setting
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.data.splits import Fold


@dataclass(frozen=True)
class Workload:
    """All that the cells of one command share. It reaches each worker once."""

    setting: Setting
    folds: list[Fold]
    folders: list[Folder]
    adapters: list[bytes]

    def adapter(self, job: "Job") -> Adapter:
        """A fresh, unfitted instance."""
        for folder in self.folders:
            folder.install()
        adapter: Adapter = pickle.loads(self.adapters[job.adapter])
        return grammar.replace(adapter, job.parameters)


@dataclass(frozen=True)
class Job:
    adapter: int
    fold: int
    """Both are positions in the workload."""
    metrics: tuple[str, ...]
    parameters: dict[str, Any] = field(default_factory=dict)
    """Values that a tuning trial sets."""
    memory: float = 0
    lighter: str = ""


@dataclass
class Result:
    status: Literal["ok", "skipped", "failed", "timeout"]
    note: str = ""
    values: dict[str, float] = field(default_factory=dict)
    """The metrics, the costs, and the shares `no_opinion` and `short_lists`."""
    segments: dict[str, dict[str, float]] = field(default_factory=dict)
    machine: str = ""
    tuning: dict[str, Any] = field(default_factory=dict)
    users: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Everyone with a held-out row; the arrays below follow this order."""
    per_user: dict[str, Array] = field(default_factory=dict)
    """For each accuracy metric, NaN where the user does not count. Errors are sums, over `pairs` rows."""
    lists: Array = field(default_factory=lambda: np.empty((0, 0), np.int32))
    log: str = ""

    def terms(self, metric: str) -> tuple[Array, Array]:
        """Each user's sum and count towards a metric."""
        return terms(metric, self.per_user)


def terms(metric: str, per_user: dict[str, Array]) -> tuple[Array, Array]:
    counted = ~np.isnan(per_user[metric])
    return np.where(counted, per_user[metric], 0), counted if "@" in metric else per_user["pairs"]
