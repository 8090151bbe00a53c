"""X'DX for a diagonal D: by a register tile, or entry by entry if the rows are mostly zeros."""

from functools import singledispatch

import numpy as np

from widemargin.arrays import Array, Matrix, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.rows import add_row, row_entry, row_length
from widemargin.compute.runs import nonzero_bits, take_lowest
from widemargin.compute.simd import (
    aligned_empty,
    element,
    filled,
    fma,
    lanes,
    lanes_of,
    load,
    round_up,
    store,
)
from widemargin.linear.design import ROW_COST, Block, Design, row_of

_TILE_COLUMNS = 6
_PACKED_ROWS = 96  # one vector of each stays in the first-level cache
_PADDING = 8  # a cache line keeps successive rows out of each other's cache sets


def _row_costs(design: Design) -> tuple[float, float]:
    """Return the cost of one row by the tile and entry by entry, in the units of a pass."""
    width, lanes = design.n_weights, lanes_of(np.float64)
    return width * (3 + (width + lanes) / lanes), 1.5 * design.row_size**2 + ROW_COST


def gram_cost(design: Design) -> float:
    """Return the cost of one row."""
    return min(_row_costs(design))


@singledispatch
def gram(design: Design, factors: Vector) -> Matrix:
    """Return the sum of factor * row row'. Only the lower triangle is meaningful."""
    width, (tiled, scattered) = design.n_weights, _row_costs(design)

    def task(block: Block, span: slice) -> Matrix:
        if scattered < tiled:
            total = np.zeros((width, width))
            _scatter(block, factors[span], total)
            return total
        plain, scaled, total = tile_space(width)
        add_tiled(block, factors[span], plain, scaled, total)
        return total[:width, :width]

    cost = np.count_nonzero(factors) * min(tiled, scattered) + design.n_rows
    return np.asarray(design.total(task, cost, width**2))


def tile_space(width: int) -> tuple[Array, Array, Matrix]:
    """Return the last three arguments of `add_tiled`."""
    shape = round_up(width, _TILE_COLUMNS), round_up(width, lanes_of(np.float64)) + _PADDING
    size, packed = shape[0] * shape[1], _PACKED_ROWS * shape[1]
    space = aligned_empty(size + 2 * packed, np.float64)
    space.fill(0.0)
    return space[size:-packed], space[-packed:], space[:size].reshape(shape)


@compiled
def _scatter(block: Block, factors: Vector, total: Matrix) -> None:
    X = block.X
    last = total[X.n_features]
    for first in range(0, len(factors), 64):
        bits = nonzero_bits(factors, first, min(64, len(factors) - first))
        while bits:
            index, bits = take_lowest(bits, first)
            row, factor = row_of(block, index), element(factors, index)
            for position in range(row_length(X, row)):
                feature, value = row_entry(X, row, position)
                line, scaled = total[np.uintp(feature)], factor * value
                last[np.uintp(feature)] += scaled * block.bias
                for earlier in range(position + 1):
                    other, value = row_entry(X, row, earlier)
                    line[np.uintp(other)] += scaled * value
            last[X.n_features] += factor * block.bias**2


@compiled
def add_tiled(block: Block, factors: Vector, plain: Array, scaled: Array, total: Matrix) -> None:
    X, stride = block.X, total.shape[1]
    n_packed = 0
    for first in range(0, len(factors), 64):
        bits = nonzero_bits(factors, first, min(64, len(factors) - first))
        while bits:
            index, bits = take_lowest(bits, first)
            start = n_packed * stride
            for at in range(start, start + stride - _PADDING, lanes(plain)):
                store(plain, at, filled(plain, 0.0))
            add_row(X, row_of(block, index), 1.0, plain[start:])
            plain[np.uintp(start + X.n_features)] = block.bias
            scaled[np.uintp(start)] = element(factors, index)
            n_packed += 1
            if n_packed == _PACKED_ROWS:
                _add_packed(plain, scaled, n_packed, total)
                n_packed = 0
    _add_packed(plain, scaled, n_packed, total)


@inlined
def _scale_packed(plain: Array, scaled: Array, n_packed: int, stride: int) -> None:
    """Fill each row of `scaled`, which starts with its factor."""
    for start in range(0, n_packed * stride, stride):
        factor = element(scaled, start)
        for at in range(start, start + stride - _PADDING, lanes(plain)):
            store(scaled, at, load(plain, at) * factor)


@compiled
def _add_packed(plain: Array, scaled: Array, n_packed: int, total: Matrix) -> None:
    height, stride = total.shape
    _scale_packed(plain, scaled, n_packed, stride)
    for left in range(0, stride - _PADDING, lanes(total)):
        for top in range(left - left % _TILE_COLUMNS, height, _TILE_COLUMNS):
            at = top * stride + left
            a, b, c = load(total, at), load(total, at + stride), load(total, at + 2 * stride)
            d, e = load(total, at + 3 * stride), load(total, at + 4 * stride)
            f = load(total, at + 5 * stride)
            for start in range(0, n_packed * stride, stride):
                row, column = load(scaled, start + left), start + top
                a = fma(row, element(plain, column), a)
                b = fma(row, element(plain, column + 1), b)
                c = fma(row, element(plain, column + 2), c)
                d = fma(row, element(plain, column + 3), d)
                e = fma(row, element(plain, column + 4), e)
                f = fma(row, element(plain, column + 5), f)
            store(total, at, a)
            store(total, at + stride, b)
            store(total, at + 2 * stride, c)
            store(total, at + 3 * stride, d)
            store(total, at + 4 * stride, e)
            store(total, at + 5 * stride, f)
