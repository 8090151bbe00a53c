"""Stored blocks of kernel values: their memory layout, and how parts of them are read."""

from collections.abc import Callable

import numpy as np

from widemargin.arrays import Array, Indices, Precision, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.simd import CACHE_LINE, aligned_empty, element, lanes_of, round_up
from widemargin.compute.threads import Workers, split

_LEAST_SHARED_ENTRIES = 2**19


def empty_block(n_rows: int, n_columns: int, precision: Precision) -> Array:
    """Return a matrix of at least this shape whose rows hold whole, aligned vectors.

    Whoever fills it must leave finite values up to the end of each row's last vector.
    """
    # The spare cache line keeps successive rows out of the same cache set.
    stride = round_up(n_columns, lanes_of(precision)) + CACHE_LINE // np.dtype(precision).itemsize
    return aligned_empty(n_rows * stride, precision).reshape(n_rows, stride)


def copy_part(
    matrix: Array, down: Indices, across: Indices, block: Array, workers: Workers
) -> None:
    """Write matrix[down][:, across] into the corner of `block`, with zeros to its right."""

    def copy(piece: slice) -> None:
        _copy_part(matrix, down[piece], across, block[piece])

    _in_pieces(copy, len(down), len(down) * len(across), workers)


def add_part(
    matrix: Array, down: Indices, across: Indices, weights: Vector, sums: Vector, workers: Workers
) -> None:
    """Add weights @ matrix[down][:, across] to `sums`, one row after another."""

    def add(piece: slice) -> None:
        _add_part(matrix, down, across[piece], weights, sums[piece])

    _in_pieces(add, len(across), len(down) * len(across), workers)


def _in_pieces(task: Callable[[slice], None], count: int, n_entries: int, workers: Workers) -> None:
    n_threads = workers.n_threads if n_entries >= _LEAST_SHARED_ENTRIES else 1
    workers.map(task, split(count, n_threads, at_most=max(count, 1)))


@compiled
def scatter_part(values: Array, across: Indices, matrix: Array) -> None:
    """Write the corner of `values` into matrix[:, across]."""
    for j in range(len(values)):
        source, target = values[j], matrix[j]
        for i in range(len(across)):
            target[np.uintp(across[i])] = source[i]


@compiled
def _copy_part(matrix: Array, down: Indices, across: Indices, block: Array) -> None:
    for j in range(len(down)):
        source, target = matrix[down[j]], block[j]
        for i in range(len(across)):
            target[i] = element(source, across[i])
        for i in range(len(across), len(target)):
            target[i] = 0.0


@compiled
def _add_part(matrix: Array, down: Indices, across: Indices, weights: Vector, sums: Vector) -> None:
    is_run = True  # adjacent values are read several times faster
    for i in range(len(across)):
        is_run &= across[i] == across[0] + i
    for j in range(len(down)):
        source, weight = matrix[down[j]], weights[j]
        if is_run:
            source = source[across[0] :]
            for i in range(len(across)):
                sums[i] += weight * source[i]
        else:
            for i in range(len(across)):
                sums[i] += weight * element(source, across[i])
