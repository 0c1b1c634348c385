"""What reaches a worker: the workload once, and then each job."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from recgrid.cell.result import Result
from recgrid.cell.run import Context
from recgrid.cell.setting import Setting
from recgrid.contract.spec import Spec
from recgrid.data.fold import Fold
from recgrid.data.protocol import TooLittle
from recgrid.errors import Skip
from recgrid.plugins.isolation import fresh_code
from recgrid.plugins.source import Source

if TYPE_CHECKING:
    from recgrid.cell.meter import Meter


@dataclass(frozen=True)
class Job:
    work: Callable[..., Result]
    """It takes a `Context`, and a fresh adapter for each part of the spec."""
    spec: Spec
    fold: int
    run: int = 0
    memory: float = 0
    lighter: str = ""
    needs_gpu: bool = False


@dataclass(frozen=True)
class Started:
    """A worker's first message. It may not be the process that was started: a Windows venv has a launcher."""

    pid: int


@dataclass(frozen=True)
class Clock:
    """A worker's clock has started, with this much memory in use; or with None, it has stopped."""

    base: int | None


@dataclass(frozen=True)
class Workload:
    """All that the jobs of one command share."""

    setting: Setting
    folds: list[Fold]
    sources: dict[str, Source]
    """By label."""

    def run(self, job: Job, meter: "Meter", scratch: Path | None = None) -> Result:
        context, started = Context(self.setting, self.folds[job.fold], meter, job.run), time.time()
        with fresh_code():
            adapters = [self.sources[part.label].build(part, scratch) for part in job.spec.parts]
            for part in job.spec.parts:
                self.sources[part.label].load_shared_code()
            try:
                result = job.work(context, *adapters)
            except (Skip, TooLittle) as reason:
                return Result("skipped", str(reason))
            if not job.spec.members:
                result.code = self.sources[job.spec.label].code_in_use(adapters[0], started)
        return result
