"""One fold's problems, solved at a rising C, with their scores on the held-out rows."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Precision, Vector
from widemargin.compute.threads import Workers
from widemargin.dual.optimum import Optimum
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.seam import BoundRows, Kernel
from widemargin.solution import Solution
from widemargin.training.batch import Task, solve_all

# Held-out scores are found in float32 if the tolerance is this many times its typical error.
_CLEAR_OF_NOISE = 10


class Problem(NamedTuple):
    """A problem on some of the training rows, at any C."""

    rows: Indices
    formulate: Callable[[float], DualProblem]


class Path:
    """Each solve starts from the last. The kernel's rows are the training rows, then the rest."""

    def __init__(
        self, kernel: Kernel, n_training: int, problems: Sequence[Problem], cache_bytes: float
    ) -> None:
        self._whole, self._problems, self._cache_bytes = kernel, problems, cache_bytes
        self._training = kernel.subset(np.arange(n_training))
        if len(problems) == 1 and len(problems[0].rows) == n_training:
            self._training = self._training.cached(cache_bytes)
        self._held = np.arange(n_training, kernel.n_rows)
        self._noise = kernel.noise(np.float32)
        self._optima: dict[int, Optimum] = {}
        self._unsettled, self._unscored = list(range(len(problems))), set[int]()
        self._scores = np.zeros((len(problems), len(self._held)))

    @property
    def is_settled(self) -> bool:
        """Whether a larger C would change nothing."""
        return not self._unsettled

    def advance(self, C: float, settings: Settings, workers: Workers) -> list[Solution]:
        """Solve at a C that is no smaller than the last, and report on what had to be solved."""
        moving, tasks = self._unsettled, []
        for index in moving:
            (rows, formulate), last = self._problems[index], self._optima.get(index)
            tasks.append(Task(rows, partial(formulate, C), last.checkpoint if last else None))
        results = solve_all(tasks, self._training, settings, workers, every_row=True)
        self._optima.update(zip(moving, (each.optimum for each in results), strict=True))
        self._unsettled = [index for index in moving if not _is_settled(self._optima[index])]
        self._unscored.update(moving)
        return [each.optimum.solution for each in results]

    def held_out_scores(self, tol: float, workers: Workers) -> Matrix:
        """Return a row for each held-out row, and a column for each problem."""
        untimed = workers.share(workers.n_threads, math.inf)
        bound: dict[Precision, BoundRows] = {}
        for index in self._unscored:
            optimum = self._optima[index]
            support = optimum.coefficients.nonzero()[0]
            columns, weights = self._problems[index].rows[support], optimum.coefficients[support]
            precision = _precision_for(self._noise[columns] * weights, tol)
            if precision not in bound:
                bound[precision] = self._whole.bind(
                    self._held, precision, untimed, keep_bytes=self._cache_bytes
                )
            self._scores[index] = bound[precision].accumulate(columns, weights) + optimum.intercept
        self._unscored.clear()
        if not np.isfinite(self._scores).all():
            raise KernelOverflowError
        return self._scores.T


def _precision_for(errors: Vector, tol: float) -> Precision:
    with np.errstate(over="ignore"):
        return np.float32 if _CLEAR_OF_NOISE**2 * np.square(errors).sum() < tol**2 else np.float64


def _is_settled(optimum: Optimum) -> bool:
    """An optimum that touches no bound is still one when the bounds move out."""
    coefficients, capacity = optimum.checkpoint.coefficients, optimum.checkpoint.capacity
    is_solved = optimum.solution.status in ("optimal", "stationary")
    return is_solved and bool((np.abs(coefficients) < capacity).all())
