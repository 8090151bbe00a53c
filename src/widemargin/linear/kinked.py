"""Minimises a loss with a kink, when the Hessian is small enough to factor.

Newton's method follows the optimum as a rounded kink narrows, and rows that it leaves far
behind are set aside. An interior point method solves for those that are left.
"""

from widemargin.arrays import Vector
from widemargin.linear.boxes import Boxes
from widemargin.linear.certificate import assess
from widemargin.linear.interior import Iterate, interior_point
from widemargin.linear.losses import Piecewise
from widemargin.linear.newton import Newton
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.screen import Screen
from widemargin.linear.terms import Terms
from widemargin.linear.vertex import VERTEX_GAP, settle, with_exact_zeros

# The rounding narrows by this factor at a time, up to so many times.
NARROWING, _MOST_STAGES = 4, 12
# Rows are set aside only if that leaves at most this share. Two such failures in a row end it.
_MOST_KEPT, _PATIENCE = 0.7, 2
# A width is done with once a step promises this share of what rounding changes.
ROUGH, _MOST_STEPS = 0.03, 10
# The interior point method takes over at this many rows, and this many more for each weight.
_FEW_ROWS, _ROWS_PER_WEIGHT = 1500, 10


def _is_few(n_rows: int, n_weights: int) -> bool:
    return n_rows <= _FEW_ROWS + _ROWS_PER_WEIGHT * n_weights


def minimise_kinked(
    problem: LinearProblem, weights: Vector, width: float, tol: float, run: Run, *, exact: bool
) -> Point:
    """Start from weights whose scores are off by less than `width`.

    If `exact`, go on to where the dual variables meet their bounds exactly, if possible.
    """
    screen = Screen(problem)
    found, weights, width = _narrow(screen, weights, width, 0.0 if exact else tol / 2, run)
    while True:
        found = found or _by_interior_point(screen.left, weights, width, tol / 2, run, exact)
        point, crossed = screen.check(found)
        run.show(point.gap)
        is_hopeless = found.primal <= 0 < point.primal
        if point.gap <= tol and not (exact and len(crossed)):
            return point
        if not len(crossed):  # the rows set aside may be needed to balance the duals
            return assess(Terms(problem, point.weights), point.weights, point.duals)
        screen.restore(crossed, weights, is_hopeless)
        found = None


def _narrow(
    screen: Screen, weights: Vector, width: float, tol: float, run: Run
) -> tuple[Point | None, Vector, float]:
    """Set rows aside until few are left. Return any point that met `tol`, the weights and width."""
    n_idle = 0
    for _ in range(_MOST_STAGES):
        if _is_few(screen.left.design.n_rows, len(weights)) or n_idle == _PATIENCE:
            break
        if not n_idle:
            newton = Newton(Terms(screen.left, weights), weights, run)
        if found := follow(newton, width, tol, run):
            return found, weights, width
        n_idle = 0 if screen.narrow(newton.terms.scores, width, _MOST_KEPT) else n_idle + 1
        weights, width = newton.weights, width / NARROWING
    return None, weights, width


def follow(newton: Newton, width: float, tol: float, run: Run) -> Point | None:
    """Roughly minimise the loss rounded to `width`. Return the point if it is good enough."""
    loss = newton.problem.loss
    assert isinstance(loss, Piecewise)
    model = loss.smoothed(width)
    mean_cost = newton.problem.total_cost / newton.problem.design.n_rows
    for _ in range(_MOST_STEPS):
        point = newton.expand(model)
        run.show(point.gap)
        if point.gap <= tol and (point := newton.certify()).gap <= tol:
            return point
        rounding = newton.expansion.model_loss - newton.expansion.loss
        # Nor may the promise exceed what it takes to carry one row across the width.
        if newton.propose() <= min(ROUGH * rounding, width * mean_cost):
            newton.leap(loss.smoothed(width / NARROWING))
            break
        newton.advance()
    return None


def _by_interior_point(
    problem: LinearProblem, weights: Vector, width: float, tol: float, run: Run, exact: bool
) -> Point:
    boxes = Boxes(problem)
    aim = min(tol, VERTEX_GAP) if exact or problem.penalty.l1 else tol
    iterate = interior_point(boxes, weights, width / 2, aim, run)
    point = _assess(boxes, iterate)
    if (exact or point.gap > tol) and (vertex := settle(boxes, iterate)):
        settled = _assess(boxes, vertex)
        if settled.gap <= max(point.gap, tol):
            return settled
    return point


def _assess(boxes: Boxes, iterate: Iterate) -> Point:
    weights = with_exact_zeros(boxes, iterate)
    return assess(Terms(boxes.problem, weights), weights, boxes.by_row(iterate.values))
