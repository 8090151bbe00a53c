"""Sets aside the rows that are far from a kink. There the loss is linear, so they add up."""

from dataclasses import replace

import numpy as np

from widemargin.arrays import Indices, Mask, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.linear.losses import Loss, conjugate, evaluate
from widemargin.linear.problem import LinearProblem, Point


class Screen:
    """A whole problem, and the smaller one that is left of it. Its optimum is a lower bound."""

    def __init__(self, whole: LinearProblem) -> None:
        self.whole = self.left = whole
        self._rows: Indices | None = None  # those that are left; None is all
        self._duals = np.empty(0)  # of every row; fixed for those set aside

    def narrow(self, scores: Vector, radius: float, most: float) -> bool:
        """Keep the rows within `radius` of a kink, unless they are more than a share `most`."""
        left = self.left
        duals, is_near = np.empty(len(scores)), np.empty(len(scores), bool)
        constant = _fix_far_rows(
            left.loss, left.targets, left.costs, scores, radius, duals, is_near
        )
        if not 0 < np.count_nonzero(is_near) <= most * len(scores):
            return False
        near, force = np.flatnonzero(is_near), left.force + left.design.combine(duals)
        self.left = replace(left.subset(near), force=force, constant=left.constant + constant)
        if self._rows is None:
            self._rows, self._duals = near, duals
        else:
            self._duals[self._rows] = duals
            self._rows = self._rows[near]
        return True

    def check(self, found: Point) -> tuple[Point, Indices]:
        """Return a point of what is left as one of the whole, and the rows that it moved across."""
        if self._rows is None:
            return found, np.empty(0, np.intp)
        whole, self._duals[self._rows] = self.whole, found.duals
        excess = whole.design.multiply(found.weights)
        _find_excess(whole.loss, whole.targets, whole.costs, self._duals, excess)
        excess[self._rows] = 0.0
        point = Point(found.weights, self._duals, found.primal + float(excess.sum()), found.dual)
        return point, np.flatnonzero(excess > 0)

    def restore(self, crossed: Indices, trusted: Vector, is_hopeless: bool) -> None:
        """Bring back rows that have crossed. If many have, the nearest at `trusted` weights."""
        assert self._rows is not None
        whole, room = self.whole, len(self._rows)
        if is_hopeless or len(crossed) > room / 4:
            distances = np.abs(whole.targets - whole.design.multiply(trusted))
            distances = np.abs(distances - whole.loss.epsilon)
            distances[crossed] /= 4
            distances[self._rows] = np.inf
            n_back = min(2 * room, len(distances) - room)
            crossed = np.argpartition(distances, n_back - 1)[:n_back]
        duals, back = self._duals[crossed], whole.subset(crossed)
        constant = duals @ back.targets - whole.loss.epsilon * np.abs(duals).sum()
        force = self.left.force - back.design.combine(duals)
        self._rows = np.sort(np.concatenate([self._rows, crossed]))
        rest = whole.subset(self._rows)
        self.left = replace(rest, force=force, constant=self.left.constant - float(constant))
        if len(self._rows) == whole.design.n_rows:
            self._rows, self.left = None, whole


@compiled_sums
def _fix_far_rows(
    loss: Loss,
    targets: Vector,
    costs: Vector,
    scores: Vector,
    radius: float,
    duals: Vector,
    is_near: Mask,
) -> float:
    """Return the constant part of their losses."""
    constant = 0.0
    for row in range(len(scores)):
        target, cost, score = targets[row], costs[row], scores[row]
        is_close = abs(abs(target - score) - loss.epsilon) < radius
        pull = evaluate(loss, target, score)[1] * (not is_close)
        duals[row], is_near[row] = cost * pull, is_close
        constant += cost * conjugate(loss, target, pull)
    return constant


@compiled_sums
def _find_excess(loss: Loss, targets: Vector, costs: Vector, duals: Vector, scores: Vector) -> None:
    """Replace each score by how much its loss exceeds the linear one that it was given."""
    for row in range(len(scores)):
        target, cost, score, dual = targets[row], costs[row], scores[row], duals[row]
        value, pull, _ = evaluate(loss, target, score)
        excess = cost * value - conjugate(loss, target - score, dual)
        scores[row] = excess if cost * pull != dual else 0.0
