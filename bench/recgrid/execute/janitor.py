"""Ends a pool's workers and removes its scratch folder once the pool's process is gone, however it went.

A worker cannot see to that itself: native code may hold its interpreter for hours.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

REMOVAL_ATTEMPTS = 50


def kill_tree(process: psutil.Process) -> None:
    """End a worker and all that it started."""
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
    if sys.platform != "win32":  # children that outlived the worker are still in its group
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def main(scratch: str) -> None:
    workers = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            workers.append(psutil.Process(int(line)))
    for worker in workers:
        if worker.is_running():  # false for another process that has been given the same number
            kill_tree(worker)
    for _ in range(REMOVAL_ATTEMPTS):  # Windows removes no file that a dying worker still has open
        shutil.rmtree(scratch, ignore_errors=True)
        if not Path(scratch).exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
