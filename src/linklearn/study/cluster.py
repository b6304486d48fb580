"""Dask clients: for a cluster on this machine, or for a scheduler that is already running."""

import asyncio
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from linklearn.core.errors import InputError
from linklearn.core.threads import usable_cores

try:
    import dask
    import psutil
    from distributed import Client, LocalCluster, Security, Worker, WorkerPlugin
    from distributed.comm import connect
    from distributed.system import MEMORY_LIMIT
    from distributed.utils import silence_logging_cmgr
except ModuleNotFoundError:
    raise InputError("Dask is not installed; run: pip install 'linklearn[cluster]'") from None

_LOOPBACK = "127.0.0.1"
_CONNECT_S = 10
_BYTES_PER_WORKER = 300_000_000
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """Worker processes that listen on loopback only, each on its own share of the cores."""
    most = max(1, MEMORY_LIMIT // _BYTES_PER_WORKER)
    if not 1 <= workers <= most:
        raise InputError(f"--workers: must be from 1 to {most} with this memory, got {workers}")
    settings = {
        # Dask's own list also trims the heap after each large array, which slows NumPy.
        "distributed.nanny.pre-spawn-environ": dict.fromkeys(_THREAD_VARIABLES, 1),
        # A compiled loop that holds the GIL misses heartbeats, but is not dead.
        "distributed.scheduler.worker-ttl": None,
        "distributed.worker.profile.enabled": False,
    }
    with (
        _environment_restored(),
        dask.config.set(settings),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            protocol="tcp",
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            dashboard_address=None,
            # Without an address of its own, the HTTP server listens on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        ) as cluster,
    ):
        try:
            with Client(cluster, set_as_default=False) as client:
                client.register_plugin(_Confinement(_shares(workers)))
                yield client
        except BaseException:
            cluster.sync(_abandon_jobs, cluster)
            raise


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A `tls://` address takes its certificates from Dask's configuration."""
    try:
        # A client that fails to start cannot be closed, and holds up the exit.
        asyncio.run(_knock(address))
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler: cannot connect to {address!r}: {error}") from None
    # Dask would log a traceback for each request that a lost scheduler leaves unanswered.
    with silence_logging_cmgr(logging.CRITICAL), client:
        yield client


async def _knock(address: str) -> None:
    connection = await connect(address, _CONNECT_S, **Security().get_connection_args("client"))
    await connection.close()


def _shares(workers: int) -> list[list[int]]:
    """The cores of each worker. Workers have cores in common only if they outnumber them."""
    cores = usable_cores()
    if workers > len(cores):
        return [cores[number % len(cores) :][:1] for number in range(workers)]
    return [share.tolist() for share in np.array_split(cores, workers)]


class _Confinement(WorkerPlugin):
    """JAX and Numba size their thread pools by the cores that a process may use."""

    def __init__(self, shares: list[list[int]]) -> None:
        self.shares = shares

    def setup(self, worker: Worker) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver to act on
        if hasattr(os, "sched_setaffinity"):
            for thread in psutil.Process().threads():
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, self.shares[int(str(worker.name))])


async def _abandon_jobs(cluster: Any) -> None:
    """Ends the workers now, where an orderly close would wait for their jobs."""
    closings = [nanny.close(timeout=0.5) for nanny in cluster.workers.values()]
    await asyncio.gather(*closings, return_exceptions=True)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask passes variables to its workers by setting them in this process."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before:
            del os.environ[name]
        os.environ.update(before)
