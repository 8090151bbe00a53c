"""The field Kb on every row, brought up to date only where and when it is needed."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Precision, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.threads import Workers
from widemargin.kernels.seam import Kernel

_END = 2**62  # after every row


class _Sparse(NamedTuple):
    """A vector by its nonzeros, in order."""

    support: Indices
    values: Vector


def _snapshot(coefficients: Vector) -> _Sparse:
    support = (coefficients != 0).nonzero()[0]
    return _Sparse(support, coefficients[support])


class Field:
    """Kb in one precision.

    Each row remembers the coefficients that its value belongs to, so catching up costs
    one kernel column for each coefficient that has changed since.
    """

    def __init__(self, kernel: Kernel, precision: Precision) -> None:
        self.kernel, self.precision = kernel, precision
        self.noise = kernel.noise(precision)
        self.inherited_error = 0.0  # of values that were recorded from elsewhere
        self.values = np.zeros(kernel.n_rows)
        self._epochs = np.zeros(kernel.n_rows, np.int32)
        self._snapshots = [_snapshot(np.empty(0))]

    def record(self, rows: Indices, values: Vector, coefficients: Vector) -> None:
        """Note that `values` is the field of `coefficients` (one for each row of K) on `rows`."""
        self._record(rows, values, _snapshot(coefficients))

    def _record(self, rows: Indices, values: Vector, snapshot: _Sparse) -> None:
        self.values[rows], self._epochs[rows] = values, len(self._snapshots)
        self._snapshots.append(snapshot)

    def refresh(self, rows: Indices, coefficients: Vector, workers: Workers) -> Vector:
        """Return the field of `coefficients` on `rows`."""
        epochs, values = self._epochs[rows], self.values[rows]
        now = _snapshot(coefficients)
        for epoch, then in enumerate(self._snapshots):
            stale = (epochs == epoch).nonzero()[0]
            if not len(stale):
                continue
            most = len(then.support) + len(now.support)
            change = _Sparse(np.empty(most, np.intp), np.empty(most))
            if n_moved := _subtract(now, then, change):
                part = stale if len(stale) < len(rows) else slice(None)
                bound = self.kernel.bind(rows[part], self.precision, workers)
                values[part] += bound.accumulate(change.support[:n_moved], change.values[:n_moved])
        if len(rows) == self.kernel.n_rows:
            self._snapshots.clear()
        self._record(rows, values, now)
        return values


@compiled
def _subtract(left: _Sparse, right: _Sparse, difference: _Sparse) -> int:
    """Write the nonzeros of left - right, and return how many there are."""
    count = i = j = 0
    n_left, n_right = len(left.support), len(right.support)
    while i < n_left or j < n_right:
        here = left.support[i] if i < n_left else _END
        there = right.support[j] if j < n_right else _END
        value = (left.values[i] if here <= there else 0.0) - (
            right.values[j] if there <= here else 0.0
        )
        difference.support[count], difference.values[count] = min(here, there), value
        count, i, j = count + (value != 0), i + (here <= there), j + (there <= here)
    return count
