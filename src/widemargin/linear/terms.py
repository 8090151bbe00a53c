"""The sum of the rows' losses around a moving point.

This is all that Newton's method sees of the data: every answer is a sum over the rows, of a
size that does not depend on how many there are.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.columns import Columns
from widemargin.linear.design import Block, Design
from widemargin.linear.gram import gram
from widemargin.linear.losses import Loss, Piecewise, conjugate, evaluate
from widemargin.linear.problem import LinearProblem

# A Hessian is rebuilt once removing rows has cancelled all but this share of an entry.
_LEAST_REMAINDER = 1e-6
# A smaller change in a row's curvature is not worth reading the row for.
_LEAST_CHANGE = 0.02
_ROUNDING = 1e-11


class Expansion(NamedTuple):
    """Sums at the current point, for the dual variables b that go with it."""

    model_loss: float
    loss: float
    conjugate: float
    rising: float  # the sum of the positive b
    falling: float  # and of the sizes of the negative ones
    force: Vector  # X'b, which is minus the gradient


class Curvature(NamedTuple):
    """The Hessian X'DX, as the rows that have curvature, and theirs."""

    design: Design
    values: Vector

    def times(self, vector: Vector) -> Vector:
        def task(block: Block, span: slice) -> Vector:
            scores = np.empty(span.stop - span.start)
            block.multiply(vector, scores)
            return block.combine(scores * self.values[span])

        return np.asarray(self.design.total(task, size=len(vector)))

    def diagonal(self) -> Vector:
        return self.design.squares(self.values)


class Terms:
    """Holds each row's score. The per-row arrays are few, since X may have few columns."""

    def __init__(
        self, problem: LinearProblem, weights: Vector, scores: Vector | None = None
    ) -> None:
        """`scores` are those of the weights, if they are known."""
        self.problem, self._design = problem, problem.design
        self.scores = self._design.multiply(weights) if scores is None else scores
        self._aims = problem.targets  # the model's targets
        # In turn: the dual variables, changes of curvature, and the scores' direction.
        self._scratch = np.empty(len(self.scores))
        self._curvatures = np.zeros(len(self.scores))
        self._hessian: Matrix | None = None

    @property
    def duals(self) -> Vector:
        """The dual variables, directly after `expand` or `adopt`."""
        return self._scratch

    def anchor(self, softness: float) -> None:
        """Shift the model's targets so that a row on its kink keeps its dual variable."""
        self._aims = self.problem.targets + softness * self._scratch / self.problem.costs

    def expand(self, model: Loss) -> Expansion:
        """Take the dual variables from the slopes of the smooth loss `model`."""
        problem, duals = self.problem, self._scratch

        def fill(span: slice) -> float:
            rows = self._aims[span], problem.costs[span], self.scores[span]
            return find_duals(model, *rows, duals[span])

        return self._summarise(fill, is_exact=model == problem.loss)

    def adopt(self, duals: Vector) -> Expansion:
        """Take the dual variables as given."""
        self._scratch[:] = duals
        return self._summarise(lambda span: math.nan, is_exact=False)

    def balance(self, expansion: Expansion) -> Expansion | None:
        """Shrink the heavier side's duals until they sum to zero, as a spared intercept needs."""
        excess = float(expansion.force[-1])
        heavier = expansion.rising if excess > 0 else expansion.falling
        if abs(excess) <= _ROUNDING * (expansion.rising + expansion.falling):
            return expansion
        if abs(excess) > heavier:  # rows that were set aside outweigh all these
            return None
        return self._shrink_side(math.copysign(1, excess), 1 - abs(excess) / heavier)

    def _shrink_side(self, sign: float, share: float) -> Expansion:
        def fill(span: slice) -> float:
            duals = self._scratch[span]
            duals -= (1 - share) * (np.maximum if sign > 0 else np.minimum)(duals, 0.0)
            return math.nan

        return self._summarise(fill, is_exact=False)

    def _summarise(self, fill: Callable[[slice], float], *, is_exact: bool) -> Expansion:
        problem = self.problem

        def task(block: Block, span: slice) -> Vector:
            model_loss, duals = fill(span), self._scratch[span]
            rows = problem.targets[span], problem.costs[span], self.scores[span]
            sums = add_up(problem.loss, *rows, duals, model_loss if is_exact else math.nan)
            return np.concatenate([(model_loss, *sums), block.combine(duals)])

        sums = self._design.total(task, size=self._design.n_weights)
        model_loss, loss, conjugates, rising, falling = sums[:5].tolist()
        if not math.isfinite(loss):
            raise ScoreOverflowError
        return Expansion(model_loss, loss, conjugates, rising, falling, sums[5:] + problem.force)

    def _update_curvatures(self, model: Loss) -> tuple[int, int]:
        rows = self._aims, self.problem.costs, self.scores
        return update_curvatures(model, *rows, self._curvatures, self._scratch)

    def hessian(self, model: Loss) -> Matrix:
        """Return the lower triangle. If few rows changed curvature, only those are read."""
        n_curved, n_changed = self._update_curvatures(model)
        if self._hessian is not None and n_changed < n_curved:
            if n_changed:
                self._hessian = self._hessian + gram(self._design, self._scratch)
            diagonal = self._hessian.diagonal()
            self._peak: Vector = np.maximum(self._peak, diagonal)
            if np.all(diagonal + self.problem.penalty.l2 >= _LEAST_REMAINDER * self._peak):
                return self._hessian
        self._hessian = gram(self._design, self._curvatures)
        self._peak = self._hessian.diagonal()
        return self._hessian

    def curvatures(self, model: Loss) -> Vector:
        """Return the D of the Hessian X'DX, for problems too wide to write it out."""
        self._update_curvatures(model)
        self._hessian = None
        return self._curvatures

    def curvature(self, model: Loss) -> Curvature:
        rows = np.flatnonzero(self.curvatures(model))
        return Curvature(self._design.subset(rows), self._curvatures[rows])

    @cached_property
    def columns(self) -> Columns:
        return Columns(self._design)

    def drift(self, model: Piecewise) -> Vector:
        """Return the force that the rows on a rounded kink gain as it narrows, per unit of log."""
        _find_drifts(model, self._aims, self.problem.costs, self.scores, self._scratch)
        return self._design.combine(self._scratch)

    def aim(self, step: Vector) -> None:
        """Set the direction in which the weights will move."""
        self._design.multiply(step, out=self._scratch)

    def look(self, model: Loss, length: float) -> Vector:
        """Return the loss, its slope and its curvature, `length` steps ahead."""

        def task(_: Block, span: slice) -> Vector:
            rows = self._aims[span], self.problem.costs[span], self.scores[span]
            return np.array(look_ahead(model, *rows, self._scratch[span], length))

        return np.asarray(self._design.total(task, model.cost * len(self.scores)))

    def advance(self, length: float) -> None:
        """Move by `length` steps."""
        self._scratch *= length
        self.scores += self._scratch


