"""What the estimators with only one problem share."""

from collections.abc import Callable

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
        n_rows = len(job.distinct)
        task = Task(np.arange(n_rows), formulate(job.distinct.targets, cost * job.distinct.weights))
        [optimum] = self._solve(job, [task])
        outcome = Outcome.of(job, task, optimum, np.full(n_rows, cost))
        self._keep(X, [outcome], np.zeros(len(targets), np.intp))
        self.n_iter_ = int(optimum.solution.n_iter)
        return optimum
