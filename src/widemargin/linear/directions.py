"""Newton's direction: from the Hessian itself if it is small, otherwise from the rows."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.rows import as_rows
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.lasso import Lasso, solve_lasso
from widemargin.linear.losses import Loss
from widemargin.linear.terms import Curvature, Terms

_MOST_CONJUGATE_STEPS = 1000
# Zero weights that may come to life in one step: this many, or twice those alive.
_LEAST_NEWCOMERS = 256

# Takes the quadratic, less the losses' Hessian, and the share of the decrease that may be
# left if the method is iterative. Returns the step.
Direction: TypeAlias = Callable[[Lasso, float], Vector]


def direct(terms: Terms, model: Loss, ridge: Vector) -> Direction:
    """Factor the Hessian."""
    factor = Cholesky(terms.hessian(model), ridge)

    def solve(lasso: Lasso, accuracy: float) -> Vector:
        if not terms.problem.penalty.l1:
            return -factor.solve(lasso.gradient)
        lasso = lasso._replace(ridge=np.zeros(len(ridge)))  # the factor has it
        workers = terms.problem.design.workers
        return solve_lasso(as_rows(factor.upper.T), lasso, accuracy, workers) - lasso.start

    return solve


def iterative(terms: Terms, model: Loss, ridge: Vector) -> Direction:
    """Use only the rows that have curvature, and never form the Hessian."""
    if terms.problem.penalty.l1:
        return partial(_on_likely_columns, terms, np.sqrt(terms.curvatures(model)))
    return partial(_by_conjugate_gradients, terms.curvature(model))


def _on_likely_columns(terms: Terms, roots: Vector, lasso: Lasso, accuracy: float) -> Vector:
    is_chosen = (lasso.start != 0) | (lasso.l1 == 0)
    excess = np.abs(lasso.gradient) - lasso.l1
    newcomers = np.flatnonzero((excess > 0) & ~is_chosen)
    room = max(_LEAST_NEWCOMERS, 2 * np.count_nonzero(is_chosen))
    is_chosen[newcomers[np.argsort(-excess[newcomers])[:room]]] = True
    chosen, step = np.flatnonzero(is_chosen), np.zeros(len(excess))
    columns = terms.columns.take(chosen, roots)
    part = Lasso(*(vector[chosen] for vector in lasso))
    step[chosen] = solve_lasso(columns, part, accuracy, terms.problem.design.workers) - part.start
    return step


def _by_conjugate_gradients(curvature: Curvature, lasso: Lasso, accuracy: float) -> Vector:
    """With the diagonal as the preconditioner, and a stop that scaling does not affect."""
    diagonal, target = curvature.diagonal() + lasso.ridge, -lasso.gradient
    scales = 1 / np.where(diagonal > 0, diagonal, 1.0)
    step, residual = np.zeros(len(target)), target.copy()
    direction = scales * residual
    size = float(residual @ direction)
    decrease = 0.0
    for count in range(1, _MOST_CONJUGATE_STEPS):
        image = curvature.times(direction) + lasso.ridge * direction
        bend = float(direction @ image)
        if not bend > 0:
            break
        step += size / bend * direction
        residual -= size / bend * image
        gain = size * size / bend
        decrease += gain
        if count * gain <= accuracy * decrease:
            break
        scaled = scales * residual
        size, before = float(residual @ scaled), size
        direction = scaled + size / before * direction
    return step
