"""The precision rule: float32 accelerates, float64 decides.

Rounds run in float32 while the gap stands clear of their rounding error. Then every row
that is close enough to violating for that error to matter is recomputed in float64. Work
goes on from those values, where float32 errs only on the small changes still to come. If
even that is too coarse, float64 finishes alone.
"""

import math

import numpy as np

from widemargin.arrays import Indices
from widemargin.dual.active_set import distinct_rows
from widemargin.dual.descent import Descent
from widemargin.dual.field import Field
from widemargin.dual.rounding import RoundingError
from widemargin.dual.selection import find_extremes, mark_candidates
from widemargin.kernels.seam import ERROR_ALLOWANCE, Kernel
from widemargin.solution import Status

# Up to this many rows, a problem is solved in float64 and to nearly its last digit.
SMALL_PROBLEM, POLISHED_TOLERANCE = 256, 1e-11
# A gap means something at this many times the rounding error.
CLEAR_OF_NOISE = 10
# Float32 is given up if its noise is this many times the tolerance.
_HOPELESS_NOISE = 100
# Rows set aside are looked at once at this gap, before effort goes into the wrong ones.
_EARLY_GAP = 0.3


def first_field(kernel: Kernel) -> Field:
    """Return an empty field in the fastest precision that suits the kernel."""
    if kernel.n_rows > SMALL_PROBLEM:
        single = Field(kernel, np.float32)
        if np.isfinite(single.noise).all():
            return single
    return Field(kernel, np.float64)


def converge(descent: Descent, *, look_early: bool) -> Status:
    """Solve the problem. "optimal" leaves every variable active, unless it is rough."""
    if look_early and descent.kernel.n_rows > SMALL_PROBLEM:
        early = max(_EARLY_GAP, descent.settings.tol)
        stop = descent.descend(lambda: max(early * descent.unit, _noise_floor(descent)))
        if stop == "max_iter":
            return stop
        descent.widen()
    status = _converge_in_single(descent) if descent.field.precision is np.float32 else None
    return status or _converge_in_double(descent)


def _tolerance(descent: Descent) -> float:
    return descent.settings.tol * descent.unit


def _noise_floor(descent: Descent) -> float:
    return CLEAR_OF_NOISE * descent.active_error.estimate


def _converge_in_single(descent: Descent) -> Status | None:
    """Return the final status, or None having moved the descent to float64."""

    def goal() -> float:  # a little inside, so that the float64 check seldom just misses
        return max(0.9 * _tolerance(descent), _noise_floor(descent))

    exact, checked_gap = Field(descent.kernel, np.float64), math.inf
    while True:
        stop = descent.descend(goal)
        if stop == "max_iter":
            return stop
        if descent.settings.rough and descent.active.gap <= _tolerance(descent):
            return "optimal"
        descent.widen()
        if not stop and descent.active.gap > goal() and descent.active_error is descent.error:
            continue
        floor = _noise_floor(descent)
        if descent.settings.trusts_single and descent.active.gap + floor <= _tolerance(descent):
            return "optimal"
        near = _recompute_near_rows(descent, exact)
        gap, tolerance = descent.active.gap, _tolerance(descent)
        if gap <= tolerance > 0:  # a tolerance of zero means no margin, which float64 will report
            return "optimal"
        is_stuck = floor > tolerance and gap > checked_gap / 2
        if stop or is_stuck or floor > _HOPELESS_NOISE * tolerance:
            descent.activate(near if descent.settings.shrinking else None, exact)
            return None
        checked_gap, now = gap, descent.coefficients
        descent.active_error = RoundingError(descent.noise, now, now)
        if descent.settings.shrinking:
            descent.narrow(near)


def _recompute_near_rows(descent: Descent, exact: Field) -> Indices:
    """Give float64 scores to all the variables that might violate, and return those."""
    problem, active = descent.problem, descent.active
    scores = active.variables.scores
    # The error in a row's own offset is shared by all its terms, so it adds up with them.
    shared = 2 * float(np.abs(descent.noise * (problem.linear - scores)).max())
    slack = ERROR_ALLOWANCE * descent.error.estimate + shared + _tolerance(descent)
    marks, done = np.empty(len(scores), bool), np.zeros(len(scores), bool)

    def unchecked(within: float) -> Indices:
        # The extremes set the level even if they are far from violating.
        spans = [lowest - highest for highest, lowest in active.extremes.tolist()]
        apart = max([0.0, *filter(math.isfinite, spans)])
        mark_candidates(active.variables, active.extremes, within + apart, marks)
        return (marks & ~done).nonzero()[0]

    while len(unchecked(slack)):
        near = unchecked(1.1 * slack)  # the extremes will move a little: allow for it now
        rows, positions = distinct_rows(problem.rows[near], descent.kernel.n_rows)
        field = exact.refresh(rows, descent.row_coefficients(), descent.workers)
        scores[near], done[near] = problem.linear[near] - field[positions], True
        active.gap = find_extremes(active.variables, active.extremes)
    return done.nonzero()[0]


def _converge_in_double(descent: Descent) -> Status:
    settings = descent.settings

    def goal(tol: float = settings.tol) -> float:
        return max(tol * descent.unit - _noise_floor(descent), 2 * descent.error.estimate)

    checked_gap = math.inf
    while True:
        stop = descent.descend(goal)
        if stop == "max_iter" or settings.rough:
            return stop or "optimal"
        if not stop and descent.kernel.n_rows <= SMALL_PROBLEM:
            descent.descend(lambda: goal(min(settings.tol, POLISHED_TOLERANCE)))
        descent.widen()
        gap = descent.active.gap
        if gap + _noise_floor(descent) <= _tolerance(descent):
            return "optimal"
        if stop or gap <= goal():
            if not descent.error.is_mostly_from_rounds or gap > checked_gap / 2:
                return "stalled"
            checked_gap = gap
            descent.activate(None, Field(descent.kernel, np.float64))
