"""Newton's method with a line search, for any smooth loss and any penalty."""

import math
from functools import cached_property

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.jit import inlined
from widemargin.linear import directions
from widemargin.linear.certificate import certify, estimate
from widemargin.linear.lasso import Lasso
from widemargin.linear.losses import Loss, Piecewise
from widemargin.linear.problem import Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Terms

MOST_FACTORED_WEIGHTS = 2500  # a Hessian of this order takes 50 MB, and its factor as much
MOST_TRIALS = 40  # of a line search
# A length is good enough once the slope has fallen to this share.
FLAT = 0.1
# A short step shows that the Hessian missed rows about to gain curvature. Damping then stands
# in for them: it starts at this share of the most curvature possible, and fades after long steps.
_SHORT, _LONG, _HELD_BACK = 0.4, 0.7, 1.5
_FIRST_DAMPING, _LEAST_DAMPING = 0.04, 1e-16
_MORE_DAMPING, _LESS_DAMPING = 5.0, 0.3
# The share of a step's decrease that an iterative method may leave, far from and near the end.
_LOOSE, _TIGHT = 0.1, 0.03
_ROUNDING = 1e-15


class Newton:
    """Descends from some weights, by `expand`, `propose` and `advance` in turn.

    The smooth `model` of the loss may change between steps.
    """

    def __init__(self, terms: Terms, weights: Vector, run: Run, *, is_near: bool = False) -> None:
        """If the weights are near the optimum, a short step is no reason to damp the next."""
        self.problem = problem = terms.problem
        self.terms, self.weights, self._run = terms, weights, run
        self._l1, self._l2 = problem.penalty.strengths(len(weights))
        is_small = len(weights) <= MOST_FACTORED_WEIGHTS
        self._prepare = directions.direct if is_small else directions.iterative
        # A weight with no L2 term may have a slope and no curvature, so it is always damped.
        self._damps_all = not problem.penalty.l2
        self._damping, self._promise = 1e-8, math.inf
        self._least_restart = 0.0 if is_near else _FIRST_DAMPING

    @cached_property
    def _reach(self) -> Vector:
        """The most curvature that each weight could have, for a loss of unit softness."""
        squares = self.problem.design.squares(self.problem.costs)
        return np.repeat(squares, len(self.weights) // len(squares))  # for each joint class

    def _ridge(self) -> Vector:
        reach = self._reach if self._damps_all else self.problem.total_cost * (self._l2 == 0)
        return self._l2 + self._damping / self._model.softness * reach

    def expand(self, model: Loss) -> Point:
        """Return the present point, with an estimate of its bounds."""
        self._model, self.expansion = model, self.terms.expand(model)
        point = estimate(self.terms, self.weights, self.expansion)
        self._primal = max(abs(point.primal), 1e-300)
        return self._with_promise(point)

    def certify(self) -> Point:
        """Return the present point with true bounds. Call it directly after `expand`."""
        return self._with_promise(certify(self.terms, self.weights, self.expansion))

    def _with_promise(self, point: Point) -> Point:
        """With no penalty, duality says little, and the last step's promise stands in for it."""
        if self.problem.penalty.is_none and not self.problem.is_negligible(point.primal):
            return point._replace(dual=max(0.0, min(point.dual, point.primal - self._promise)))
        return point

    def propose(self) -> float:
        """Find a step. Return its slope, which is about twice the decrease that it promises."""
        self._run.check()
        self.problem.design.workers.check()
        weights, ridge = self.weights, self._ridge()
        self._lasso = Lasso(self._l2 * weights - self.expansion.force, ridge, self._l1, weights)
        self._accuracy = min(_LOOSE, max(math.sqrt(self._promise / self._primal), _TIGHT))
        self._direction = self._prepare(self.terms, self._model, ridge)
        self._step = step = self._direction(self._lasso, self._accuracy)
        promise = -float(self._lasso.gradient @ step)
        if self.problem.penalty.l1:
            promise -= float(self._l1 @ (np.abs(weights + step) - np.abs(weights)))
        self._promise = promise if promise > 0 else 0.0
        return self._promise

    def advance(self) -> float:
        """Go along the step as far as is best. Return that length, or zero if nothing helps."""
        if not self._promise:
            return 0.0
        self.terms.aim(self._step)
        length = self._search(self._step, self._promise)
        self._adapt_damping(length)
        self._move(length)
        return length

    def _adapt_damping(self, length: float) -> None:
        if length < _SHORT:
            self._damps_all |= bool(self._least_restart)
            self._damping = min(max(_MORE_DAMPING * self._damping, self._least_restart), 1.0)
        elif length > _HELD_BACK:  # as on correlated columns, where the diagonal says little
            self._damping = max(_LESS_DAMPING**3 * self._damping, _LEAST_DAMPING)
            if self._damps_all:
                self._least_restart = min(self._least_restart, self._damping)
        elif length > _LONG:
            self._damping = max(_LESS_DAMPING * self._damping, _LEAST_DAMPING)

    def leap(self, narrower: Piecewise) -> None:
        """In place of `advance`, follow the optimum's tangent to a narrower rounding of a kink."""
        assert isinstance(self._model, Piecewise)
        drift = (1 - narrower.softness / self._model.softness) * self.terms.drift(self._model)
        lasso = self._lasso._replace(gradient=self._lasso.gradient - drift)
        self._step = self._direction(lasso, self._accuracy)
        self.terms.aim(self._step)
        self._move(1.0)

    def _move(self, length: float) -> None:
        self.terms.advance(length)
        self.weights = self.weights + length * self._step
        self._run.record("newton", self.weights)

    def _search(self, step: Vector, promise: float) -> float:
        """Return a length near the least objective, by Newton's method within a bracket."""
        weights, has_l1 = self.weights, bool(self.problem.penalty.l1)
        bend = float(step @ (self._l2 * step))
        start = float(step @ (self._l2 * weights - self.problem.force))
        noise = 50 * _ROUNDING * (abs(self.expansion.model_loss) + self._primal)
        low, high, length = 0.0, math.inf, 1.0
        for _ in range(MOST_TRIALS):
            loss, slope, curvature = self.terms.look(self._model, length).tolist()
            change = loss - self.expansion.model_loss + length * (start + length * bend / 2)
            slope += start + length * bend
            if has_l1:
                moved = weights + length * step
                change += float(self._l1 @ (np.abs(moved) - np.abs(weights)))
                slope += float((self._l1 * step) @ np.sign(np.where(moved, moved, weights)))
            # Only a whole step makes zeros exact, so under L1 it is taken if it will do.
            is_whole = has_l1 and length == 1 and change < -promise / 4
            if is_whole or (change <= noise and (abs(slope) <= FLAT * promise or promise < noise)):
                return length
            if has_l1 and length == 1 and slope < 0:
                return length
            low, high, length = next_length(low, high, length, slope, curvature + bend)
        return low


@inlined
def next_length(
    low: float, high: float, length: float, slope: float, curvature: float
) -> tuple[float, float, float]:
    """Narrow the bracket by a trial. Return it, and the next length to try."""
    low, high = (length, high) if slope < 0 else (low, length)
    guess = length - slope / curvature if curvature else math.inf
    if low < guess < min(high, 10 * length):
        return low, high, guess
    if high == math.inf:
        return low, high, 10 * length
    return low, high, math.sqrt(low * high) if low else high * min(0.3, max(high, 1e-4))
