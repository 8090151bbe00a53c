"""Levels and objective values, from the coefficients and their field."""

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.compute.jit import compiled, compiled_sums
from widemargin.dual.problem import DualProblem
from widemargin.dual.selection import Variables


def find_levels(variables: Variables, extremes: Matrix) -> Vector:
    """Return each group's level: the mean score of its free variables, as in LIBSVM.

    With none free, it is the middle of the range that the bounded variables allow.
    """
    levels = np.empty(len(extremes))
    write_levels(variables, levels)
    return levels


@compiled
def write_levels(variables: Variables, levels: Vector) -> None:
    coefficients, scores, lower, upper, edges = variables
    for group in range(len(levels)):
        # A variable that only rounding keeps off its bound would pin the level at random.
        rounding = 0.0
        for at in range(edges[group], edges[group + 1]):
            rounding += 1e-13 * abs(coefficients[at])
        total, count, highest, lowest = 0.0, 0, -np.inf, np.inf
        for at in range(edges[group], edges[group + 1]):
            dust = min(rounding, 1e-10 * (upper[at] - lower[at]))
            rises, falls = upper[at] - coefficients[at] > dust, coefficients[at] - lower[at] > dust
            if rises and falls:
                total, count = total + scores[at], count + 1
            elif rises:
                highest = max(highest, scores[at])
            elif falls:
                lowest = min(lowest, scores[at])
        if not count:
            for end in highest, lowest:
                if abs(end) < np.inf:
                    total, count = total + end, count + 1
        levels[group] = total / max(count, 1)


def objectives(
    problem: DualProblem, coefficients: Vector, field: Vector, levels: Vector
) -> tuple[float, float, float]:
    """Return the primal and dual objectives and |w|^2, given each variable's field.

    The primal is taken at the best multiple t of the model, which tightens the bound:

        t^2 |w|^2 / 2 + t levels'totals + sum(max(lower r, upper r)),
        r = linear - t (field + level)
    """
    variables = Variables(coefficients, field, problem.lower, problem.upper, problem.edges)
    results = np.empty(3)
    write_objectives(variables, problem.linear, problem.totals, levels, results)
    primal, dual, norm = results.tolist()
    return primal, dual, norm


@compiled_sums
def write_objectives(
    variables: Variables, linear: Vector, totals: Vector, levels: Vector, results: Vector
) -> None:
    """Bisect for the best multiple. The first one tried is 1. The field stands in for scores."""
    coefficients, field, lower, upper, edges = variables
    norm = gain = ample = reward = 0.0
    for at in range(len(linear)):
        norm += coefficients[at] * field[at]
        gain += coefficients[at] * linear[at]
        # Any bound above the optimal coefficients gives the same optimum as an infinite one.
        ample = max(ample, 2 * abs(coefficients[at]))
    for group in range(len(levels)):
        reward += levels[group] * totals[group]
    least, low, high = np.inf, 0.0, 2.0
    for _ in range(32):
        multiple = (low + high) / 2
        value, slope = multiple * (multiple * norm / 2 + reward), multiple * norm + reward
        for group in range(len(levels)):
            level = levels[group]
            for at in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
                model, below, above = field[at] + level, lower[at], upper[at]
                residual = linear[at] - multiple * model
                bound = above if residual > 0 else below
                bound = bound if abs(bound) < np.inf else ample if residual > 0 else -ample
                value += bound * residual
                slope -= bound * model
        least = min(least, value)
        low, high = (low, multiple) if slope > 0 else (multiple, high)
    results[0], results[1], results[2] = least, gain - norm / 2, norm
