from functools import partial

import distributed
import pytest
from support.faults import Command, wait_until
from support.postgres import free_port, postgres, postgres_server  # noqa: F401
from support.workspace import Workspace

_SCHEDULER, _WORKER = "distributed.cli.dask_scheduler:main", "distributed.cli.dask_worker:main"
# Dask serves HTTP even with no dashboard, so that too gets an address on loopback.
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    """A scheduler and its workers, each a process of its own, started outside the project."""

    def __init__(self, elsewhere):
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start = partial(Command, elsewhere)
        self.scheduler = self._start("--port", port, *_LOOPBACK, program=_SCHEDULER)
        self.workers = []
        self._client = distributed.Client(self.address, timeout=240, set_as_default=False)

    def add_workers(self, count, threads=2, prepare=None, **variables):
        before = set(self._client.nthreads())
        for _ in range(count):
            arguments = self.address, "--no-nanny", "--nthreads", threads, *_LOOPBACK
            self.workers.append(
                self._start(*arguments, program=_WORKER, prepare=prepare, variables=variables)
            )
        wait_until(lambda: len(set(self._client.nthreads()) - before) == count)

    def close(self):
        self._client.close()
        for process in (*self.workers, self.scheduler):
            process.kill()


@pytest.fixture
def cluster(tmp_path, endpoint):
    started = Cluster(Workspace(tmp_path / "elsewhere", endpoint))
    yield started
    started.close()
