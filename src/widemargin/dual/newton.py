"""Newton steps on a working set's free variables.

SMO needs millions of steps when the block is ill-conditioned, as on unscaled columns.
This takes the free variables straight to their optimum, fixing each one that meets a
bound on the way. One free variable of each group, its pivot, takes up what the others
change, which keeps the group's sum.

The factorisation is written here, not taken from LAPACK, because it must drop rows,
pass over directions of negative curvature, and give the same bits on any thread count.
"""

import math
from collections.abc import Callable

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.dual.selection import Variables

# The factorisation is one compiled call, which must stay short enough for Ctrl-C.
MOST_FREE = 1200
_WORK_AT_ONCE = 10**8

_AT_OPTIMUM, _PIVOT_BLOCKED, _UNFINISHED = range(3)


def newton_descent(
    block: Array, variables: Variables, roundoff: float, check: Callable[[], None]
) -> None:
    """Take the free variables to their optimum, and update all the scores."""
    while _descend_with_pivots(block, variables, roundoff, check) == _PIVOT_BLOCKED:
        check()


def _descend_with_pivots(
    block: Array, variables: Variables, roundoff: float, check: Callable[[], None]
) -> int:
    coefficients, _, lower, upper, edges = variables
    room = np.minimum(coefficients - lower, upper - coefficients)
    free = np.flatnonzero(room > 0)
    # Those nearest a bound go last, where they are cheapest to drop from the factor.
    free = free[np.argsort(-room[free], kind="stable")]
    groups = edges.searchsorted(free, side="right")
    _, leaders, group_of = np.unique(groups, return_index=True, return_inverse=True)
    members, pivots = np.delete(free, leaders), np.delete(free[leaders[group_of]], leaders)
    if not len(members):
        return _AT_OPTIMUM
    differences = block[members, : len(room)].astype(np.float64) - block[pivots, : len(room)]
    factor = np.ascontiguousarray(differences[:, members] - differences[:, pivots])
    diagonal = np.abs(block.diagonal()[: len(room)])
    ridge = 4.0 * roundoff * math.sqrt(len(members)) * (diagonal[members] + diagonal[pivots])
    _factorise(factor, ridge.astype(np.float64))
    max_steps, scratch = 1 + _WORK_AT_ONCE // differences.size, np.zeros((4, len(room)))
    while True:
        outcome = _descend(max_steps, factor, differences, members, pivots, variables, scratch)
        if outcome != _UNFINISHED:
            return outcome
        check()


@compiled_sums
def _factorise(matrix: Matrix, ridge: Vector) -> None:
    """Overwrite the upper triangle with U, where U'U is the matrix plus the ridge.

    A row of negative curvature is left as zeros, which holds its variable still.
    """
    for row in range(len(matrix)):
        target = matrix[row, row:]
        for earlier in range(row):
            source = matrix[earlier, row:]
            weight = source[0]
            for at in range(len(target)):
                target[at] -= weight * source[at]
        target[0] += ridge[row]
        scale = 1 / math.sqrt(target[0]) if target[0] > ridge[row] / 4 else 0.0
        for at in range(len(target)):
            target[at] *= scale


@compiled_sums
def _drop(factor: Matrix, row: int) -> None:
    """Hold a variable still: rotate its row of the factor into the later rows."""
    for later in range(row + 1, len(factor)):
        target, spill = factor[later, later:], factor[row, later:]
        if target[0] > 0:
            length = math.hypot(target[0], spill[0])
            cosine, sine = target[0] / length, spill[0] / length
            for at in range(len(target)):
                kept = target[at]
                target[at] = cosine * kept + sine * spill[at]
                spill[at] = cosine * spill[at] - sine * kept
    factor[row, row] = 0.0


@compiled_sums
def _solve(factor: Matrix, vector: Vector) -> None:
    """Overwrite the vector with the solution of U'U x = vector; zero for variables held still."""
    for row in range(len(factor)):
        entries, rest = factor[row, row + 1 :], vector[row + 1 :]
        value = vector[row] / factor[row, row] if factor[row, row] > 0 else 0.0
        vector[row] = value
        for at in range(len(entries)):
            rest[at] -= value * entries[at]
    for row in range(len(factor) - 1, -1, -1):
        entries, rest = factor[row, row + 1 :], vector[row + 1 :]
        value = vector[row]
        for at in range(len(entries)):
            value -= entries[at] * rest[at]
        vector[row] = value / factor[row, row] if factor[row, row] > 0 else 0.0


@compiled_sums
def _descend(
    max_steps: int,
    factor: Matrix,
    differences: Matrix,
    members: Indices,
    pivots: Indices,
    variables: Variables,
    scratch: Matrix,
) -> int:
    coefficients, scores, lower, upper, _ = variables
    moves, direction, response, reach = scratch[0], scratch[1], scratch[2], scratch[3]
    for _step in range(max_steps):
        for index in range(len(members)):
            moves[index] = scores[members[index]] - scores[pivots[index]]
        _solve(factor, moves)
        for at in range(len(scores)):
            direction[at] = response[at] = 0.0
        slope = curvature = 0.0
        for index in range(len(members)):
            move = moves[index]
            if move != 0:
                direction[members[index]] = move
                direction[pivots[index]] -= move
                slope += move * (scores[members[index]] - scores[pivots[index]])
                for at in range(len(scores)):
                    response[at] += move * differences[index, at]
        for index in range(len(members)):
            curvature += moves[index] * (response[members[index]] - response[pivots[index]])

        # An exact line search, because the ridge shortens steps along flat directions.
        length = slope / curvature if curvature > 0 else np.inf
        for at in range(len(scores)):
            bound = upper[at] if direction[at] > 0 else lower[at]
            reach[at] = (bound - coefficients[at]) / direction[at] if direction[at] else np.inf
            length = min(length, reach[at])
        if not (slope > 0 and length < np.inf):
            return _AT_OPTIMUM
        for at in range(len(scores)):
            scores[at] -= length * response[at]
            moved = min(max(coefficients[at] + length * direction[at], lower[at]), upper[at])
            bound = upper[at] if direction[at] > 0 else lower[at]
            coefficients[at] = bound if reach[at] == length else moved
        blocked = False
        for index in range(len(members)):
            if reach[pivots[index]] == length:
                return _PIVOT_BLOCKED
            if reach[members[index]] == length:
                _drop(factor, index)
                blocked = True
        if not blocked:
            return _AT_OPTIMUM
    return _UNFINISHED
