"""Copies of rows in the order and precision in which the tile reads them."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Precision, Vector
from widemargin.compute.jit import compiled, compiled_sums, inlined
from widemargin.compute.rows import Rows, count_stored, row_entry, row_length
from widemargin.compute.simd import aligned_empty, element, round_up
from widemargin.kernels.forms import OffsetRule
from widemargin.kernels.functions import Recipe
from widemargin.kernels.layout import RARE, Layout


class Packed(NamedTuple):
    """Rows in panels of a fixed width. Copies of the last row fill up the last panel."""

    dense: Array  # [panel, feature, row in the panel], flattened
    offsets: Array
    # Row i has its common nonzeros from starts[2i], and its rare ones from starts[2i + 1].
    starts: Indices
    features: Array  # common features are numbered from zero; rare ones keep their numbers
    values: Array
    n_dense: int


class Staging(NamedTuple):
    """The dense features of one row as given, and of one panel's rows as they will be packed."""

    row: Vector
    panel: Array


class Postings(NamedTuple):
    """The rare nonzeros of some columns, in buckets by the low bits of the feature."""

    starts: Array
    features: Array
    columns: Array
    values: Array


_NONE = np.empty(0, np.int32)
_NO_POSTINGS = {
    precision: Postings(_NONE, _NONE, _NONE, np.empty(0, precision))
    for precision in (np.float32, np.float64)
}


def pack(
    X: Rows, rows: Indices, layout: Layout, recipe: Recipe, precision: Precision, width: int
) -> Packed:
    """Pack some rows of X in panels of `width`."""
    n_padded, n_dense = round_up(len(rows), width), len(layout.centre)
    n_sparse = X.n_features - n_dense
    rows = rows.take(np.arange(n_padded), mode="clip")
    capacity = 1 + (n_sparse and min(count_stored(X, rows), n_padded * n_sparse))
    dense_end = n_padded * n_dense
    storage = aligned_empty(dense_end + n_padded + capacity, precision)
    packed = Packed(
        dense=storage[:dense_end],
        offsets=storage[dense_end : dense_end + n_padded],
        starts=np.zeros(2 * n_padded + 1, np.intp),
        features=np.empty(capacity, np.int32),
        values=storage[dense_end + n_padded :],
        n_dense=n_dense,
    )
    staging = Staging(np.empty(n_dense), np.empty((width, n_dense), precision))
    centre = layout.centre if recipe.centred else np.zeros(n_dense)
    _pack_into(X, rows, layout, centre, recipe.scale, recipe.offsets, staging, packed)
    return packed


@inlined
def _append(packed: Packed, stored: int, feature: int, value: float, wanted: bool) -> int:
    """Write an entry, and keep it only if wanted: that saves a branch."""
    packed.features[np.uintp(stored)], packed.values[np.uintp(stored)] = feature, value
    return stored + (wanted & (value != 0))


@inlined
def _sort_row(
    X: Rows, row: int, layout: Layout, scale: float, dense: Vector, packed: Packed, index: int
) -> None:
    """Put a row's dense features in `dense`, and append its sparse ones as row `index`."""
    length, stored = row_length(X, row), packed.starts[2 * index]
    if length == len(dense) == X.n_features:  # everything is dense: a plain copy vectorises
        for position in range(length):
            dense[position] = row_entry(X, row, position)[1]
    else:
        for place in range(len(dense)):
            dense[place] = 0.0
        for position in range(length):
            feature, value = row_entry(X, row, position)
            place = element(layout.places, feature)
            if place >= 0:
                dense[np.uintp(place)] = value
            else:
                stored = _append(packed, stored, RARE - 1 - place, value * scale, place != RARE)
    packed.starts[2 * index + 1] = stored
    for position in range(length if layout.n_rare else 0):
        feature, value = row_entry(X, row, position)
        is_rare = element(layout.places, feature) == RARE
        stored = _append(packed, stored, feature, value * scale, is_rare)
    packed.starts[2 * index + 2] = stored


@compiled_sums
def _sum_squares(values: Array) -> float:
    total = 0.0
    for at in range(len(values)):
        total += np.float64(values[at]) ** 2
    return total


@compiled
def _pack_into(
    X: Rows,
    rows: Indices,
    layout: Layout,
    centre: Vector,
    scale: float,
    rule: OffsetRule,
    staging: Staging,
    packed: Packed,
) -> None:
    width, n_dense = staging.panel.shape
    for first in range(0, len(packed.offsets), width):
        for lane in range(width):
            index, staged = first + lane, staging.panel[lane]
            _sort_row(X, rows[index], layout, scale, staging.row, packed, index)
            for place in range(n_dense):
                staged[place] = (staging.row[place] - centre[place]) * scale
            # From the rounded values, so that a row's distance from itself cancels.
            offset = rule.dense_squares * _sum_squares(staged) if rule.dense_squares else 0.0
            if rule.sparse_squares or rule.sparse_magnitudes:
                for at in range(packed.starts[2 * index], packed.starts[2 * index + 2]):
                    size = abs(np.float64(element(packed.values, at)))
                    offset += (rule.sparse_squares * size + rule.sparse_magnitudes) * size
            packed.offsets[index] = offset
        target, slot = packed.dense[first * n_dense :], np.uintp(0)
        for place in range(n_dense):
            for lane in range(width):
                target[slot] = element(staging.panel, lane * n_dense + place)
                slot += np.uintp(1)


def invert(columns: Packed, layout: Layout) -> Postings:
    """Index the rare nonzeros by feature."""
    if not layout.n_rare:
        return _NO_POSTINGS[columns.values.dtype.type]
    size = int(columns.starts[-1])
    n_buckets = 1 << min(size, len(layout.places)).bit_length()
    features, owners = np.empty((2, size), np.int32)
    starts = np.zeros(n_buckets + 1, np.int32)
    postings = Postings(starts, features, owners, np.empty(size, columns.values.dtype))
    _invert_into(columns, postings)
    return postings


@compiled
def _invert_into(columns: Packed, postings: Postings) -> None:
    starts, mask = postings.starts, len(postings.starts) - 2
    for column in range(len(columns.offsets)):
        for at in range(columns.starts[2 * column + 1], columns.starts[2 * column + 2]):
            starts[columns.features[at] & mask] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for column in range(len(columns.offsets)):
        for at in range(columns.starts[2 * column + 1], columns.starts[2 * column + 2]):
            feature = columns.features[at]
            starts[feature & mask] -= 1
            slot = starts[feature & mask]
            postings.features[slot], postings.columns[slot] = feature, column
            postings.values[slot] = columns.values[at]
