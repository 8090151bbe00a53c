"""OneClassSVM."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.cluster.collections import gathers_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.dual import formulations
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.kernel_validation import check_samples, constraints
from widemargin.estimators.single_problem import SingleProblemMachine
from widemargin.estimators.validation import check_weights
from widemargin.kernels.stored import KernelCallable


def _choose(scores: Matrix) -> tuple[Indices, Vector]:
    return np.where(scores[:, 0] >= 0, 1, -1).astype(np.intp), np.abs(scores[:, 0])


@with_shared_docs
class OneClassSVM(OutlierMixin, SingleProblemMachine):
    """Outlier detection by a boundary round the data, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training samples is flagged, and at least this share are
        support vectors. Samples on the boundary count as inliers.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `decision_function` is `score_samples` less this. It equals `-intercept_`.
    {attributes}

    Examples
    --------
    >>> from widemargin import OneClassSVM
    >>> OneClassSVM(nu=0.1, gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]])
    array([ 1, -1])
    """

    _parameter_constraints = constraints("nu")

    def __init__(
        self,
        *,
        nu: float = 0.5,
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

    @gathers_dask
    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the boundary.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their (n_samples, n_samples) kernel matrix.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            X = check_samples(self, X, reset=True)
            weights = check_weights(sample_weight, X)
            optimum = self._fit_problem(
                X,
                np.zeros(len(weights)),
                weights,
                workers,
                cost=1.0,
                formulate=lambda _, costs: formulations.one_class(costs, self.nu),
            )
            self.intercept_ += optimum.boundary_spread
            self.offset_ = -self.intercept_
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Indices:
        """Return 1 for each inlier and -1 for each outlier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their kernel with the training samples.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The verdicts.
        """
        return self._in_batches(X, partial(self._decide, choose=_choose))

    @lazy_on_dask
    def decision_function(self, X: Any) -> Vector:
        """Return each sample's score, which is negative outside the boundary.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            The scores.
        """
        return self._in_batches(X, self._scores)[:, 0]

    @lazy_on_dask
    def score_samples(self, X: Any) -> Vector:
        """Return `decision_function` plus `offset_`: the weighted sum of kernel values.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            The scores.
        """
        return np.asarray(self.decision_function(X) + self.offset_)
