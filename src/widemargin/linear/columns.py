"""Some columns of a design, copied so that each can be read in one run.

The copies are float32 to save memory, which is exact enough for a Hessian.
"""

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.rows import SparseRows, count_stored, row_entry, row_length
from widemargin.compute.simd import element
from widemargin.linear.design import Block, Design, row_of

# Up to this many values, the whole design is transposed once, and columns are taken from that.
_MOST_KEPT_VALUES = 2**22


class Columns:
    def __init__(self, design: Design) -> None:
        self._design, self._kept = design, None
        if design.n_rows * design.row_size <= _MOST_KEPT_VALUES:
            self._kept = _transpose(design, np.arange(design.n_weights), np.ones(design.n_rows))

    def take(self, features: Indices, factors: Vector) -> SparseRows:
        """Return a row for each feature: its values, each times its own row's factor."""
        if self._kept is None:
            rows = np.flatnonzero(factors)
            return _transpose(self._design.subset(rows), features, factors[rows])
        kept, starts = self._kept, np.zeros(len(features) + 1, self._kept.starts.dtype)
        room = count_stored(kept, features) + 1
        values, rows = np.empty(room, np.float32), np.empty(room, starts.dtype)
        _take(kept, features, factors, values, rows, starts)
        return SparseRows(values[: starts[-1]], rows[: starts[-1]], starts, kept.n_features)


@compiled
def _take(
    kept: SparseRows, features: Indices, factors: Vector, values: Array, rows: Array, starts: Array
) -> None:
    count = np.uintp(0)
    for index in range(len(features)):
        feature = features[index]
        for position in range(row_length(kept, feature)):
            row, value = row_entry(kept, feature, position)
            values[count], rows[count] = value * element(factors, row), row
            count += np.uintp(element(factors, row) != 0)
        starts[index + 1] = count


def _transpose(design: Design, features: Indices, factors: Vector) -> SparseRows:
    def count(block: Block, span: slice) -> list[tuple[int, Array]]:
        counts = np.zeros(design.n_weights, np.int32)
        _count(block, span.stop - span.start, counts)
        return [(span.start, counts[features])]

    firsts, counts = zip(*design.total(count, size=design.n_weights), strict=True)
    ends = np.cumsum(np.transpose(counts), dtype=np.intp).reshape(len(features), len(firsts))
    cursors = dict(zip(firsts, (ends - np.transpose(counts)).T.copy(), strict=True))
    size = int(ends.max(initial=0))
    index = np.int32 if max(size, design.n_rows) < 2**31 else np.int64
    values, rows = np.empty(size, np.float32), np.empty(size, index)
    slots = np.full(design.n_weights, -1, np.int32)
    slots[features] = np.arange(len(features))

    def copy(block: Block, span: slice) -> None:
        chosen = np.empty(design.n_weights, np.int32)
        _copy(block, span.start, factors[span], slots, cursors[span.start], chosen, values, rows)

    design.total(copy, size=design.n_weights)
    starts = np.append(0, ends[:, -1]).astype(index)
    return SparseRows(values, rows, starts, design.n_rows)


@compiled
def _count(block: Block, n_rows: int, counts: Array) -> None:
    for index in range(n_rows):
        row = row_of(block, index)
        for position in range(row_length(block.X, row)):
            feature, value = row_entry(block.X, row, position)
            counts[np.uintp(feature)] += value != 0
    counts[block.X.n_features] = n_rows


@compiled
def _copy(
    block: Block,
    first: int,
    factors: Vector,
    slots: Array,
    cursors: Indices,
    chosen: Array,
    values: Array,
    rows: Array,
) -> None:
    X = block.X
    for index in range(len(factors)):
        row, n_chosen = row_of(block, index), 0
        length = row_length(X, row)
        for position in range(length):  # listing them first avoids a branch on each
            feature, value = row_entry(X, row, position)
            chosen[np.uintp(n_chosen)] = position
            n_chosen += (element(slots, feature) >= 0) & (value != 0)
        chosen[np.uintp(n_chosen)] = length  # the constant column
        for at in range(n_chosen + (element(slots, X.n_features) >= 0)):
            position, feature, value = element(chosen, at), X.n_features, block.bias
            if position < length:
                feature, value = row_entry(X, row, position)
            slot = np.uintp(element(slots, feature))
            cursor = np.uintp(cursors[slot])
            values[cursor], rows[cursor] = factors[index] * value, first + index
            cursors[slot] += 1
