"""Samples of the rows that need no random numbers."""

import math

import numpy as np

from widemargin.arrays import Indices


def spread_rows(first: int, n_rows: int, thinning: float) -> Indices:
    """Return one row in every `thinning`: evenly, but in step with no period of theirs.

    The same rows of the whole are chosen, however it is cut into parts.
    """
    steps = np.arange(int(first / thinning), math.ceil((first + n_rows) / thinning))
    rows = ((steps + (steps + 1) * math.sqrt(5) / 2 % 1) * thinning).astype(np.intp) - first
    return np.asarray(rows[(rows >= 0) & (rows < n_rows)])
