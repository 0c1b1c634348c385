"""Running cells on this machine."""

import platform
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Protocol

from recgrid.cell.result import Result
from recgrid.errors import RecgridError
from recgrid.execute import sharing
from recgrid.execute.supervisor import Supervisor, start
from recgrid.execute.workload import Job, Workload
from recgrid.machine import too_big, usable_memory


class Closed(Exception):
    """The executor was closed under a running cell, whose outcome therefore means nothing."""


class Executor(Protocol):
    slots: int
    """How many calls of `run` may be in progress at once."""

    def run(self, job: Job) -> Result: ...

    def close(self) -> None: ...


class Pool:
    """Worker processes, as many at once as the slots and the memory allow."""

    def __init__(
        self, workload: Iterable[bytes | memoryview], slots: int, threads: int, timeout: float | None, memory: int = 0
    ) -> None:
        self.slots, self.threads, self.timeout = slots, threads, timeout
        self.scratch = Path(tempfile.mkdtemp(prefix="recgrid-"))
        self.janitor = start("janitor", self.scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.workers: set[Supervisor] = set()
        self.idle: list[Supervisor] = []
        self.gpu = threading.Lock()
        self.changed, self.promised, self.closed = threading.Condition(), 0, False
        try:
            sharing.save(workload, self.scratch / "workload")
        except OSError as error:
            self.close()
            raise RecgridError(
                f"cannot write to {self.scratch.parent} ({error.strerror}); free some space, or set TMPDIR"
            ) from None
        self.budget = usable_memory(memory)

    def run(self, job: Job) -> Result:
        if job.memory > self.budget:
            return Result("skipped", too_big(job.memory, self.budget, job.lighter))
        with self.gpu if job.needs_gpu else nullcontext(), self._worker(round(job.memory)) as worker:
            result = worker.run(job, self.timeout)
            with self.changed:
                if self.closed:
                    raise Closed
                if result.status in ("ok", "skipped"):
                    self.idle.append(worker)
                else:
                    self.workers.remove(worker)
                    worker.close()
        result.machine = platform.node()
        return result

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
            for worker in self.workers:
                worker.kill()
            self.changed.wait_for(lambda: not self.promised)
        for worker in self.workers:
            worker.close()
        self.janitor.communicate()

    @contextmanager
    def _worker(self, memory: int) -> Iterator[Supervisor]:
        memory += 1  # so that `promised` is zero only when nothing runs
        with self.changed:
            self.changed.wait_for(lambda: self.closed or not self.promised or self.promised + memory <= self.budget)
            if self.closed:
                raise Closed
            worker = self._idle_worker() or self._new_worker()
            self.promised += memory
        try:
            yield worker
        finally:
            with self.changed:
                self.promised -= memory
                self.changed.notify_all()

    def _idle_worker(self) -> Supervisor | None:
        self.idle = [worker for worker in self.idle if worker.child.poll() is None]
        return self.idle.pop() if self.idle else None

    def _new_worker(self) -> Supervisor:
        assert self.janitor.stdin
        worker = Supervisor(self.scratch, self.threads)
        self.workers.add(worker)
        with suppress(OSError):
            self.janitor.stdin.write(b"%d\n" % worker.child.pid)
            self.janitor.stdin.flush()
        return worker


class InProcess:
    """For `--debug`: no isolation, so that errors and breakpoints reach the terminal."""

    slots = 1

    def __init__(self, workload: Workload) -> None:
        self.workload = workload

    def run(self, job: Job) -> Result:
        from recgrid.cell.meter import Meter

        if job.memory > (budget := usable_memory()):
            return Result("skipped", too_big(job.memory, budget, job.lighter))
        with redirect_stdout(sys.stderr):
            result = self.workload.run(job, Meter())
        result.machine = platform.node()
        return result

    def close(self) -> None:
        pass
