"""Stored blocks of kernel values: their memory layout, and how parts of them are read."""

from collections.abc import Callable

from widemargin.arrays import Array, Indices, Precision, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.simd import (
    CACHE_LINE,
    ITEM_BYTES,
    aligned_empty,
    element,
    lanes,
    lanes_of,
    round_up,
)
from widemargin.compute.threads import Workers, split

_LEAST_SHARED_ENTRIES = 2**19


def empty_block(n_rows: int, n_columns: int, precision: Precision) -> Array:
    """Return a matrix of at least this shape whose rows hold whole, aligned vectors.

    Whoever fills it must leave finite values up to the end of each row's last vector.
    """
    # The spare cache line keeps successive rows out of the same cache set.
    stride = round_up(n_columns, lanes_of(precision)) + CACHE_LINE // ITEM_BYTES[precision]
    return aligned_empty(n_rows * stride, precision).reshape(n_rows, stride)


def copy_part(
    matrix: Array,
    down: Indices,
    across: Indices,
    block: Array,
    workers: Workers,
    spare: Array | None = None,
) -> None:
    """Write matrix[down][:, across] into the corner of `block`, with zeros to its right.

    A row numbered ~i, which is negative, is row i of `spare`. That holds only what is `across`.
    """

    def copy(piece: slice) -> None:
        _copy_part(matrix, matrix if spare is None else spare, down[piece], across, block[piece])

    _in_pieces(copy, len(down), len(down) * len(across), workers)


def add_part(
    matrix: Array,
    down: Indices,
    across: Indices,
    weights: Vector,
    sums: Vector,
    workers: Workers,
    spare: Array | None = None,
) -> None:
    """Add weights @ matrix[down][:, across] to `sums`, one row after another. See `copy_part`."""

    def add(piece: slice) -> None:
        others = matrix if spare is None else spare
        _add_part(matrix, others, piece.start, down, across[piece], weights, sums[piece])

    _in_pieces(add, len(across), len(down) * len(across), workers)


def _in_pieces(task: Callable[[slice], None], count: int, n_entries: int, workers: Workers) -> None:
    crew = workers.enlist(n_entries / _LEAST_SHARED_ENTRIES)
    crew.map(task, split(count, crew.n_threads, at_most=max(count, 1)))


@inlined
def cut_block(matrix: Array, places: Indices, block: Array) -> None:
    """In compiled code, write matrix[places][:, places] into a matrix from `empty_block`."""
    for down in range(len(places)):
        source, target = matrix[places[down]], block[down]
        for across in range(len(places)):
            target[across] = element(source, places[across])
        for across in range(len(places), len(places) + -len(places) % lanes(block)):
            target[across] = 0.0


@compiled
def _copy_part(matrix: Array, spare: Array, down: Indices, across: Indices, block: Array) -> None:
    for j in range(len(down)):
        target = block[j]
        if down[j] < 0:
            source = spare[~down[j]]
            for i in range(len(across)):
                target[i] = source[i]
        else:
            source = matrix[down[j]]
            for i in range(len(across)):
                target[i] = element(source, across[i])
        for i in range(len(across), len(target)):
            target[i] = 0.0


@compiled
def _add_part(
    matrix: Array,
    spare: Array,
    start: int,
    down: Indices,
    across: Indices,
    weights: Vector,
    sums: Vector,
) -> None:
    is_run = True  # adjacent values are read several times faster
    for i in range(len(across)):
        is_run &= across[i] == across[0] + i
    for j in range(len(down)):
        weight = weights[j]
        if is_run or down[j] < 0:
            source = spare[~down[j]][start:] if down[j] < 0 else matrix[down[j]][across[0] :]
            for i in range(len(across)):
                sums[i] += weight * source[i]
        else:
            source = matrix[down[j]]
            for i in range(len(across)):
                sums[i] += weight * element(source, across[i])
