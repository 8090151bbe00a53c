"""Bounds on the optimum, from weights and any dual variables within their ranges."""

import numpy as np

from widemargin.arrays import Vector
from widemargin.linear.problem import Point
from widemargin.linear.terms import Expansion, Terms

_ROUNDING = 1e-13  # the share of itself by which a value of X is taken to be uncertain


def estimate(terms: Terms, weights: Vector, expansion: Expansion) -> Point:
    """Return the bounds, taking the force on weights that are not penalised to be nearly zero."""
    problem, force = terms.problem, expansion.force
    penalty, conjugate = problem.penalty, expansion.conjugate + problem.constant
    primal = expansion.loss + penalty.value(weights) + problem.linear_part(weights)
    if penalty.is_none and problem.is_negligible(primal):
        return Point(weights, terms.duals, primal, primal)
    n_held = 0 if penalty.is_none else len(weights) - penalty.n_spared
    conjugate -= float(np.abs(weights[n_held:] * force[n_held:]).sum())
    return Point(weights, terms.duals, primal, max(penalty.dual_objective(conjugate, force), 0.0))


def rows_gap(terms: Terms, weights: Vector, expansion: Expansion) -> float:
    """Return the rows' own part of the gap, which no step on a rounded kink removes."""
    scores = float((expansion.force - terms.problem.force) @ weights)
    return expansion.loss - expansion.conjugate + scores


def certify(terms: Terms, weights: Vector, expansion: Expansion) -> Point:
    """Return true bounds, if there is a penalty."""
    balanced = terms.balance(expansion) if terms.problem.penalty.n_spared else expansion
    point = estimate(terms, weights, balanced or expansion)
    return point if balanced else point._replace(dual=0.0)


def assess(terms: Terms, weights: Vector, duals: Vector) -> Point:
    """Certify given dual variables."""
    return certify(terms, weights, terms.adopt(duals))._replace(duals=duals)


def within_rounding(terms: Terms, point: Point) -> Point:
    """Return the bounds, overlooking as much force as rounding X in its last digits could make.

    On a column of huge values, such as timestamps, float64 cannot bring X'b any nearer.
    """
    expansion, sizes = terms.adopt(point.duals), np.abs(point.duals)
    if terms.problem.penalty.n_spared:
        expansion = terms.balance(expansion) or expansion
    noise = _ROUNDING * np.sqrt(sizes.sum() * terms.problem.design.squares(sizes))
    l1, l2 = terms.problem.penalty.strengths(len(noise))
    wanted = l2 * point.weights + l1 * np.sign(point.weights)
    force = expansion.force - np.clip(expansion.force - wanted, -noise, noise)
    dual = estimate(terms, point.weights, expansion._replace(force=force)).dual
    return point._replace(dual=max(point.dual, dual))
