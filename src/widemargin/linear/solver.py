"""Solves a LinearProblem: chooses the method from the data's shape, and reports on the result."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.linear import starts
from widemargin.linear.certificate import assess, certify, within_rounding
from widemargin.linear.coordinate import CoordinateDescent
from widemargin.linear.gram import gram_cost
from widemargin.linear.joint import JointDescent, JointTerms
from widemargin.linear.kinked import minimise_kinked
from widemargin.linear.losses import Logistic, Piecewise
from widemargin.linear.multipliers import minimise_by_multipliers
from widemargin.linear.newton import MOST_FACTORED_WEIGHTS, Newton
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.reduced import (
    Minimise,
    has_idle_columns,
    has_small_row_space,
    in_row_space,
    on_few_columns,
)
from widemargin.linear.run import LimitError, Run
from widemargin.linear.small import is_small, minimise_small
from widemargin.linear.smooth import minimise_smooth
from widemargin.linear.starts import Start
from widemargin.linear.terms import Terms
from widemargin.solution import Solution, Status

# Problems that cost less than this for a pass are solved to nearly the last digit.
_TINY_PASS = 2e4
_LAST_DIGITS, _NEARLY_LAST_DIGITS = 1e-15, 1e-11
_USEFUL_GAP = 0.1  # a method that gives up further away is no start for the next
_MULTIPLIERS_REACH = 1e-10
# With no penalty, only a tight stop shows whether a minimum exists.
_UNPENALISED_TOL = 1e-11
# Newton's method goes first if a step costs less than this many passes, or next to nothing.
_CHEAP_STEP_PASSES, _CHEAP_STEP = 60, 1e6
_PATIENCE = {False: 15, True: 60}  # of coordinate descent, in passes, by whether there is a kink
_JOINT_PATIENCE = 30
_SATURATED_MARGIN = 12  # the log loss is certain of such a row, to five digits


class Result(NamedTuple):
    """The model f(x) = weights @ [x, bias], and its rows' dual variables."""

    weights: Vector
    duals: Vector
    solution: Solution
    has_minimum: bool = True


def solve(
    problem: LinearProblem, tol: float, run: Run, start: Start | None = None, *, exact: bool = False
) -> Result:
    """Reach a relative duality gap of `tol`, or return the best model within the run's limits.

    `exact` asks for dual variables that meet their bounds exactly.
    """
    if (
        problem.penalty.n_spared
        and not problem.loss.is_one_sided
        and (centre := starts.centre(problem))
    ):
        # The intercept takes up any shift of the targets, which would only cost digits.
        shift = np.append(np.zeros(problem.design.n_weights - 1), centre)
        shifted = replace(
            problem, targets=problem.targets - centre, constant=problem.linear_part(shift)
        )
        start = start and start._replace(weights=start.weights - shift)
        result = _solve_centred(shifted, tol, run, start, exact)
        return result._replace(weights=result.weights + shift)
    return _solve_centred(problem, tol, run, start, exact)


def _solve_centred(
    problem: LinearProblem, tol: float, run: Run, start: Start | None, exact: bool
) -> Result:
    aim = min(tol, _UNPENALISED_TOL) if problem.penalty.is_none else tol
    if problem.design.pass_cost < _TINY_PASS:
        aim, exact = min(tol, _LAST_DIGITS), True
    point, status = _within_limits(
        lambda: _minimise(problem, aim, tol, run, start, exact), Terms, problem, run, start
    )
    if point.gap > tol and status == "stalled" and not problem.penalty.is_none:
        point = within_rounding(Terms(problem, point.weights), point)
    has_minimum = status != "stalled" or _has_minimum(problem, point.weights)
    return report(problem, point, tol, run, status, has_minimum)


