"""Independent solves on a cluster, while joblib's Dask backend is the active one."""

import pickle
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from widemargin.arrays import Array
from widemargin.compute.tasks import is_one_task_of_many
from widemargin.compute.threads import Workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_slots() -> int:
    """Return how many tasks the cluster runs at once, or zero if work should stay here."""
    backend, n_jobs = get_active_backend()
    if type(backend).__name__ != "DaskDistributedBackend" or is_one_task_of_many():
        return 0
    return int(backend.effective_n_jobs(n_jobs))


def spread(
    task: Callable[[Any, Item, Workers], Result],
    shared: Any,
    items: Sequence[Item],
    deadline: float,
) -> list[Result]:
    """Return task(shared, item, workers) for each item, on one of the cluster's threads each.

    `shared` is sent once, and each task gets its own copy of it.
    """
    import cloudpickle

    # joblib sends an array once for all its tasks, and any other argument once for each.
    parcel = np.frombuffer(cloudpickle.dumps((task, shared, get_config())), np.uint8)
    # Each machine has its own monotonic clock, but they share the time of day.
    end = time.time() + deadline - time.monotonic()
    run = Parallel(n_jobs=-1, batch_size=1, pre_dispatch="all")
    return list(run(delayed(_run)(parcel, item, end) for item in items))


def _run(parcel: Array, item: Any, end: float) -> Any:
    task, shared, config = pickle.loads(parcel.data)
    with config_context(**config):
        return task(shared, item, Workers(1, time.monotonic() + end - time.time()))
