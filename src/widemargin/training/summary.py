"""What `partial_fit` keeps of the batches so far: a bounded number of rows, and a correction.

While the rows fit, they are all kept, and the model is that of `fit`. Beyond that they are
thinned, those near the margin least, and each one left weighs for those that went. A linear
term makes up the difference, so that the objective and its gradient at the present model do
not change. Only the curvature is then an estimate.
"""

from dataclasses import dataclass, replace

import numpy as np

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.stacking import stack_rows
from widemargin.linear.losses import Logistic
from widemargin.linear.problem import LinearProblem
from widemargin.linear.solver import Result
from widemargin.linear.terms import Terms

MOST_ROWS, MOST_VALUES = 20_000, 2**23
_NEAR = 0.25  # a row this far from the margin is half as likely to stay as one on it


@dataclass(frozen=True)
class Summary:
    """Weighted rows, and a linear term for each problem."""

    X: Samples
    labels: Indices
    weights: Vector
    forces: Matrix
    constants: Vector
    total_weight: float  # of all the samples seen

    @classmethod
    def empty(cls, X: Samples, n_problems: int) -> "Summary":
        forces = np.zeros((n_problems, X.shape[1] + 1))
        return cls(X[:0], np.empty(0, np.intp), np.empty(0), forces, np.zeros(n_problems), 0.0)

    def joined(self, X: Samples, labels: Indices, weights: Vector) -> "Summary":
        """Add a batch."""
        rows = np.flatnonzero(weights)
        return replace(
            self,
            X=stack_rows([self.X, X[rows]]),
            labels=np.concatenate([self.labels, labels[rows]]),
            weights=np.concatenate([self.weights, weights[rows]]),
            total_weight=self.total_weight + float(weights.sum()),
        )

    def completed(self, index: int, problem: LinearProblem, cost: float) -> LinearProblem:
        """Add the linear term, for a problem whose rows of weight one have this cost."""
        return replace(
            problem, force=cost * self.forces[index], constant=cost * self.constants[index]
        )

    def thinned(self, solved: list[tuple[int, LinearProblem, Result]], cost: float) -> "Summary":
        """Drop rows, if there are too many."""
        n_rows = len(self.labels)
        room = max(2, min(MOST_ROWS, MOST_VALUES * n_rows // max(self.X.size, 1)))
        if n_rows <= room:
            return self
        distances = np.full(n_rows, np.inf if solved else 0.0)
        for _, problem, result in solved:
            margins = problem.targets * problem.design.multiply(result.weights)
            distances = np.minimum(distances, _distance(problem, margins))
        rows, factors = _sample(self.weights / (1 + distances / _NEAR), room)

        forces, constants = self.forces.copy(), self.constants.copy()
        shares = np.ones(n_rows)  # of each row's cost, which the linear term takes over
        shares[rows] -= factors
        for index, problem, result in solved:
            duals = np.zeros(n_rows)
            duals[problem.costs > 0] = result.duals
            lost = replace(problem, costs=problem.costs * shares / cost, force=0.0)
            duals = (duals * shares / cost)[lost.costs != 0]
            expansion = Terms(lost.counted(), result.weights).adopt(duals)
            forces[index] += expansion.force
            constants[index] += expansion.loss + expansion.force @ result.weights
        weights = self.weights[rows] * factors
        return Summary(
            self.X[rows], self.labels[rows], weights, forces, constants, self.total_weight
        )


def _distance(problem: LinearProblem, margins: Vector) -> Vector:
    """Return how far each row is from where its loss has curvature."""
    loss = problem.loss
    if not loss.is_one_sided:
        return np.zeros(len(margins))
    if isinstance(loss, Logistic):
        return np.asarray(np.abs(margins) / 2)
    lowest = 1 - (loss.softness * loss.steepest)
    return np.asarray(np.maximum(np.maximum(margins - 1, lowest - margins), 0.0))


def _sample(importance: Vector, room: int) -> tuple[Indices, Vector]:
    """Choose rows in proportion to their importance. Return them, and one over their chances."""
    descending = np.sort(importance)[::-1]
    levels = np.cumsum(descending[::-1])[::-1][:room] / np.arange(room, 0, -1)
    chances = np.minimum(importance / levels.min(), 1.0)  # the most important are certain
    # Systematic sampling: a row is taken where the running sum passes a whole number.
    marks = np.floor(np.cumsum(chances) + 0.5)
    rows = np.flatnonzero(np.diff(marks, prepend=0.0))
    return rows, 1 / chances[rows]
