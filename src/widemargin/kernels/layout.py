"""How the tile treats each feature: as dense, as common among the sparse, or as rare.

The choice rests on the values alone, so a matrix gives the same model whether it comes
as an array or as CSR, and one-hot columns beside numeric ones are not multiplied out.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.rows import Rows, row_entry, row_length, short_runs
from widemargin.compute.simd import element
from widemargin.compute.threads import Workers
from widemargin.kernels.functions import KernelFunction, Norms

# Costs for each kernel value, in steps over one dense feature.
_FINISH_COST = 8.0  # the exponential or its like
_SPARSE_LOOP_COST = 6.0
_COMMON_STEP_COST = 2.5  # for each nonzero of the column: it loads what a dense step reuses
_RARE_LOOP_COST = 10.0
_RARE_STEP_COST = 160.0  # for each nonzero that both rows have, with the search for it
_MOST_COMMON_FEATURES = 1024  # unless they are really common; their table should stay in cache

RARE = -1
_SAMPLE_ROWS, _CENTRING_ROWS = 256, 64
# Sparse features enter a distance as |x|^2 + |z|^2 - 2 x.z, which cancels badly if they
# reach this many length scales. Such features are kept dense, as far as memory allows.
_LARGEST_SPARSE_VALUE = 100.0
_MOST_OVERSIZED_FEATURES = 256


class Layout(NamedTuple):
    """Where each feature goes."""

    places: Array  # dense features count up from 0, and common ones down from RARE - 1
    centre: Vector  # of the dense features
    n_common: int
    n_rare: int
    entry_cost: float  # of one kernel value


def choose_layout(X: Rows, rows: Indices, function: KernelFunction) -> Layout:
    """Lay out the features for the given rows of X."""
    sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)].copy()
    density = _survey(X, sample)[0] / max(len(sample), 1)
    if _COMMON_STEP_COST * density.min() >= 1:
        places, n_common, sparse_cost = np.arange(X.n_features, dtype=np.int32), 0, 0.0
    else:
        places, n_common, sparse_cost = _place_features(X, rows, density, function)
    n_dense = int(np.count_nonzero(places >= 0))
    centre = np.zeros(n_dense)
    if function.is_distance and len(sample):
        sample = sample[:: 1 + len(sample) // _CENTRING_ROWS].copy()
        values = np.zeros((n_dense, len(sample)))
        _gather_dense(X, sample, places, values)
        values.sort(axis=1)
        centre = values[:, len(sample) // 2].copy()  # the median: outliers cannot move it
    cost = float(_FINISH_COST + n_dense + sparse_cost)
    return Layout(places, centre, n_common, X.n_features - n_dense - n_common, cost)


def _place_features(
    X: Rows, rows: Indices, density: Vector, function: KernelFunction
) -> tuple[Array, int, float]:
    """Return the places, the number of common features, and the cost of those not dense."""
    common_cost, rare_cost = _COMMON_STEP_COST * density, _RARE_STEP_COST * density**2
    dense, rare = common_cost >= 1, rare_cost <= common_cost
    saving = (common_cost - rare_cost)[rare].sum()
    if saving <= _RARE_LOOP_COST and np.count_nonzero(~dense) <= _MOST_COMMON_FEATURES:
        rare[:] = False
    sparse_cost = _SPARSE_LOOP_COST + common_cost[~dense & ~rare].sum()
    sparse_cost += rare_cost[rare].sum() + _RARE_LOOP_COST * rare.any()
    if sparse_cost >= np.count_nonzero(~dense):
        dense[:], sparse_cost = True, 0.0
    elif function.is_distance:
        largest = np.where(dense, 0.0, _survey(X, rows)[1])
        oversized = np.flatnonzero(largest > _LARGEST_SPARSE_VALUE * function.length_scale)
        dense[oversized[np.argsort(-largest[oversized])[:_MOST_OVERSIZED_FEATURES]]] = True

    common = ~dense & ~rare
    n_dense, n_common = int(np.count_nonzero(dense)), int(np.count_nonzero(common))
    places = np.full(X.n_features, RARE, np.int32)
    places[dense], places[common] = np.arange(n_dense), RARE - 1 - np.arange(n_common)
    return places, n_common, sparse_cost


def _survey(X: Rows, rows: Indices) -> tuple[Vector, Vector]:
    """Return each feature's number of nonzeros and largest magnitude."""
    counts, largest = np.zeros((2, X.n_features))
    for run in short_runs(X, len(rows)):
        _survey_into(X, rows[run], counts, largest)
    return counts, largest


@compiled
def _survey_into(X: Rows, rows: Indices, counts: Vector, largest: Vector) -> None:
    for row in rows:
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            at = np.uintp(feature)
            counts[at] += value != 0
            largest[at] = max(largest[at], abs(value))


@compiled
def _gather_dense(X: Rows, rows: Indices, places: Array, values: Array) -> None:
    for index in range(len(rows)):
        for position in range(row_length(X, rows[index])):
            feature, value = row_entry(X, rows[index], position)
            if places[feature] >= 0:
                values[places[feature], index] = value


def measure(X: Rows, rows: Indices, layout: Layout, workers: Workers | None = None) -> Norms:
    """Return the sizes of the rows, from which their rounding errors follow."""
    norms = np.empty((4, len(rows)))

    def measure_run(run: slice) -> None:
        _measure_into(X, rows[run], layout, np.empty(len(layout.centre)), Norms(*norms[:, run]))

    (workers or Workers()).map(measure_run, short_runs(X, len(rows)))
    return Norms(*norms)


@compiled
def _measure_into(X: Rows, rows: Indices, layout: Layout, dense: Vector, norms: Norms) -> None:
    for index in range(len(rows)):
        row, squares, magnitudes = rows[index], 0.0, 0.0
        for place in range(len(dense)):
            dense[place] = 0.0
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            place = element(layout.places, feature)
            if place >= 0:
                dense[np.uintp(place)] = value
            else:
                squares += value * value
                magnitudes += abs(value)
        norms.sparse_squares[index], norms.sparse_magnitudes[index] = squares, magnitudes
        for place in range(len(dense)):
            value = dense[place] - layout.centre[place]
            squares += value * value
            magnitudes += abs(value)
        norms.squares[index], norms.magnitudes[index] = squares, magnitudes
