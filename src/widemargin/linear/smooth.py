"""Minimises a smooth loss."""

from widemargin.arrays import Vector
from widemargin.linear.newton import Newton
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Terms

# On raw columns the gap can go on falling after the objective has stopped, for a few steps.
_PATIENCE, _ROUNDING = 3, 1e-14


def minimise_smooth(problem: LinearProblem, weights: Vector, tol: float, run: Run) -> Point:
    """Reach a relative gap of `tol`, or get as near as float64 allows."""
    newton, n_idle, length = Newton(Terms(problem, weights), weights, run), 0, 1.0
    while True:
        point = newton.expand(problem.loss)
        run.show(point.gap)
        is_last = n_idle > _PATIENCE or not length
        if point.gap <= tol or is_last:
            point = newton.certify()
            if point.gap <= tol or is_last:
                return point
        n_idle += newton.propose() < _ROUNDING * point.primal
        length = newton.advance()
