"""Which problems are small, and how they share stored kernel values."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from widemargin.arrays import Indices
from widemargin.compute.threads import Workers, split
from widemargin.dual.optimum import Optimum
from widemargin.dual.precision import SMALL_PROBLEM
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.dual.small import solve_small
from widemargin.kernels.seam import Kernel

# Costs are in multiply-adds. If a problem's block costs more than this, float32 and shrinking make
# up for their bookkeeping.
_MOST_COST = 1.5e7
_STORING_COST = 15  # of one value
_STACK_COST = 5e6  # Python's time for a stack of problems with its own matrix
_LEAST_SHARED_COST = 3e7
_MOST_STACKED, _MOST_STORED_ROWS = 64, 1500


def is_small(n_rows: int, kernel: Kernel, n_variables: int = 0) -> bool:
    """Whether a problem on so many of the kernel's rows is best solved as one working set."""
    return n_rows <= SMALL_PROBLEM or (
        n_rows**2 * kernel.entry_cost + _STORING_COST * max(n_rows, n_variables) ** 2 <= _MOST_COST
    )


def solve_each(
    all_rows: Sequence[Indices],
    formulations: Sequence[Callable[[], DualProblem]],
    kernel: Kernel,
    settings: Settings,
    workers: Workers,
    *,
    every_row: bool,
) -> list[tuple[Indices, Optimum] | None]:
    """Return what `solve_small` does for each problem. Those that time leaves no room for fail."""
    n_problems, n_entries = len(all_rows), sum(len(rows) ** 2 for rows in all_rows)
    cost = n_entries * (kernel.entry_cost + _STORING_COST)
    # The matrix for s class pairs has about s^2 / 4 times the entries of one pair's.
    n_stacked = min(max(int(math.sqrt(4 * _STACK_COST * n_problems / cost)), 1), _MOST_STACKED)
    untimed, whole = workers.until(math.inf), None
    if n_problems > 1 and kernel.n_rows <= min(_MOST_STORED_ROWS, math.sqrt(n_entries)):
        whole = kernel.block(np.arange(kernel.n_rows), np.float64, untimed)
        n_stacked = _MOST_STACKED
    crew = untimed.enlist(cost / _LEAST_SHARED_COST if n_problems > 1 else 0)
    own = crew.share(1, math.inf) if crew.n_threads > 1 else untimed

    def solve(piece: slice) -> list[tuple[Indices, Optimum] | None]:
        own.check()
        problems, places = [formulate() for formulate in formulations[piece]], all_rows[piece]
        if workers.is_out_of_time or not is_small(len(places[0]), kernel, len(problems[0].rows)):
            return [None] * len(problems)
        matrix = whole
        if matrix is None:
            rows, places = _gather(places)
            matrix = kernel.block(rows, np.float64, own)
        return solve_small(
            problems, places, matrix, kernel, settings, is_own=whole is None, every_row=every_row
        )

    pieces = split(n_problems, crew.n_threads, at_most=n_stacked)
    return [found for piece in crew.map(solve, pieces) for found in piece]


def _gather(all_rows: Sequence[Indices]) -> tuple[Indices, list[Indices]]:
    """Return the rows that any of the problems has, and the places of each one's among them."""
    if len(all_rows) == 1:
        return all_rows[0], [np.arange(len(all_rows[0]))]
    rows, places = np.unique(np.concatenate(all_rows), return_inverse=True)
    return rows, [
        places[start:end] for start, end in pairwise([0, *accumulate(map(len, all_rows))])
    ]
