"""Checks of parameters and input that are particular to the kernel estimators."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils._param_validation import Hidden, Interval, StrOptions

from widemargin.arrays import Samples
from widemargin.estimators.validation import CONSTRAINTS, check_matrix
from widemargin.kernels.functions import KERNEL_NAMES

_CONSTRAINTS: dict[str, list[Any]] = {
    **CONSTRAINTS,
    "nu": [Interval(Real, 0, 1, closed="right")],
    "kernel": [StrOptions({*KERNEL_NAMES, "precomputed"}), callable],
    "degree": [Interval(Integral, 0, None, closed="left")],
    "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
    "coef0": [Interval(Real, None, None, closed="neither")],
    "shrinking": ["boolean"],
    "cache_size": [Interval(Real, 0, None, closed="neither")],
    "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
    "decision_function_shape": [StrOptions({"ovr", "ovo"})],
    "multi_class": [StrOptions({"ovr", "ovo"})],
    "break_ties": ["boolean"],
}
_SHARED = (
    *("kernel", "degree", "gamma", "coef0", "tol", "shrinking", "cache_size", "verbose"),
    *("max_iter", "max_time", "n_jobs", "warm_start"),
)


def constraints(*own: str) -> dict[str, list[Any]]:
    """Return the constraints on the shared parameters and on an estimator's own."""
    return {name: _CONSTRAINTS[name] for name in (*_SHARED, *own)}


def check_samples(estimator: BaseEstimator, X: Any, *, reset: bool) -> Samples:
    """Return X in the form that the estimator's kernel reads."""
    if callable(estimator.kernel):
        # Anything that the callable understands, and that rows can be taken from.
        if sparse.issparse(X):
            return X.tocsr()
        if isinstance(X, list | tuple) and _is_numeric_table(X):
            return np.asarray(X)
        return X
    if estimator.kernel == "precomputed":
        if sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported. Pass X.toarray().")
        if not reset:
            _check_precomputed_width(estimator, X)
    X = check_matrix(estimator, X, reset=reset)
    if reset and estimator.kernel == "precomputed":
        _check_square(X)
    return X


def _is_numeric_table(X: list[Any] | tuple[Any, ...]) -> bool:
    try:
        table = np.asarray(X[:1] if X and isinstance(X[0], str) else X)
    except ValueError:  # ragged
        return False
    return table.ndim == 2 and table.dtype.kind in "biuf"


def _check_precomputed_width(estimator: BaseEstimator, X: Any) -> None:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2 and shape[1] != estimator.n_features_in_:
        assert_all_finite(X, input_name="X")  # scikit-learn reports that first
        raise ValueError(
            f"X has {shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input: a precomputed kernel needs one "
            "column for each training sample. Pass kernel(X_test, X_train)."
        )


def _check_square(matrix: Samples) -> None:
    n_rows, n_columns = matrix.shape
    if n_rows != n_columns:
        raise ValueError(
            f"Precomputed matrix must be a square matrix. Input is a {n_rows}x{n_columns} "
            "matrix. Pass kernel(X_train, X_train), or choose another kernel."
        )
