"""SVR and NuSVR."""

import math
from typing import Any, Self

from numpy.typing import ArrayLike

from widemargin.arrays import Vector
from widemargin.cluster.collections import gathers_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.dual import formulations
from widemargin.dual.problem import DualProblem
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.kernel_validation import check_samples, constraints
from widemargin.estimators.scoring import Regressor
from widemargin.estimators.single_problem import SingleProblemMachine
from widemargin.estimators.validation import check_numeric_targets, check_weights
from widemargin.kernels.stored import KernelCallable


class KernelRegressor(Regressor, SingleProblemMachine):
    """Base of SVR and NuSVR, which differ only in the problem that they pose."""

    def _formulate(self, targets: Vector, costs: Vector) -> DualProblem:
        raise NotImplementedError

    @gathers_dask
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their (n_samples, n_samples) kernel matrix.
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
            X = check_samples(self, X, reset=True)
            targets = check_numeric_targets(self, y, X)
            weights = check_weights(sample_weight, X)
            self._fit_problem(
                X, targets, weights, workers, cost=float(self.C), formulate=self._formulate
            )
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Vector:
        """Return the predicted target of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their kernel with the training samples.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predictions.
        """
        return self._in_batches(X, self._scores)[:, 0]


@with_shared_docs
class SVR(KernelRegressor):
    """Support vector regression, in place of `sklearn.svm.SVR`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit by which a target lies outside the tube.
    epsilon : float, default=0.1
        The half-width of the tube, within which errors cost nothing.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from widemargin import SVR
    >>> model = SVR(kernel="linear", epsilon=0.5).fit([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 4])
    >>> model.coef_, model.predict([[2]])
    (array([[0.75]]), array([2.]))
    """

    _parameter_constraints = constraints("C", "epsilon")

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self, targets: Vector, costs: Vector) -> DualProblem:
        return formulations.epsilon_regression(targets, costs, self.epsilon)


@with_shared_docs
class NuSVR(KernelRegressor):
    """Support vector regression that finds its own tube, in place of `sklearn.svm.NuSVR`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the targets lies outside the tube, and at least this share
        are support vectors.
    C : float, default=1.0
        The cost of each unit by which a target lies outside the tube. It must be finite.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from widemargin import NuSVR
    >>> model = NuSVR(kernel="linear", C=10).fit([[0], [1], [2], [3], [4]], [0, 2, 4, 6, 8])
    >>> model.predict([[5]]).round(3)
    array([10.])
    """

    _parameter_constraints = constraints("nu", "C")

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self, targets: Vector, costs: Vector) -> DualProblem:
        if math.isinf(self.C):
            raise ValueError("NuSVR needs a finite C, since its coefficients add up to nu * C * n.")
        return formulations.nu_regression(targets, costs, self.nu)
