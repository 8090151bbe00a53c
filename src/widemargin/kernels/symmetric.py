"""K[rows][:, rows] @ weights from half of the values, which pays if they are costly.

The float64 check is of this kind where most of the support vectors are free, as with text.
"""

from functools import partial

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.compute.rows import Rows
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.products import Tiler

# Each piece of rows lies within one chunk of columns, and is whole vectors and tiles long.
_PIECE, _CHUNK = 192, 768
_PIECES_AT_ONCE = 64  # each has a vector of sums, until they are added in their order


def multiply_symmetric(
    tiler: Tiler, X: Rows, rows: Indices, weights: Vector, workers: Workers
) -> Vector:
    """The sums do not depend on the number of threads."""
    tops, n_rows = range(0, len(rows), _CHUNK), len(rows)
    chunks = workers.map(lambda top: tiler.pack_chunk(X, rows[top : top + _CHUNK]), tops)
    padded = np.zeros(round_up(n_rows, _CHUNK))
    padded[:n_rows] = weights

    def multiply(start: int) -> Vector:
        own, sums = slice(start, min(start + _PIECE, n_rows)), np.zeros(len(padded))
        packed, block = tiler.pack_rows(X, rows[own]), empty_block(_CHUNK, _PIECE, tiler.precision)
        add = partial(_add_products, block, padded[own], sums[own])
        for top, chunk in list(zip(tops, chunks, strict=True))[start // _CHUNK :]:
            workers.check()
            tiler.write(packed, chunk, block, 0)
            others = slice(top, min(top + _CHUNK, n_rows))
            add(padded[others], sums[others], top > start)
        return sums

    total, starts = np.zeros(len(padded)), range(0, n_rows, _PIECE)
    for first in range(0, len(starts), _PIECES_AT_ONCE):
        for sums in workers.map(multiply, starts[first : first + _PIECES_AT_ONCE]):
            total += sums
    return total[:n_rows]


@compiled_sums
def _add_products(
    block: Array,
    weights: Vector,
    sums: Vector,
    other_weights: Vector,
    other_sums: Vector,
    both_ways: bool,
) -> None:
    """The block has a row for each of the others."""
    for other in range(len(other_weights)):
        values, weight, total = block[other], other_weights[other], 0.0
        for at in range(len(sums)):
            sums[at] += weight * values[at]
            total += weights[at] * values[at]
        if both_ways:
            other_sums[other] += total
