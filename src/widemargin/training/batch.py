"""Solves several problems on one kernel: side by side, and within one time limit."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from widemargin.arrays import Indices
from widemargin.cluster.spread import count_slots, spread
from widemargin.compute.threads import Workers
from widemargin.dual.optimum import Optimum
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.dual.start import Checkpoint
from widemargin.kernels.seam import Kernel
from widemargin.training.engines import solve
from widemargin.training.progress import Progress
from widemargin.training.small import is_small, solve_each

# If its kernel matrix costs less, a problem's time is mostly Python's, which threads fight over.
_LEAST_COST_ABREAST = 2e7


class Task(NamedTuple):
    """A problem on some rows of the kernel."""

    rows: Indices
    formulate: Callable[[], DualProblem]  # called late, since there may be thousands of tasks
    checkpoint: Checkpoint | None = None


class Solved(NamedTuple):
    """An optimum, and the rows of the kernel that its vectors describe."""

    rows: Indices
    optimum: Optimum

    @property
    def ran_out_of_time(self) -> bool:
        return self.optimum.solution.status == "max_time"

    def on_support(self) -> "Solved":
        """Forget the rows that are not support vectors."""
        whole, known = self.optimum, self.optimum.checkpoint
        support = whole.coefficients.nonzero()[0]
        checkpoint = Checkpoint(
            known.coefficients[support],
            known.capacity[support],
            known.levels,
            known.field[support],
            known.field_error,
        )
        kept = whole._replace(coefficients=whole.coefficients[support], checkpoint=checkpoint)
        return Solved(self.rows[support], kept)


def solve_all(
    tasks: Sequence[Task],
    kernel: Kernel,
    settings: Settings,
    workers: Workers,
    progress: Progress | None = None,
    *,
    every_row: bool = False,
) -> list[Solved]:
    """Return each task's optimum: on every row, or only on its support vectors.

    Under a deadline each task gets its share of the time that is left, so that none goes
    without a model. Those that ran out then resume with what the others did not use.
    """
    if len(tasks) > 1 and (n_slots := count_slots()):
        return _solve_on_cluster((tasks, kernel, settings, every_row), n_slots, workers, progress)
    results: dict[int, Solved] = {}
    sizes = [len(task.rows) for task in tasks]
    total = sum(sizes)
    reports = [progress.reporter(size / total) if progress else None for size in sizes]

    def run_pass(pending: list[int]) -> None:
        n_abreast = _count_abreast([sizes[index] for index in pending], kernel, workers.n_threads)
        shared = replace(settings, cache_bytes=settings.cache_bytes / n_abreast)
        unstarted = np.cumsum([sizes[index] for index in reversed(pending)])[::-1]

        def run(position: int) -> None:
            index, now = pending[position], time.monotonic()
            task, earlier = tasks[index], results[index].optimum if index in results else None
            share = min(1.0, n_abreast * sizes[index] / unstarted[position])
            own = each.until(now + share * (workers.deadline - now))
            spent = earlier.solution.n_iter if earlier else 0
            found = solve(
                task.formulate(),
                kernel if sizes[index] == kernel.n_rows else kernel.subset(task.rows),
                replace(shared, max_iter=settings.max_iter - spent, report=reports[index]),
                own,
                earlier.checkpoint if earlier else task.checkpoint,
            )
            if spent:
                n_iter = spent + found.solution.n_iter
                found = found._replace(solution=replace(found.solution, n_iter=n_iter))
            solved = Solved(task.rows, found)
            results[index] = solved if every_row or solved.ran_out_of_time else solved.on_support()
            # Problems can differ tenfold in time, so the last ones inherit the idle threads.
            n_running = min(n_abreast, len(pending) - next(finished))
            each.grow(workers.n_threads // max(n_running, 1))

        crew, finished = workers.share(n_abreast, math.inf), itertools.count(1)
        each = crew.share(workers.n_threads // n_abreast, math.inf)
        crew.map(run, range(len(pending)))

    small = [
        index
        for index, task in enumerate(tasks)
        if task.checkpoint is None and is_small(sizes[index], kernel)
    ]
    if small:
        rows, formulations, _ = zip(*(tasks[index] for index in small), strict=True)
        optima = solve_each(rows, formulations, kernel, settings, workers, every_row=every_row)
        for index, own_rows, optimum in zip(small, rows, optima, strict=True):
            if optimum:
                results[index] = Solved(own_rows[optimum[0]], optimum[1])
                if report := reports[index]:
                    report(0.0)

    pending = sorted(set(range(len(tasks))) - set(results), key=lambda at: (-sizes[at], at))
    while pending:
        run_pass(pending)
        unfinished = [index for index in pending if results[index].ran_out_of_time]
        pending = [] if workers.is_out_of_time else unfinished
    return [results[index] for index in range(len(tasks))]


_Job: TypeAlias = tuple[Sequence[Task], Kernel, Settings, bool]


def _solve_on_cluster(
    job: _Job, n_slots: int, workers: Workers, progress: Progress | None
) -> list[Solved]:
    """Deal the tasks, largest first, into a hand for each of the cluster's threads."""
    tasks = job[0]
    order = sorted(range(len(tasks)), key=lambda index: -len(tasks[index].rows))
    hands = [order[first::n_slots] for first in range(min(n_slots, len(tasks)))]
    found = spread(_solve_hand, job, hands, workers.deadline)
    results = dict(zip(itertools.chain(*hands), itertools.chain(*found), strict=True))
    if progress:
        progress.reporter(1.0)(0.0)
    return [results[index] for index in range(len(tasks))]


def _solve_hand(job: _Job, hand: list[int], workers: Workers) -> list[Solved]:
    tasks, kernel, settings, every_row = job
    return solve_all([tasks[at] for at in hand], kernel, settings, workers, every_row=every_row)


def _count_abreast(sizes: list[int], kernel: Kernel, n_threads: int) -> int:
    """Return how many problems to solve at once. They share the threads equally."""
    if sum(size**2 for size in sizes) * kernel.entry_cost < _LEAST_COST_ABREAST * len(sizes):
        return 1
    # Few enough that the threads all finish at about the same time.
    most = max(1, int(sum(sizes) / (1.5 * max(sizes))))
    return n_threads // math.ceil(n_threads / most)
