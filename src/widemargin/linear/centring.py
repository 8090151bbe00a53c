"""Moves a problem's columns to a mean of zero, which a spared intercept makes up for.

Columns far from zero are nearly parallel. Under L1 the Newton step is found one weight at a
time, which then crawls, unless they are few and the rows many. So does Crammer and Singer's
problem, which is often too wide to factor.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin.arrays import Vector
from widemargin.linear.problem import LinearProblem
from widemargin.linear.reduced import on_matrix, take_columns

# With this many rows for each weight, it takes this many far columns to be worth a copy.
_MANY_ROWS, _MANY_COLUMNS = 10, 50
_LEAST_DENSITY = 0.25  # since the copy is dense
_FAR = 0.99  # the share of a column's mean square that its mean accounts for


def far_means(problem: LinearProblem) -> Vector | None:
    """Return the columns' means, if it pays to copy the rows without them."""
    design = problem.design
    if not problem.penalty.n_spared:
        return None
    width = design.n_weights
    needed = _MANY_COLUMNS if design.n_rows > _MANY_ROWS * width else 1
    if width <= needed or design.row_size < _LEAST_DENSITY * width:
        return None
    shares = problem.costs / problem.total_cost
    means, squares = design.combine(shares)[:-1], design.squares(shares)[:-1]
    if not np.isfinite(squares).all():  # the solver says why
        return None
    return means if np.count_nonzero(means**2 > _FAR * squares) >= needed else None


def centred(problem: LinearProblem, means: Vector) -> LinearProblem:
    """Return the same problem, on X - means."""
    X, force = take_columns(problem.design, slice(None)), problem.force
    X = X.toarray() if sparse.issparse(X) else X
    if isinstance(force, np.ndarray):
        force = force - force[-1] / problem.design.bias * np.append(means, 0.0)
    return replace(on_matrix(problem, X - means), force=force)


def moved(weights: Vector, means: Vector, bias: float) -> Vector:
    """Return the weights that give the same scores on X - means."""
    by_score = weights.reshape(len(means) + 1, -1).copy()
    by_score[-1] += means @ by_score[:-1] / bias
    return by_score.ravel()
