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
        self._snapshots: list[tuple[Indices, Vector]] = [(np.empty(0, np.intp), np.empty(0))]

    def record(self, rows: Indices, values: Vector, coefficients: Vector) -> None:
        """Note that `values` is the field of `coefficients` (one for each row of K) on `rows`."""
        epoch = len(self._snapshots)
        support = (coefficients != 0).nonzero()[0]
        self._snapshots.append((support, coefficients[support]))
        self.values[rows], self._epochs[rows] = values, epoch

    def refresh(self, rows: Indices, coefficients: Vector, workers: Workers) -> Vector:
        """Return the field of `coefficients` on `rows`."""
        epochs, values = self._epochs[rows], self.values[rows]
        for epoch, (support, old) in enumerate(self._snapshots):
            stale = (epochs == epoch).nonzero()[0]
            if not len(stale):
                continue
            change = coefficients.copy()
            change[support] -= old
            moved = (change != 0).nonzero()[0]
            if len(moved):
                bound = self.kernel.bind(rows[stale], self.precision, workers)
                values[stale] += bound.accumulate(moved, change[moved])
        if len(rows) == self.kernel.n_rows:
            self._snapshots.clear()
        self.record(rows, values, coefficients)
        return values
