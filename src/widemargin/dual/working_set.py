"""Solves one working set on its stored block: SMO, helped by Newton steps if it crawls."""

import numpy as np

from widemargin.arrays import Array
from widemargin.compute.simd import aligned_empty
from widemargin.dual.newton import newton_descent
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.smo import run_smo, workspace_rows
from widemargin.kernels.seam import ROUNDOFF

# In SMO steps for each variable of the working set.
_STEPS_BEFORE_NEWTON = 4
_MOST_STEPS = 50


def solve_working_set(block: Array, variables: Variables, goal: float, max_steps: int) -> int:
    """Bring the gap of `variables` down towards `goal`, and return the SMO steps taken."""
    size, n_groups = len(variables.scores), len(variables.edges) - 1
    roundoff = ROUNDOFF[block.dtype.type]
    n_rows = workspace_rows(n_groups)
    work = aligned_empty(n_rows * block.shape[1], block.dtype).reshape(n_rows, -1)
    extremes = np.empty((n_groups, 2))
    max_steps = min(max_steps, _MOST_STEPS * size)
    n_steps = unhelped = 0
    burst = _STEPS_BEFORE_NEWTON * size
    while n_steps < max_steps and (gap := find_extremes(variables, extremes)) > goal:
        allowed = min(burst, max_steps - n_steps)
        taken = run_smo(block, variables, extremes, gap, goal, allowed, roundoff, work)
        n_steps, unhelped = n_steps + taken, unhelped + taken
        if taken < allowed or n_steps == max_steps:
            break
        # Newton runs once SMO has used as much time as it would, so at worst time doubles.
        cost = _newton_cost(variables)
        if unhelped >= cost:
            newton_descent(block, variables, roundoff)
            unhelped, burst = 0, max(cost, size // 8)
    return n_steps


def _newton_cost(variables: Variables) -> int:
    """Estimate the time of `newton_descent`, in SMO steps."""
    coefficients, _, lower, upper, _ = variables
    n_free = int(np.count_nonzero((lower < coefficients) & (coefficients < upper)))
    return 1 + n_free**3 // (4 * len(coefficients)) + 8 * n_free
