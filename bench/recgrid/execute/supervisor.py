"""One worker process, watched from outside: its time, its memory, and its death."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from recgrid.cell.result import Result
from recgrid.execute.janitor import kill_tree
from recgrid.execute.workload import Clock, Job, Started
from recgrid.machine import available_memory, size

POLL_SECONDS = 0.005
LOADING_SECONDS = 300
"""What imports and compilation may take on top of a time limit."""
LAST_BYTES = 200 * 10**6
"""A cell over its estimate is ended when the machine has less than this left."""
LOG_BYTES = 2**16
THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_GONE = object()


def start(module: str, scratch: Path, threads: int = 1, **streams: Any) -> "subprocess.Popen[bytes]":
    """A process that imports what this one can, and that Ctrl-C in the terminal does not reach."""
    settings = dict.fromkeys(THREAD_SETTINGS, str(threads)) | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-u", "-m", f"recgrid.execute.{module}", str(scratch)]
    new_group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows has no sessions
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        env=os.environ | settings,
        start_new_session=True,
        creationflags=new_group,
        **streams,
    )


class Supervisor:
    def __init__(self, scratch: Path, threads: int) -> None:
        self.log = tempfile.TemporaryFile("a+b", buffering=0, dir=scratch)  # noqa: SIM115 (closed in `close`)
        self.child = start("worker", scratch, threads, stdout=subprocess.PIPE, stderr=self.log)
        self.process = self.sampled = psutil.Process(self.child.pid)
        self.messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, job: Job, timeout: float | None) -> Result:
        """After a `failed` or `timeout` result the worker is not fit for another job."""
        assert self.child.stdin
        with suppress(OSError):
            pickle.dump(job, self.child.stdin, protocol=5)  # which copies no array
            self.child.stdin.flush()
        result = self._watch(job, timeout or float("inf"))
        self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - LOG_BYTES))
        result.log = self.log.read(LOG_BYTES).decode(errors="replace")
        self.log.truncate(self.log.seek(0))
        return result

    def kill(self) -> None:
        kill_tree(self.process)

    def close(self) -> None:
        self.kill()
        self.child.wait()
        for stream in (self.child.stdin, self.log):
            with suppress(OSError):
                stream and stream.close()

    def _listen(self) -> None:
        assert self.child.stdout
        with self.child.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.messages.put(pickle.load(self.child.stdout))
        self.messages.put(_GONE)

    def _watch(self, job: Job, timeout: float) -> Result:
        base: int | None = None  # the memory level to measure from; None while the cell's clock is stopped
        peak, used = 0, 0.0
        started = last = time.monotonic()
        while True:
            message, now = self._next_message(), time.monotonic()
            if base is not None:
                used += now - last
            last = now
            if isinstance(message, Result):
                if message.status == "ok":
                    message.values["peak_mb"] = max(message.values["peak_mb"], peak / 1e6)
                return message
            if message is _GONE:
                return Result("failed", self._cause_of_exit())
            if used > timeout or now - started > timeout + LOADING_SECONDS:
                return Result("timeout", f"stopped after {timeout:g} s; raise --timeout")
            if isinstance(message, Clock):
                base = message.base
            with suppress(psutil.Error):
                if isinstance(message, Started):
                    self.sampled = psutil.Process(message.pid)
                level = self.sampled.memory_info().rss
                if base is not None and self.messages.empty():
                    peak = max(peak, level - base)
            if peak > job.memory and available_memory() < LAST_BYTES:
                return Result("failed", f"stopped at {size(peak)}, as the machine was running out of memory")

    def _next_message(self) -> object:
        """None if there is no news."""
        try:
            return self.messages.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None if self.child.poll() is None else _GONE

    def _cause_of_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(2)
        code = self.child.returncode or 0
        if code >= 0:
            return f"the worker exited with code {code}"
        cause = "; the system may have run out of memory" if -code == signal.SIGKILL else ""
        return f"the worker was ended by signal {-code} ({signal.strsignal(-code)}){cause}"