def solve_jointly(problem: LinearProblem, tol: float, run: Run, start: Start) -> Result:
    """The same for Crammer and Singer's loss. Without duals, `start` gives only the shape."""
    aim = min(tol, 1e-13) if problem.design.pass_cost < _TINY_PASS else tol

    def minimise() -> Point:
        weights, duals = (
            start.weights,
            np.zeros((problem.design.n_rows, len(start.weights) // problem.design.n_weights)),
        )
        if not weights.any():
            point = JointDescent(problem, duals, 0.0, run).descend(aim, _JOINT_PATIENCE)
            if point.gap <= aim:
                return point
            weights, duals = (
                (point.weights, point.duals) if point.gap < _USEFUL_GAP else (weights, 0 * duals)
            )
        newton = Newton(JointTerms(problem, weights), weights, run)
        newton.terms.adopt(duals)
        return minimise_by_multipliers(newton, 1.0, aim, run)

    point, status = _within_limits(minimise, JointTerms, problem, run, start)
    return report(problem, point, tol, run, status)


def _within_limits(
    minimise: Callable[[], Point],
    kind: type[Terms],
    problem: LinearProblem,
    run: Run,
    start: Start | None,
) -> tuple[Point, Status]:
    """Return the point, and the status that it has unless it is optimal.

    At a limit, that is the best of each method's latest weights, with the best bound they give.
    """
    try:
        return minimise(), "stalled"
    except LimitError as limit:
        status = limit.status
    candidates = [latest() for latest in run.latest.values()]
    candidates.append(start.weights if start else np.zeros(problem.design.n_weights))
    model, points = problem.loss._replace(softness=problem.loss.softness or 0.1), []
    for weights in candidates:
        terms = kind(problem, weights)
        points.append(certify(terms, weights, terms.expand(model)))
    dual = 0.0 if problem.penalty.is_none else max(point.dual for point in points)
    return min(points, key=lambda point: point.primal)._replace(dual=dual), status


def report(
    problem: LinearProblem,
    point: Point,
    tol: float,
    run: Run,
    status: Status,
    has_minimum: bool = True,
) -> Result:
    status = "optimal" if point.gap <= tol and has_minimum else status
    dual = math.nan if problem.penalty.is_none else min(point.dual, point.primal)
    n_iter = math.ceil(min(run.n_iter, run.max_iter))
    solution = Solution(status, point.primal, dual, point.primal - dual, n_iter)
    return Result(point.weights, point.duals, solution, has_minimum)


def prefers_newton(problem: LinearProblem) -> bool:
    """Whether Hessians are cheap enough to beat coordinate descent on well-behaved data."""
    design = problem.design
    step_cost = design.n_rows * gram_cost(design) + design.n_weights**3 / 20
    is_cheap = step_cost < max(_CHEAP_STEP, _CHEAP_STEP_PASSES * design.pass_cost)
    return is_cheap and design.n_weights <= MOST_FACTORED_WEIGHTS


def _minimise(
    problem: LinearProblem, aim: float, tol: float, run: Run, start: Start | None, exact: bool
) -> Point:
    if not problem.loss.is_one_sided and np.abs(problem.targets).max() <= problem.loss.epsilon:
        zeros = np.zeros(problem.design.n_weights)  # every target is inside the tube
        return assess(Terms(problem, zeros), zeros, np.zeros(problem.design.n_rows))
    if is_small(problem):
        weights, width = starts.for_newton(problem, start, run)
        duals = starts.known_duals(problem, start)
        point = minimise_small(problem, weights, duals, width, aim, run)
        if point and point.gap <= max(aim, min(tol, _NEARLY_LAST_DIGITS)):
            return point
        start = Start(point.weights, point.duals) if point and point.gap < _USEFUL_GAP else None
    elif problem.penalty.l2 and not prefers_newton(problem):
        duals, intercept = starts.for_coordinates(problem, start)
        descent = CoordinateDescent(problem, duals, intercept, run)
        point = descent.descend(max(aim, 1e-13), _PATIENCE[problem.loss.has_kink])
        if point.gap <= tol:
            return point
        start = Start(point.weights, point.duals) if point.gap < _USEFUL_GAP else None
    if reduce := _reduction(problem):
        # The narrow problem's weights are of no use if a limit is reached.
        aside = replace(run, latest={})
        try:
            point = reduce(problem, aim, partial(_by_newton, run=aside, start=None, exact=exact))
        finally:
            run.n_iter = aside.n_iter
        if point.gap <= tol:
            return point
        run.latest["reduced"], start = point.weights.copy, Start(point.weights, point.duals)
    is_wide = problem.design.n_weights > MOST_FACTORED_WEIGHTS and problem.loss.has_kink
    aim = max(aim, min(tol, _MULTIPLIERS_REACH)) if is_wide else aim
    return _by_newton(problem, aim, run, start, exact)


def _reduction(problem: LinearProblem) -> Callable[[LinearProblem, float, Minimise], Point] | None:
    if problem.penalty.l1:
        return on_few_columns if has_idle_columns(problem) else None
    return in_row_space if has_small_row_space(problem) and not prefers_newton(problem) else None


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


def _has_minimum(problem: LinearProblem, weights: Vector) -> bool:
    """With no penalty, the log loss falls for ever if some rows can be separated from the rest.

    Then part of the weights moves only the rows that are already certain.
    """
    if not (problem.penalty.is_none and isinstance(problem.loss, Logistic)):
        return True
    scores = problem.design.multiply(weights)
    doubtful = np.flatnonzero(problem.targets * scores < _SATURATED_MARGIN)
    if len(doubtful) in (0, len(scores)):
        return bool(len(doubtful))
    squared = Piecewise(softness=1.0, steepest=math.inf, is_one_sided=False)
    refit = replace(problem.subset(doubtful), targets=scores[doubtful], loss=squared)
    needed = solve(replace(refit, force=0.0, constant=0.0), 1e-6, Run(50, math.inf)).weights
    return bool(np.abs(problem.design.multiply(needed) - scores).max() < 1)
