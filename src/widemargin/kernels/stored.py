"""Kernels whose values come from the user: as a matrix, or from a callable."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _num_samples

from widemargin.arrays import Array, Indices, Matrix, Precision, Samples, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.simd import element
from widemargin.compute.threads import Workers, split
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.seam import ROUNDOFF, BoundRows

KernelCallable: TypeAlias = Callable[[Samples, Samples], Any]

_ENTRIES_AT_ONCE = 2**22  # between looks at the clock, and in one call of a callable
_LEAST_SHARED_ENTRIES = 2**18
_PROBED_ROWS = 128


class Source(Protocol):
    """Where kernel values come from."""

    def fetch(self, columns: Indices, rows: Indices) -> tuple[Array, Indices, Indices]:
        """Return a matrix M and indices c, r such that K[columns[j], rows[i]] = M[c[j], r[i]]."""


class MatrixSource:
    """A symmetric matrix, read where it lies."""

    def __init__(self, matrix: Array) -> None:
        self._matrix = np.ascontiguousarray(matrix).view()
        self._matrix.flags.writeable = False

    def fetch(self, columns: Indices, rows: Indices) -> tuple[Array, Indices, Indices]:
        return self._matrix, columns, rows


class CallableSource:
    """A callable, asked for a bounded number of values at a time."""

    def __init__(self, function: KernelCallable, X: Samples) -> None:
        self._function, self._X = function, X

    def fetch(self, columns: Indices, rows: Indices) -> tuple[Array, Indices, Indices]:
        values = call_kernel(self._function, take(self._X, columns), take(self._X, rows))
        return MatrixSource(values).fetch(np.arange(len(columns)), np.arange(len(rows)))


def take(X: Samples, rows: Indices | slice) -> Samples:
    """Return some samples, in the same kind of container."""
    return _safe_indexing(X, rows)


def call_kernel(function: KernelCallable, left: Samples, right: Samples) -> Matrix:
    """Call a user's kernel, and check what it returns."""
    result = function(left, right)
    values = np.asarray(result.toarray() if sparse.issparse(result) else result, np.float64)
    expected = _num_samples(left), _num_samples(right)
    if values.shape != expected:
        raise ValueError(
            f"The kernel callable returned shape {values.shape} for {expected[0]} and "
            f"{expected[1]} samples. It must return one value for each pair: shape {expected}."
        )
    if not np.isfinite(values).all():
        raise ValueError("The kernel callable returned NaN or infinity.")
    return values


@compiled
def _gather(matrix: Array, columns: Indices, rows: Indices, block: Array) -> None:
    for j in range(len(columns)):
        source, target = matrix[columns[j]], block[j]
        for i in range(len(rows)):
            target[i] = element(source, rows[i])
        for i in range(len(rows), len(target)):
            target[i] = 0.0


@compiled
def _add_columns(
    matrix: Array, columns: Indices, rows: Indices, weights: Vector, sums: Vector
) -> None:
    for j in range(len(columns)):
        source, weight = matrix[columns[j]], weights[j]
        for i in range(len(rows)):
            sums[i] += weight * element(source, rows[i])


class StoredKernel:
    """K[rows, rows] of a source. It is always read in float64, which costs nothing more."""

    def __init__(self, source: Source, rows: Indices, scale: float, is_semidefinite: bool) -> None:
        self.source, self.rows = source, rows
        self._scale, self.is_semidefinite = scale, is_semidefinite

    @classmethod
    def probing(cls, source: Source, rows: Indices) -> "StoredKernel":
        """Learn the size of the values, and look for negative eigenvalues, on a few rows."""
        probed = rows[:: -(-len(rows) // _PROBED_ROWS)].copy()
        block = np.empty((len(probed), len(probed)))
        _gather(*source.fetch(probed, probed), block)
        scale = float(np.abs(block).max())
        # The allowance covers a matrix that was rounded to float32.
        is_semidefinite = bool(np.linalg.eigvalsh(block)[0] >= -1e-5 * scale)
        return cls(source, rows, scale, is_semidefinite)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def subset(self, rows: Indices) -> "StoredKernel":
        return StoredKernel(self.source, self.rows[rows], self._scale, self.is_semidefinite)

    def noise(self, precision: Precision) -> Vector:
        error = ROUNDOFF[precision] * self._scale if precision is np.float64 else np.inf
        return np.full(self.n_rows, error)

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        block, rows = empty_block(len(rows), len(rows), precision), self.rows[rows]
        _gather(*self.source.fetch(rows, rows), block)
        return block

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> BoundRows:
        return _StoredRows(self, self.rows[rows], workers)


class _StoredRows:
    def __init__(self, kernel: StoredKernel, rows: Indices, workers: Workers) -> None:
        self._kernel, self._rows, self._workers = kernel, rows, workers

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        source, columns = self._kernel.source, self._kernel.rows[columns]
        sums, workers = np.zeros(len(self._rows)), self._workers
        if not len(columns):
            return sums
        # A user's callable may be neither thread-safe nor indifferent to how rows are cut.
        if isinstance(source, CallableSource) or sums.size * len(columns) < _LEAST_SHARED_ENTRIES:
            workers = workers.share(1, workers.deadline)

        def run(piece: slice) -> None:
            if piece.start:
                workers.check()
            _add_columns(*source.fetch(columns, self._rows[piece]), weights, sums[piece])

        at_most = max(1, _ENTRIES_AT_ONCE // len(columns))
        workers.map(run, split(len(sums), workers.n_threads, at_most=at_most))
        return sums


class StoredExpansion:
    """Weighted sums of kernel values that the user provides.

    `values` maps some samples to a matrix, whose `columns` are the support vectors'.
    """

    def __init__(
        self, values: Callable[[Samples], Array], columns: Indices, weights: sparse.csr_array
    ) -> None:
        self._values, self._columns, self._weights = values, columns, weights

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        sums = np.zeros((_num_samples(X), self._weights.shape[1]))
        if not len(self._columns):
            return sums
        pieces = split(len(sums), 1, at_most=max(1, _ENTRIES_AT_ONCE // len(self._columns)))
        for piece in pieces:
            values = self._values(X if len(pieces) == 1 else take(X, piece))
            sums[piece] = (self._weights.T @ values.T[self._columns]).T
        return sums

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        return self.evaluate(X, workers), np.zeros(_num_samples(X))
