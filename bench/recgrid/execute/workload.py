"""What reaches a worker: the workload once, and then a job for each cell."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recgrid.cell.result import Result
from recgrid.cell.setting import Setting
from recgrid.data.fold import Fold
from recgrid.data.protocol import TooLittle
from recgrid.errors import Skip
from recgrid.plugins.blend_recipe import BlendRecipe
from recgrid.plugins.isolation import fresh_code
from recgrid.plugins.source import Recipe

if TYPE_CHECKING:
    from recgrid.cell.meter import Meter


@dataclass(frozen=True)
class Job:
    recipe: int
    fold: int
    """Both are positions in the workload."""
    metrics: tuple[str, ...]
    run: int = 0
    aim: str = ""
    """What tuning goes by."""
    is_trial: bool = False
    """Measure just the aim, on the fold's validation data."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """Values that tuning sets; for a blend, those of each member, by its label."""
    memory: float = 0
    lighter: str = ""
    needs_gpu: bool = False


@dataclass(frozen=True)
class Started:
    """A worker's first message. It may not be the process that was started: a Windows venv has a launcher."""

    pid: int


@dataclass(frozen=True)
class Workload:
    """All that the cells of one command share."""

    setting: Setting
    folds: list[Fold]
    recipes: list[Recipe | BlendRecipe]

    def run(self, job: Job, meter: "Meter", scratch: Path | None = None) -> Result:
        from recgrid.cell.run import run_cell, run_trial

        recipe, fold, started = self.recipes[job.recipe], self.folds[job.fold], time.time()
        with fresh_code():
            adapter = recipe.build(job.parameters, scratch)
            recipe.load_shared_code()
            try:
                if job.is_trial:
                    result = run_trial(adapter, self.setting, fold, job.aim, meter)
                else:
                    result = run_cell(adapter, self.setting, fold, job.metrics, meter, job.run, job.aim)
            except (Skip, TooLittle) as reason:
                return Result("skipped", str(reason))
            result.code = recipe.code(adapter, started)
        return result
