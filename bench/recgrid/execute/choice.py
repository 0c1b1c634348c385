"""Which executor the options ask for."""

from collections.abc import Iterable

from recgrid.execute import sharing
from recgrid.execute.local import Executor, InProcess, Pool
from recgrid.execute.workload import Workload
from recgrid.machine import usable_cores
from recgrid.options import Options
from recgrid.plugins.fingerprint import ABSENT, version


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
