"""The fused tile: statistics, kernel function and weighted sum, all in registers.

One tile is a panel of rows (one vector) by six columns. Recomputing kernel values this
way is faster than reading them back from memory, unless the rows are very wide.

A statistic is summed in three parts, by how often a feature is nonzero:

- Dense features are read from the packed panel.
- Common sparse ones are scattered into a table with one vector for each. A column reads
  only the vectors of its own nonzeros.
- Rare ones, such as most words of a text, would leave those vectors nearly empty. Each of
  a panel's nonzeros is instead matched with the few columns that have its feature.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.simd import add_to_doubles, element, filled, fma, lanes, load, store
from widemargin.kernels.forms import Form, dense_step, finish, sparse_step
from widemargin.kernels.packing import Packed, Postings

TILE_COLUMNS = 6
# Columns summed in the tile's precision before the sum moves to float64.
STRIP = 16 * TILE_COLUMNS


class Scratch(NamedTuple):
    """One panel's sparse features. It is all zeros before and after a sweep."""

    table: Array  # a vector for each common feature
    rare_sums: Array  # a vector for each column


class Mixture(NamedTuple):
    """The nonzeros of a weight matrix, sorted by output."""

    columns: Indices
    outputs: Indices
    weights: Array


@inlined
def _scatter(rows: Packed, first_row: int, table: Array, erase: bool) -> None:
    for lane in range(lanes(table)):
        row = first_row + lane
        for at in range(rows.starts[2 * row], rows.starts[2 * row + 1]):
            slot = np.uintp(element(rows.features, at) * lanes(table) + lane)
            table[slot] = 0.0 if erase else element(rows.values, at)


@inlined
def _sum_rare(form: Form, rows: Packed, first_row: int, postings: Postings, sums: Array) -> None:
    mask = len(postings.starts) - 2
    for lane in range(lanes(sums)):
        row = first_row + lane
        for at in range(rows.starts[2 * row + 1], rows.starts[2 * row + 2]):
            feature, value = element(rows.features, at), element(rows.values, at)
            bucket = feature & mask
            for match in range(
                element(postings.starts, bucket), element(postings.starts, bucket + 1)
            ):
                if element(postings.features, match) == feature:
                    slot = np.uintp(element(postings.columns, match) * lanes(sums) + lane)
                    sums[slot] = sparse_step(
                        form, sums[slot], value, element(postings.values, match)
                    )


@inlined
def _start(form: Form, offsets: Any, scratch: Scratch, columns: Packed, column: int) -> Any:
    """Return one column's statistic over all but the dense features."""
    total, width = offsets + element(columns.offsets, column), lanes(columns.dense)
    if len(scratch.rare_sums):
        total = total + load(scratch.rare_sums, column * width)
        store(scratch.rare_sums, column * width, filled(columns.dense, 0.0))
    for at in range(element(columns.starts, 2 * column), element(columns.starts, 2 * column + 1)):
        row = load(scratch.table, element(columns.features, at) * width)
        total = sparse_step(form, total, row, element(columns.values, at))
    return total


@inlined
def _tile(
    form: Form, rows: Packed, first_row: int, scratch: Scratch, columns: Packed, j: int
) -> Any:
    """Return the statistics of one panel in the six columns from `j` on."""
    offsets = load(rows.offsets, first_row)
    if len(scratch.table) or len(scratch.rare_sums):
        a = _start(form, offsets, scratch, columns, j)
        b = _start(form, offsets, scratch, columns, j + 1)
        c = _start(form, offsets, scratch, columns, j + 2)
        d = _start(form, offsets, scratch, columns, j + 3)
        e = _start(form, offsets, scratch, columns, j + 4)
        f = _start(form, offsets, scratch, columns, j + 5)
    else:
        a, b = offsets + element(columns.offsets, j), offsets + element(columns.offsets, j + 1)
        c, d = offsets + element(columns.offsets, j + 2), offsets + element(columns.offsets, j + 3)
        e, f = offsets + element(columns.offsets, j + 4), offsets + element(columns.offsets, j + 5)
    for feature in range(rows.n_dense):
        row = load(rows.dense, first_row * rows.n_dense + feature * lanes(rows.dense))
        at = j * rows.n_dense + feature * TILE_COLUMNS
        a = dense_step(form, a, row, element(columns.dense, at))
        b = dense_step(form, b, row, element(columns.dense, at + 1))
        c = dense_step(form, c, row, element(columns.dense, at + 2))
        d = dense_step(form, d, row, element(columns.dense, at + 3))
        e = dense_step(form, e, row, element(columns.dense, at + 4))
        f = dense_step(form, f, row, element(columns.dense, at + 5))
    return a, b, c, d, e, f


@compiled
def sweep(
    form: Form,
    rows: Packed,
    columns: Packed,
    postings: Postings,
    scratch: Scratch,
    weights: Array,
    sums: Vector,
    block: Array,
    block_start: int,
) -> None:
    """Compute K[rows, columns], and use it in one of two ways.

    With weights, add K @ weights to `sums`. With none, write the transpose of K into
    `block`, from its column `block_start` on. One function serves both so that the tile
    is compiled once.
    """
    n_columns, stride = len(columns.offsets), block.shape[1]
    for first_row in range(0, len(rows.offsets), lanes(rows.dense)):
        if len(scratch.table):
            _scatter(rows, first_row, scratch.table, erase=False)
        if len(scratch.rare_sums):
            _sum_rare(form, rows, first_row, postings, scratch.rare_sums)
        for strip in range(0, n_columns, STRIP):
            total = filled(weights, 0.0)
            for j in range(strip, min(strip + STRIP, n_columns), TILE_COLUMNS):
                a, b, c, d, e, f = _tile(form, rows, first_row, scratch, columns, j)
                a, b, c = finish(form, a), finish(form, b), finish(form, c)
                d, e, f = finish(form, d), finish(form, e), finish(form, f)
                if len(weights):
                    total = fma(a, element(weights, j), total)
                    total = fma(b, element(weights, j + 1), total)
                    total = fma(c, element(weights, j + 2), total)
                    total = fma(d, element(weights, j + 3), total)
                    total = fma(e, element(weights, j + 4), total)
                    total = fma(f, element(weights, j + 5), total)
                else:
                    at = j * stride + block_start + first_row
                    store(block, at, a)
                    store(block, at + stride, b)
                    store(block, at + 2 * stride, c)
                    store(block, at + 3 * stride, d)
                    store(block, at + 4 * stride, e)
                    store(block, at + 5 * stride, f)
            if len(weights):
                add_to_doubles(sums, first_row, total)
        if len(scratch.table):
            _scatter(rows, first_row, scratch.table, erase=True)


@compiled
def mix(block: Array, n_rows: int, mixture: Mixture, sums: Matrix, start: int) -> None:
    """Add the weighted sums of the rows of `block` to the rows of sums[:, start:]."""
    n_entries, stride = len(mixture.weights), block.shape[1]
    for first_row in range(0, n_rows, lanes(block)):
        total, n_terms = filled(block, 0.0), 0
        for at in range(n_entries):
            values = load(block, element(mixture.columns, at) * stride + first_row)
            total = fma(values, element(mixture.weights, at), total)
            n_terms += 1
            output = element(mixture.outputs, at)
            if n_terms == STRIP or at + 1 == n_entries or mixture.outputs[at + 1] != output:
                add_to_doubles(sums, output * sums.shape[1] + start + first_row, total)
                total, n_terms = filled(block, 0.0), 0
