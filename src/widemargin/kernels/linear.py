"""Prediction with the linear kernel, whose support vectors add up to one weight vector."""

import math

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from widemargin.arrays import Matrix, Samples, Vector
from widemargin.compute.products import linear_scores
from widemargin.compute.threads import Workers

# Dense directions multiply faster, but many classes by many features could fill the memory.
_MOST_DENSE_VALUES = 2**24


class LinearExpansion:
    """The functions x -> x.w, for each row w of `directions`."""

    def __init__(self, vectors: Samples, weights: sparse.csr_array) -> None:
        self.directions = weights.T @ vectors
        if sparse.issparse(vectors) and math.prod(self.directions.shape) <= _MOST_DENSE_VALUES:
            self.directions = self.directions.toarray()

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        if sparse.issparse(self.directions):
            return np.asarray(safe_sparse_dot(X, self.directions.T, dense_output=True))
        return linear_scores(X, self.directions, workers)

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        return self.evaluate(X, workers), np.zeros(X.shape[0])
