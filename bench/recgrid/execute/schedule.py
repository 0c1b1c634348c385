"""Choosing an executor, and running tasks on it side by side, the longest first.

A task is a function that hands jobs to the executor and waits.
"""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from recgrid.cell.result import Result
from recgrid.execute import sharing
from recgrid.execute.local import Executor, InProcess, Pool
from recgrid.execute.workload import Job, Workload
from recgrid.machine import usable_cores
from recgrid.options import Options
from recgrid.plugins.fingerprint import ABSENT, version

T = TypeVar("T")


def choose_executor(workload: Workload, options: Options, libraries: Iterable[str]) -> Executor:
    """A cluster must have this machine's versions of `libraries`."""
    if options.debug:
        return InProcess(workload)
    packed = sharing.pack(workload)
    if options.scheduler:
        from recgrid.execute.cluster import Cluster

        installed = [name for name in libraries if version(name) != ABSENT]
        return Cluster(options.scheduler, packed, options.jobs, options.threads, options.timeout, installed)
    return Pool(packed, options.jobs or max(1, usable_cores() // options.threads), options.threads, options.timeout)


@dataclass(frozen=True)
class Task:
    row: str
    memory: float
    run: Callable[[], float]
    """Does and stores one cell, and returns the seconds that it took."""
    waits: bool = False
    """It needs what other tasks do, so it begins after they all have."""


class Scheduler:
    def __init__(self, executor: Executor, inline: bool) -> None:
        """With `inline`, all runs in the calling thread, where a debugger works."""
        self.executor, self.inline, self.free_slots = executor, inline, threading.Semaphore(executor.slots)

    def run(self, job: Job) -> Result:
        with self.free_slots:
            return self.executor.run(job)

    def map(self, function: Callable[[T], Result], values: Iterable[T]) -> list[Result]:
        """For a task whose jobs can run side by side."""
        if self.inline:
            return list(map(function, values))
        with ThreadPoolExecutor(self.executor.slots) as threads:
            return list(threads.map(function, values))

    def run_tasks(self, tasks: list[Task], seconds: dict[str, float]) -> None:
        """Run them all, then close the executor. `seconds` holds what is known of how long each row's cells take.

        A row of unknown length goes first, once, which makes its length known.
        """
        waiting: dict[str, list[Task]] = {}
        for task in sorted(tasks, key=lambda task: -task.memory):
            waiting.setdefault(task.row, []).append(task)
        lock, begun, slots = threading.Lock(), set[str](), self.executor.slots

        def priority(row: str) -> tuple[bool, float, bool]:
            return not waiting[row][0].waits, seconds.get(row, math.inf), row not in begun

        def take() -> Task | None:
            with lock:
                row = max((row for row, left in waiting.items() if left), key=priority, default=None)
                if row is None:
                    return None
                begun.add(row)
                return waiting[row].pop(0)

        def work() -> None:
            while task := take():
                seconds[task.row] = task.run()

        with ThreadPoolExecutor(slots) as threads:
            try:
                if self.inline:
                    return work()
                running = {threads.submit(work) for _ in range(min(slots, len(tasks)))}
                while running:  # in short waits, as Ctrl-C cannot break a long one on Windows
                    done, running = wait(running, 0.2, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                with lock:
                    waiting.clear()
                self.executor.close()
        return None
