"""The Newton step under an L1 penalty: a lasso, solved on the columns of the Hessian's root.

minimise over z   gradient'(z - w) + |A (z - w)|^2 / 2 + ridge'(z - w)^2 / 2 + l1'|z|
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.rows import DenseRows, Rows, add_row, as_matrix, dot_row, row_length
from widemargin.compute.shuffling import new_generator, shuffle
from widemargin.compute.threads import Workers
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.design import ROW_COST, Design

_MOST_ROUNDS = 300
# After each sweep, the weights that gained this many times the average for their cost are
# swept again, up to this many times. Slow convergence is mostly among a few short columns.
_PROMISING, _MOST_REPEATS = 2.0, 10
_MOST_SOLVED_WEIGHTS, _MOST_SOLVES = 2500, 8
_CALL_COST = 2e4


class Lasso(NamedTuple):
    """One entry for each weight."""

    gradient: Vector
    ridge: Vector
    l1: Vector
    start: Vector


class _State(NamedTuple):
    weights: Vector  # z
    image: Vector  # A (z - w)
    norms: Vector
    gains: Vector  # of each weight's last move, for its cost
    generator: Array


def solve_lasso(columns: Rows, lasso: Lasso, accuracy: float, workers: Workers) -> Vector:
    """Return the new weights. Row j of `columns` is column j of A.

    Coordinate descent finds the signs. Where correlated columns make it crawl, it is helped
    by solving for all the nonzero weights at once.
    """
    design, weights = Design(columns, 0.0, workers), lasso.start.copy()
    norms, image = design.squared_norms() + lasso.ridge, np.zeros(columns.n_features)
    state = _State(weights, image, norms, np.empty(len(weights)), new_generator())
    order, first, spent = np.empty(len(weights), np.intp), 0.0, 0.0
    # Of forming A'A, if A is not already its factor.
    products = (
        0 if isinstance(columns, DenseRows) else 10 * columns.values.size**2 / max(len(image), 1)
    )
    for count in range(_MOST_ROUNDS):
        workers.check()
        decrease = _round(columns, lasso, state, order, count < 2 or count % 4 == 0)
        first = first or decrease
        if decrease <= accuracy**2 * first:
            break
        spent, n_free = spent + 3 * design.pass_cost + _CALL_COST, np.count_nonzero(weights)
        if n_free <= _MOST_SOLVED_WEIGHTS and spent > products + n_free**3 + 20 * _CALL_COST:
            spent = 0.0
            _solve_nonzeros(columns, lasso, weights, image)
    return weights


@compiled
def _round(columns: Rows, lasso: Lasso, state: _State, order: Indices, with_zeros: bool) -> float:
    """Sweep the weights, and then the promising ones. Return what the first sweep gained."""
    count = 0
    for feature in range(len(order)):
        order[count] = feature
        count += with_zeros or state.weights[feature] != 0 or lasso.l1[feature] == 0
    decrease, cost = _sweep(columns, lasso, state, order[:count])
    least, n_promising = _PROMISING * decrease / cost, 0
    for feature in order[:count]:
        order[n_promising] = feature
        n_promising += state.gains[feature] > least
    for _ in range(_MOST_REPEATS):
        gain, cost = _sweep(columns, lasso, state, order[:n_promising])
        if gain <= least * cost:
            break
    return decrease


@compiled
def _sweep(columns: Rows, lasso: Lasso, state: _State, order: Indices) -> tuple[float, float]:
    """Optimise each weight in turn. Return about twice the decrease, and the cost."""
    decrease, cost = 0.0, 1.0
    shuffle(order, state.generator)
    for feature in order:
        norm, weight, l1 = state.norms[feature], state.weights[feature], lasso.l1[feature]
        moved, length = weight, row_length(columns, feature) + ROW_COST
        if norm > 0:
            slope = lasso.gradient[feature] + dot_row(columns, feature, state.image)
            slope += lasso.ridge[feature] * (weight - lasso.start[feature])
            free = weight - slope / norm
            moved = max(free - l1 / norm, 0.0) + min(free + l1 / norm, 0.0)
        if moved != weight:
            add_row(columns, feature, moved - weight, state.image)
        gain = norm * (moved - weight) ** 2
        state.weights[feature], state.gains[feature] = moved, gain / length
        decrease, cost = decrease + gain, cost + length
    return decrease, cost


def _solve_nonzeros(columns: Rows, lasso: Lasso, weights: Vector, image: Vector) -> None:
    """Move to the minimum for the present signs. A weight that reaches zero stays there."""
    free = np.flatnonzero((weights != 0) | (lasso.l1 == 0))
    part, start, ridge = (
        as_matrix(columns)[free].astype(np.float64),
        weights[free],
        lasso.ridge[free],
    )
    hessian = part @ part.T
    hessian = hessian.toarray() if sparse.issparse(hessian) else hessian
    signs = np.sign(start) * (lasso.l1[free] > 0)
    slope = lasso.gradient[free] + part @ image + ridge * (start - lasso.start[free])
    slope += lasso.l1[free] * signs
    moved, kept = start.copy(), np.arange(len(free))
    for _ in range(_MOST_SOLVES):
        if not len(kept):
            break
        step = -Cholesky(hessian[np.ix_(kept, kept)], ridge[kept]).solve(slope[kept])
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(signs[kept] * step < 0, -moved[kept] / step, np.inf)
        length = min(1.0, float(reach.min()))
        moved[kept] = np.where(reach <= length, 0.0, moved[kept] + length * step)
        slope[kept] *= 1 - length
        if length == 1:
            break
        kept = kept[reach > length]
    image += (moved - start) @ part
    weights[free] = moved
