"""Which problems are small, and their blocks: cut from one kernel matrix, if that is small too."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from widemargin.arrays import Indices
from widemargin.compute.threads import Workers
from widemargin.dual.optimum import Optimum
from widemargin.dual.precision import SMALL_PROBLEM
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.dual.small import solve_small
from widemargin.dual.working_set import WorkingSetSolver
from widemargin.kernels.blocks import cut
from widemargin.kernels.seam import Kernel

# If a problem's block costs more, float32 and shrinking make up for their bookkeeping.
_MOST_COST, _STORING_COST = 1.5e7, 15
_MOST_STORED_ROWS = 1200


def is_small(n_rows: int, kernel: Kernel, n_variables: int = 0) -> bool:
    """Whether a problem on so many of the kernel's rows is best solved as one working set."""
    cost = n_rows**2 * kernel.entry_cost + _STORING_COST * max(n_rows, n_variables) ** 2
    return n_rows <= SMALL_PROBLEM or cost <= _MOST_COST


def solve_each(
    problems: Sequence[tuple[Indices, Callable[[], DualProblem]]],
    kernel: Kernel,
    settings: Settings,
    workers: Workers,
) -> Iterator[Optimum | None]:
    """Yield the optimum of each problem on its rows, or None if it needs the whole solver."""
    untimed, noise = workers.until(math.inf), float(kernel.noise(np.float64).max())
    n_entries, matrix = sum(len(rows) ** 2 for rows, _ in problems), None
    for rows, formulate in problems:
        untimed.check()
        if workers.is_out_of_time:
            return
        problem = formulate()
        places = rows[problem.rows]
        if not is_small(len(rows), kernel, len(places)):
            yield None
            continue
        overlaps = max(n_entries, len(places) ** 2) > kernel.n_rows**2
        if matrix is None and overlaps and kernel.n_rows <= _MOST_STORED_ROWS:
            matrix = kernel.block(np.arange(kernel.n_rows), np.float64, untimed)
        block = kernel.block(places, np.float64, untimed) if matrix is None else cut(matrix, places)
        solver = WorkingSetSolver(untimed.check)
        with np.errstate(over="ignore", invalid="ignore"):
            found = solve_small(problem, len(rows), block, noise, kernel, settings, solver)
        yield found
