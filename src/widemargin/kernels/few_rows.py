"""Prediction for a few samples, which would leave most of the tile's lanes empty as its rows.

They are its columns instead, and the support vectors its rows. The sums run in the usual order,
so that a sample's score does not depend on how many others come with it.
"""

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Matrix
from widemargin.compute.jit import compiled
from widemargin.compute.rows import Rows
from widemargin.compute.simd import element, fma
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.products import BUFFERED_COLUMNS, Tiler
from widemargin.kernels.tile import STRIP, TILE_COLUMNS, Mixture


class FewRows:
    """K(samples, X[rows]) @ weights, for up to TILE_COLUMNS samples."""

    def __init__(self, tiler: Tiler, X: Rows, rows: Indices, weights: sparse.csr_array) -> None:
        self._tiler, self._vectors = tiler, tiler.pack_rows(X, rows)
        self._n_vectors, self._n_outputs = weights.shape
        vectors = np.repeat(np.arange(len(rows)), np.diff(weights.indptr))
        outputs = weights.indices.astype(np.intp)
        order = np.lexsort((outputs, vectors // BUFFERED_COLUMNS))
        self._mixture = Mixture(vectors[order], outputs[order], weights.data[order])

    def multiply(self, X: Rows, n_samples: int) -> Matrix:
        block = empty_block(TILE_COLUMNS, self._n_vectors, self._tiler.precision)
        self._tiler.write(self._vectors, self._tiler.pack_chunk(X, np.arange(n_samples)), block, 0)
        sums = np.zeros((n_samples, self._n_outputs))
        _mix_along_rows(block, self._mixture, sums)
        return sums


@compiled
def _mix_along_rows(block: Array, mixture: Mixture, sums: Matrix) -> None:
    """Do as `tile.mix` does, for the transposes of its block and sums."""
    n_entries = len(mixture.weights)
    for sample in range(len(sums)):
        total, n_terms, start = 0.0, 0, sample * block.shape[1]
        for at in range(n_entries):
            value = element(block, start + element(mixture.columns, at))
            total, n_terms = fma(value, element(mixture.weights, at), total), n_terms + 1
            output = element(mixture.outputs, at)
            if n_terms == STRIP or at + 1 == n_entries or mixture.outputs[at + 1] != output:
                sums[sample, output] += total
                total, n_terms = 0.0, 0
