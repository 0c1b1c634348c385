"""The worker process: takes jobs on standard input and answers on what was standard output."""

import ctypes
import faulthandler
import gc
import os
import pickle
import sys
import traceback
from pathlib import Path

from filelock import FileLock

from recgrid.cell.meter import Meter
from recgrid.cell.result import Result
from recgrid.errors import describe
from recgrid.execute import sharing
from recgrid.execute.workload import Clock, Started


def main(scratch: Path) -> None:
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever an adapter prints goes to the log
    faulthandler.enable()
    gc.set_threshold(100_000)  # libraries make many lasting objects; and each cell ends with a collection anyway

    def send(message: Result | Started | Clock) -> None:
        pickle.dump(message, answers, protocol=5)
        answers.flush()

    send(Started(os.getpid()))
    workload, compiling = sharing.load(scratch / "workload"), FileLock(scratch / "compiling")
    while jobs.peek():
        job = pickle.load(jobs)
        try:
            result = workload.run(job, Meter(lambda base: send(Clock(base)), compiling), scratch)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            result = Result("failed", describe(error))
        send(result)
        del job, result
        _release_memory()


def _release_memory() -> None:
    """Hand freed memory back, or the next cell would reuse it and seem to need none."""
    gc.collect()
    gc.freeze()  # what is left is modules, which later collections need not walk again
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
