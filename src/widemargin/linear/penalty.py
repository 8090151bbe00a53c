"""What the weights cost."""

from dataclasses import dataclass

import numpy as np

from widemargin.arrays import Vector


@dataclass(frozen=True)
class Penalty:
    """l1 |w|_1 + l2 |w|^2 / 2."""

    l1: float
    l2: float
    n_spared: int  # the last weights, which are intercepts that cost nothing

    @property
    def is_none(self) -> bool:
        return not (self.l1 or self.l2)

    def covered(self, weights: Vector) -> Vector:
        """Return a view of the entries that are penalised."""
        return weights[: len(weights) - self.n_spared]

    def strengths(self, n_weights: int) -> tuple[Vector, Vector]:
        """Return l1 and l2 for each weight."""
        is_covered = np.zeros(n_weights)
        self.covered(is_covered)[:] = 1
        return self.l1 * is_covered, self.l2 * is_covered

    def value(self, weights: Vector) -> float:
        covered = self.covered(weights)
        lasso = self.l1 * float(np.abs(covered).sum()) if self.l1 else 0.0
        return lasso + self.l2 * float(covered @ covered) / 2

    def dual_objective(self, conjugate: float, force: Vector) -> float:
        """Return the lower bound given by dual variables b, where `force` is X'b.

        `conjugate` is the losses' part of it. It is a true bound only if the force on every
        weight that is not penalised is zero.
        """
        sizes = np.abs(self.covered(force))
        if self.l2:
            excess = np.maximum(sizes - self.l1, 0.0) if self.l1 else sizes
            return conjugate - float(excess @ excess) / (2 * self.l2)
        if self.l1:  # b is scaled until it is feasible; the conjugate is concave, and 0 at 0
            return conjugate * self.l1 / max(self.l1, float(sizes.max(initial=0.0)))
        return conjugate
