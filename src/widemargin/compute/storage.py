"""Gets a matrix into the storage that compiled code trusts: C order, or canonical CSR."""

import numpy as np

from widemargin.arrays import Array, Samples
from widemargin.compute.jit import compiled
from widemargin.compute.rows import SparseRows, as_rows
from widemargin.compute.simd import element
from widemargin.compute.threads import Workers, split

# A transposition goes by tiles of this many values, which stay in the cache.
_TILE_VALUES, _TILE_WIDTH = 2**15, 128
_LEAST_SHARED_VALUES = 2**19


def in_row_order(X: Array, workers: Workers) -> Array:
    """Return the matrix in C order. NumPy's own copy of a wide one misses the cache."""
    if X.flags.c_contiguous or X.size <= _TILE_VALUES:
        return np.ascontiguousarray(X)
    copy, strips = np.empty(X.shape, X.dtype), split(X.shape[1], 1, at_most=_TILE_WIDTH)

    def fill(rows: slice) -> None:
        for strip in strips:
            copy[rows, strip] = X[rows, strip]

    crew = workers.enlist(X.size / _LEAST_SHARED_VALUES)
    crew.map(fill, split(len(X), crew.n_threads, at_most=_TILE_VALUES // strips[0].stop))
    return copy


def is_canonical(X: Samples) -> bool:
    """Whether a CSR matrix is well formed, with increasing indices in each row."""
    rows = as_rows(X)
    assert isinstance(rows, SparseRows)
    values, features, starts, n_features = rows
    return (
        values.ndim == features.ndim == starts.ndim == 1
        and features.dtype.kind == X.indptr.dtype.kind == "i"
        and len(starts) == X.shape[0] + 1
        and starts[0] == 0
        and starts[-1] == len(features) == len(values)
        and _is_increasing(features, starts, n_features)
    )


@compiled
def _is_increasing(features: Array, starts: Array, n_features: int) -> bool:
    # Falls are counted over all the entries, which vectorises. Only a row's start may have one.
    n_faults = np.intp(len(features) > 0 and not 0 <= features[0] < n_features)
    for at in range(1, len(features)):
        feature = element(features, at)
        n_faults += np.uintp(feature) >= np.uintp(n_features)
        n_faults += feature <= element(features, at - 1)
    for row in range(1, len(starts)):
        start = starts[row]
        if not starts[row - 1] <= start <= len(features):
            return False
        if starts[row - 1] < start < len(features):
            n_faults -= features[start] <= features[start - 1]
    return bool(n_faults == 0)
