"""A cell's own time and memory: imports and just-in-time compilation are not charged to it."""

import builtins
import sys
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
        self.open = threading.local()

    @contextmanager
    def running(self) -> Iterator[None]:
        plain_import = builtins.__import__

        def metered_import(name: str, *arguments: Any, **keywords: Any) -> Any:
            with nullcontext() if name in sys.modules or self.depth else self._paused():
                return plain_import(name, *arguments, **keywords)

        self.base = self.process.memory_info().rss
        self.report(self.base)
        builtins.__import__ = metered_import
        try:
            with event.install_listener("numba:compiler_lock", self):
                yield
        finally:
            builtins.__import__ = plain_import

    def read(self) -> float:
        """The clock, in seconds. Each reading also samples memory, which a short cell's supervisor can miss."""
        self.peak = max(self.peak, self.process.memory_info().rss - self.base)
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
