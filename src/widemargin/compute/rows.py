"""One way to read the rows of dense and sparse matrices, of any dtype, in compiled code.

    for position in range(row_length(X, row)):
        feature, value = row_entry(X, row, position)

Dense rows list their zeros too. Values come as float64, with no converted copy of X.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Samples, Vector
from widemargin.compute.jit import compiled, compiled_sums, method
from widemargin.compute.simd import element
from widemargin.compute.threads import Workers, split

_VALUES_AT_ONCE = 2**20


class DenseRows(NamedTuple):
    """A C-ordered matrix."""

    values: Array
    n_features: int

    def row_length(self, row: int) -> int:
        return self.n_features

    def row_entry(self, row: int, position: int) -> tuple[int, Any]:
        return position, np.float64(element(self.values, row * self.n_features + position))


class SparseRows(NamedTuple):
    """A CSR matrix with sorted, distinct indices in each row."""

    values: Array
    features: Array
    starts: Array
    n_features: int

    def row_length(self, row: int) -> Any:
        return np.intp(element(self.starts, row + 1) - element(self.starts, row))

    def row_entry(self, row: int, position: int) -> tuple[Any, Any]:
        at = element(self.starts, row) + position
        return np.intp(element(self.features, at)), np.float64(element(self.values, at))


Rows: TypeAlias = DenseRows | SparseRows
row_length = method("row_length")
row_entry = method("row_entry")


def _frozen(array: Array) -> Array:
    """Return a read-only view, so that read-only input needs no second compilation."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def as_rows(X: Samples) -> Rows:
    """Wrap an array or a canonical CSR matrix."""
    if sparse.issparse(X):
        return SparseRows(_frozen(X.data), _frozen(X.indices), _frozen(X.indptr), X.shape[1])
    return DenseRows(_frozen(X), X.shape[1])


def count_stored(X: Rows, rows: Indices) -> int:
    """Return how many entries the rows list, explicit zeros included."""
    if isinstance(X, DenseRows):
        return len(rows) * X.n_features
    return int((X.starts[rows + 1] - X.starts[rows]).sum())


def short_runs(X: Rows, n_rows: int) -> list[slice]:
    """Cut a pass over some rows into compiled calls that are short enough for Ctrl-C."""
    n_in_X = len(X.values) if isinstance(X, DenseRows) else len(X.starts) - 1
    return split(n_rows, 1, at_most=1 + _VALUES_AT_ONCE * n_in_X // max(X.values.size, 1))


def to_sparse(X: Rows, rows: Indices) -> SparseRows:
    """Copy the nonzero entries of some rows, in their order."""
    starts = np.zeros(len(rows) + 1, np.intp)
    runs = short_runs(X, len(rows))
    for run in runs:
        _count_nonzeros(X, rows[run], starts[run.start :])
    values = np.empty(starts[-1] + 1, X.values.dtype)
    features = np.empty(starts[-1] + 1, np.int32)
    for run in runs:
        _copy_nonzeros(X, rows[run], values[starts[run.start] :], features[starts[run.start] :])
    return SparseRows(_frozen(values), _frozen(features), _frozen(starts), X.n_features)


@compiled
def _count_nonzeros(X: Rows, rows: Indices, starts: Indices) -> None:
    for index in range(len(rows)):
        row, count = rows[index], starts[index]
        for position in range(row_length(X, row)):
            count += row_entry(X, row, position)[1] != 0
        starts[index + 1] = count


@compiled
def _copy_nonzeros(X: Rows, rows: Indices, values: Array, features: Array) -> None:
    count = np.uintp(0)
    for row in rows:
        for position in range(row_length(X, row)):
            # Writing every entry and keeping some beats a branch that cannot be predicted.
            features[count], values[count] = row_entry(X, row, position)
            count += np.uintp(values[count] != 0)


@compiled_sums
def add_rows(X: Rows, rows: Indices, weights: Vector, total: Vector) -> None:
    """Add weights @ X[rows] to `total`."""
    for index in range(len(rows)):
        row, weight = rows[index], weights[index]
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            total[np.uintp(feature)] += weight * value


@compiled_sums
def dot_rows(X: Rows, rows: Indices, vector: Vector, products: Vector) -> None:
    """Write X[rows] @ vector into `products`."""
    for index in range(len(rows)):
        row, product = rows[index], 0.0
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            product += value * element(vector, feature)
        products[index] = product


def variance(X: Rows, rows: Indices, weights: Vector, workers: Workers | None = None) -> float:
    """Return the variance of all the values in the rows, each row counted `weight` times.

    The sums run in order and pass over zeros, so dense and sparse input agree exactly.
    """
    count, (totals, squares) = float(weights.sum()) * X.n_features, np.empty((2, len(rows)))

    def mean(sums: Vector, centre: float) -> float:
        (workers or Workers()).map(
            lambda run: _row_moments(X, rows[run], centre, totals[run], squares[run]),
            short_runs(X, len(rows)),
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.cumsum(weights * sums)[-1]) / count

    return mean(squares, mean(totals, 0.0))


@compiled
def _row_moments(X: Rows, rows: Indices, centre: float, totals: Vector, squares: Vector) -> None:
    """Write each row's sum of values, and of their squares about `centre`."""
    for index in range(len(rows)):
        row, row_total, row_squares, n_zeros = rows[index], 0.0, 0.0, X.n_features
        for position in range(row_length(X, row)):
            value = row_entry(X, row, position)[1]
            row_total += value
            row_squares += (value != 0) * (value - centre) ** 2
            n_zeros -= value != 0
        totals[index], squares[index] = row_total, row_squares + n_zeros * centre**2
