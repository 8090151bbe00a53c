"""Chooses a method from the problem's shape, and the next one if that falls short.

Each method tries for the relative gap `aim`, and is good enough if it reaches `tol`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from widemargin.linear import reduced, starts
from widemargin.linear.certificate import assess
from widemargin.linear.coordinate import CoordinateDescent
from widemargin.linear.gram import gram_cost
from widemargin.linear.joint import JointDescent, JointTerms
from widemargin.linear.kinked import minimise_kinked
from widemargin.linear.multipliers import minimise_by_multipliers
from widemargin.linear.newton import MOST_FACTORED_WEIGHTS, Newton
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.small import is_small, minimise_small
from widemargin.linear.smooth import minimise_smooth
from widemargin.linear.starts import Start
from widemargin.linear.terms import Terms

# The least gap that each method can be counted on to reach.
_SMALL_REACH, _COORDINATE_REACH, _MULTIPLIERS_REACH = 1e-11, 1e-13, 1e-10
_USEFUL_GAP = 0.1  # a method that gives up further away is no start for the next
# Newton's method goes first if a step costs less than this many passes, or next to nothing.
_CHEAP_STEP_PASSES, _CHEAP_STEP = 60, 1e6
_PATIENCE = {False: 15, True: 60}  # of coordinate descent, in passes, by whether there is a kink
_JOINT_PATIENCE = 30


def minimise(
    problem: LinearProblem, aim: float, tol: float, run: Run, start: Start | None, exact: bool
) -> Point:
    """`exact` asks for dual variables that meet their bounds exactly."""
    if not problem.loss.is_one_sided and np.abs(problem.targets).max() <= problem.loss.epsilon:
        zeros = np.zeros(problem.design.n_weights)  # every target is inside the tube
        return assess(Terms(problem, zeros), zeros, np.zeros(problem.design.n_rows))
    if is_small(problem):
        weights, width = starts.for_newton(problem, start, run)
        duals = starts.known_duals(problem, start)
        point = minimise_small(problem, weights, duals, width, aim, run)
        if point and point.gap <= max(aim, min(tol, _SMALL_REACH)):
            return point
        start = _as_start(point)
    elif problem.penalty.l2 and not _prefers_newton(problem):
        descent = CoordinateDescent(problem, *starts.for_coordinates(problem, start), run)
        point = descent.descend(max(tol, _COORDINATE_REACH), _PATIENCE[problem.loss.has_kink])
        if point.gap <= tol:
            return point
        start = _as_start(point)
    if reduce := _reduction(problem):
        aside = replace(run, latest={})  # a narrow problem's weights are of no use at a limit
        try:
            point = reduce(problem, aim, partial(_by_newton, run=aside, start=None, exact=exact))
        finally:
            run.n_iter = aside.n_iter
        if point.gap <= tol:
            return point
        run.latest["reduced"], start = point.weights.copy, Start(point.weights, point.duals)
    if problem.design.n_weights > MOST_FACTORED_WEIGHTS and problem.loss.has_kink:
        aim = max(aim, min(tol, _MULTIPLIERS_REACH))
    return _by_newton(problem, aim, run, start, exact)


def minimise_jointly(problem: LinearProblem, aim: float, run: Run, start: Start) -> Point:
    """For Crammer and Singer's loss. Weights of zero give only the shape."""
    design, aim = problem.design, max(aim, _COORDINATE_REACH)
    weights, duals = (
        start.weights,
        np.zeros((design.n_rows, len(start.weights) // design.n_weights)),
    )
    if not weights.any():
        point = JointDescent(problem, duals.copy(), 0.0, run).descend(aim, _JOINT_PATIENCE)
        if point.gap <= aim:
            return point
        if point.gap < _USEFUL_GAP:
            weights, duals = point.weights, point.duals
    newton = Newton(JointTerms(problem, weights), weights, run)
    newton.terms.adopt(duals)
    return minimise_by_multipliers(newton, 1.0, aim, run)


def _as_start(point: Point | None) -> Start | None:
    return Start(point.weights, point.duals) if point and point.gap < _USEFUL_GAP else None


def _prefers_newton(problem: LinearProblem) -> bool:
    """Whether Hessians are cheap enough to beat coordinate descent on well-behaved data."""
    design = problem.design
    step_cost = design.n_rows * gram_cost(design) + design.n_weights**3 / 20
    is_cheap = step_cost < max(_CHEAP_STEP, _CHEAP_STEP_PASSES * design.pass_cost)
    return is_cheap and design.n_weights <= MOST_FACTORED_WEIGHTS


def _reduction(
    problem: LinearProblem,
) -> Callable[[LinearProblem, float, reduced.Minimise], Point] | None:
    if problem.penalty.l1:
        return reduced.on_few_columns if reduced.has_idle_columns(problem) else None
    pays = reduced.has_small_row_space(problem) and not _prefers_newton(problem)
    return reduced.in_row_space if pays else None


def _by_newton(
    problem: LinearProblem, aim: float, run: Run, start: Start | None, exact: bool
) -> Point:
    weights, width = starts.for_newton(problem, start, run)
    if not problem.loss.has_kink:
        return minimise_smooth(problem, weights, aim, run)
    if len(weights) <= MOST_FACTORED_WEIGHTS:
        return minimise_kinked(problem, weights, width, aim, run, exact=exact)
    newton = Newton(Terms(problem, weights), weights, run)
    newton.terms.adopt(starts.known_duals(problem, start))
    return minimise_by_multipliers(newton, width, aim, run)
