"""Checks of parameters and input that every kernel estimator shares."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils._param_validation import Hidden, Interval, StrOptions
from sklearn.utils.validation import (
    _check_sample_weight,
    _check_y,
    _num_samples,
    check_consistent_length,
    validate_data,
)

from widemargin.arrays import Array, Samples, Vector
from widemargin.kernels.functions import KERNEL_NAMES

# These are read as they are. Anything else is converted to the first.
_DTYPES = [np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8, np.uint16]

_CONSTRAINTS: dict[str, list[Any]] = {
    "C": [Interval(Real, 0, None, closed="right")],
    "nu": [Interval(Real, 0, 1, closed="right")],
    "epsilon": [Interval(Real, 0, None, closed="left")],
    "kernel": [StrOptions({*KERNEL_NAMES, "precomputed"}), callable],
    "degree": [Interval(Integral, 0, None, closed="left")],
    "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
    "coef0": [Interval(Real, None, None, closed="neither")],
    "tol": [Interval(Real, 0, None, closed="neither")],
    "shrinking": ["boolean"],
    "cache_size": [Interval(Real, 0, None, closed="neither")],
    "verbose": ["verbose"],
    "max_iter": [Interval(Integral, -1, None, closed="left")],
    "max_time": [None, Interval(Real, 0, None, closed="right")],
    "n_jobs": [
        None,
        Interval(Integral, 1, None, closed="left"),
        Interval(Integral, None, -1, closed="right"),
    ],
    "warm_start": ["boolean"],
    "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
    "class_weight": [StrOptions({"balanced"}), dict, None],
    "decision_function_shape": [StrOptions({"ovr", "ovo"})],
    "multi_class": [StrOptions({"ovr", "ovo"})],
    "break_ties": ["boolean"],
    "random_state": ["random_state"],
}
_SHARED = (
    *("kernel", "degree", "gamma", "coef0", "tol", "shrinking", "cache_size", "verbose"),
    *("max_iter", "max_time", "n_jobs", "warm_start"),
)


def constraints(*own: str) -> dict[str, list[Any]]:
    """Return the constraints on the shared parameters and on an estimator's own."""
    return {name: _CONSTRAINTS[name] for name in (*_SHARED, *own)}


def check_samples(estimator: BaseEstimator, X: Any, *, reset: bool) -> Samples:
    """Return X as a finite array or canonical CSR matrix. The caller's is never changed."""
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
    X = validate_data(estimator, X, accept_sparse="csr", dtype=_DTYPES, order="C", reset=reset)
    if sparse.issparse(X):
        X = type(X)(X)  # shares the arrays, but the checks below then leave the caller's alone
        X.check_format(full_check=True)  # compiled code trusts the indices
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    elif reset and estimator.kernel == "precomputed":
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


def check_targets(estimator: BaseEstimator, y: Any, X: Samples) -> Array:
    """Return y as a finite vector with one entry for each sample."""
    if y is None:
        raise ValueError(
            f"This {type(estimator).__name__} estimator requires y to be passed, "
            "but the target y is None."
        )
    targets = _check_y(y, estimator=estimator)
    check_consistent_length(X, targets)
    return np.asarray(targets)


def check_weights(sample_weight: Any, X: Samples) -> Vector:
    """Return one weight for each sample. Negative weights count as zero, as in LIBSVM."""
    n_samples = _num_samples(X)
    if sample_weight is None:
        return np.ones(n_samples)
    weights = _check_sample_weight(
        sample_weight, np.empty(n_samples), dtype=np.float64, allow_all_zero_weights=True
    )
    if np.any(weights > 0):
        return np.asarray(np.maximum(weights, 0.0))
    raise ValueError(
        "Invalid input - all samples have zero or negative weights. Sample weights must "
        "contain at least one non-zero number."
    )
