"""The named kernels on dense or sparse rows, behind the seam."""

import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Matrix, Precision, Samples, Vector
from widemargin.compute.rows import DenseRows, Rows, add_rows, as_rows, dot_rows, to_sparse
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.cache import MOST_CACHED_ROWS, CachedKernel
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout, measure
from widemargin.kernels.products import Chunk, TiledRows, Tiler
from widemargin.kernels.seam import ERROR_ALLOWANCE, Kernel
from widemargin.kernels.tile import TILE_COLUMNS

# Up to this many rows the linear kernel uses the tile too, whose sums are the same to the
# last bit for dense and sparse input.
_MOST_TILED_LINEAR_ROWS = 256
# Below this cost, a kernel value is recomputed about as fast as it is read from memory.
_LEAST_CACHED_COST = 100
# Below this many multiply-adds, bounding the error of float32 costs more than it saves.
_LEAST_ESTIMATED_WORK = 2e7


class TiledKernel:
    """The kernel matrix of X[rows]."""

    def __init__(self, function: KernelFunction, X: Rows, rows: Indices) -> None:
        self.function = function
        self.layout = choose_layout(X, rows, function)
        if isinstance(X, DenseRows) and len(self.layout.centre) < X.n_features / 2:
            X, rows = to_sparse(X, rows), np.arange(len(rows))  # skip the zeros once, not often
        self.X, self.rows, self.entry_cost = X, rows, self.layout.entry_cost
        self.tilers = {
            precision: Tiler(self.layout, function.recipe(precision), precision)
            for precision in (np.float32, np.float64)
        }
        norms = measure(X, rows, self.layout)
        self.noise_factors = {each: function.noise(norms, each) for each in self.tilers}

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def is_semidefinite(self) -> bool:
        return self.function.is_semidefinite

    def subset(self, rows: Indices) -> Self:
        part = copy.copy(self)
        part.rows = self.rows[rows]
        part.noise_factors = {
            precision: (by_row[rows], by_column[rows])
            for precision, (by_row, by_column) in self.noise_factors.items()
        }
        return part

    def cached(self, n_bytes: float) -> Kernel:
        is_cheap = self.entry_cost < _LEAST_CACHED_COST or self.function.name == "linear"
        if is_cheap or self.n_rows > MOST_CACHED_ROWS:
            return self
        return CachedKernel(self, np.float32, n_bytes)

    def noise(self, precision: Precision) -> Vector:
        by_row, by_column = self.noise_factors[precision]
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(by_column * by_row.max(initial=0.0))

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        block = empty_block(round_up(len(rows), TILE_COLUMNS), len(rows), precision)
        self.bind(rows, precision, workers).write(rows, block)
        return block

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> "_BoundRows":
        is_linear = self.function.name == "linear" and self.n_rows > _MOST_TILED_LINEAR_ROWS
        kind = _LinearRows if is_linear else _BoundRows
        return kind(self, rows, self.tilers[precision], workers, keep_bytes)


class _BoundRows:
    def __init__(
        self, kernel: TiledKernel, rows: Indices, tiler: Tiler, workers: Workers, keep_bytes: float
    ) -> None:
        self._kernel, self._tiler, self._rows = kernel, tiler, kernel.rows[rows]
        self._tiled = TiledRows(tiler, kernel.X, self._rows, workers, keep_bytes)

    def _pack(self, columns: Indices, weights: Vector | None) -> list[Chunk]:
        return self._tiler.pack_columns(self._kernel.X, self._kernel.rows[columns], weights)

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        return np.asarray(self._tiled.multiply(self._pack(columns, weights))[0])

    def write(self, columns: Indices, block: Array) -> None:
        self._tiled.write(self._pack(columns, None), block)


class _LinearRows(_BoundRows):
    """Multiplies as X (X' w), which needs no kernel values."""

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        X = self._kernel.X
        direction, products = np.zeros(X.n_features), np.empty(len(self._rows))
        add_rows(X, self._kernel.rows[columns], weights, direction)
        dot_rows(X, self._rows, direction, products)
        return products


class TiledExpansion:
    """Weighted sums of a named kernel over support vectors."""

    def __init__(
        self, function: KernelFunction, vectors: Samples, weights: sparse.csr_array
    ) -> None:
        self._kernel = TiledKernel(function, as_rows(vectors), np.arange(vectors.shape[0]))
        self._weights = weights
        self._chunks: dict[Precision, list[Chunk]] = {}

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        return self._multiply(as_rows(X), X.shape[0], np.float64, workers)

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        kernel, n_samples = self._kernel, X.shape[0]
        work = n_samples * kernel.n_rows * kernel.entry_cost
        if work < _LEAST_ESTIMATED_WORK or not np.isfinite(self._single_noise):
            return self.evaluate(X, workers), np.zeros(n_samples)
        rows = as_rows(X)
        sums = self._multiply(rows, n_samples, np.float32, workers)
        by_row = np.ones(n_samples)  # a far row's kernel values vanish in any precision
        if not kernel.function.is_distance:
            norms = measure(rows, np.arange(n_samples), kernel.layout)
            by_row = kernel.function.noise(norms, np.float32)[0]
        return sums, ERROR_ALLOWANCE * self._single_noise * by_row

    @cached_property
    def _single_noise(self) -> float:
        """The float32 error of the noisiest output, for a row whose own factor is one."""
        by_row, by_column = self._kernel.noise_factors[np.float32]
        if not np.isfinite(by_row).all():
            return np.inf
        independent = np.sqrt((by_column**2 @ self._weights.power(2)).max())
        # The error in a row's own offset is shared by all its terms, so it adds up with them.
        shared = np.abs(by_column @ self._weights).max() / ERROR_ALLOWANCE
        return float(independent + shared)

    def _multiply(self, X: Rows, n_samples: int, precision: Precision, workers: Workers) -> Matrix:
        kernel, n_outputs = self._kernel, self._weights.shape[1]
        tiler = kernel.tilers[precision]
        if precision not in self._chunks:
            weights = self._weights.toarray()[:, 0] if n_outputs == 1 else self._weights
            self._chunks[precision] = tiler.pack_columns(kernel.X, kernel.rows, weights)
        rows = TiledRows(tiler, X, np.arange(n_samples), workers)
        return rows.multiply(self._chunks[precision], n_outputs).T
