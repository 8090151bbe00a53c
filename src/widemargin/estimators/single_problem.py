"""What the estimators with only one problem share."""

from collections.abc import Callable
from functools import partial

import numpy as np

from widemargin.arrays import Samples, Vector
from widemargin.compute.threads import Workers
from widemargin.dual.optimum import Optimum
from widemargin.dual.problem import DualProblem
from widemargin.estimators.base import KernelMachine, Outcome
from widemargin.training.batch import Task


class SingleProblemMachine(KernelMachine):
    """Base of the regressors and the outlier detector."""

    def _fit_problem(
        self,
        X: Samples,
        targets: Vector,
        weights: Vector,
        workers: Workers,
        *,
        cost: float,
        formulate: Callable[[Vector, Vector], DualProblem],
    ) -> Optimum:
        """Solve formulate(targets, costs) on the distinct rows, and keep the model."""
        job = self._prepare(X, targets, weights, workers)
        n_rows, costs = len(job.distinct), cost * job.distinct.weights
        task = Task(np.arange(n_rows), partial(formulate, job.distinct.targets, costs))
        [solved] = self._solve(job, [task])
        outcome = Outcome.of(job, solved, np.full(n_rows, cost))
        self._keep(X, [outcome], np.zeros(len(targets), np.intp))
        self.n_iter_ = int(outcome.solution.n_iter)
        return solved.optimum
