"""The model and the report, read off a finished descent."""

import math
from dataclasses import dataclass

import numpy as np

from widemargin.arrays import Vector
from widemargin.dual.descent import Descent
from widemargin.dual.objective import find_levels, objectives
from widemargin.dual.start import Checkpoint
from widemargin.solution import Solution, Status


@dataclass(frozen=True)
class Optimum:
    """The model f(x) = K(x, rows) @ coefficients + intercept."""

    coefficients: Vector  # one for each row
    intercept: float
    scale: float  # the coefficients, and so their bounds, are the problem's times this
    margin: float  # 2 / |w|, or NaN if the fit stopped before that was known
    # Adding this to the intercept lifts every row that is on the boundary to f(x) >= 0.
    boundary_spread: float
    solution: Solution
    checkpoint: Checkpoint


def _scale_and_intercept(descent: Descent, levels: Vector) -> tuple[float, float]:
    """Return 1 / r, or 1 if the model is b itself, and the intercept before that scaling."""
    problem, intercept = descent.problem, float(levels.sum()) / len(levels)
    if problem.coefficient_limit is None:
        return 1.0, intercept
    # Before convergence the levels may still be the wrong way round.
    candidates = float(levels[1] - levels[0]) / 2, descent.largest_margin, 1.0
    margin = next(r for r in candidates if r > 0)
    positives = problem.groups[0]
    is_full = bool(np.all(descent.coefficients[positives] == problem.upper[positives]))
    growth = margin * (problem.stretch - 1)
    return 1 / (margin + growth), intercept + (-growth if is_full else growth)


def read_optimum(descent: Descent, status: Status, n_iter: int) -> Optimum:
    """Summarise a descent. The objectives are known only if every variable is active."""
    problem, active, n_rows = descent.problem, descent.active, descent.kernel.n_rows
    levels = find_levels(active.variables, active.extremes)
    variable_field = problem.linear[active.indices] - active.variables.scores
    primal, dual, norm = math.inf, -math.inf, math.nan
    if descent.is_wide and not descent.settings.rough:
        primal, dual, norm = objectives(problem, descent.coefficients, variable_field, levels)
    gap = max(primal - dual, 0.0)
    if not descent.kernel.is_semidefinite:
        gap, status = math.nan, "stationary" if status == "optimal" else status

    scale, intercept = _scale_and_intercept(descent, levels)
    if problem.coefficient_limit == math.inf and math.isfinite(primal):
        # Report the hard margin's own objective, |w|^2 / 2, from the hulls' distance.
        least, most = -2 * primal, -2 * dual  # bounds on the squared distance
        mass = float(problem.totals[0])
        primal, dual = (2 * mass**2 / bound if bound > 0 else math.inf for bound in (least, most))
        gap = gap if math.isnan(gap) else max(primal - dual, 0.0)

    field = np.full(n_rows, np.nan)
    field[active.variable_rows] = variable_field
    coefficients = descent.row_coefficients()
    spread = max(0.0, float(active.extremes[0, 0] - levels[0])) + 1e-11 * abs(intercept)
    return Optimum(
        coefficients=coefficients * scale,
        intercept=intercept * scale + 0.0,
        scale=scale,
        margin=2 / (scale * math.sqrt(norm)) if norm > 0 else math.inf if norm == 0 else math.nan,
        boundary_spread=spread,
        solution=Solution(status, primal, dual, gap, n_iter),
        checkpoint=Checkpoint(
            coefficients=coefficients,
            capacity=problem.capacity(n_rows),
            levels=levels,
            field=field,
            field_error=descent.error.estimate,
        ),
    )
