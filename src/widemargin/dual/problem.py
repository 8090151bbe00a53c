"""The one problem that the solver knows."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from widemargin.arrays import Indices, Mask, Matrix, Vector
from widemargin.compute.jit import inlined


@inlined
def largest_margin(extremes: Matrix) -> float:
    """For a problem whose model is b / r: no support vector has a larger margin, nor r."""
    return float(extremes[1, 0] - extremes[0, 1]) / 2


@inlined
def margin_unit(extremes: Matrix, tol: float) -> float:
    """For such a problem, return the score that the tolerance is a share of."""
    return max(largest_margin(extremes), 0.0) / (1 + 2 * tol)


@dataclass(frozen=True)
class DualProblem:
    """A quadratic program in the coefficients b, each of which belongs to one row of K.

        maximise    linear'b - b'Kb / 2
        subject to  lower <= b <= upper,  and each group of b sums to its total

    A variable's *score* is the objective's slope along it: linear - (Kb)[row]. At the
    optimum each group has a *level*, such that no variable that can rise scores above it
    and none that can fall scores below it. The *gap* is by how much that fails.
    """

    rows: Indices  # each row of K appears at least once; in order, if once and in one group
    linear: Vector
    lower: Vector  # one bound of each variable is zero
    upper: Vector
    edges: Indices  # group g is the variables from edges[g] to edges[g + 1]
    totals: Vector
    # The tolerance is multiplied by this, where scores are much smaller than one.
    score_unit: float = 1.0
    # If given, the model is b / r, where r is half the distance between the levels of two
    # groups. It does not exist if its coefficients would pass this limit.
    coefficient_limit: float | None = None
    # A group whose variables are all at their bounds leaves r free to grow: by this factor.
    stretch: float = 1.0

    @property
    def groups(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(self.edges)]

    def is_in_order(self, n_rows: int) -> bool:
        """Whether variable i belongs to row i."""
        return len(self.rows) == n_rows and len(self.totals) == 1

    def by_row(self, coefficients: Vector, n_rows: int) -> Vector:
        """Sum the coefficients of each row."""
        if self.is_in_order(n_rows):
            return coefficients.copy()
        return np.bincount(self.rows, coefficients, n_rows).astype(np.float64, copy=False)

    def capacity(self, n_rows: int) -> Vector:
        """Return the bound on the size of each row's coefficient."""
        capacity = np.empty(n_rows)
        capacity[self.rows] = self.upper - self.lower
        return capacity

    def restricted(self, kept_rows: Mask) -> "DualProblem":
        """Return the problem on some of the rows. Totals shrink with the room that is left."""
        kept = kept_rows[self.rows]
        variables = np.flatnonzero(kept)
        share = 1.0
        if self.totals.any():
            # One share for all groups: totals that cancel must go on cancelling.
            room = self.upper - self.lower
            share = min(room[group][kept[group]].sum() / room[group].sum() for group in self.groups)
        return replace(
            self,
            rows=(np.cumsum(kept_rows) - 1)[self.rows[variables]],
            linear=self.linear[variables],
            lower=self.lower[variables],
            upper=self.upper[variables],
            edges=np.searchsorted(variables, self.edges),
            totals=share * self.totals,
        )
