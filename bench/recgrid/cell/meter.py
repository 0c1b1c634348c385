"""A cell's own time and memory: just-in-time compilation is not charged to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import psutil
from numba.core import event


class Meter(event.Listener):
    """`report` hears the memory level to measure from whenever the clock starts, and None when it stops.

    `compiling` is held while numba compiles, so that one worker compiles and the others read its cache.
    """

    def __init__(
        self,
        report: Callable[[int | None], None] = lambda _: None,
        compiling: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.report, self.compiling = report, compiling or nullcontext()
        self.process, self.lock = psutil.Process(), threading.Lock()
        self.depth, self.excluded, self.since = 0, 0.0, 0.0
        self.base = self.level = self.peak = 0
        self.laps: dict[str, float] = {}
        self.last = 0.0
        self.open = threading.local()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.base = self.process.memory_info().rss
        self.report(self.base)
        try:
            with event.install_listener("numba:compiler_lock", self):
                self.last = self._clock()
                yield
        finally:
            self.report(None)

    def lap(self, name: str) -> None:
        """Record the seconds since the last lap. It also samples memory, which a short cell's supervisor can miss."""
        self.laps[name] = self._clock() - self.last
        self.peak = max(self.peak, self.process.memory_info().rss - self.base)
        self.last = self._clock()

    @property
    def costs(self) -> dict[str, float]:
        return self.laps | {"peak_mb": self.peak / 1e6}

    def _clock(self) -> float:
        return time.perf_counter() - self.excluded

    def on_start(self, _: object) -> None:
        stack = ExitStack()
        stack.enter_context(self._paused())
        stack.enter_context(self.compiling)
        vars(self.open).setdefault("stacks", []).append(stack)

    def on_end(self, _: object) -> None:
        self.open.stacks.pop().close()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        with self.lock:
            self.depth += 1
            if self.depth == 1:
                self.since, self.level = time.perf_counter(), self.process.memory_info().rss
                self.report(None)
        try:
            yield
        finally:
            with self.lock:
                self.depth -= 1
                if not self.depth:
                    self.base += self.process.memory_info().rss - self.level
                    self.report(self.base)
                    self.excluded += time.perf_counter() - self.since
