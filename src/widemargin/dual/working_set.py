"""Solves one working set on its stored block: SMO, helped by Newton steps if it crawls."""

from collections.abc import Callable

import numpy as np

from widemargin.arrays import Array
from widemargin.compute.simd import aligned_empty
from widemargin.dual.newton import MOST_FREE, newton_descent
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.smo import run_smo, workspace_rows
from widemargin.kernels.seam import ROUNDOFF

# In SMO steps for each variable of the working set.
_LONG_BURST, _SHORT_BURST, _MOST_STEPS = 4, 1 / 8, 50


class WorkingSetSolver:
    """Solves one problem's working sets, and learns how much Newton steps help it.

    Newton steps are paid for with credit, counted in SMO steps. Slow SMO earns it, so at
    worst Newton doubles the time. Newton also earns back the steps that it saves.
    """

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._credit = 0.0
        self._newton_pays = False

    def solve(self, block: Array, variables: Variables, goal: float, max_steps: int) -> int:
        """Bring the gap of `variables` down towards `goal`, and return the SMO steps taken."""
        size, n_groups = len(variables.scores), len(variables.edges) - 1
        roundoff, n_rows = ROUNDOFF[block.dtype.type], workspace_rows(n_groups)
        work = aligned_empty(n_rows * block.shape[1], block.dtype).reshape(n_rows, -1)
        extremes = np.empty((n_groups, 2))
        n_steps, max_steps = 0, min(max_steps, _MOST_STEPS * size)
        while n_steps < max_steps and (gap := find_extremes(variables, extremes)) > goal:
            burst = 8 + int(size * (_SHORT_BURST if self._newton_pays else _LONG_BURST))
            allowed, before = min(burst, max_steps - n_steps), _snapshot(variables)
            taken = run_smo(block, variables, extremes, gap, goal, allowed, roundoff, work)
            n_steps += taken
            if taken < burst:
                break
            self._credit += taken
            self._try_newton(block, variables, roundoff, _gain(before, variables) / taken)
        return n_steps

    def _try_newton(self, block: Array, variables: Variables, roundoff: float, rate: float) -> None:
        """`rate` is what SMO has just gained in each step."""
        coefficients, _, lower, upper, _ = variables
        n_free = int(np.count_nonzero((lower < coefficients) & (coefficients < upper)))
        cost = 1 + n_free**3 // len(coefficients) + 16 * n_free
        if n_free > MOST_FREE or self._credit < cost:
            self._newton_pays = False
            return
        self._check()
        before = _snapshot(variables)
        newton_descent(block, variables, roundoff, self._check)
        saved = _gain(before, variables) / rate if rate > 0 else 0.0
        self._credit = min(self._credit - cost + max(0.0, saved), 8 * cost)
        self._newton_pays = self._credit >= cost


def _snapshot(variables: Variables) -> tuple[Array, Array]:
    return variables.coefficients.copy(), variables.scores.copy()


def _gain(before: tuple[Array, Array], after: Variables) -> float:
    """Return the rise in the objective: it is quadratic, so the mean slope gives it exactly."""
    coefficients, scores = before
    return float(((after.coefficients - coefficients) * (after.scores + scores)).sum()) / 2
