"""A model as LIBSVM holds it, and its predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.compute.threads import Workers, count_threads
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KernelFunction
from widemargin.libsvm.data import select, used_features
from widemargin.training.multiclass import OneAgainstOne


def has_classes(svm_type: str) -> bool:
    return svm_type.endswith("svc")


def is_regression(svm_type: str) -> bool:
    return svm_type.endswith("svr")


def kernel_name(kernel_type: str) -> str:
    """Return scikit-learn's name for one of LIBSVM's kernels."""
    return "poly" if kernel_type == "polynomial" else kernel_type


def kernel_columns(X: sparse.csr_array, serials: Array) -> Matrix:
    """Return the precomputed kernel values with the training rows of these serial numbers."""
    distinct, positions = np.unique(serials.astype(np.intp), return_inverse=True)
    return np.asarray(select(X, distinct).toarray()[:, positions])


@dataclass(frozen=True)
class Model:
    """The fields of a model file, under their names there.

    A pair's score is positive for the class that comes first in `label`. With a precomputed
    kernel, a support vector is only its serial number, as feature 0.
    """

    svm_type: str
    kernel_type: str
    rho: Vector
    coefficients: Matrix  # a row for each support vector
    vectors: sparse.csr_array
    degree: int = 3
    gamma: float = 0.0
    coef0: float = 0.0
    label: Vector | None = None
    nr_sv: Indices | None = None
    probA: Vector | None = None
    probB: Vector | None = None
    prob_density_marks: Vector | None = None

    @property
    def has_probabilities(self) -> bool:
        if self.svm_type == "one_class":
            return self.prob_density_marks is not None
        return self.probA is not None and (self.probB is not None or self.label is None)

    @cached_property
    def weights(self) -> sparse.csr_array:
        """A row for each support vector, and a column for each pair of classes."""
        if self.nr_sv is None:
            return sparse.csr_array(self.coefficients)
        classes = np.repeat(np.arange(len(self.nr_sv)), self.nr_sv)
        return OneAgainstOne(len(self.nr_sv)).from_dual_coef(self.coefficients.T, classes)

    def scores(self, X: sparse.csr_array, *, signs_only: bool = False) -> Matrix:
        """Return each pair's score. With `signs_only`, float32 is used where it is safe."""
        scores = self._sums(X, signs_only) - self.rho
        if not np.isfinite(scores).all():
            raise ValueError("Kernel values overflow. Scale the data as the training data was.")
        return scores

    def _sums(self, X: sparse.csr_array, signs_only: bool) -> Matrix:
        if not self.weights.nnz:
            return np.zeros((X.shape[0], len(self.rho)))
        if self.kernel_type == "precomputed":
            return np.asarray(kernel_columns(X, self.vectors.data) @ self.weights)
        # A feature that no support vector has still adds to a distance.
        features = used_features(X, self.vectors)
        X, vectors = select(X, features), select(self.vectors, features)
        if self.kernel_type == "linear":
            return np.asarray((X @ (vectors.T @ self.weights)).toarray())
        name = kernel_name(self.kernel_type)
        function = KernelFunction(name, self.gamma, self.degree, self.coef0)
        expansion = TiledExpansion(function, vectors, self.weights)
        workers = Workers(count_threads(None))
        if not signs_only:
            return expansion.evaluate(X, workers)
        sums, errors = expansion.estimate(X, workers)
        doubtful = np.flatnonzero(~(errors <= np.abs(sums - self.rho).min(axis=1)))
        if len(doubtful):
            sums[doubtful] = expansion.evaluate(X[doubtful], workers)
        return sums

    def predict(self, X: sparse.csr_array) -> Vector:
        """Return labels by plain voting, in which a tie goes to the first class; or targets."""
        if is_regression(self.svm_type):
            return self.scores(X)[:, 0]
        scores = self.scores(X, signs_only=True)
        if self.label is None:
            return np.where(scores[:, 0] > 0, 1.0, -1.0)
        votes = OneAgainstOne(len(self.label)).standings(scores).votes
        return np.asarray(self.label[votes.argmax(axis=1)])
