"""The Newton step under an L1 penalty: a lasso, solved on the columns of the Hessian's root.

minimise over z   gradient'(z - w) + |A (z - w)|^2 / 2 + ridge'(z - w)^2 / 2 + l1'|z|
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Indices, Samples, Vector
from widemargin.compute.jit import compiled
from widemargin.compute.rows import Rows, add_row, as_rows, dot_row
from widemargin.compute.threads import Workers
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.design import Design

_MOST_SWEEPS = 400
_MOST_SOLVED_WEIGHTS = 2500


class Lasso(NamedTuple):
    """One entry for each weight."""

    gradient: Vector
    ridge: Vector
    l1: Vector
    start: Vector


def solve_lasso(columns: Samples, lasso: Lasso, accuracy: float, workers: Workers) -> Vector:
    """Return the new weights. Row j of `columns` is column j of A.

    Coordinate descent finds the signs. Where correlated columns make it crawl, it is helped
    by solving for all the nonzero weights at once.
    """
    design = Design(as_rows(columns), 0.0, workers)
    norms = design.squared_norms() + lasso.ridge
    weights, image = lasso.start.copy(), np.zeros(columns.shape[1])  # image is A (z - w)
    order, first, spent = np.arange(len(weights)), 0.0, 0.0
    shuffler = np.random.default_rng(0)
    for sweep in range(_MOST_SWEEPS):
        workers.check()
        shuffler.shuffle(order)
        violation = _sweep(design.X, order, lasso, norms, weights, image)
        first = first or violation
        if violation <= accuracy**2 * first:
            break
        spent += 4 * design.pass_cost + 2e4
        n_free = np.count_nonzero(weights)
        solve_cost = n_free**3 / 30 + n_free * design.pass_cost / 10 + 2e5
        if sweep and spent > solve_cost and n_free <= _MOST_SOLVED_WEIGHTS:
            spent = 0.0
            _solve_nonzeros(columns, lasso, weights, image)
    return weights


@compiled
def _sweep(
    columns: Rows, order: Indices, lasso: Lasso, norms: Vector, weights: Vector, image: Vector
) -> float:
    """Optimise each weight in turn. Return about twice the decrease."""
    decrease = 0.0
    for feature in order:
        norm, weight, l1 = norms[feature], weights[feature], lasso.l1[feature]
        if norm > 0:
            slope = lasso.gradient[feature] + dot_row(columns, feature, image)
            slope += lasso.ridge[feature] * (weight - lasso.start[feature])
            free = weight - slope / norm
            moved = max(free - l1 / norm, 0.0) + min(free + l1 / norm, 0.0)
            if moved != weight:
                add_row(columns, feature, moved - weight, image)
                weights[feature] = moved
                decrease += norm * (moved - weight) ** 2
    return decrease


def _solve_nonzeros(columns: Samples, lasso: Lasso, weights: Vector, image: Vector) -> None:
    """Move to the minimum for the present signs. A weight that reaches zero stays there."""
    free = np.flatnonzero((weights != 0) | (lasso.l1 == 0))
    part, start, ridge = columns[free], weights[free], lasso.ridge[free]
    hessian = part @ part.T
    hessian = hessian.toarray() if sparse.issparse(hessian) else hessian
    signs = np.sign(start) * (lasso.l1[free] > 0)
    slope = lasso.gradient[free] + part @ image + ridge * (start - lasso.start[free])
    slope += lasso.l1[free] * signs
    moved, kept = start.copy(), np.arange(len(free))
    for _ in range(8):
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
