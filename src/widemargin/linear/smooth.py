"""Minimises a smooth loss."""

import itertools
import math
from dataclasses import replace

import numpy as np

from widemargin.arrays import Vector
from widemargin.linear.newton import Newton
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Terms

# On raw columns the gap can go on falling after the objective has stopped, for a few steps.
_PATIENCE, _ROUNDING = 3, 1e-14
# A problem is nearly a hard margin if this many steps leave such a gap.
_USUAL_STEPS, _WIDE_GAP = 40, 0.5
# Its costs are then raised by this factor at a time, each stage solved to this gap or step count.
_STAGE_FACTOR, _STAGE_GAP, _STAGE_STEPS = 10, 0.1, 20
_LONG_STEPS, _LEAST_PROMISE = 8, 0.02  # the latter as a share of the objective


def minimise_smooth(problem: LinearProblem, weights: Vector, tol: float, run: Run) -> Point:
    """Reach a relative gap of `tol`, or get as near as float64 allows."""
    most_steps = math.inf if problem.penalty.is_none else _USUAL_STEPS
    point, is_final = descend(Newton(Terms(problem, weights), weights, run), tol, run, most_steps)
    if is_final:
        return point
    weights = _raise_costs_gradually(problem, run) if point.gap > _WIDE_GAP else point.weights
    return descend(Newton(Terms(problem, weights), weights, run, is_near=True), tol, run)[0]


def descend(
    newton: Newton, tol: float, run: Run, most_steps: float = math.inf
) -> tuple[Point, bool]:
    """Return the last point, and whether more steps would be in vain."""
    n_idle, length = 0, 1.0
    for n_steps in itertools.count():
        point = newton.expand(newton.problem.loss)
        run.show(point.gap)
        is_last = n_idle > _PATIENCE or not length
        if point.gap <= tol or is_last:
            point = newton.certify()
            if point.gap <= tol or is_last:
                return point, True
        if n_steps >= most_steps:
            break
        n_idle += newton.propose() < _ROUNDING * point.primal
        length = newton.advance()
    return point, False


def approach(newton: Newton) -> Vector:
    """Take only the first, long steps, which are all that a sample of the rows is good for."""
    for _ in range(_LONG_STEPS):
        primal = newton.expand(newton.problem.loss).primal
        promise = newton.propose()
        if not newton.advance() or promise < _LEAST_PROMISE * primal:
            break
    return newton.weights


def _raise_costs_gradually(problem: LinearProblem, run: Run) -> Vector:
    """Follow the optimum up from costs so low that the penalty rules.

    Where the losses dwarf the penalty, each row is a wall, and a step ends at the next one.
    """
    weights = np.zeros(problem.design.n_weights)
    share = 1 / max(float(problem.design.squares(problem.costs).max()), 1.0)
    while share < 1:
        eased = replace(problem, costs=share * problem.costs, force=share * problem.force)
        newton = Newton(Terms(eased, weights), weights, run, is_near=True)
        weights = descend(newton, _STAGE_GAP, run, _STAGE_STEPS)[0].weights
        share *= _STAGE_FACTOR
    return weights
