"""One way to read the rows of dense and sparse matrices, of any dtype, in compiled code.

    for position in range(row_length(X, row)):
        feature, value = row_entry(X, row, position)

Dense rows list their zeros too. Values come as float64, with no converted copy of X.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Samples, Vector
from widemargin.compute.jit import compiled, inlined, method
from widemargin.compute.runs import add_run, dot_run, nonzero_bits, prefetch, take_lowest
from widemargin.compute.simd import element, fma
from widemargin.compute.threads import Workers, split

_VALUES_AT_ONCE = 2**20


class DenseRows(NamedTuple):
    """A C-ordered matrix."""

    values: Array
    n_features: int

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def row_length(self, row: int) -> int:
        return self.n_features

    def row_entry(self, row: int, position: int) -> tuple[int, Any]:
        return position, np.float64(element(self.values, row * self.n_features + position))

    def dot_row(self, row: int, vector: Vector) -> Any:
        return dot_run(self.values, row * self.n_features, self.n_features, vector)

    def add_row(self, row: int, factor: float, total: Vector) -> None:
        add_run(self.values, row * self.n_features, self.n_features, factor, total)

    def prefetch_row(self, row: int) -> None:
        prefetch(self.values, row * self.n_features, self.n_features)


class SparseRows(NamedTuple):
    """A CSR matrix with sorted, distinct indices in each row."""

    values: Array
    features: Array
    starts: Array
    n_features: int

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def row_length(self, row: int) -> Any:
        return np.intp(element(self.starts, row + 1) - element(self.starts, row))

    def row_entry(self, row: int, position: int) -> tuple[Any, Any]:
        at = element(self.starts, row) + position
        return np.intp(element(self.features, at)), np.float64(element(self.values, at))

    def dot_row(self, row: int, vector: Vector) -> Any:
        # Four sums in plain scalars beat vector gathers.
        length, a, b, c, d = row_length(self, row), 0.0, 0.0, 0.0, 0.0
        for at in range(0, length - 3, 4):
            a = _add_product(self, row, at, vector, a)
            b = _add_product(self, row, at + 1, vector, b)
            c = _add_product(self, row, at + 2, vector, c)
            d = _add_product(self, row, at + 3, vector, d)
        for at in range(length & -4, length):
            a = _add_product(self, row, at, vector, a)
        return (a + b) + (c + d)

    def add_row(self, row: int, factor: float, total: Vector) -> None:
        start, stop = element(self.starts, row), element(self.starts, row + 1)
        for at in range(start, stop):
            total[np.uintp(element(self.features, at))] += factor * element(self.values, at)

    def prefetch_row(self, row: int) -> None:
        prefetch(self.values, element(self.starts, row), row_length(self, row))
        prefetch(self.features, element(self.starts, row), row_length(self, row))


@inlined
def _add_product(X: SparseRows, row: int, position: int, vector: Vector, total: float) -> Any:
    feature, value = row_entry(X, row, position)
    return fma(value, element(vector, feature), total)


Rows: TypeAlias = DenseRows | SparseRows
row_length = method("row_length")
row_entry = method("row_entry")
dot_row = method("dot_row")
add_row = method("add_row")
prefetch_row = method("prefetch_row")


def _frozen(array: Array) -> Array:
    """Return a read-only view, so that read-only input needs no second compilation."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def as_rows(X: Samples) -> Rows:
    """Wrap an array or a canonical CSR matrix."""
    if not isinstance(X, np.ndarray) and sparse.issparse(X):
        starts = X.indptr.astype(np.intp, copy=False)  # one type, so that loops compile once
        return SparseRows(_frozen(X.data), _frozen(X.indices), _frozen(starts), X.shape[1])
    return DenseRows(_frozen(X), X.shape[1])


def as_matrix(X: Rows) -> Samples:
    """Unwrap the rows, for NumPy or SciPy."""
    if isinstance(X, DenseRows):
        return X.values
    # SciPy would widen the many indices to match the few starts.
    starts = X.starts.astype(X.features.dtype) if len(X.values) < 2**31 else X.starts
    return sparse.csr_array((X.values, X.features, starts), (X.n_rows, X.n_features))


def count_stored(X: Rows, rows: Indices) -> int:
    """Return how many entries the rows list, explicit zeros included."""
    if isinstance(X, DenseRows):
        return len(rows) * X.n_features
    return int((X.starts[rows + 1] - X.starts[rows]).sum())


def short_runs(X: Rows, n_rows: int) -> list[slice]:
    """Cut a pass over some rows into compiled calls that are short enough for Ctrl-C."""
    return split(n_rows, 1, at_most=1 + _VALUES_AT_ONCE * X.n_rows // max(X.values.size, 1))


def to_sparse(X: DenseRows, rows: Indices, workers: Workers | None = None) -> SparseRows:
    """Copy the nonzero entries of some rows, in their order."""
    starts = np.zeros(len(rows) + 1, np.intp)

    def copy(run: slice) -> tuple[Array, Array]:
        room = (run.stop - run.start) * X.n_features  # what is not used is never touched
        values, features = np.empty(room, X.values.dtype), np.empty(room, np.int32)
        count = _copy_nonzeros(X, rows[run], values, features, starts[run.start + 1 :])
        return values[:count].copy(), features[:count].copy()

    pieces = (workers or Workers()).map(copy, short_runs(X, len(rows)) or [slice(0, 0)])
    values, features = map(np.concatenate, zip(*pieces, strict=True))
    return SparseRows(_frozen(values), _frozen(features), _frozen(np.cumsum(starts)), X.n_features)


@compiled
def _copy_nonzeros(
    X: DenseRows, rows: Indices, values: Array, features: Array, counts: Indices
) -> int:
    count = 0
    for index in range(len(rows)):
        start, before = rows[index] * X.n_features, count
        for first in range(0, X.n_features, 64):
            bits = nonzero_bits(X.values, start + first, min(64, X.n_features - first))
            while bits:
                feature, bits = take_lowest(bits, first)
                features[np.uintp(count)] = feature
                values[np.uintp(count)] = element(X.values, start + feature)
                count += 1
        counts[index] = count - before
    return count


@compiled
def add_rows(X: Rows, rows: Indices, weights: Vector, total: Vector) -> None:
    """Add weights @ X[rows] to `total`."""
    for index in range(len(rows)):
        add_row(X, rows[index], weights[index], total)


@compiled
def dot_rows(X: Rows, rows: Indices, vector: Vector, products: Vector) -> None:
    """Write X[rows] @ vector into `products`."""
    for index in range(len(rows)):
        products[index] = dot_row(X, rows[index], vector)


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
            return float((weights * sums).cumsum()[-1]) / count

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
