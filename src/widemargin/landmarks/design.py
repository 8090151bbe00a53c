"""The linear engine's matrix, where the features are kernel values with landmarks."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.compute.rows import Rows, as_rows
from widemargin.compute.threads import Workers, split
from widemargin.landmarks.similarities import Similarities
from widemargin.linear.design import Design
from widemargin.linear.gram import gram

_STEPS_PER_VALUE = 6  # of the tile, in the time that a pass takes to read one stored value
_GRAM_VALUES = 2**20  # kernel values that each thread holds while it adds to a Hessian


class _Block(NamedTuple):
    similarities: Similarities
    X: Rows
    rows: Indices

    def multiply(self, weights: Vector, scores: Vector) -> None:
        if weights[:-1].any():
            np.add(self.similarities.multiply(self.X, self.rows, weights[:-1]), weights[-1], scores)
        else:
            scores[:] = weights[-1]

    def combine(self, factors: Vector) -> Vector:
        used = np.flatnonzero(factors)
        total = self.similarities.combine(self.X, self.rows[used], factors[used])
        return np.append(total, factors.sum())


class LandmarkDesign(Design):
    """K(X[rows], landmarks) and a column of ones. Values are computed each time they are used."""

    def __init__(
        self, similarities: Similarities, X: Rows, workers: Workers, rows: Indices | None = None
    ) -> None:
        super().__init__(X, 1.0, workers, rows)
        self.similarities, self.n_weights = similarities, similarities.n_landmarks + 1
        self.row_size = self.n_weights * similarities.entry_cost / _STEPS_PER_VALUE

    def subset(self, rows: Indices) -> "LandmarkDesign":
        own = rows if self._rows is None else self._rows[rows]
        return LandmarkDesign(self.similarities, self.X, self.workers, own)

    def with_workers(self, workers: Workers) -> "LandmarkDesign":
        return LandmarkDesign(self.similarities, self.X, workers, self._rows)

    def block(self, span: slice = slice(0, None)) -> Any:
        rows = np.arange(*span.indices(self.n_rows)) if self._rows is None else self._rows[span]
        return _Block(self.similarities, self.X, rows)

    def stored(self, n_bytes: float) -> Design:
        if 8 * self.n_rows * self.similarities.n_landmarks > n_bytes:
            return self
        values = self.similarities.matrix(self.X, self.block().rows, self.workers)
        return _StoredDesign(as_rows(values), 1.0, self.workers)

    def values(self, rows: Indices) -> Matrix:
        return self.similarities.matrix(self.X, rows if self._rows is None else self._rows[rows])


class _StoredDesign(Design):
    """The same, with the values in memory."""

    def subset(self, rows: Indices) -> "_StoredDesign":
        own = rows if self._rows is None else self._rows[rows]
        return _StoredDesign(self.X, 1.0, self.workers, own)

    def with_workers(self, workers: Workers) -> "_StoredDesign":
        return _StoredDesign(self.X, 1.0, workers, self._rows)

    def values(self, rows: Indices) -> Matrix:
        return np.asarray(self.X.values[rows if self._rows is None else self._rows[rows]])


@gram.register
def _gram_in_blocks(design: LandmarkDesign | _StoredDesign, factors: Vector) -> Matrix:
    """On rows as wide as these, BLAS is twice as fast as the engine's own tile."""
    used, width = np.flatnonzero(factors), design.n_weights
    used = used[np.argsort(factors[used] < 0, kind="stable")]
    n_added = np.count_nonzero(factors > 0)

    def task(_: Any, span: slice) -> Matrix:
        total = np.zeros((width, width))
        added, removed = used[span.start : min(span.stop, n_added)], used[max(span.start, n_added) : span.stop]
        for rows, change in (added, np.add), (removed, np.subtract):
            for part in split(len(rows), 1, at_most=1 + _GRAM_VALUES // width):
                roots = np.sqrt(np.abs(factors[rows[part]]))
                scaled = np.empty((len(roots), width))
                np.multiply(design.values(rows[part]), roots[:, np.newaxis], scaled[:, :-1])
                scaled[:, -1] = roots
                change(total, scaled.T @ scaled, total)
        return total

    return np.asarray(design.subset(used).total(task, 1 + len(used) * width**2 / 32, width**2))
