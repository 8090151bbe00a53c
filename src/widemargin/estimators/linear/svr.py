"""LinearSVR."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import StrOptions

from widemargin.arrays import Matrix, Vector
from widemargin.cluster.collections import is_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.estimators.linear.base import SHARED_CONSTRAINTS, UNUSED_CONSTRAINTS, LinearMachine
from widemargin.estimators.linear.docstrings import with_linear_docs
from widemargin.estimators.linear.partitions import solve_on_partitions
from widemargin.estimators.partitioned import read_training
from widemargin.estimators.scoring import Regressor
from widemargin.estimators.validation import (
    CONSTRAINTS,
    check_matrix,
    check_numeric_targets,
    check_weights,
)
from widemargin.linear.design import Design
from widemargin.linear.losses import REGRESSION_LOSSES
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.training.summed import Goal


@with_linear_docs
class LinearSVR(Regressor, LinearMachine):
    """Linear support vector regression, in place of `sklearn.svm.LinearSVR`.

    It minimises C * sum(loss) + |w|^2 / 2, however the features and targets are scaled.

    Parameters
    ----------
    epsilon : float, default=0.0
        The half-width of the tube, within which errors cost nothing.
    C : float, default=1.0
        The cost of each unit of loss.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        The distance from the tube, which is the loss of `SVR`, or its square.
    {intercept_parameters}
    {solver_parameters}
    {unused_parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights of the features.
    intercept_ : ndarray of shape (1,)
        The constant term.
    {attributes}

    Examples
    --------
    >>> from widemargin import LinearSVR
    >>> model = LinearSVR().fit([[0], [1], [2], [3], [4]], [1000, 1001, 1002, 1003, 2000])
    >>> model.coef_, model.intercept_
    (array([1.]), array([1000.]))
    """

    _parameter_constraints = {  # noqa: RUF012
        **SHARED_CONSTRAINTS,
        **UNUSED_CONSTRAINTS,
        "epsilon": CONSTRAINTS["epsilon"],
        "loss": [StrOptions(set(REGRESSION_LOSSES))],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            loss = REGRESSION_LOSSES[self.loss]._replace(epsilon=float(self.epsilon))
            penalty = Penalty(0.0, 1.0, int(self._spares_intercept))
            if is_dask(X):
                rows, goal = read_training(self, X, y, sample_weight).rows, Goal(np.array([self.C]))
                self._keep(solve_on_partitions(self, rows, [goal], loss, penalty, workers))
                return self
            X = check_matrix(self, X, reset=True, finite=False)
            targets, weights = check_numeric_targets(self, y, X), check_weights(sample_weight, X)
            [start] = self._earlier(1, X.shape[1])

            def solve(_: int, design: Design, run: Run) -> Result:
                return self._solve(
                    LinearProblem(design, targets, weights, loss, penalty), run, start
                )

            weights *= self.C
            with self._batch(X, weights, workers) as batch:
                self._keep(batch.run(1, solve))
        return self

    def _set_coefficients(self, coef: Matrix, intercept: Vector) -> None:
        super()._set_coefficients(coef[0], intercept)

    @lazy_on_dask
    def predict(self, X: Any) -> Vector:
        """Return the predicted target of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predictions.
        """
        return self._scores(X)[:, 0]
