"""Recognises input that has nothing wrong with it.

scikit-learn's checks take longer than a small fit or a one-row prediction. So they are kept for
what is not recognised here, and every error and warning about input is still theirs.
"""

import math
import sys
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Samples

# These are read as they are. Anything else is converted to the first.
DTYPES = [np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8, np.uint16]
_DTYPES = frozenset(map(np.dtype, DTYPES))


def _is_from_pandas(value: Any, name: str) -> bool:
    return type(value) is getattr(sys.modules.get("pandas"), name, None)


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def is_finite(values: Array) -> bool:
    """False for NaN and infinity, and for values so large that their sum overflows."""
    if values.dtype.kind != "f":
        return True
    with np.errstate(over="ignore", invalid="ignore"):
        return math.isfinite(values.sum())


def plain_matrix(X: Any) -> Samples | None:
    """Return X as an array or CSR matrix of one of DTYPES, which may not be finite."""
    if _is_from_pandas(X, "DataFrame"):
        dtypes = set(X.dtypes.tolist())
        if not (dtypes and all(map(_is_numeric, dtypes))):
            return None
        dtype = np.result_type(*dtypes)
        X = X.to_numpy(dtype if dtype in _DTYPES else np.float64)
    elif type(X) is list:
        try:
            X = np.asarray(X)
        except (TypeError, ValueError):
            return None
        X = X.astype(np.float64, copy=False) if _is_numeric(X.dtype) else X
    elif type(X) not in (np.ndarray, sparse.csr_array, sparse.csr_matrix):
        return None
    return X if X.ndim == 2 and all(X.shape) and X.dtype in _DTYPES else None


def has_fitted_features(estimator: Any, X: Any, n_features: int) -> bool:
    """Whether a plain X has the number of columns, and the names if any, that the fit saw."""
    fitted = vars(estimator)
    if fitted.get("n_features_in_") != n_features:
        return False
    if _is_from_pandas(X, "DataFrame") and "feature_names_in_" in fitted:
        return bool(X.columns.tolist() == list(fitted["feature_names_in_"]))
    return not hasattr(X, "columns") and "feature_names_in_" not in fitted


def plain_vector(y: Any, n_samples: int) -> Array | None:
    """Return y as a finite array of numbers or text, with one for each sample."""
    if _is_from_pandas(y, "Series") and _is_numeric(y.dtype):
        y = y.to_numpy()
    if type(y) is not np.ndarray or y.shape != (n_samples,) or y.dtype.kind not in "biufU":
        return None
    return np.ascontiguousarray(y) if is_finite(y) else None
