"""LandmarkFeatures."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Matrix
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.landmark.parameters import (
    SHARED_CONSTRAINTS,
    check_landmarks,
    find_landmarks,
    fitted_function,
    resolve_gamma,
    with_landmark_docs,
)
from widemargin.estimators.partitioned import read_training
from widemargin.estimators.validation import check_matrix
from widemargin.kernels.functions import KERNEL_NAMES
from widemargin.landmarks.similarities import kernel_matrix


@with_landmark_docs
class LandmarkFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Replaces each row by its kernel similarity to each landmark.

    The values are raw: with "rbf", 1 on a landmark and near 0 far from it. A linear model on
    them draws a curved boundary. To fit that model, `LandmarkSVC` is faster, and has the SVM's
    own penalty.

    Parameters
    ----------
    {landmarks}
    selection : {"random", "kmeans"}, default="random"
        Whether landmarks are rows of X, or the centres of a sample's clusters. Given points
        ignore it.
    kernel : {"rbf", "laplacian", "poly", "sigmoid", "linear"}, default="rbf"
        As in `SVC`.
    {kernel_parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from widemargin import LandmarkFeatures
    >>> X = [[0, 0], [1, 0], [9, 9]]
    >>> LandmarkFeatures([[0, 0], [2, 0]], sigma=1).fit_transform(X).round(2)
    array([[1.  , 0.14],
           [0.61, 0.61],
           [0.  , 0.  ]])
    """

    _parameter_constraints = {  # noqa: RUF012
        **SHARED_CONSTRAINTS,
        "selection": [StrOptions({"random", "kmeans"})],
        "kernel": [StrOptions(set(KERNEL_NAMES))],
    }

    def __init__(
        self,
        landmarks: Any = 1000,
        *,
        selection: str = "random",
        kernel: str = "rbf",
        gamma: str | float = "scale",
        sigma: float | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "landmarks_")

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the landmarks.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        self._validate_params()
        workers = Workers(count_threads(self.n_jobs))
        rows = read_training(self, X, None, sample_weight).rows
        self.gamma_ = resolve_gamma(self, rows, workers)
        self.landmarks_ = find_landmarks(self, rows, workers)
        return self

    @property
    def _n_features_out(self) -> int:
        return int(self.landmarks_.shape[0])

    @lazy_on_dask
    def transform(self, X: Any) -> Matrix:
        """Return the similarities.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        similarities : ndarray of shape (n_samples, n_landmarks)
            K(X, landmarks_), in float64.
        """
        check_is_fitted(self)
        check_landmarks(self)
        X, workers = check_matrix(self, X, reset=False), Workers(count_threads(self.n_jobs))
        function = fitted_function(self)
        values = kernel_matrix(function, X, self.landmarks_, workers)
        if not function.is_distance and not np.isfinite(values).all():
            raise ValueError("Kernel values overflow on X. Scale it, or lower gamma or degree.")
        return values
