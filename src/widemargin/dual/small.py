"""Problems that are one working set, on a block of float64 kernel values.

Their time would go into the decomposition's bookkeeping, which they do not need. Any that does not
come out plainly optimal is left to the whole solver, which knows what to say of it.
"""

import numpy as np

from widemargin.arrays import Array
from widemargin.dual.descent import LEAST_MARGIN
from widemargin.dual.optimum import Ending, Optimum, read_optimum
from widemargin.dual.precision import CLEAR_OF_NOISE, POLISHED_TOLERANCE, SMALL_PROBLEM
from widemargin.dual.problem import DualProblem, largest_margin
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.settings import Settings
from widemargin.dual.start import cold_start
from widemargin.dual.working_set import WorkingSetSolver, rescore
from widemargin.kernels.seam import Kernel

_MOST_ROUNDS = 6


def solve_small(
    problem: DualProblem,
    n_rows: int,
    block: Array,
    noise: float,
    kernel: Kernel,
    settings: Settings,
    solver: WorkingSetSolver,
) -> Optimum | None:
    """`block` has a row and a column for each variable. Its values are off by about `noise`."""
    coefficients, extremes = cold_start(problem).coefficients, np.empty((len(problem.totals), 2))
    scores = np.empty(len(coefficients))
    variables = Variables(coefficients, scores, problem.lower, problem.upper, problem.edges)
    is_polished = n_rows <= SMALL_PROBLEM and not settings.rough
    aim, n_steps = min(settings.tol, POLISHED_TOLERANCE) if is_polished else settings.tol, 0
    for n_rounds in range(_MOST_ROUNDS + 1):
        error = noise * rescore(block, problem.linear, variables)
        gap, unit = find_extremes(variables, extremes), problem.unit(extremes, settings.tol)
        goal = max(aim * unit - CLEAR_OF_NOISE * error, 2 * error)
        if not (gap > goal and unit > 0) or n_rounds == _MOST_ROUNDS:
            break
        n_steps += solver.solve(block, variables, max(goal / 2, noise), settings.max_iter - n_steps)

    if not gap + CLEAR_OF_NOISE * error <= settings.tol * unit or n_steps >= settings.max_iter:
        return None
    limit = problem.coefficient_limit
    if limit and not largest_margin(extremes) > max(1 / limit, LEAST_MARGIN * error):
        return None
    ending = Ending(coefficients, n_rows, slice(None), variables, extremes, error)
    return read_optimum(problem, ending, kernel, "optimal", n_steps, is_checked=not settings.rough)
