"""Checks of parameters and input that every estimator shares."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import (
    _check_sample_weight,
    _check_y,
    _num_samples,
    check_consistent_length,
    validate_data,
)

from widemargin.arrays import Array, Samples, Vector
from widemargin.compute.storage import in_row_order, is_canonical
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.plain import (
    DTYPES,
    has_fitted_features,
    is_finite,
    plain_matrix,
    plain_vector,
)

CONSTRAINTS: dict[str, list[Any]] = {
    "C": [Interval(Real, 0, None, closed="right")],
    "epsilon": [Interval(Real, 0, None, closed="left")],
    "tol": [Interval(Real, 0, None, closed="neither")],
    "verbose": ["verbose"],
    "max_iter": [Interval(Integral, -1, None, closed="left")],
    "max_time": [None, Interval(Real, 0, None, closed="right")],
    "n_jobs": [
        None,
        Interval(Integral, 1, None, closed="left"),
        Interval(Integral, None, -1, closed="right"),
    ],
    "warm_start": ["boolean"],
    "class_weight": [StrOptions({"balanced"}), dict, None],
    "random_state": ["random_state"],
}


def check_matrix(
    estimator: BaseEstimator, X: Any, *, reset: bool, finite: bool = True, by_rows: bool = True
) -> Samples:
    """Return X as a finite array or canonical CSR matrix. The caller's is never changed.

    `finite=False` saves a pass over X, for a caller whose own first pass shows NaN and inf.
    `by_rows=False` saves a copy, for one that reads arrays in any order.
    """
    matrix = plain_matrix(X)
    if matrix is None or (finite and not is_finite(_values(matrix))):
        matrix = validate_data(
            estimator, X, accept_sparse="csr", dtype=DTYPES, reset=reset, ensure_all_finite=finite
        )
    elif reset and not hasattr(X, "columns"):
        estimator.n_features_in_ = matrix.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    elif reset or not has_fitted_features(estimator, X, matrix.shape[1]):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    if not isinstance(matrix, np.ndarray):
        return matrix if is_canonical(matrix) else _made_canonical(matrix)
    if matrix.flags.c_contiguous or not by_rows:
        return matrix
    return in_row_order(matrix, Workers(count_threads(getattr(estimator, "n_jobs", None))))


def _values(X: Samples) -> Array:
    return X if isinstance(X, np.ndarray) else np.asarray(X.data)


def _made_canonical(X: Samples) -> Samples:
    X = type(X)(X, copy=True)
    X.check_format(full_check=True)  # compiled code trusts the indices
    X.sum_duplicates()
    return X


def check_targets(estimator: BaseEstimator, y: Any, X: Samples) -> Array:
    """Return y as a finite vector with one entry for each sample."""
    if y is None:
        raise ValueError(
            f"This {type(estimator).__name__} estimator requires y to be passed, "
            "but the target y is None."
        )
    if (targets := plain_vector(y, _num_samples(X))) is not None:
        return targets
    targets = _check_y(y, estimator=estimator)
    check_consistent_length(X, targets)
    return np.asarray(targets)


def check_numeric_targets(estimator: BaseEstimator, y: Any, X: Samples) -> Vector:
    """Return y as a new vector of finite floats."""
    targets = check_targets(estimator, y, X).astype(np.float64)
    if not is_finite(targets):  # objects may have become NaN
        assert_all_finite(targets, input_name="y")
    return targets


def check_weights(sample_weight: Any, X: Samples) -> Vector:
    """Return one weight for each sample. Negative weights count as zero, as in LIBSVM."""
    n_samples = _num_samples(X)
    if sample_weight is None:
        return np.ones(n_samples)
    weights = plain_vector(sample_weight, n_samples)
    if weights is None or weights.dtype != np.float64:
        weights = _check_sample_weight(
            sample_weight, np.empty(n_samples), dtype=np.float64, allow_all_zero_weights=True
        )
    if np.any(weights > 0):
        return np.asarray(np.maximum(weights, 0.0))
    raise ValueError(
        "Invalid input - all samples have zero or negative weights. Sample weights must "
        "contain at least one non-zero number."
    )
