"""The linear engine's matrix, where the features are kernel values with landmarks."""

import copy
from typing import Any, NamedTuple, Self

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


class _KernelDesign(Design):
    """Kernel values and a column of ones. `basis`, if given, is that of the Hessian."""

    basis: Matrix | None = None

    def subset(self, rows: Indices) -> Self:
        part = copy.copy(self)
        part._rows, part.n_rows = self._listed(rows), len(rows)
        return part

    def with_workers(self, workers: Workers) -> Self:
        same = copy.copy(self)
        same.workers = workers
        return same

    def _listed(self, rows: Indices) -> Indices:
        return rows if self._rows is None else self._rows[rows]

    def values(self, rows: Indices) -> Matrix:
        return np.asarray(self.X.values[self._listed(rows)])


class LandmarkDesign(_KernelDesign):
    """Computes K(X, landmarks) each time that it is used."""

    def __init__(
        self, similarities: Similarities, X: Rows, workers: Workers, basis: Matrix | None = None
    ) -> None:
        super().__init__(X, 1.0, workers)
        self.similarities, self.basis = similarities, basis
        self.n_weights = similarities.n_landmarks + 1
        self.row_size = self.n_weights * similarities.entry_cost / _STEPS_PER_VALUE

    def block(self, span: slice = slice(0, None)) -> Any:
        return _Block(
            self.similarities, self.X, self._listed(np.arange(*span.indices(self.n_rows)))
        )

    def values(self, rows: Indices) -> Matrix:
        return self.similarities.matrix(self.X, self._listed(rows))

    def stored(self, n_bytes: float) -> Design:
        if 8 * self.n_rows * self.similarities.n_landmarks > n_bytes:
            return self
        values = self.similarities.matrix(self.X, self.block().rows, self.workers)
        design = _KernelDesign(as_rows(values), 1.0, self.workers)
        design.basis = self.basis
        return design


@gram.register
def _gram_in_blocks(design: _KernelDesign, factors: Vector) -> Matrix:
    """On rows as wide as these, BLAS is twice as fast as the engine's own tile."""
    used, width = np.flatnonzero(factors), design.n_weights
    used = used[np.argsort(factors[used] < 0, kind="stable")]
    n_added = np.count_nonzero(factors > 0)

    def task(_: Any, span: slice) -> Matrix:
        total = np.zeros((width, width))
        added = used[span.start : min(span.stop, n_added)]
        removed = used[max(span.start, n_added) : span.stop]
        for rows, change in (added, np.add), (removed, np.subtract):
            for part in split(len(rows), 1, at_most=1 + _GRAM_VALUES // width):
                roots = np.sqrt(np.abs(factors[rows[part]]))
                scaled = np.empty((len(roots), width))
                values = design.values(rows[part])
                values = values if design.basis is None else values @ design.basis
                np.multiply(values, roots[:, np.newaxis], scaled[:, :-1])
                scaled[:, -1] = roots
                change(total, scaled.T @ scaled, total)
        return total

    return np.asarray(design.subset(used).total(task, 1 + len(used) * width**2 / 32, width**2))
