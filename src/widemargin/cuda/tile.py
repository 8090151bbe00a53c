"""The fused tile on the GPU: statistics, kernel function and weighted sum, all in registers.

A block of 16 x 16 threads computes a square of K: 128 rows by 128 columns in float32, and
64 by 64 in float64. Their features pass through shared memory, a few at a time, and each
thread keeps two vectors of rows by two vectors of columns. No tensor core is used, so
float32 has all its bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import cuda, typeof

from widemargin.arrays import Precision
from widemargin.cuda.channel import Pointer
from widemargin.cuda.primitives import VECTOR_BYTES, copy_vector, for_gpu, inlined
from widemargin.cuda.programs import Program, once

FEATURE_MULTIPLE = 4  # rows are padded with zeros, which add nothing to any statistic
N_THREADS, _ACROSS = 256, 16
RESIDENT_BLOCKS = 2  # one computes while the other waits for memory
_FEATURES_AT_ONCE, _FEATURES_A_LOAD = 24, 8


class Side(NamedTuple):
    """Some rows of a matrix on the GPU, as the rows or the columns of K."""

    values: Pointer
    offsets: Pointer
    indices: Pointer
    size: int


def tile_side(precision: Precision) -> int:
    """Return how many rows, and columns, one block of threads computes at once."""
    return 2 * _ACROSS * VECTOR_BYTES // np.dtype(precision).itemsize


@once
def sweep_program(form_type: Any, precision: Precision) -> Program:
    """Return the tile for one of `kernels.forms`.

    Block (x, y) takes tile x of the rows, and the `span` columns from y * span on. If
    `stride` is zero, it writes its share of K @ weights to row y of `sums`. Otherwise it
    writes K itself into `block`, whose rows and stride must be whole tiles.
    """
    step, finish = for_gpu(form_type.dense_step), for_gpu(form_type.finish)
    real, side = typeof(precision(0)), tile_side(precision)
    half, own = side // 2, side // _ACROSS
    lanes, loaders = own // 2, N_THREADS // side
    pitch = side + lanes  # the spare vector spreads a transposed write over the banks
    panel_size, n_totals = _FEATURES_AT_ONCE * pitch, own * own
    n_loaded = _FEATURES_AT_ONCE // _FEATURES_A_LOAD * lanes

    @inlined
    def fetch(values: Any, start: Any, n_features: Any, loaded: Any) -> None:
        """Read this thread's part of one row."""
        feature = cuda.threadIdx.x % loaders * lanes
        for load in range(n_loaded // lanes):
            at = feature + load * _FEATURES_A_LOAD
            copy_vector(values, start + (at if at < n_features else 0), loaded, load * lanes)

    @inlined
    def transpose(loaded: Any, panel: Any) -> None:
        thread = np.uint64(cuda.threadIdx.x)
        place = np.intp(thread % np.uint64(loaders)) * lanes * pitch + cuda.threadIdx.x // loaders
        for at in range(n_loaded):
            feature = at // lanes * _FEATURES_A_LOAD + at % lanes
            panel[np.uint64(place + feature * pitch)] = loaded[at]

    @inlined
    def take(panel: Any, start: Any, mine: Any) -> None:
        """Read a thread's two vectors, one from each half of the tile."""
        copy_vector(panel, start, mine, 0)
        copy_vector(panel, start + half, mine, lanes)

    def sweep(
        form: Any,
        rows: Any,
        columns: Any,
        width: int,
        span: int,
        weights: Any,
        sums: Any,
        block: Any,
        stride: int,
    ) -> None:
        row_panel = cuda.shared.array(panel_size, real, alignment=VECTOR_BYTES)
        column_panel = cuda.shared.array(panel_size, real, alignment=VECTOR_BYTES)
        extras = cuda.shared.array((3, side), real, alignment=VECTOR_BYTES)  # offsets and weights
        partial = cuda.shared.array((own, N_THREADS), np.float64)
        totals = cuda.local.array(n_totals, real, alignment=VECTOR_BYTES)
        left = cuda.local.array(own, real, alignment=VECTOR_BYTES)
        right = cuda.local.array(own, real, alignment=VECTOR_BYTES)
        loaded = cuda.local.array(n_loaded, real, alignment=VECTOR_BYTES)

        thread, first_row = cuda.threadIdx.x, cuda.blockIdx.x * side
        down, across, slot = thread // _ACROSS * lanes, thread % _ACROSS * lanes, thread // loaders
        # The last row and column stand in for those past the end.
        row = rows.indices[min(first_row + slot, rows.size - 1)]
        extras[0, slot] = rows.offsets[row]
        for i in range(own):
            partial[i, thread] = 0.0
        begin = cuda.blockIdx.y * span
        upcoming = columns.indices[min(begin + slot, columns.size - 1)]
        for first in range(begin, min(begin + span, columns.size), side):
            column = upcoming
            upcoming = columns.indices[min(first + side + slot, columns.size - 1)]
            for start in range(0, width, _FEATURES_AT_ONCE):
                fetch(columns.values, column * width + start, width - start, loaded)
                cuda.syncthreads()
                if start == 0:
                    is_weighted = stride == 0 and first + slot < columns.size
                    extras[1, slot] = columns.offsets[column]
                    extras[2, slot] = weights[first + slot] if is_weighted else 0.0
                transpose(loaded, column_panel)
                if first == begin or width > _FEATURES_AT_ONCE:
                    fetch(rows.values, row * width + start, width - start, loaded)
                    transpose(loaded, row_panel)
                cuda.syncthreads()
                if start == 0:
                    take(extras, down, left)
                    take(extras, side + across, right)
                    for i in range(own):
                        for j in range(own):
                            totals[i * own + j] = left[i] + right[j]
                for group in range(0, min(_FEATURES_AT_ONCE, width - start), FEATURE_MULTIPLE):
                    for feature in range(FEATURE_MULTIPLE):
                        take(row_panel, (group + feature) * pitch + down, left)
                        take(column_panel, (group + feature) * pitch + across, right)
                        for i in range(own):
                            for j in range(own):
                                at = i * own + j
                                totals[at] = step(form, totals[at], left[i], right[j])

            take(extras, 2 * side + across, right)
            for i in range(own):
                total = real(0)
                for j in range(own):
                    left[j] = finish(form, totals[i * own + j])
                    total = cuda.fma(left[j], right[j], total)
                if stride:
                    place = (first_row + down + i // lanes * half + i % lanes) * stride + first
                    copy_vector(left, 0, block, place + across)
                    copy_vector(left, lanes, block, place + across + half)
                else:
                    partial[i, thread] += total

        cuda.syncthreads()
        if stride == 0 and thread < side and first_row + thread < rows.size:
            i, owners = thread // half * lanes + thread % lanes, thread % half // lanes * _ACROSS
            result = 0.0
            for owner in range(_ACROSS):
                result += partial[i, owners + owner]
            sums[cuda.blockIdx.y * rows.size + first_row + thread] = result

    return Program(sweep, N_THREADS, RESIDENT_BLOCKS, form_type.__name__)


def _add_shares(shares: Any, n_shares: int, n_rows: int, sums: Any) -> None:
    """Add up the rows of `shares`. Unlike atomic additions, this gives the same bits each time."""
    row = cuda.blockIdx.x * N_THREADS + cuda.threadIdx.x
    if row < n_rows:
        total = 0.0
        for share in range(n_shares):
            total += shares[share * n_rows + row]
        sums[row] = total


class Mixture(NamedTuple):
    """A weight matrix in CSC form, with a column for each output."""

    starts: Pointer
    vectors: Pointer
    weights: Pointer


def _mix(block: Any, stride: int, n_samples: int, mixture: Any, sums: Any) -> None:
    """Write weights' @ block into `sums`, which has a row for each output."""
    output, sample = cuda.blockIdx.x, cuda.blockIdx.y * N_THREADS + cuda.threadIdx.x
    if sample < n_samples:
        total = 0.0
        for at in range(mixture.starts[output], mixture.starts[output + 1]):
            total += mixture.weights[at] * block[mixture.vectors[at] * stride + sample]
        sums[output * n_samples + sample] = total


ADD_SHARES = Program(_add_shares, N_THREADS)


@once
def mix_program(precision: Precision) -> Program:
    """Return the weighted sums of a stored block, for several outputs."""
    return Program(_mix, N_THREADS)
