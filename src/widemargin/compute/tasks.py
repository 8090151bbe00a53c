"""Whether this thread runs one of Dask's tasks. Dask gives each core a task of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_task = ContextVar("is_task", default=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """Mark a task of any scheduler. Those of a cluster's workers are known without it."""
    token = _is_task.set(True)
    try:
        yield
    finally:
        _is_task.reset(token)


def is_one_task_of_many() -> bool:
    state = getattr(sys.modules.get("distributed.worker"), "thread_state", None)
    return _is_task.get() or hasattr(state, "execution_state")
