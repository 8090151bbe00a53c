"""Solves a wide problem through a narrow one, whose Hessians can be factored.

Factoring is what makes a method indifferent to the scale of the columns.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

from widemargin.arrays import Indices, Samples, Vector
from widemargin.compute.rows import as_matrix, as_rows
from widemargin.compute.threads import split
from widemargin.linear.certificate import assess
from widemargin.linear.design import Design
from widemargin.linear.newton import MOST_FACTORED_WEIGHTS
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.terms import Terms

_VALUES_AT_ONCE = 2**22
_FIRST_COLUMNS = 100  # and the least room for newcomers in each later round
_NEAR_ITS_BOUND = 0.9  # a zero weight with this share of the force that would wake it is kept
_DROPPING_ROUNDS = 20  # dropping columns for ever could cycle
_FEW_ROWS = 300  # the span of so few pays, however sparse they are

# Takes a narrow problem and a relative gap.
Minimise: TypeAlias = Callable[[LinearProblem, float], Point]


def take_columns(design: Design, columns: Indices | slice) -> Samples:
    X, rows = as_matrix(design.X)[:, columns], design.block().rows
    return X[rows] if len(rows) else X[: design.n_rows]


def on_matrix(problem: LinearProblem, X: Samples) -> LinearProblem:
    X = X.sorted_indices() if sparse.issparse(X) else np.ascontiguousarray(X)
    return replace(problem, design=Design(as_rows(X), problem.design.bias, problem.design.workers))


def has_small_row_space(problem: LinearProblem) -> bool:
    """Whether `in_row_space` applies, and makes the rows no longer than a few times as long."""
    design = problem.design
    most = min(design.n_weights / 2, MOST_FACTORED_WEIGHTS - 1, max(_FEW_ROWS, 4 * design.row_size))
    return design.n_rows <= most and not problem.penalty.l1 and isinstance(problem.force, float)


def in_row_space(problem: LinearProblem, tol: float, minimise: Minimise) -> Point:
    """Without an L1 term the weights are a sum of rows, so coordinates in their span will do."""
    design = problem.design
    products = np.zeros((design.n_rows, design.n_rows))
    for columns in split(design.n_weights - 1, 1, at_most=int(_VALUES_AT_ONCE / design.n_rows)):
        design.workers.check()
        part = take_columns(design, columns).astype(np.float64)
        products += part @ part.T
    values, vectors = linalg.eigh(products, check_finite=False)
    is_kept = values > np.finfo(np.float64).eps * values[-1]
    vectors, roots = vectors[:, is_kept], np.sqrt(values[is_kept])
    point = minimise(on_matrix(problem, vectors * roots), tol)
    weights = design.combine(vectors @ (point.weights[:-1] / roots))
    weights[-1] = point.weights[-1]
    return assess(Terms(problem, weights), weights, point.duals)


def has_idle_columns(problem: LinearProblem) -> bool:
    """Whether `on_few_columns` pays. With a smooth loss, each Newton step chooses its own."""
    most = min(MOST_FACTORED_WEIGHTS, 2 * (problem.design.n_rows + _FIRST_COLUMNS))
    return problem.loss.has_kink and problem.design.n_weights > most


def on_few_columns(problem: LinearProblem, tol: float, minimise: Minimise) -> Point:
    """Under L1, solve on some columns, and add those with the most force until none has enough.

    Return early if too many are needed.
    """
    design, l1 = problem.design, problem.penalty.l1
    duals = problem.costs * (problem.targets - np.average(problem.targets, weights=problem.costs))
    chosen, n_rounds = np.empty(0, np.intp), 0
    newcomers = _strongest(np.abs(design.combine(duals))[:-1], _FIRST_COLUMNS)
    while True:
        chosen, n_rounds = np.union1d(chosen, newcomers), n_rounds + 1
        narrow = minimise(on_matrix(problem, take_columns(design, chosen)), tol / 2)
        weights = np.zeros(design.n_weights)
        weights[np.append(chosen, -1)] = narrow.weights
        point = assess(Terms(problem, weights), weights, narrow.duals)
        forces = np.abs(design.combine(narrow.duals) + problem.force)[:-1]
        kept = chosen[(forces[chosen] > _NEAR_ITS_BOUND * l1) | (weights[chosen] != 0)]
        forces[chosen] = 0.0
        room = max(_FIRST_COLUMNS, len(kept))
        newcomers = _strongest(forces * (forces > l1), room)
        chosen = kept if n_rounds < _DROPPING_ROUNDS else chosen
        n_needed = len(chosen) + len(newcomers)
        if point.gap <= tol or not len(newcomers) or n_needed >= MOST_FACTORED_WEIGHTS:
            return point


def _strongest(forces: Vector, count: int) -> Indices:
    order = np.argsort(-forces, kind="stable")[:count]
    return order[forces[order] > 0]
