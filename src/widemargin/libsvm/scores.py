"""The figures that LIBSVM's tools print."""

import math

import numpy as np

from widemargin.arrays import Vector


class Tally:
    """Compares predictions with targets, a block at a time."""

    def __init__(self) -> None:
        self.n_rows, self.n_right = 0, 0
        self._squared_errors = 0.0
        self._means, self._scatter = np.zeros(2), np.zeros((2, 2))

    def add(self, predicted: Vector, targets: Vector) -> "Tally":
        both, total = np.stack([predicted, targets]), self.n_rows + len(targets)
        # Sums about the means, since raw sums of squares cancel when targets are large.
        centred, shift = both - both.mean(axis=1, keepdims=True), both.mean(axis=1) - self._means
        share = len(targets) / total
        self._scatter += centred @ centred.T + np.outer(shift, shift) * self.n_rows * share
        self._means += shift * share
        self._squared_errors += float(np.square(predicted - targets).sum())
        self.n_right += int(np.count_nonzero(predicted == targets))
        self.n_rows = total
        return self

    @property
    def accuracy(self) -> float:
        """In per cent."""
        return 100 * self.n_right / self.n_rows

    @property
    def mean_squared_error(self) -> float:
        return self._squared_errors / self.n_rows

    @property
    def squared_correlation(self) -> float:
        spreads = self._scatter[0, 0] * self._scatter[1, 1]
        return float(self._scatter[0, 1] ** 2 / spreads) if spreads else math.nan
