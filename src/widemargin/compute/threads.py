"""Threads for compiled code, and the clock and stop signal that they share.

Numba's own `parallel=True` is not used: its default layers abort on concurrent calls
or after a fork.
"""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar

import joblib

from widemargin.compute.tasks import is_one_task_of_many

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 1024  # the pool starts them only as they are needed
_pool = ThreadPoolExecutor(_MOST_THREADS, "widemargin")


def _replace_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, "widemargin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)  # a child inherits no threads


@lru_cache(maxsize=1)
def _count_cores(second: int) -> int:
    """Honour affinity and container quotas. They take longer to read than a row to predict."""
    return int(joblib.cpu_count())


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None and -1 are every usable core, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, _MOST_THREADS)
    if is_one_task_of_many():
        return 1
    cores = _count_cores(int(time.monotonic()))
    # joblib tells each worker process its share through this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return max(1, cores + 1 + (n_jobs or -1))


class OutOfTimeError(Exception):
    """The deadline has passed."""


class _AbandonedError(Exception):
    """Another thread failed or was interrupted, so this one's work is not wanted."""


class Workers:
    """A number of threads, with a deadline and a shared signal to give up."""

    def __init__(
        self, n_threads: int = 1, deadline: float = math.inf, parent: "Workers | None" = None
    ) -> None:
        self._n_threads = n_threads  # or zero for as many as the parent has
        self.deadline = deadline  # on the clock of time.monotonic
        self._parent = parent
        self._abandoned = False

    @property
    def n_threads(self) -> int:
        """How many threads to use. Another thread may raise it, so read it once for each job."""
        return self._n_threads or (self._parent.n_threads if self._parent else 1)

    def grow(self, n_threads: int) -> None:
        """Take on threads that have run out of other work."""
        self._n_threads = max(self._n_threads, n_threads)

    def until(self, deadline: float) -> "Workers":
        """Return the same threads, however many they become, with another deadline."""
        return Workers(0, deadline, self)

    def enlist(self, work: float) -> "Workers":
        """Return the threads that pay on a job which is `work` times the least that two share.

        Each thread costs the same to wake, and saves less than the one before.
        """
        return self.share(max(1, min(int(2 * math.sqrt(work)), self.n_threads)), self.deadline)

    def share(self, n_threads: int, deadline: float) -> "Workers":
        """Return workers for one part of the job. They give up when these do."""
        return Workers(n_threads, deadline, self)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def check(self) -> None:
        """Raise if work should stop. Call it between compiled calls."""
        workers: Workers | None = self
        while workers is not None:
            if workers._abandoned:
                raise _AbandonedError
            workers = workers._parent
        if self.is_out_of_time:
            raise OutOfTimeError

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run `task` on every item, each thread taking the next one that is waiting.

        The calling thread works too, so Ctrl-C reaches it as soon as one compiled call
        returns. No thread is still working when this returns or raises.
        """
        if len(items) == 1:
            return [task(items[0])]
        n_helpers = min(self.n_threads, len(items)) - 1
        if n_helpers < 1:
            return [task(item) for item in items]
        results: list[Any] = [None] * len(items)
        failures: list[BaseException] = []
        waiting = iter(range(len(items)))

        def fail(error: BaseException) -> None:
            failures.append(error)
            self._abandoned = True

        def work() -> None:
            try:
                for index in waiting:
                    if failures:
                        return
                    results[index] = task(items[index])
            except BaseException as error:
                fail(error)

        helpers: list[Future[None]] = []
        try:
            try:
                helpers.extend(_pool.submit(work) for _ in range(n_helpers))
            except RuntimeError as error:
                if "shutdown" not in str(error):  # else a thread has outlived the main one
                    raise
            work()
            _finish(helpers)
        except BaseException as error:  # Ctrl-C while waiting
            fail(error)
            _finish(helpers)
        if failures:
            self._abandoned = False
            interrupts = [error for error in failures if isinstance(error, KeyboardInterrupt)]
            raise (interrupts or failures)[0]
        return results


def _finish(helpers: Sequence[Future[None]]) -> None:
    for helper in helpers:
        helper.cancel()  # succeeds only if it has not started
        while not helper.done():
            try:
                helper.result(timeout=0.1)  # Windows delivers Ctrl-C only between waits
            except TimeoutError:
                continue


def split(count: int, n_threads: int, *, at_most: int, multiple: int = 1) -> list[slice]:
    """Cut range(count) into near-equal pieces, about as many for each thread."""
    if 0 < count <= at_most and n_threads == 1:
        return [slice(0, count)]
    n_pieces = n_threads * max(1, math.ceil(count / (at_most * n_threads)))
    size = max(1, math.ceil(count / (n_pieces * multiple))) * multiple
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
