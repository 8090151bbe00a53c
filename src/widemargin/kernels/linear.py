"""Prediction with the linear kernel, whose support vectors add up to one weight vector."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from widemargin.arrays import Matrix, Samples, Vector
from widemargin.compute.threads import Workers, split

_VALUES_AT_ONCE = 2**20  # other dtypes are converted to float64 this many at a time


class LinearExpansion:
    """The functions x -> x.w, for each row w of `directions`."""

    def __init__(self, vectors: Samples, weights: sparse.csr_array) -> None:
        self.directions = weights.T @ vectors

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        if sparse.issparse(X) or X.dtype == np.float64:
            return np.asarray(safe_sparse_dot(X, self.directions.T, dense_output=True))
        pieces = split(len(X), 1, at_most=1 + _VALUES_AT_ONCE // X.shape[1])
        return np.vstack([self.evaluate(X[piece].astype(np.float64), workers) for piece in pieces])

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        return self.evaluate(X, workers), np.zeros(X.shape[0])
