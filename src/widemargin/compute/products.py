"""X @ W.T in float64, with no converted copy of X."""

import numpy as np

from widemargin.arrays import Matrix, Samples
from widemargin.compute.rows import as_rows, dot_rows, short_runs
from widemargin.compute.threads import Workers, split

_VALUES_AT_ONCE = 2**17  # other dtypes are converted to float64 this many at a time, in the cache
_FEW_VALUES = 2**13  # NumPy has finished these before compiled code could be called


def linear_scores(X: Samples, weights: Matrix, workers: Workers) -> Matrix:
    """Return a column for each row of `weights`. X is an array or a canonical CSR matrix."""
    is_dense = isinstance(X, np.ndarray)
    if is_dense and X.size <= _FEW_VALUES:
        return np.asarray(X @ weights.T)
    if len(weights) == 1 and (not is_dense or X.flags.c_contiguous):
        rows, vector, scores = as_rows(X), np.array(weights[0]), np.empty(X.shape[0])
        workers.map(
            lambda run: dot_rows(rows, np.arange(run.start, run.stop), vector, scores[run]),
            short_runs(rows, len(scores)),
        )
        return scores[:, np.newaxis]
    if not is_dense or X.dtype == np.float64:
        return np.asarray(X @ weights.T)
    pieces = split(len(X), 1, at_most=1 + _VALUES_AT_ONCE // X.shape[1])
    return np.vstack([X[piece].astype(np.float64) @ weights.T for piece in pieces])
