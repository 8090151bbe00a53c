"""The model and the report, read off a finished solve."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.dual.descent import Descent
from widemargin.dual.objective import find_levels, objectives
from widemargin.dual.problem import DualProblem, largest_margin
from widemargin.dual.start import Checkpoint
from widemargin.kernels.seam import Kernel
from widemargin.solution import Solution, Status


class Optimum(NamedTuple):
    """The model f(x) = K(x, rows) @ coefficients + intercept."""

    coefficients: Vector  # one for each row
    intercept: float
    scale: float  # the coefficients, and so their bounds, are the problem's times this
    margin: float  # 2 / |w|, or NaN if the fit stopped before that was known
    # Adding this to the intercept lifts every row that is on the boundary to f(x) >= 0.
    boundary_spread: float
    solution: Solution
    checkpoint: Checkpoint


def _scale_and_intercept(
    problem: DualProblem, levels: list[float], extremes: Matrix
) -> tuple[float, float]:
    """Return 1 / r, or 1 if the model is b itself, and the intercept before that scaling."""
    intercept = sum(levels) / len(levels)
    if problem.coefficient_limit is None:
        return 1.0, intercept
    # Before convergence the levels may still be the wrong way round.
    candidates = (levels[1] - levels[0]) / 2, largest_margin(extremes), 1.0
    margin = next(r for r in candidates if r > 0)
    growth = margin * (problem.stretch - 1)
    is_full = growth and problem.upper.sum() <= -problem.lower.sum()  # the first group, if lighter
    return 1 / (margin + growth), intercept + (-growth if is_full else growth)


def read_optimum(descent: Descent, status: Status, n_iter: int) -> Optimum:
    """Summarise a descent. The objectives are known only if every variable is active."""
    problem, active, n_rows = descent.problem, descent.active, descent.kernel.n_rows
    levels = find_levels(active.variables, active.extremes)
    variable_field = problem.linear[active.indices] - active.variables.scores
    bounds = math.inf, -math.inf, math.nan
    if descent.is_wide and not descent.settings.rough:
        bounds = objectives(problem, descent.coefficients, variable_field, levels)
    field = np.full(n_rows, np.nan)
    field[active.variable_rows] = variable_field
    state = Checkpoint(
        descent.row_coefficients(), problem.capacity(n_rows), levels, field, descent.error.estimate
    )
    return describe(problem, descent.kernel, state, active.extremes, bounds, status, n_iter)


def describe(
    problem: DualProblem,
    kernel: Kernel,
    state: Checkpoint,
    extremes: Matrix,
    bounds: Sequence[float],
    status: Status,
    n_iter: int,
) -> Optimum:
    """Return the model and its report. `bounds` is what `objectives` returns."""
    (primal, dual, norm), levels = bounds, state.levels.tolist()
    gap = max(primal - dual, 0.0)
    if not kernel.is_semidefinite:
        gap, status = math.nan, "stationary" if status == "optimal" else status

    scale, intercept = _scale_and_intercept(problem, levels, extremes)
    if problem.coefficient_limit == math.inf and math.isfinite(primal):
        # Report the hard margin's own objective, |w|^2 / 2, from the hulls' distance.
        least, most = -2 * primal, -2 * dual  # bounds on the squared distance
        mass = float(problem.totals[0])
        primal, dual = (2 * mass**2 / bound if bound > 0 else math.inf for bound in (least, most))
        gap = gap if math.isnan(gap) else max(primal - dual, 0.0)

    return Optimum(
        coefficients=state.coefficients if scale == 1 else state.coefficients * scale,
        intercept=intercept * scale + 0.0,
        scale=scale,
        margin=2 / (scale * math.sqrt(norm)) if norm > 0 else math.inf if norm == 0 else math.nan,
        boundary_spread=max(0.0, extremes.item(0) - levels[0]) + 1e-11 * abs(intercept),
        solution=Solution(status, primal, dual, gap, n_iter),
        checkpoint=state,
    )
