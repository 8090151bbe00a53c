"""Kernels whose values come from the user: as a matrix, or from a callable."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _num_samples

from widemargin.arrays import Array, Indices, Matrix, Precision, Samples, Vector
from widemargin.compute.threads import Workers, split
from widemargin.kernels.blocks import add_part, copy_part, empty_block
from widemargin.kernels.cache import MOST_CACHED_ROWS, CachedKernel
from widemargin.kernels.seam import ROUNDOFF, Kernel

KernelCallable: TypeAlias = Callable[[Samples, Samples], Any]

_ENTRIES_AT_ONCE = 2**22  # between looks at the clock, and in one call of a callable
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


class StoredKernel:
    """K[rows, rows] of a source. It is always read in float64, which costs nothing more."""

    entry_cost = 50.0  # that of a value read from memory; a callable's is not known

    def __init__(self, source: Source, rows: Indices, scale: float, is_semidefinite: bool) -> None:
        self.source, self.rows = source, rows
        self._scale, self.is_semidefinite = scale, is_semidefinite

    @classmethod
    def probing(cls, source: Source, rows: Indices) -> "StoredKernel":
        """Learn the size of the values, and look for negative eigenvalues, on a few rows."""
        probed = rows[:: -(-len(rows) // _PROBED_ROWS)].copy()
        block = np.empty((len(probed), len(probed)))
        copy_part(*source.fetch(probed, probed), block, Workers())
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

    def cached(self, n_bytes: float) -> Kernel:
        if isinstance(self.source, MatrixSource) or self.n_rows > MOST_CACHED_ROWS:
            return self
        return CachedKernel(self, np.float64, n_bytes)

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        block = empty_block(len(rows), len(rows), precision)
        self.bind(rows, precision, workers).write(rows, block)
        return block

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> "_StoredRows":
        return _StoredRows(self, self.rows[rows], workers)


class _StoredRows:
    def __init__(self, kernel: StoredKernel, rows: Indices, workers: Workers) -> None:
        self._kernel, self._rows, self._workers = kernel, rows, workers

    def _fetch(self, columns: Indices) -> Iterator[tuple[slice, tuple[Array, Indices, Indices]]]:
        for part in split(len(columns), 1, at_most=1 + _ENTRIES_AT_ONCE // (1 + len(self._rows))):
            if part.start:
                self._workers.check()
            yield part, self._kernel.source.fetch(self._kernel.rows[columns[part]], self._rows)

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        sums = np.zeros(len(self._rows))
        for part, values in self._fetch(columns):
            add_part(*values, weights[part], sums, self._workers)
        return sums

    def write(self, columns: Indices, block: Array) -> None:
        for part, values in self._fetch(columns):
            copy_part(*values, block[part], self._workers)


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
