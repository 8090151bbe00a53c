"""Arranges the solves of a linear model: side by side, and within one time limit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from widemargin.arrays import Samples
from widemargin.compute.blas import serial_blas
from widemargin.compute.rows import DenseRows, Rows, as_rows, to_sparse
from widemargin.compute.threads import Workers
from widemargin.linear.design import Design
from widemargin.linear.run import Run
from widemargin.training.progress import Progress

Outcome = TypeVar("Outcome")

# A dense matrix is copied into sparse form if that takes at most this share of its bytes.
_SPARSE_SHARE = 0.2
_LEAST_COPIED_VALUES, _SAMPLED_ROWS = 2**15, 64
# If a pass costs less, a problem's time is mostly Python's, which threads fight over.
_LEAST_COST_ABREAST = 3e5


def compact_rows(X: Samples, workers: Workers) -> Rows:
    """Return the rows in the form that is quickest to pass over."""
    rows = as_rows(X)
    if not isinstance(rows, DenseRows) or X.size < _LEAST_COPIED_VALUES:
        return rows
    sample = X[np.linspace(0, len(X) - 1, _SAMPLED_ROWS).astype(np.intp)]
    if np.count_nonzero(sample) * (X.itemsize + 4) > _SPARSE_SHARE * sample.nbytes:
        return rows
    return to_sparse(rows, np.arange(len(X)), workers)


@dataclass(frozen=True)
class Batch:
    """What all the problems of one fit share."""

    design: Design
    max_iter: float
    workers: Workers
    progress: Progress | None

    def run(self, n_problems: int, solve: Callable[[int, Design, Run], Outcome]) -> list[Outcome]:
        """Call solve(index, design, run) for each problem, with its share of threads and time."""
        return run_each(
            n_problems,
            lambda index, workers, run: solve(index, self.design.with_workers(workers), run),
            self.max_iter,
            self.workers,
            self.progress,
            most_abreast=n_problems if self.design.pass_cost >= _LEAST_COST_ABREAST else 1,
        )


def run_each(
    n_problems: int,
    solve: Callable[[int, Workers, Run], Outcome],
    max_iter: float,
    workers: Workers,
    progress: Progress | None,
    *,
    most_abreast: int = 1,
) -> list[Outcome]:
    """Call solve(index, workers, run) for each problem: side by side, or in turn."""
    n_threads = workers.n_threads
    n_abreast = min(n_threads, n_problems, most_abreast)
    crew = workers.share(n_abreast, math.inf)

    def run_one(index: int) -> Outcome:
        share, now = min(1.0, n_abreast / (n_problems - index)), time.monotonic()
        report = progress.reporter(1 / n_problems) if progress else None
        run = Run(max_iter, now + share * (workers.deadline - now), report)
        with np.errstate(over="ignore", invalid="ignore"):  # the objective shows overflow
            return solve(index, crew.share(n_threads // n_abreast, math.inf), run)

    with serial_blas():
        return crew.map(run_one, range(n_problems))
