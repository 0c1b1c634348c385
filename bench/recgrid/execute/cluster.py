"""Running cells on a Dask cluster: each Dask worker keeps a local pool, so cells behave as they do here."""

import asyncio
import logging
import uuid
from collections.abc import Iterable
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from recgrid.cell.result import Result
from recgrid.errors import RecgridError, describe
from recgrid.execute.local import Closed, Pool
from recgrid.execute.workload import Job
from recgrid.plugins.fingerprint import environment

CONNECT_SECONDS = 5


class Host(WorkerPlugin):
    """Carries the workload to every Dask worker, those that join later too."""

    def __init__(self, workload: bytes, threads: int, timeout: float | None, expected: dict[str, str]) -> None:
        self.workload, self.threads, self.timeout, self.expected = workload, threads, timeout, expected

    def setup(self, worker: Any) -> None:
        memory = worker.memory_manager.memory_limit or 0
        self.pool = Pool([self.workload], worker.state.nthreads, self.threads, self.timeout, memory)
        self.workload = b""

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class Reaper(SchedulerPlugin):
    """Takes the workload off the workers once its client is gone, however it went."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            self.removal = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))


class Cluster:
    def __init__(
        self,
        address: str,
        workload: Iterable[bytes | memoryview],
        jobs: int | None,
        threads: int,
        timeout: float | None,
        libraries: Iterable[str],
    ) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self.name, self.address, self.closed = f"recgrid-{uuid.uuid4().hex}", address, False
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RecgridError(
                f"cannot reach a Dask scheduler at {address}; start one with `dask scheduler` ({describe(error)[:80]})"
            ) from None
        try:
            self._join(Host(b"".join(workload), threads, timeout, environment(libraries)))
        except BaseException:
            self.close()
            raise
        self.slots = jobs or sum(self.client.nthreads().values())

    def _join(self, host: Host) -> None:
        try:
            self.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            self.client.run(_check_versions, host.expected)
            self.client.register_plugin(Reaper(self.name, self.client.id), name=self.name)
            self.client.register_plugin(host, name=self.name)
        except TimeoutError:
            raise RecgridError(f"the cluster has no workers; start one with `dask worker {self.address}`") from None
        except RecgridError:
            raise
        except Exception as error:
            raise RecgridError(
                f"the cluster cannot load recgrid ({describe(error)}); install it for the scheduler and every worker"
            ) from None

    def run(self, job: Job) -> Result:
        try:
            result: Result = self.client.submit(_run, self.name, job, pure=False, retries=2).result()
        except KilledWorker:
            return Result("failed", "every Dask worker that took this cell died")
        except RecgridError:
            raise
        except (Exception, CancelledError) as error:
            if self.closed:
                raise Closed from None
            raise RecgridError(f"lost the cluster ({describe(error)}); the same command resumes the run") from None
        return result

    def close(self) -> None:
        self.closed = True
        self.client.close(timeout=CONNECT_SECONDS)


def _check_versions(expected: dict[str, str]) -> None:
    found = environment(expected.keys() - {"python", "recgrid"})
    differing = [f"{name} {found[name]} there, {ours} here" for name, ours in expected.items() if found[name] != ours]
    if differing:
        raise RecgridError(f"a Dask worker has other versions: {'; '.join(differing)}. Install the same everywhere")


def _run(name: str, job: Job) -> Result:
    worker = get_worker()
    host = worker.plugins[name]
    assert isinstance(host, Host)
    _check_versions(host.expected)
    result = host.pool.run(job)
    result.machine += f" ({worker.address})"
    return result
