"""The named kernels on dense or sparse rows, behind the seam."""

import copy
from typing import Self

import numpy as np

from widemargin.arrays import Array, Indices, Precision, Vector
from widemargin.compute.rows import (
    DenseRows,
    Rows,
    add_rows,
    dot_rows,
    short_runs,
    to_sparse,
)
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.cache import MOST_CACHED_ROWS, CachedKernel
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout, measure
from widemargin.kernels.products import Chunk, TiledRows, Tiler
from widemargin.kernels.seam import Kernel
from widemargin.kernels.tile import TILE_COLUMNS

# Up to this many rows the linear kernel uses the tile too, whose sums are the same to the
# last bit for dense and sparse input.
_MOST_TILED_LINEAR_ROWS = 256
# Below this cost, a kernel value is recomputed about as fast as it is read from memory.
_LEAST_CACHED_COST = 100


class TiledKernel:
    """The kernel matrix of X[rows]."""

    def __init__(
        self, function: KernelFunction, X: Rows, rows: Indices, workers: Workers | None = None
    ) -> None:
        self.function = function
        self.layout = choose_layout(X, rows, function)
        if isinstance(X, DenseRows) and len(self.layout.centre) < X.n_features / 2:
            X, rows = to_sparse(X, rows, workers), np.arange(len(rows))  # skip the zeros once
        self.X, self.rows, self.entry_cost = X, rows, self.layout.entry_cost
        self.tilers = {
            precision: Tiler(self.layout, function.recipe(precision), precision)
            for precision in (np.float32, np.float64)
        }
        norms = measure(X, rows, self.layout, workers)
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
        self._workers = workers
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
        for run in short_runs(X, len(columns)):
            add_rows(X, self._kernel.rows[columns[run]], weights[run], direction)
        self._workers.map(
            lambda run: dot_rows(X, self._rows[run], direction, products[run]),
            short_runs(X, len(products)),
        )
        return products
