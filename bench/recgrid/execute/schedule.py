"""Handing cells to an executor, longest first."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

from recgrid.execute.local import Executor


@dataclass(frozen=True)
class Task:
    row: str
    memory: float
    run: Callable[[Executor], float]
    """Does and stores one cell, and returns the seconds that it took."""


def run_tasks(tasks: list[Task], executor: Executor, seconds: dict[str, float], inline: bool) -> None:
    """Run them all, then close the executor. `seconds` holds what is known of how long each row's cells take.

    A row of unknown length goes first, once, which makes its length known.
    """
    waiting: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: -task.memory):
        waiting.setdefault(task.row, []).append(task)
    lock, begun = threading.Lock(), set[str]()

    def take() -> Task | None:
        with lock:
            rows = [row for row, left in waiting.items() if left]
            if not rows:
                return None
            row = max(rows, key=lambda row: (seconds.get(row, math.inf), row not in begun))
            begun.add(row)
            return waiting[row].pop(0)

    def work() -> None:
        while task := take():
            seconds[task.row] = task.run(executor)

    with ThreadPoolExecutor(executor.slots) as threads:
        try:
            if inline:
                return work()
            running = {threads.submit(work) for _ in range(min(executor.slots, len(tasks)))}
            while running:  # in short waits, as Ctrl-C cannot break a long one on Windows
                done, running = wait(running, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            with lock:
                waiting.clear()
            executor.close()
    return None
