"""One fold's problems, solved at a rising C, with their scores on the held-out rows."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Precision
from widemargin.compute.threads import Workers, split
from widemargin.dual.optimum import Optimum
from widemargin.dual.settings import UNLIMITED, Settings
from widemargin.dual.start import Checkpoint
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.seam import Kernel
from widemargin.training.batch import Task, solve_all
from widemargin.tuning.held_out import Model, evaluate
from widemargin.tuning.linear_path import LinearProblems
from widemargin.tuning.pair_groups import PairGroups
from widemargin.tuning.problems import Problems
from widemargin.tuning.stored import StoredProblems
from widemargin.tuning.trials import worst_status

Shortcut = StoredProblems | PairGroups | LinearProblems

_SCORES_AT_ONCE = 2**20
_CLEAR_OF_BOUND = 1 - 1e-6  # an interior point method stops just short of a bound


class Storage(NamedTuple):
    """How to store a kernel matrix, and how far to solve on it."""

    precision: Precision
    tol: float
    is_whole: bool = True  # otherwise a few classes at a time


class Path:
    """Each solve starts from the last. The kernel's rows are the training rows, then the rest."""

    def __init__(
        self, kernel: Kernel, problems: Problems, settings: Settings, storage: Storage | None
    ) -> None:
        """Problems take a shortcut for as long as that works, and then the whole solver."""
        self._whole, self._problems, self._settings = kernel, problems, settings
        self._training = kernel.subset(np.arange(len(problems.order)))
        self._shortcut = self._find_shortcut(storage)
        # By problem: where those that go to the solver start, and what it has found.
        self._starts: dict[int, Checkpoint | None] = {}
        self._models: dict[int, Model] = {}
        if self._shortcut is None:
            self._starts = dict.fromkeys(range(len(problems.each)))

    def _find_shortcut(self, storage: Storage | None) -> Shortcut | None:
        kernel, problems, settings = self._whole, self._problems, self._settings
        if not kernel.is_semidefinite:
            return None
        if storage and storage.is_whole:
            return StoredProblems(kernel, problems, storage.precision, storage.tol)
        if storage:
            return PairGroups(self._training, problems, storage.precision, storage.tol)
        if settings.max_iter == UNLIMITED:  # or it would count pair updates
            return LinearProblems.pose(kernel, problems, settings.tol)
        return None

    @property
    def is_settled(self) -> bool:
        """Whether a larger C would change nothing."""
        return not self._starts and not (self._shortcut and self._shortcut.moving)

    def advance(self, Cs: Sequence[float], workers: Workers) -> tuple[str, int]:
        """Solve at the first of the Cs to come. Return the status and the steps taken."""
        n_steps, problems, C = self._take_shortcut(Cs, workers), self._problems.each, Cs[0]
        if not self._starts:
            return "optimal", n_steps
        tasks = [
            Task(problems[index].rows, partial(problems[index].formulate, C), start)
            for index, start in self._starts.items()
        ]
        is_alone = len(problems) == 1 and len(tasks[0].rows) == self._training.n_rows
        if is_alone and not self._shortcut:
            self._training = self._training.cached(self._settings.cache_bytes)  # for every C
        results = solve_all(tasks, self._training, self._settings, workers, every_row=True)
        for index, (rows, optimum) in zip(list(self._starts), results, strict=True):
            support = optimum.coefficients.nonzero()[0]
            self._models[index] = Model(
                rows[support], optimum.coefficients[support], optimum.intercept
            )
            if _is_settled(optimum):
                del self._starts[index]
            elif self._whole.is_semidefinite:  # or the start would choose among local optima
                self._starts[index] = optimum.checkpoint
        solutions = [optimum.solution for _, optimum in results]
        n_steps += sum(solution.n_iter for solution in solutions)
        return worst_status(solution.status for solution in solutions), n_steps

    def _take_shortcut(self, Cs: Sequence[float], workers: Workers) -> int:
        finite = [C for C in Cs if math.isfinite(C)]
        if self._shortcut is None or not self._shortcut.moving:
            return 0
        if not finite:  # the hard margin is another kind of problem
            self._starts.update(dict.fromkeys(self._shortcut.moving))
            return 0
        n_steps, unsolved, models = self._shortcut.advance(finite, workers)
        if isinstance(self._shortcut, LinearProblems):
            self._starts, self._models = unsolved, {}
            return n_steps
        self._starts.update(unsolved)
        self._models.update(models)
        if len(self._starts) == len(self._problems.each):
            self._shortcut = None
        return n_steps

    def held_out_scores(self, workers: Workers) -> Iterator[Matrix]:
        """Yield the scores of some held-out rows at a time, with a column for each problem."""
        n_training, n_problems = self._training.n_rows, len(self._problems.each)
        held, models = np.arange(n_training, self._whole.n_rows), list(self._models.values())
        untimed, tol = workers.share(workers.n_threads, math.inf), self._settings.tol
        for piece in split(len(held), 1, at_most=1 + _SCORES_AT_ONCE // n_problems):
            untimed.check()
            if isinstance(self._shortcut, StoredProblems | LinearProblems):
                scores = self._shortcut.held_out_scores(piece)
            else:
                scores = np.empty((n_problems, len(held[piece])))
            if models:
                scores[list(self._models)] = evaluate(
                    models, self._whole, held[piece], tol, untimed
                )
            if not np.isfinite(scores).all():
                raise KernelOverflowError
            yield scores.T


def _is_settled(optimum: Optimum) -> bool:
    """An optimum that touches no bound is still one when the bounds move out."""
    sizes, capacity = np.abs(optimum.checkpoint.coefficients), optimum.checkpoint.capacity
    return optimum.solution.status == "optimal" and bool((sizes < _CLEAR_OF_BOUND * capacity).all())
