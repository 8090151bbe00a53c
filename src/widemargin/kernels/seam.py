"""What the solver and the predictors may ask of a kernel matrix K.

Nothing above this seam knows whether the rows are dense, sparse, precomputed or objects.
"""

from typing import Protocol

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Precision, Samples, Vector
from widemargin.compute.threads import Workers

ROUNDOFF: dict[Precision, float] = {np.float32: 2.0**-24, np.float64: 2.0**-53}

# How many times its estimate a rounding error is taken to reach. Over wide grids of C and
# gamma, on raw and scaled data, the most that has been measured is 61.
ERROR_ALLOWANCE = 200


class BoundRows(Protocol):
    """Some rows of K, ready to be multiplied many times."""

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        """Return K[rows, columns] @ weights."""


class Kernel(Protocol):
    """The kernel matrix of the training rows."""

    @property
    def n_rows(self) -> int:
        """The order of K."""

    @property
    def entry_cost(self) -> float:
        """The rough cost of one entry, in multiply-adds."""

    @property
    def is_semidefinite(self) -> bool:
        """False if K may have negative eigenvalues, so that duality proves nothing."""

    def subset(self, rows: Indices) -> "Kernel":
        """Return K[rows][:, rows], sharing the data."""

    def cached(self, n_bytes: float) -> "Kernel":
        """Return K for one problem, storing up to this much of itself if that pays."""

    def noise(self, precision: Precision) -> Vector:
        """Return the rounding error of a typical entry in each column; inf if unusable."""

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        """Return K[rows][:, rows] in the corner of a matrix from `empty_block`."""

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> BoundRows:
        """Prepare K[rows]. It may hold `keep_bytes` to speed up repeated use."""


class Expansion(Protocol):
    """The functions x -> K(x, support vectors) @ W, one for each column of W."""

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        """Return one row for each sample, computed in float64."""

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        """Return the same, computed faster if possible, and how far off each row may be."""
