"""The one problem that the linear engine knows, and a point in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Vector
from widemargin.linear.design import Design
from widemargin.linear.losses import Loss
from widemargin.linear.penalty import Penalty


@dataclass(frozen=True)
class LinearProblem:
    """Minimise  sum(cost * loss(target, row'w)) + penalty(w) + constant - force'w.

    The last two terms stand for rows that were set aside where their loss is linear.
    """

    design: Design
    targets: Vector
    costs: Vector
    loss: Loss
    penalty: Penalty
    force: Vector | float = 0.0
    constant: float = 0.0

    @cached_property
    def total_cost(self) -> float:
        return float(self.costs.sum())

    def is_negligible(self, objective: float) -> bool:
        """Whether it is zero but for rounding, as is possible with no penalty."""
        return objective <= 1e-14 * self.total_cost

    def subset(self, rows: Indices) -> "LinearProblem":
        """Drop the other rows."""
        design, targets, costs = self.design.subset(rows), self.targets[rows], self.costs[rows]
        return replace(self, design=design, targets=targets, costs=costs)

    def counted(self) -> "LinearProblem":
        """Drop the rows that have no cost, as the solvers need."""
        return self if self.costs.all() else self.subset(np.flatnonzero(self.costs))

    def linear_part(self, weights: Vector) -> float:
        """Return the last two terms."""
        is_absent = isinstance(self.force, float)
        return self.constant - (0.0 if is_absent else float(np.dot(self.force, weights)))


class Point(NamedTuple):
    """Weights, with bounds on the optimum: their own objective, and that of the dual variables."""

    weights: Vector
    duals: Vector
    primal: float
    dual: float

    @property
    def gap(self) -> float:
        """The duality gap, as a share of the objective."""
        return (self.primal - self.dual) / self.primal if self.primal > 0 else 0.0
