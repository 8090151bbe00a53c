"""Starting points: from nothing, from a subsample's model, or from an earlier fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.sampling import spread_rows
from widemargin.linear.certificate import estimate
from widemargin.linear.kinked import follow
from widemargin.linear.newton import Newton
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.smooth import approach
from widemargin.linear.terms import Terms

# A kink is first rounded over this many typical residuals, or this many from a good start.
COLD_WIDTH, WARM_WIDTH = 2.5, 0.6
# A sample has at least this many rows, and this many for each weight.
_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT = 2000, 30
_LEAST_THINNING, _MOST_THINNING = 5, 32  # it takes one row in so many; a denser one saves nothing
_PROBED_ROWS = 1000  # enough for a typical target or residual


class Start(NamedTuple):
    """What an earlier fit left. Its problem may have had other rows, costs or penalties."""

    weights: Vector
    duals: Vector | None = None


def centre(problem: LinearProblem) -> float:
    """Return a constant prediction that is near the best, and exactly so if it has no loss."""
    least, most = float(problem.targets.min()), float(problem.targets.max())
    if most - least <= 2 * problem.loss.epsilon:
        return (least + most) / 2
    return float(np.median(problem.targets[:: 1 + len(problem.targets) // _PROBED_ROWS]))


def _typical_residual(problem: LinearProblem, weights: Vector) -> float:
    if problem.loss.is_one_sided:
        return 1.0
    n_rows = problem.design.n_rows
    sample = problem.subset(np.arange(0, n_rows, 1 + n_rows // _PROBED_ROWS))
    residuals = np.abs(sample.targets - sample.design.multiply(weights))
    return float(residuals @ sample.costs / sample.total_cost) or 1.0


def for_newton(problem: LinearProblem, start: Start | None, run: Run) -> tuple[Vector, float]:
    """Return weights, and the width over which to round the loss's kink, if it has one."""
    weights = start.weights if start else _from_sample(problem, run)
    width = COLD_WIDTH if weights is None else WARM_WIDTH
    weights = np.zeros(problem.design.n_weights) if weights is None else weights
    return weights, width * _typical_residual(problem, weights) if problem.loss.has_kink else 0.0


def _from_sample(problem: LinearProblem, run: Run) -> Vector | None:
    """Take the first, long steps on a share of the rows."""
    n_rows, weights = problem.design.n_rows, np.zeros(problem.design.n_weights)
    size = int(max(_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT * len(weights), n_rows / _MOST_THINNING))
    if n_rows < _LEAST_THINNING * size:
        return None
    sample = problem.subset(spread_rows(0, n_rows, n_rows / size))
    # Its costs are not scaled up: it is noisier than the whole, so more penalty suits it.
    sample = replace(sample, force=0.0, constant=0.0)
    newton = Newton(Terms(sample, weights), weights, run)
    if problem.loss.has_kink:
        follow(newton, COLD_WIDTH * _typical_residual(sample, weights), 0.0, run)
        follow(newton, WARM_WIDTH * _typical_residual(sample, newton.weights), 0.0, run)
        return newton.weights
    return approach(newton)


def known_duals(problem: LinearProblem, start: Start | None) -> Vector:
    """Return the earlier dual variables, by position and within their ranges."""
    duals, loss = np.zeros(problem.design.n_rows), problem.loss
    if start is None or start.duals is None:
        return duals
    duals[: len(start.duals)] = start.duals[: len(duals)]
    bounds = loss.steepest * problem.costs
    duals[loss.is_one_sided & (duals * problem.targets < 0)] = 0.0
    return np.clip(duals, -bounds, bounds)


def for_coordinates(problem: LinearProblem, start: Start | None) -> tuple[Vector, float]:
    """Return dual variables and an intercept: the earlier ones, if they are better than none."""
    duals = known_duals(problem, start)
    if start is None or not duals.any():
        return duals, 0.0
    terms = Terms(problem, start.weights)
    if estimate(terms, start.weights, terms.adopt(duals)).dual <= 0:
        return np.zeros(len(duals)), 0.0
    return duals, float(start.weights[-1])
