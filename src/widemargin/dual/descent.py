"""The decomposition method: rounds on an active set that shrinks and is widened again."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from widemargin.arrays import Indices, Vector
from widemargin.compute.threads import Workers
from widemargin.dual.active_set import ActiveSet, distinct_rows
from widemargin.dual.field import Field
from widemargin.dual.problem import DualProblem, largest_margin, margin_unit
from widemargin.dual.rounding import RoundingError
from widemargin.dual.selection import Variables, mark_candidates
from widemargin.dual.settings import Settings
from widemargin.dual.smo import ROUND_PROGRESS, WHOLE_PROGRESS
from widemargin.dual.working_set import WorkingSetSolver
from widemargin.exceptions import KernelOverflowError, NotSeparableError
from widemargin.kernels.seam import ERROR_ALLOWANCE, ROUNDOFF
from widemargin.solution import Status

# Working sets double while much of each one moves. The largest size, whose block leaves
# the cache, pays only on problems that have already taken many rounds.
_FIRST_SIZE, _USUAL_SIZE, _LARGEST_SIZE = 256, 1024, 2048
_BUSY_SHARE, _MANY_ROUNDS = 0.4, 20
# If K costs less, computing all of it for one round beats the bookkeeping of several.
_MOST_WHOLE_COST = 2e8
# The share of candidates below which rebuilding the active set pays.
_SHRINK_BELOW = 0.85
# A margin that is not this many times the rounding error cannot be told from none.
LEAST_MARGIN = 1e4


class Descent:
    """The state of one problem on its way to the optimum. It is always feasible."""

    active: ActiveSet

    def __init__(
        self,
        problem: DualProblem,
        coefficients: Vector,
        field: Field,
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.problem, self.settings, self.workers = problem, settings, workers
        self.kernel, self.coefficients = field.kernel, coefficients.copy()
        self.n_steps = self.n_rounds = 0
        self._solver, self._size = WorkingSetSolver(workers.check), _FIRST_SIZE
        self._adopt(field)

    def _adopt(self, field: Field) -> None:
        self.field, self.noise = field, field.noise[self.problem.rows]
        origin = np.zeros(len(self.coefficients))
        # The error of any row, and of the active rows, which may since have been recomputed.
        self.error = RoundingError(self.noise, origin, self.coefficients, field.inherited_error)
        self.active_error = self.error
        if not math.isfinite(self.error.estimate):
            raise KernelOverflowError

    def row_coefficients(self) -> Vector:
        return self.problem.by_row(self.coefficients, self.kernel.n_rows)

    def activate(self, indices: Indices | None = None, field: Field | None = None) -> None:
        """Make these variables (or all) the active ones, from here on with this field."""
        problem, field = self.problem, field or self.field
        indices = np.arange(len(problem.rows)) if indices is None else indices
        rows, positions = distinct_rows(problem.rows[indices], self.kernel.n_rows)
        values = field.refresh(rows, self.row_coefficients(), self.workers)
        if field is not self.field:
            self._adopt(field)
        variables = Variables(
            self.coefficients[indices],
            problem.linear[indices] - values[positions],
            problem.lower[indices],
            problem.upper[indices],
            indices.searchsorted(problem.edges),
        )
        self._set_active(indices, variables)

    @property
    def is_wide(self) -> bool:
        """Whether every variable is active."""
        return len(self.active.indices) == len(self.coefficients)

    def widen(self) -> None:
        """Make every variable active, catching up on the rows that were set aside."""
        if not self.is_wide:
            self._save_field(np.arange(len(self.active.indices)))
            self.activate()

    def narrow(self, kept: Indices) -> None:
        """Keep only the active variables at these positions."""
        active = self.active
        dropped = np.ones(len(active.indices), bool)
        dropped[kept] = False
        self._save_field(dropped.nonzero()[0])
        self._set_active(active.indices[kept], active.variables.take(kept))
        self.active.ages = active.ages[kept]

    def _set_active(self, indices: Indices, variables: Variables) -> None:
        self.active = ActiveSet(
            self.problem, self.field, indices, variables, self.workers, self.settings.cache_bytes
        )

    def _save_field(self, positions: Indices) -> None:
        active = self.active
        values = self.problem.linear[active.indices[positions]] - active.variables.scores[positions]
        self.field.record(active.variable_rows[positions], values, self.row_coefficients())

    @property
    def unit(self) -> float:
        """The score that the tolerance is a share of."""
        if self.problem.coefficient_limit is None:
            return self.problem.score_unit
        return margin_unit(self.active.extremes, self.settings.tol)

    def descend(self, goal: Callable[[], float]) -> Status | None:
        """Run rounds until the active gap reaches the goal, or say what stopped them.

        The goal is asked for in each round, since it follows the rounding error.
        """
        # A healthy fit halves its gap in a small multiple of n_rows steps.
        patience = 200_000 + 2000 * self.kernel.n_rows
        best_gap, steps_at_best = math.inf, self.n_steps
        while True:
            if math.isnan(self.active.gap):
                raise KernelOverflowError
            self._require_margin()
            gap, target = self.active.gap, goal()
            if self.n_steps >= self.settings.max_iter:
                return "max_iter"
            if self.settings.report and self.unit:
                self.settings.report(gap / self.unit)
            if gap <= target:
                return None
            if gap < best_gap / 2:
                best_gap, steps_at_best = gap, self.n_steps
            if self.n_steps - steps_at_best > patience or not self._run_round(target):
                return "stalled"

    def _run_round(self, target: float) -> bool:
        """Shrink if that pays, solve one working set, and return whether anything moved."""
        self.workers.check()
        size, n_active = self._size, len(self.active.indices)
        is_cheap = n_active**2 * self.kernel.entry_cost < _MOST_WHOLE_COST
        if not self.n_rounds and is_cheap and n_active <= _LARGEST_SIZE:
            size = n_active
        if self.settings.shrinking and n_active > size:
            marks = np.empty(n_active, bool)
            count = mark_candidates(self.active.variables, self.active.extremes, 0.0, marks)
            if count < _SHRINK_BELOW * len(marks):
                self.narrow(marks.nonzero()[0])
        share = ROUND_PROGRESS if len(self.active.indices) > size else WHOLE_PROGRESS
        aim = max(share * self.active.gap, min(target, self.settings.tol * self.unit) / 2)
        aim = max(aim, self.active_error.estimate)
        done = self.active.improve(self._solver, size, aim, self.settings.max_iter - self.n_steps)

        self.coefficients[done.variables] = done.new
        self.n_steps, self.n_rounds = self.n_steps + done.n_steps, self.n_rounds + 1
        for error in {self.error, self.active_error}:
            error.add_round(done.variables, done.old, done.new)
        largest = _LARGEST_SIZE if self.n_rounds > _MANY_ROUNDS else _USUAL_SIZE
        if len(done.variables) > _BUSY_SHARE * self._size:
            self._size = min(2 * self._size, largest)
        return len(done.variables) > 0

    def _require_margin(self) -> None:
        """If the model is b / r, raise once it is certain that r has no usable value."""
        if self.problem.coefficient_limit is None:
            return
        largest = min(1.0, float(np.abs(self.active.variables.coefficients).max()))
        floor = largest * self._kernel_scale / self.problem.coefficient_limit
        if self.field.precision is np.float64:
            floor = max(floor, LEAST_MARGIN * self.error.estimate)
        if largest_margin(self.active.extremes) > floor:
            return
        n_support = np.count_nonzero(self.coefficients)
        if np.count_nonzero(self.active.variables.coefficients) < n_support:
            self.widen()  # those set aside may have larger margins
        if self.field.precision is np.float32:
            floor -= ERROR_ALLOWANCE * self.error.estimate
        if largest_margin(self.active.extremes) <= floor:
            raise NotSeparableError

    @cached_property
    def _kernel_scale(self) -> float:
        """Small kernel values call for large coefficients, which is no fault of the margin."""
        return min(1.0, float(self.kernel.noise(np.float64).mean()) / ROUNDOFF[np.float64])
