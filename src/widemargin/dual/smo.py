"""Sequential minimal optimisation on one working set, whose kernel block is stored.

Each step moves the best pair of one group, chosen by the second-order rule of Fan, Chen
and Lin (2005). Two groups take turns.
"""

from typing import Any

import numpy as np

from widemargin.arrays import Array, Matrix
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.simd import (
    bitwise_maximum,
    filled,
    fma,
    lanes,
    load,
    maximum,
    peak,
    store,
    tagged,
)
from widemargin.dual.selection import Variables

# A working set is solved to this share of the gap; much further if it is all there is.
ROUND_PROGRESS, WHOLE_PROGRESS = 0.1, 1e-4
_PATIENCE, _PATIENCE_A_VARIABLE = 10_000, 20
_BARRED = -1e30  # added to the score of a variable that cannot move that way
_REACH = 1 + 1e-12  # rounding must not leave a variable just short of its bound
# Rows of the workspace. Each group then has a row of bars on rising, and one on falling.
_SCORES, _DIAGONAL, _BARS = 0, 1, 2


def workspace_rows(n_groups: int) -> int:
    """Return how many rows, like the block's, `run_smo` needs to work in."""
    return _BARS + 2 * n_groups


@inlined
def patience(n_variables: int) -> int:
    """Return the number of steps after which SMO is crawling, and needs Newton's help."""
    return _PATIENCE + _PATIENCE_A_VARIABLE * n_variables


@inlined
def _set_bars(variables: Variables, work: Array, group: int, at: int) -> None:
    coefficient = variables.coefficients[at]
    work[_BARS + 2 * group, at] = 0.0 if coefficient < variables.upper[at] else _BARRED
    work[_BARS + 2 * group + 1, at] = 0.0 if coefficient > variables.lower[at] else _BARRED


@inlined
def _move_and_find_riser(
    block: Array, work: Array, size: int, i: int, j: int, step: float, group: int, floor: float
) -> Any:
    """Update the scores for a step along (i, j); find the group's best variable to raise."""
    stride, best = block.shape[1], filled(block, 0.0)
    for at in range(0, size, lanes(block)):
        change = load(block, j * stride + at) - load(block, i * stride + at)
        scores = fma(change, step, load(work, at))
        store(work, at, scores)
        height = (scores - floor) + load(work, (_BARS + 2 * group) * stride + at)
        best = bitwise_maximum(best, tagged(height, at))
    return peak(best)


@inlined
def _find_faller(
    block: Array, work: Array, size: int, i: int, group: int, least_curvature: float
) -> Any:
    """Return the partner of `i` that gains most, and the largest score difference."""
    stride, best, widest = block.shape[1], filled(block, 0.0), filled(block, 0.0)
    top, own = work[_SCORES, i], work[_DIAGONAL, i]
    for at in range(0, size, lanes(block)):
        bar = load(work, (_BARS + 2 * group + 1) * stride + at)
        difference = maximum((top - load(work, at)) + bar, 0.0)
        curvature = fma(load(block, i * stride + at), -2.0, load(work, stride + at) + own)
        gain = difference * difference / maximum(curvature, least_curvature)
        best = bitwise_maximum(best, tagged(gain, at))
        widest = bitwise_maximum(widest, difference)
    return peak(best)[1], peak(widest)[0]


@compiled
def run_smo(
    block: Array,
    variables: Variables,
    extremes: Matrix,
    gap: float,
    goal: float,
    max_steps: int,
    roundoff: float,
    work: Array,
) -> int:
    """Take steps until the gap is about `goal`, and return how many. Updates `variables`."""
    coefficients, scores, lower, upper, edges = variables
    size, n_groups = len(scores), len(edges) - 1
    # Scores are held as distances from their group's level, in units of the gap, so that
    # float32 loses nothing that matters.
    for at in range(work.shape[1]):
        work[_SCORES, at] = work[_DIAGONAL, at] = 0.0
        for row in range(_BARS, len(work)):
            work[row, at] = _BARRED
    anchor = next_anchor = 0
    for group in range(n_groups - 1, -1, -1):
        level = extremes[group, 1] if extremes[group, 1] < np.inf else extremes[group, 0]
        anchor, next_anchor = 0, anchor
        for at in range(edges[group], edges[group + 1]):
            if scores[at] == extremes[group, 0]:
                anchor = at
            work[_SCORES, at] = min(max((scores[at] - level) / gap, -1e15), 1e15)
            scores[at] -= gap * work[_SCORES, at]
            work[_DIAGONAL, at] = block[at, at]
            _set_bars(variables, work, group, at)

    # Tags blur a height by a share of itself, so heights are measured from a floor that is
    # `depth` below the score of `anchor`, a variable that is known to be able to rise.
    # The next ones belong to the group whose turn is next.
    depth = next_depth = 1.0
    n_steps = n_settled = group = i = j = 0
    step, tiny = 0.0, roundoff**4
    while n_settled < n_groups:
        floor = work[_SCORES, anchor] + step / gap * (block[j, anchor] - block[i, anchor]) - depth
        height, riser = _move_and_find_riser(block, work, size, i, j, step / gap, group, floor)
        if n_steps == max_steps:
            break
        faller, step, widest = riser, 0.0, 0.0
        least_curvature = roundoff * abs(work[_DIAGONAL, riser]) + tiny
        # A search that finds nothing, or meets runaway scores, can return any position.
        if height > 0 and work[_BARS + 2 * group, riser] == 0:
            faller, widest = _find_faller(block, work, size, riser, group, least_curvature)
        if widest * gap > goal and work[_BARS + 2 * group + 1, faller] == 0:
            i, j = riser, faller
            curvature = np.float64(work[_DIAGONAL, i]) + work[_DIAGONAL, j] - 2.0 * block[i, j]
            step = gap * (work[_SCORES, i] - work[_SCORES, j]) / max(curvature, least_curvature)
            room_i, room_j = upper[i] - coefficients[i], coefficients[j] - lower[j]
            step = max(0.0, min(step, room_i, room_j))
            coefficients[i] = upper[i] if _REACH * step >= room_i else coefficients[i] + step
            coefficients[j] = lower[j] if _REACH * step >= room_j else coefficients[j] - step
            _set_bars(variables, work, group, i)
            _set_bars(variables, work, group, j)
            n_steps, n_settled, anchor, depth = n_steps + 1, 0, j, widest
        else:
            n_settled += 1
        if n_groups == 2:
            group, anchor, next_anchor = 1 - group, next_anchor, anchor
            depth, next_depth = next_depth, depth

    for at in range(size):
        scores[at] += gap * work[_SCORES, at]
    return n_steps
