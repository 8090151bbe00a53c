"""The model and the report, read off a finished solve."""

import math
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.dual.objective import find_levels, objectives
from widemargin.dual.problem import DualProblem, largest_margin
from widemargin.dual.selection import Variables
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


class Ending(NamedTuple):
    """Where a solve has ended."""

    coefficients: Vector  # of all the variables
    n_rows: int
    active: Indices | slice  # those whose scores are up to date
    variables: Variables  # the same
    extremes: Matrix
    error: float  # of a score


def _scale_and_intercept(
    problem: DualProblem, ending: Ending, levels: list[float]
) -> tuple[float, float]:
    """Return 1 / r, or 1 if the model is b itself, and the intercept before that scaling."""
    intercept = sum(levels) / len(levels)
    if problem.coefficient_limit is None:
        return 1.0, intercept
    # Before convergence the levels may still be the wrong way round.
    candidates = (levels[1] - levels[0]) / 2, largest_margin(ending.extremes), 1.0
    margin = next(r for r in candidates if r > 0)
    growth, positives = margin * (problem.stretch - 1), slice(problem.edges[1])
    is_full = growth and np.all(ending.coefficients[positives] == problem.upper[positives])
    return 1 / (margin + growth), intercept + (-growth if is_full else growth)


def read_optimum(
    problem: DualProblem,
    ending: Ending,
    kernel: Kernel,
    status: Status,
    n_iter: int,
    *,
    is_checked: bool,
) -> Optimum:
    """Summarise a solve. The objectives are known only if every variable was checked."""
    n_rows, levels = ending.n_rows, find_levels(ending.variables, ending.extremes)
    variable_field = problem.linear[ending.active] - ending.variables.scores
    primal, dual, norm = math.inf, -math.inf, math.nan
    if is_checked:
        primal, dual, norm = objectives(problem, ending.coefficients, variable_field, levels)
    gap = max(primal - dual, 0.0)
    if not kernel.is_semidefinite:
        gap, status = math.nan, "stationary" if status == "optimal" else status

    scale, intercept = _scale_and_intercept(problem, ending, levels.tolist())
    if problem.coefficient_limit == math.inf and math.isfinite(primal):
        # Report the hard margin's own objective, |w|^2 / 2, from the hulls' distance.
        least, most = -2 * primal, -2 * dual  # bounds on the squared distance
        mass = float(problem.totals[0])
        primal, dual = (2 * mass**2 / bound if bound > 0 else math.inf for bound in (least, most))
        gap = gap if math.isnan(gap) else max(primal - dual, 0.0)

    field = np.empty(n_rows) if is_checked else np.full(n_rows, np.nan)
    field[problem.rows[ending.active]] = variable_field
    coefficients = problem.by_row(ending.coefficients, n_rows)
    spread = max(0.0, float(ending.extremes[0, 0] - levels[0])) + 1e-11 * abs(intercept)
    return Optimum(
        coefficients=coefficients * scale,
        intercept=intercept * scale + 0.0,
        scale=scale,
        margin=2 / (scale * math.sqrt(norm)) if norm > 0 else math.inf if norm == 0 else math.nan,
        boundary_spread=spread,
        solution=Solution(status, primal, dual, gap, n_iter),
        checkpoint=Checkpoint(coefficients, problem.capacity(n_rows), levels, field, ending.error),
    )
