"""One fold's problems, solved at a rising C, with their scores on the held-out rows."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Precision
from widemargin.compute.threads import Workers, split
from widemargin.dual.optimum import Optimum
from widemargin.dual.settings import Settings
from widemargin.dual.start import Checkpoint
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.seam import Kernel
from widemargin.training.batch import Task, solve_all
from widemargin.tuning.held_out import Model, evaluate
from widemargin.tuning.pair_groups import PairGroups
from widemargin.tuning.problems import Problems
from widemargin.tuning.stored import StoredProblems
from widemargin.tuning.trials import worst_status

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
        """With `storage`, problems are solved on the stored matrix for as long as that works."""
        self._whole, self._problems, self._settings = kernel, problems, settings
        self._training = kernel.subset(np.arange(len(problems.order)))
        self._storage = storage if kernel.is_semidefinite else None
        self._stored: StoredProblems | PairGroups | None = None
        # By problem: where those that go to the solver start, and what it has found.
        self._starts: dict[int, Checkpoint | None] = dict.fromkeys(range(len(problems.each)))
        self._models: dict[int, Model] = {}

    @property
    def is_settled(self) -> bool:
        """Whether a larger C would change nothing."""
        return not self._starts and not (self._stored and self._stored.moving)

    def advance(self, Cs: Sequence[float], workers: Workers) -> tuple[str, int]:
        """Solve at the first of the Cs to come. Return the status and the steps taken."""
        n_steps, problems, C = self._advance_stored(Cs, workers), self._problems.each, Cs[0]
        if not self._starts:
            return "optimal", n_steps
        tasks = [
            Task(problems[index].rows, partial(problems[index].formulate, C), start)
            for index, start in self._starts.items()
        ]
        if not self._stored and len(problems) == 1 and len(tasks[0].rows) == self._training.n_rows:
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

    def _advance_stored(self, Cs: Sequence[float], workers: Workers) -> int:
        finite = [C for C in Cs if math.isfinite(C)]
        if self._storage and finite:
            precision, tol, is_whole = self._storage
            if is_whole:
                self._stored = StoredProblems(self._whole, self._problems, precision, tol)
            else:
                self._stored = PairGroups(self._training, self._problems, precision, tol)
            self._storage, self._starts = None, {}
        if self._stored is None or not self._stored.moving:
            return 0
        if not finite:  # the hard margin is another kind of problem
            self._starts.update(dict.fromkeys(self._stored.moving))
            return 0
        n_steps, unsolved, models = self._stored.advance(finite, workers)
        self._starts.update(unsolved)
        self._models.update(models)
        if len(self._starts) == len(self._problems.each):
            self._stored = None
        return n_steps

    def held_out_scores(self, workers: Workers) -> Iterator[Matrix]:
        """Yield the scores of some held-out rows at a time, with a column for each problem."""
        n_training, n_problems = self._training.n_rows, len(self._problems.each)
        held, models = np.arange(n_training, self._whole.n_rows), list(self._models.values())
        untimed, tol = workers.share(workers.n_threads, math.inf), self._settings.tol
        for piece in split(len(held), 1, at_most=1 + _SCORES_AT_ONCE // n_problems):
            untimed.check()
            if isinstance(self._stored, StoredProblems):
                scores = self._stored.held_out_scores(piece)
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
