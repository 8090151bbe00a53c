"""Prediction with a named kernel, and the bound on its error in float32."""

from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.arrays import Matrix, Precision, Samples, Vector
from widemargin.compute.rows import (
    Rows,
    as_rows,
)
from widemargin.compute.threads import Workers
from widemargin.kernels.few_rows import FewRows
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import measure
from widemargin.kernels.products import Chunk, TiledRows
from widemargin.kernels.seam import ERROR_ALLOWANCE
from widemargin.kernels.tile import TILE_COLUMNS
from widemargin.kernels.tiled import TiledKernel

# Below this many multiply-adds, bounding the error of float32 costs more than it saves.
_LEAST_ESTIMATED_WORK = 2e7
# With a distance kernel, a column's noise times its value is at most this times the row's noise.
_NEIGHBOUR_NOISE = 3.2
# An error bound below this leaves too few rows in doubt to be worth tightening.
_SMALL_ERROR = 0.15


class TiledExpansion:
    """Weighted sums of a named kernel over support vectors."""

    def __init__(
        self,
        function: KernelFunction,
        vectors: Samples,
        weights: sparse.csr_array,
        workers: Workers | None = None,
    ) -> None:
        self._kernel = TiledKernel(function, as_rows(vectors), np.arange(vectors.shape[0]), workers)
        self._weights = weights
        self._chunks: dict[Precision, list[Chunk]] = {}

    def evaluate(self, X: Samples, workers: Workers) -> Matrix:
        return self._multiply(as_rows(X), X.shape[0], np.float64, workers)

    def estimate(self, X: Samples, workers: Workers) -> tuple[Matrix, Vector]:
        n_samples = X.shape[0]
        work = n_samples * self._kernel.n_rows * self._kernel.entry_cost
        if work >= _LEAST_ESTIMATED_WORK and n_samples > TILE_COLUMNS:
            errors = self._single_errors(as_rows(X), n_samples, workers)
            # Scores are of the order of one, so larger errors would leave most rows in doubt.
            if np.count_nonzero(errors < 1) > n_samples / 2:
                return self._multiply(as_rows(X), n_samples, np.float32, workers), errors
        return self.evaluate(X, workers), np.zeros(n_samples)

    def _single_errors(self, X: Rows, n_samples: int, workers: Workers) -> Vector:
        """Bound the float32 error of each row's noisiest output."""
        kernel, function = self._kernel, self._kernel.function
        usable = np.isfinite(kernel.noise_factors[np.float32][0]).all()
        if function.is_distance and usable and self._column_errors[0] < _SMALL_ERROR:
            return np.full(n_samples, self._column_errors[0])
        norms = measure(X, np.arange(n_samples), kernel.layout, workers)
        by_row, own_noise = function.noise(norms, np.float32)
        if not function.is_distance:
            return by_row * self._column_errors[0] if usable else np.full(n_samples, np.inf)
        # A far support vector is noisy but adds nothing, so a row's own size bounds its error too.
        with np.errstate(invalid="ignore"):
            nearby = _NEIGHBOUR_NOISE * own_noise * self._column_errors[1]
            return np.asarray(by_row * np.fmin(self._column_errors[0], nearby))

    @cached_property
    def _column_errors(self) -> tuple[float, float]:
        """The error from the support vectors' own noise, and from a noise of one in each."""

        def bound(noise: Vector) -> float:
            independent = np.sqrt((noise**2 @ self._weights.power(2)).max())
            # The error in a row's own offset is shared by all its terms, and adds up with them.
            return float(ERROR_ALLOWANCE * independent + np.abs(noise @ self._weights).max())

        noise = self._kernel.noise_factors[np.float32][1]
        with np.errstate(over="ignore", invalid="ignore"):
            return bound(noise), bound(np.ones_like(noise))

    @cached_property
    def _few_rows(self) -> FewRows:
        kernel = self._kernel
        return FewRows(kernel.tilers[np.float64], kernel.X, kernel.rows, self._weights)

    def _multiply(self, X: Rows, n_samples: int, precision: Precision, workers: Workers) -> Matrix:
        kernel, n_outputs = self._kernel, self._weights.shape[1]
        if n_samples <= TILE_COLUMNS and precision is np.float64:
            return self._few_rows.multiply(X, n_samples)
        tiler = kernel.tilers[precision]
        if precision not in self._chunks:
            order = np.arange(kernel.n_rows)
            if n_outputs == 1 and precision is np.float32:
                # Mixing the classes' signs keeps partial sums, and so their rounding, small.
                np.random.default_rng(0).shuffle(order)
            weights = self._weights.toarray()[order, 0] if n_outputs == 1 else self._weights
            self._chunks[precision] = tiler.pack_columns(kernel.X, kernel.rows[order], weights)
        rows = TiledRows(tiler, X, np.arange(n_samples), workers)
        return rows.multiply(self._chunks[precision], n_outputs).T
