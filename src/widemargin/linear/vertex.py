"""From an interior point to the exact optimum nearby, with its bounds and zeros exactly met."""

import numpy as np

from widemargin.arrays import Vector
from widemargin.linear.boxes import Boxes
from widemargin.linear.interior import Iterate

VERTEX_GAP = 1e-9  # the relative gap from which exact bounds and zeros can be picked out
_MOST_GUESSES = 6
_REFINEMENTS = 3
# Each refinement shrinks the free variables' residuals by about this, on well-scaled data.
_SOFTNESS = 1e-7
_ROUNDING = 1e-11


def settle(boxes: Boxes, iterate: Iterate) -> Iterate | None:
    """Solve the optimality conditions for a guess at the bounded variables, and correct it.

    Return None if no guess holds.
    """
    weights, values, at_lower, at_upper = iterate
    lower, upper, unit = boxes.lower, boxes.upper, float(np.abs(boxes.linear).mean()) or 1.0
    for _ in range(_MOST_GUESSES):
        values = np.where(at_lower, lower, np.where(at_upper, upper, values))
        diagonal = np.where(at_lower | at_upper, 0.0, upper - lower) / (_SOFTNESS * unit)
        factor = boxes.factor(diagonal)
        for _ in range(_REFINEMENTS):
            pushes = diagonal * (boxes.linear - boxes.multiply(weights))
            step = factor.solve(boxes.imbalance(weights, values + pushes))
            weights, values = weights + step, values + pushes - diagonal * boxes.multiply(step)
        residuals, dust = boxes.linear - boxes.multiply(weights), _ROUNDING * (upper - lower)
        stays_lower = np.where(at_lower, residuals <= _ROUNDING * unit, values < lower + dust)
        stays_upper = np.where(at_upper, residuals >= -_ROUNDING * unit, values > upper - dust)
        if np.array_equal(stays_lower, at_lower) and np.array_equal(stays_upper, at_upper):
            return Iterate(weights, values, at_lower, at_upper)
        at_lower, at_upper = stays_lower, stays_upper
    return None


def with_exact_zeros(boxes: Boxes, iterate: Iterate) -> Vector:
    """Return the weights. Under L1, one is zero unless its variable is at a bound."""
    has_arrived = np.abs(iterate.values) >= (1 - _ROUNDING) * boxes.upper  # so has no rate
    is_bounded = (iterate.at_lower | iterate.at_upper | has_arrived)[boxes.n_row_variables :]
    weights = iterate.weights.copy()
    weights[: len(is_bounded)][~is_bounded] = 0.0
    return weights
