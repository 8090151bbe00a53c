"""A client of a running Dask scheduler, or of a new one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from widemargin.compute.threads import count_threads
from widemargin.extras import needs_extra

_LOOPBACK = "127.0.0.1"


@contextmanager
def connect(scheduler: str, n_jobs: int | None = None) -> Iterator[Any]:
    """Yield the default client. "local" starts a one-thread worker process for each core."""
    with needs_extra("dask", '"dask[complete]"'):
        from distributed import Client, LocalCluster

    if scheduler != "local":
        with Client(scheduler) as client:
            yield client
        return
    cluster = LocalCluster(
        n_workers=count_threads(n_jobs),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        # Even without a dashboard it serves a health page, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        yield client
