"""The kernel values of rows with landmarks, and products with them that never store them."""

import numpy as np

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.rows import Rows, as_rows
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers, split
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout
from widemargin.kernels.products import TiledRows, Tiler
from widemargin.kernels.tile import TILE_COLUMNS

_BLOCK_VALUES = 2**16  # a block is copied out of the second-level cache


class Similarities:
    """K(X[rows], landmarks) in float64, for any X. Each product runs on the calling thread."""

    def __init__(self, function: KernelFunction, landmarks: Samples) -> None:
        self.function, self.landmarks, self.n_landmarks = function, landmarks, landmarks.shape[0]
        self._points, self._all = as_rows(landmarks), np.arange(self.n_landmarks)
        layout = choose_layout(self._points, self._all, function)
        self.entry_cost = layout.entry_cost
        self._tiler = Tiler(layout, function.recipe(np.float64), np.float64)
        self._packed = TiledRows(self._tiler, self._points, self._all, Workers(), np.inf)

    def __reduce__(self) -> tuple[type, tuple[KernelFunction, Samples]]:
        return Similarities, (self.function, self.landmarks)  # packed rows suit one CPU only

    def multiply(self, X: Rows, rows: Indices, weights: Vector) -> Vector:
        """Return K @ weights."""
        columns = self._tiler.pack_columns(self._points, self._all, weights)
        return np.asarray(TiledRows(self._tiler, X, rows, Workers()).multiply(columns)[0])

    def combine(self, X: Rows, rows: Indices, factors: Vector) -> Vector:
        """Return factors @ K."""
        return np.asarray(self._packed.multiply(self._tiler.pack_columns(X, rows, factors))[0])

    def matrix(self, X: Rows, rows: Indices, workers: Workers | None = None) -> Matrix:
        """Return K itself."""
        values = np.empty((len(rows), self.n_landmarks))
        workers = self._tiler.enlist(workers or Workers(), values.size)
        height = max(16 * TILE_COLUMNS, _BLOCK_VALUES // self.n_landmarks)

        def fill(span: slice) -> None:
            workers.check()
            own, out = rows[span], values[span]
            block = empty_block(round_up(height, TILE_COLUMNS), self.n_landmarks, np.float64)
            for part in split(len(own), 1, at_most=height):
                self._packed.write(self._tiler.pack_columns(X, own[part], None), block)
                out[part] = block[: part.stop - part.start, : self.n_landmarks]

        workers.map(fill, split(len(rows), workers.n_threads, at_most=8 * height))
        return values


def kernel_matrix(
    function: KernelFunction, X: Samples, landmarks: Samples, workers: Workers | None = None
) -> Matrix:
    """Return a row for each row of X, and a column for each landmark."""
    return Similarities(function, landmarks).matrix(as_rows(X), np.arange(X.shape[0]), workers)
