"""The matrix whose product with the weights gives the scores: rows of X, and a constant column."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Indices, Vector
from widemargin.compute.jit import compiled, compiled_sums, inlined
from widemargin.compute.rows import Rows, add_row, dot_row, row_entry, row_length
from widemargin.compute.runs import nonzero_bits, take_lowest
from widemargin.compute.simd import element
from widemargin.compute.threads import Workers, split

# Work is counted in stored values. Visiting a row costs as much as this many.
ROW_COST = 12
# A piece outweighs the handover to a thread, and is short enough for Ctrl-C.
_LEAST_PIECE, _LARGEST_PIECE = 2**18, 2**24
_PARTIAL_SUMS = 2**20  # numbers held at once, unless each thread needs more
_ALL = np.empty(0, np.intp)


class Block(NamedTuple):
    """A run of a design's rows. `rows` lists them, or is empty if they go on from `first`."""

    X: Rows
    rows: Indices
    first: int
    bias: float  # the value in the constant column

    def multiply(self, weights: Vector, scores: Vector) -> None:
        multiply_rows(self, weights, scores)

    def combine(self, factors: Vector) -> Vector:
        total = np.zeros(self.X.n_features + 1)
        combine_rows(self, factors, total)
        return total


@inlined
def row_of(block: Block, index: int) -> Any:
    return element(block.rows, index) if len(block.rows) else block.first + index


class Design:
    """X[rows], and a last column that holds `bias`."""

    def __init__(self, X: Rows, bias: float, workers: Workers, rows: Indices | None = None) -> None:
        self.X, self.bias, self.workers, self._rows = X, bias, workers, rows
        self.n_rows: int = X.n_rows if rows is None else len(rows)
        self.n_weights = X.n_features + 1
        self.row_size = X.values.size / max(X.n_rows, 1) + 1  # stored values, on average

    @property
    def pass_cost(self) -> float:
        return self.n_rows * (self.row_size + ROW_COST)

    def subset(self, rows: Indices) -> "Design":
        return Design(
            self.X, self.bias, self.workers, rows if self._rows is None else self._rows[rows]
        )

    def with_workers(self, workers: Workers) -> "Design":
        return Design(self.X, self.bias, workers, self._rows)

    def stored(self, n_bytes: float) -> "Design":
        """Return the same matrix. One that computes its values keeps them, if they fit."""
        return self

    def block(self, span: slice = slice(0, None)) -> Block:
        return Block(
            self.X, _ALL if self._rows is None else self._rows[span], span.start, self.bias
        )

    def total(self, task: Callable[[Block, slice], Any], cost: float = 0, size: int = 0) -> Any:
        """Sum a task's results, each of `size` numbers, over pieces of the rows.

        The pieces, and the order of the sum, do not depend on the number of threads.
        """
        cost = cost or self.pass_cost
        most = cost / max(_LEAST_PIECE, 8 * size)
        if most < 2:
            return task(self.block(), slice(0, self.n_rows))
        n_pieces = max(2 ** int(1 + math.log2(most / 2) / 2), math.ceil(cost / _LARGEST_PIECE))
        spans = split(self.n_rows, min(n_pieces, int(most)), at_most=self.n_rows, multiple=8)
        total, at_once = None, self.workers.n_threads * (1 + _PARTIAL_SUMS // (1 + 8 * size))

        def run(span: slice) -> Any:
            self.workers.check()
            return task(self.block(span), span)

        for start in range(0, len(spans), at_once):
            for result in self.workers.map(run, spans[start : start + at_once]):
                if total is None:
                    total = result
                else:
                    total += result
        return total

    def multiply(self, weights: Vector, out: Vector | None = None) -> Vector:
        """Return each row's score."""
        scores = np.empty(self.n_rows) if out is None else out
        self.total(lambda block, span: block.multiply(weights, scores[span]))
        return scores

    def combine(self, factors: Vector) -> Vector:
        """Return X' factors, for a vector or a matrix. Rows whose factor is zero are not read."""
        if factors.ndim == 2:
            return np.column_stack([self.combine(column) for column in factors.T.copy()])
        return self._by_column(lambda block, span: block.combine(factors[span]))

    def squares(self, factors: Vector) -> Vector:
        """Return the same sum of the squared values."""

        def task(block: Block, span: slice) -> Vector:
            total = np.zeros(self.n_weights)
            _add_squares(block, factors[span], total)
            return total

        return self._by_column(task)

    def _by_column(self, task: Callable[[Block, slice], Vector]) -> Vector:
        return np.asarray(self.total(task, size=self.n_weights))

    def squared_norms(self) -> Vector:
        """Return each row's squared length, without the constant column."""
        norms = np.empty(self.n_rows)
        self.total(lambda block, span: _measure(block, norms[span]))
        return norms


@compiled
def multiply_rows(block: Block, weights: Vector, scores: Vector) -> None:
    constant = block.bias * weights[block.X.n_features]
    for index in range(len(scores)):
        scores[index] = dot_row(block.X, row_of(block, index), weights) + constant


@compiled
def combine_rows(block: Block, factors: Vector, total: Vector) -> None:
    constant = 0.0
    for first in range(0, len(factors), 64):
        # A branch on each factor could not be predicted.
        bits = nonzero_bits(factors, first, min(64, len(factors) - first))
        while bits:
            index, bits = take_lowest(bits, first)
            add_row(block.X, row_of(block, index), element(factors, index), total)
            constant += element(factors, index)
    total[block.X.n_features] += block.bias * constant


@compiled_sums
def _add_squares(block: Block, factors: Vector, total: Vector) -> None:
    for index in range(len(factors)):
        row, factor = row_of(block, index), factors[index]
        if factor != 0:
            for position in range(row_length(block.X, row)):
                feature, value = row_entry(block.X, row, position)
                total[np.uintp(feature)] += factor * value * value
            total[block.X.n_features] += factor * block.bias**2


@compiled_sums
def _measure(block: Block, norms: Vector) -> None:
    for index in range(len(norms)):
        row, norm = row_of(block, index), 0.0
        for position in range(row_length(block.X, row)):
            norm += row_entry(block.X, row, position)[1] ** 2
        norms[index] = norm
