"""Solves a LinearProblem within its limits, and reports on the result."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from widemargin.arrays import Vector
from widemargin.linear import centring, starts
from widemargin.linear.certificate import certify, within_rounding
from widemargin.linear.joint import JointTerms
from widemargin.linear.losses import Logistic, Piecewise
from widemargin.linear.methods import minimise, minimise_jointly
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import LimitError, Run
from widemargin.linear.starts import Start
from widemargin.linear.terms import Terms
from widemargin.solution import CONSTANT, Solution, Status

# Problems that cost less than this for a pass are solved to nearly the last digit.
_TINY_PASS = 2e4
_LAST_DIGITS = 1e-15
_UNPENALISED_TOL = 1e-11
_BOUNDING_WIDTH = 0.1  # a kink is rounded this much, to find dual variables for any weights
_SATURATED_MARGIN = 12  # the log loss is certain of such a row, to five digits


class Result(NamedTuple):
    """The model f(x) = weights @ [x, bias], and its rows' dual variables."""

    weights: Vector
    duals: Vector
    solution: Solution
    has_minimum: bool = True

    @classmethod
    def constant(cls, n_weights: int, last: float) -> "Result":
        """Return the model whose only weight is that of the constant column."""
        return cls(np.append(np.zeros(n_weights - 1), last), np.empty(0), CONSTANT)


_Model = TypeVar("_Model", Start, Result)


def gap_to_aim_for(problem: LinearProblem, tol: float) -> float:
    """With no penalty, only a tight stop shows whether a minimum exists."""
    return min(tol, _UNPENALISED_TOL) if problem.penalty.is_none else tol


def solve(
    problem: LinearProblem, tol: float, run: Run, start: Start | None = None, *, exact: bool = False
) -> Result:
    """Reach a relative duality gap of `tol`, or return the best model within the run's limits.

    `exact` asks for dual variables that meet their bounds exactly.
    """
    may_shift = problem.penalty.n_spared and not problem.loss.is_one_sided
    if may_shift and (centre := starts.centre(problem)):
        # The intercept takes up any shift of the targets, which would only cost digits.
        shift = np.append(np.zeros(problem.design.n_weights - 1), centre)
        shifted = replace(
            problem, targets=problem.targets - centre, constant=problem.linear_part(shift)
        )
        start = start and start._replace(weights=start.weights - shift)
        result = _solve_centred(shifted, tol, run, start, exact)
        return result._replace(weights=result.weights + shift)
    takes_lasso_steps = problem.penalty.l1 and not problem.loss.has_kink
    if takes_lasso_steps and (means := centring.far_means(problem)) is not None:
        start = start and _moved(start, problem, means)
        result = _solve_centred(centring.centred(problem, means), tol, run, start, exact)
        return _moved(result, problem, -means)
    return _solve_centred(problem, tol, run, start, exact)


def _moved(model: _Model, problem: LinearProblem, means: Vector) -> _Model:
    return model._replace(weights=centring.moved(model.weights, means, problem.design.bias))


def _solve_centred(
    problem: LinearProblem, tol: float, run: Run, start: Start | None, exact: bool
) -> Result:
    aim = gap_to_aim_for(problem, tol)
    if problem.design.pass_cost < _TINY_PASS:
        aim, exact = min(tol, _LAST_DIGITS), True
    point, status = _within_limits(
        lambda: minimise(problem, aim, tol, run, start, exact), Terms, problem, run, start
    )
    if point.gap > tol and status == "stalled" and not problem.penalty.is_none:
        point = within_rounding(Terms(problem, point.weights), point)
    has_minimum = status != "stalled" or _has_minimum(problem, point.weights)
    return report(problem, point, tol, run, status, has_minimum)


def solve_jointly(problem: LinearProblem, tol: float, run: Run, start: Start) -> Result:
    """The same for Crammer and Singer's loss. Without duals, `start` gives only the shape."""
    if (means := centring.far_means(problem)) is not None:
        start = _moved(start, problem, means)
        result = _solve_jointly(centring.centred(problem, means), tol, run, start)
        return _moved(result, problem, -means)
    return _solve_jointly(problem, tol, run, start)


def _solve_jointly(problem: LinearProblem, tol: float, run: Run, start: Start) -> Result:
    aim = min(tol, _LAST_DIGITS) if problem.design.pass_cost < _TINY_PASS else tol
    point, status = _within_limits(
        lambda: minimise_jointly(problem, aim, run, start), JointTerms, problem, run, start
    )
    return report(problem, point, tol, run, status)


def _within_limits(
    search: Callable[[], Point],
    kind: type[Terms],
    problem: LinearProblem,
    run: Run,
    start: Start | None,
) -> tuple[Point, Status]:
    """Return the point, and the status that it has unless it is optimal.

    At a limit, that is the best of each method's latest weights, with the best bound they give.
    """
    try:
        return search(), "stalled"
    except LimitError as limit:
        status = limit.status
    candidates = [latest() for latest in run.latest.values()]
    candidates.append(start.weights if start else np.zeros(problem.design.n_weights))
    model, points = problem.loss._replace(softness=problem.loss.softness or _BOUNDING_WIDTH), []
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
    """`status` is the one that the point has unless its gap is within `tol`."""
    status = "optimal" if point.gap <= tol and has_minimum else status
    dual = math.nan if problem.penalty.is_none else min(point.dual, point.primal)
    n_iter = math.ceil(min(run.n_iter, run.max_iter))
    solution = Solution(status, point.primal, dual, point.primal - dual, n_iter)
    return Result(point.weights, point.duals, solution, has_minimum)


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