@compiled_sums
def find_duals(loss: Loss, targets: Vector, costs: Vector, scores: Vector, duals: Vector) -> float:
    total = 0.0
    for row in range(len(scores)):
        value, pull, _ = evaluate(loss, targets[row], scores[row])
        total += costs[row] * value
        duals[row] = costs[row] * pull
    return total


@compiled_sums
def _find_drifts(
    loss: Piecewise, targets: Vector, costs: Vector, scores: Vector, drifts: Vector
) -> None:
    middle = 0.5 if loss.is_one_sided or loss.epsilon else 0.0
    for row in range(len(scores)):
        _, pull, curvature = evaluate(loss, targets[row], scores[row])
        drifts[row] = costs[row] * (curvature > 0) * (pull - (middle if pull > 0 else -middle))


@compiled_sums
def add_up(
    loss: Loss, targets: Vector, costs: Vector, scores: Vector, duals: Vector, total: float
) -> tuple[float, float, float, float]:
    """Return the loss and the sums over the duals. `total` is the loss if they are its slopes."""
    conjugates, rising, falling = total, 0.0, 0.0
    for row in range(len(scores)):
        dual = duals[row]
        conjugates += dual * scores[row]
        rising += dual if dual > 0 else 0.0
        falling -= dual if dual < 0 else 0.0
    if math.isnan(total):
        total, conjugates = 0.0, 0.0
        for row in range(len(scores)):
            total += costs[row] * evaluate(loss, targets[row], scores[row])[0]
            conjugates += costs[row] * conjugate(loss, targets[row], duals[row] / costs[row])
    return total, conjugates, rising, falling


@compiled_sums
def update_curvatures(
    loss: Loss, targets: Vector, costs: Vector, scores: Vector, curvatures: Vector, changes: Vector
) -> tuple[int, int]:
    n_curved, n_changed = 0, 0
    for row in range(len(scores)):
        before = curvatures[row]
        curvature = costs[row] * evaluate(loss, targets[row], scores[row])[2]
        is_changed = abs(curvature - before) > _LEAST_CHANGE * before
        changes[row] = curvature - before if is_changed else 0.0
        curvatures[row] = curvature if is_changed else before
        n_curved += curvature != 0
        n_changed += is_changed
    return n_curved, n_changed


@compiled_sums
def look_ahead(
    loss: Loss, targets: Vector, costs: Vector, scores: Vector, moves: Vector, length: float
) -> tuple[float, float, float]:
    total, slope, bend = 0.0, 0.0, 0.0
    for row in range(len(scores)):
        cost, move = costs[row], moves[row]
        value, pull, curvature = evaluate(loss, targets[row], scores[row] + length * move)
        total += cost * value
        slope -= cost * pull * move
        bend += cost * curvature * move * move
    return total, slope, bend
