"""The field Kb on every row, brought up to date only where and when it is needed."""

import numpy as np

from widemargin.arrays import Indices, Precision, Vector
from widemargin.compute.threads import Workers
from widemargin.kernels.seam import Kernel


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
        self._epochs = np.zeros(kernel.n_rows, np.intp)
        self._snapshots: dict[int, tuple[Indices, Vector]] = {
            0: (np.empty(0, np.intp), np.empty(0))
        }

    def record(self, rows: Indices, values: Vector, coefficients: Vector) -> None:
        """Note that `values` is the field of `coefficients` (one for each row of K) on `rows`."""
        epoch = next(reversed(self._snapshots)) + 1
        support = np.flatnonzero(coefficients != 0)
        self._snapshots[epoch] = support, coefficients[support]
        self.values[rows], self._epochs[rows] = values, epoch

    def refresh(self, rows: Indices, coefficients: Vector, workers: Workers) -> Vector:
        """Return the field of `coefficients` on `rows`."""
        epochs, values = self._epochs[rows], self.values[rows]
        for epoch in np.flatnonzero(np.bincount(epochs)):
            support, old = self._snapshots[int(epoch)]
            change = coefficients.copy()
            change[support] -= old
            moved = np.flatnonzero(change != 0)
            if len(moved):
                stale = np.flatnonzero(epochs == epoch)
                bound = self.kernel.bind(rows[stale], self.precision, workers)
                values[stale] += bound.accumulate(moved, change[moved])
        self.record(rows, values, coefficients)
        for unused in self._snapshots.keys() - set(np.flatnonzero(np.bincount(self._epochs))):
            del self._snapshots[unused]
        return values
