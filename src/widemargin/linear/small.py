"""Newton's steps on a small problem, in one compiled call: Python would take ten times as long.

It has none of the safeguards, and only proposes. The caller certifies the point, and hands it
to the general methods if it falls short. A kink is rounded as in `multipliers`.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Matrix, Vector
from widemargin.compute.jit import compiled, compiled_sums, inlined
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.certificate import assess
from widemargin.linear.design import Block, Design, combine_rows, multiply_rows
from widemargin.linear.gram import add_tiled, tile_space
from widemargin.linear.losses import Loss, softened
from widemargin.linear.newton import FLAT, MOST_TRIALS, next_length
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Terms, add_up, find_duals, look_ahead, update_curvatures

# Beyond these, Python's share of a step is small, and the general methods' economies pay.
_MOST_ROWS, _MOST_WEIGHTS, _MOST_VALUES = 25_000, 130, 2e5
_MOST_STEPS = {False: 30, True: 150}  # by whether there is a kink
# The rounding narrows once the weights' part of the gap is this share of the rows' part.
_NARROWING, _ROUGH = 2.5, 0.3
_ROUNDING = 1e-15


class _Rows(NamedTuple):
    targets: Vector
    costs: Vector
    aims: Vector
    scores: Vector
    duals: Vector
    curvatures: Vector
    scratch: Vector


class _Columns(NamedTuple):
    weights: Vector
    l2: Vector
    step: Vector
    plain: Array
    scaled: Array
    hessian: Matrix
    factor: Matrix


def is_small(problem: LinearProblem) -> bool:
    design, penalty = problem.design, problem.penalty
    if type(design) is not Design or penalty.l1 or not penalty.l2:
        return False
    fits = design.n_rows <= _MOST_ROWS and design.n_weights <= _MOST_WEIGHTS
    is_whole = isinstance(problem.force, float)
    return fits and is_whole and design.n_rows * design.n_weights <= _MOST_VALUES


def minimise_small(
    problem: LinearProblem, weights: Vector, duals: Vector, width: float, tol: float, run: Run
) -> Point | None:
    """Aim for a relative gap of `tol`, rounding any kink to `width` first. None if it diverges."""
    run.check()
    size, weights = len(weights), weights.copy()
    aims, *others = np.zeros((4, problem.design.n_rows))
    rows = _Rows(problem.targets, problem.costs, aims, others[0], duals, *others[1:])
    l2, factor = problem.penalty.strengths(size)[1], np.empty((size, size))
    columns = _Columns(weights, l2, np.empty(size), *tile_space(size), factor)
    most = int(min(_MOST_STEPS[problem.loss.has_kink], run.max_iter - run.n_iter))
    run.n_iter += _descend(problem.design.block(), problem.loss, rows, columns, width, tol, most)
    try:
        point = assess(Terms(problem, weights), weights, duals)
    except ScoreOverflowError:
        return None
    run.latest["small"] = weights.copy
    run.show(point.gap)
    return point


@compiled
def _descend(
    block: Block, loss: Loss, rows: _Rows, columns: _Columns, width: float, tol: float, most: int
) -> int:
    weights, l2, step = columns.weights, columns.l2, columns.step
    multiply_rows(block, weights, rows.scores)
    n_steps, is_new_round, is_stuck = 0, True, False
    for _ in range(2 * most):
        model = softened(loss, width)
        if is_new_round:
            for row in range(len(rows.aims)):
                rows.aims[row] = rows.targets[row] + width * rows.duals[row] / rows.costs[row]
        model_loss = find_duals(model, rows.aims, rows.costs, rows.scores, rows.duals)
        known = math.nan if width else model_loss
        primal, conjugate, _, _ = add_up(
            loss, rows.targets, rows.costs, rows.scores, rows.duals, known
        )
        step[:] = 0.0
        combine_rows(block, rows.duals, step)
        rows_gap, weights_gap = primal - conjugate, 0.0
        for at in range(len(weights)):
            rows_gap += step[at] * weights[at]
            primal += l2[at] * weights[at] ** 2 / 2
            step[at] -= l2[at] * weights[at]
            spared = abs(step[at]) * (1 + abs(weights[at]))
            weights_gap += step[at] ** 2 / (2 * l2[at]) if l2[at] else spared
        if not rows_gap + weights_gap > tol * primal / 2 or n_steps == most:
            break
        if is_stuck or (weights_gap < _ROUGH * rows_gap and not is_new_round):
            if not width or rows_gap < _ROUNDING * primal:
                break
            width, is_new_round, is_stuck = width / _NARROWING, True, False
            continue
        n_curved, n_changed = update_curvatures(
            model, rows.aims, rows.costs, rows.scores, rows.curvatures, rows.scratch
        )
        is_rebuilt = n_changed >= n_curved
        if is_rebuilt:
            columns.hessian[:] = 0.0
        changes = rows.curvatures if is_rebuilt else rows.scratch
        add_tiled(block, changes, columns.plain, columns.scaled, columns.hessian)
        promise = _solve(columns.hessian, l2, columns.factor, step)
        multiply_rows(block, step, rows.scratch)
        length = _search(model, rows, columns, promise)
        for at in range(len(weights)):
            weights[at] += length * step[at]
        for row in range(len(rows.scores)):
            rows.scores[row] += length * rows.scratch[row]
        n_steps, is_new_round, is_stuck = n_steps + 1, False, promise < _ROUNDING**1.5 * primal
    return n_steps


@inlined
def _search(model: Loss, rows: _Rows, columns: _Columns, promise: float) -> float:
    start, bend = 0.0, 0.0
    for at in range(len(columns.step)):
        start += columns.step[at] * columns.l2[at] * columns.weights[at]
        bend += columns.step[at] * columns.l2[at] * columns.step[at]
    low, high, length = 0.0, math.inf, 1.0
    for _ in range(MOST_TRIALS):
        _, slope, curvature = look_ahead(
            model, rows.aims, rows.costs, rows.scores, rows.scratch, length
        )
        slope += start + length * bend
        if abs(slope) <= FLAT * promise:
            return length
        low, high, length = next_length(low, high, length, slope, curvature + bend)
    return low


@compiled_sums
def _solve(hessian: Matrix, l2: Vector, factor: Matrix, vector: Vector) -> float:
    """Solve in place by Cholesky's method. Return the solution times the right side."""
    product = 0.0
    for row in range(len(vector)):
        line, diagonal = factor[row], hessian[row, row] + l2[row]
        pivot, rest = diagonal, vector[row]
        for column in range(row):
            entry, other = hessian[row, column], factor[column]
            for at in range(column):
                entry -= line[at] * other[at]
            line[column] = entry = entry * other[column]
            pivot, rest = pivot - entry**2, rest - entry * vector[column]
        line[row] = 1 / math.sqrt(max(pivot, _ROUNDING * diagonal) if diagonal > 0 else 1.0)
        vector[row] = rest * line[row]
        product += vector[row] ** 2
    for row in range(len(vector) - 1, -1, -1):
        line = factor[row]
        vector[row] = value = vector[row] * line[row]
        for at in range(row):
            vector[at] -= value * line[at]
    return product
