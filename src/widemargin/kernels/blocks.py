"""The memory layout of a stored block of kernel values."""

import numpy as np

from widemargin.arrays import Array, Precision
from widemargin.compute.simd import CACHE_LINE, aligned_empty, lanes_of, round_up


def empty_block(n_rows: int, n_columns: int, precision: Precision) -> Array:
    """Return a matrix of at least this shape whose rows hold whole, aligned vectors.

    Whoever fills it must leave finite values up to the end of each row's last vector.
    """
    # The spare cache line keeps successive rows out of the same cache set.
    stride = round_up(n_columns, lanes_of(precision)) + CACHE_LINE // np.dtype(precision).itemsize
    return aligned_empty(n_rows * stride, precision).reshape(n_rows, stride)
