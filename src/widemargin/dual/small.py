"""Problems that are one working set each, on a stored float64 kernel matrix.

Their time would go into the decomposition's bookkeeping, which they do not need, so they are laid
end to end for one compiled call. Any that is not plainly optimal then is left to the whole solver.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.dual.descent import LEAST_MARGIN
from widemargin.dual.objective import write_levels, write_objectives
from widemargin.dual.optimum import Optimum, describe
from widemargin.dual.precision import CLEAR_OF_NOISE, POLISHED_TOLERANCE, SMALL_PROBLEM
from widemargin.dual.problem import DualProblem, largest_margin, margin_unit
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.settings import Settings
from widemargin.dual.smo import patience, run_smo, workspace_rows
from widemargin.dual.start import Checkpoint, fill_groups
from widemargin.kernels.blocks import cut_block, empty_block
from widemargin.kernels.seam import ROUNDOFF, Kernel

_ROUNDOFF = ROUNDOFF[np.float64]
_STEPS, _ERROR, _OBJECTIVES = 0, 1, 2  # a problem's figures


class _Stack(NamedTuple):
    """Problems of one kind. Each vector has an entry for each variable of each in turn."""

    places: Indices  # in the matrix
    linear: Vector
    coefficients: Vector
    scores: Vector
    lower: Vector
    upper: Vector
    starts: Indices  # of each problem's variables
    edges: Array  # this and the rest have a row for each problem
    totals: Matrix
    levels: Matrix
    extremes: Array
    figures: Matrix


class _Goal(NamedTuple):
    tol: float
    aims: Vector  # for each problem: the tolerance, or less
    units: Vector  # or zero where that follows the margin
    noise: float
    max_iter: int


def solve_small(
    problems: Sequence[DualProblem],
    places: Sequence[Indices],
    matrix: Array,
    kernel: Kernel,
    settings: Settings,
    *,
    is_own: bool,
    every_row: bool,
) -> list[tuple[Indices, Optimum] | None]:
    """Solve problems of one kind, each on some places in a block of the kernel.

    `is_own` says that the block has no other places, and for one problem that they are in order.
    Return each one's optimum with the rows that it describes: all of its own, or its support.
    """
    firsts, first = [0, *accumulate(map(len, places))], problems[0]
    sizes = [len(problem.rows) for problem in problems]
    rows = np.concatenate([each.rows for each in problems]) + np.array(firsts[:-1]).repeat(sizes)
    stack = _stack(problems, np.concatenate(places)[rows], sizes)
    polished = settings.tol if settings.rough else min(settings.tol, POLISHED_TOLERANCE)
    goal = _Goal(
        tol=float(settings.tol),
        aims=np.array(
            [polished if len(each) <= SMALL_PROBLEM else settings.tol for each in places]
        ),
        units=np.array([0.0 if each.coefficient_limit else each.score_unit for each in problems]),
        noise=float(kernel.noise(np.float64).max()),
        max_iter=settings.max_iter,
    )
    size, n_work = max(sizes), workspace_rows(len(first.totals))
    is_block = len(problems) == 1 and is_own and first.is_in_order(firsts[1])
    scratch = empty_block(n_work + (0 if is_block else size), size, np.float64)
    _solve_stack(matrix, stack, goal, matrix if is_block else scratch[n_work:], scratch[:n_work])

    coefficients, capacity, field = np.empty((3, firsts[-1]))
    coefficients[:] = np.bincount(rows, stack.coefficients)
    capacity[rows], field[rows] = stack.upper - stack.lower, stack.scores
    kept = np.arange(firsts[-1]) if every_row else coefficients.nonzero()[0]
    coefficients, capacity, field = coefficients[kept], capacity[kept], field[kept]
    cuts = kept.searchsorted(firsts).tolist()
    found: list[tuple[Indices, Optimum] | None] = []
    for at, (n_steps, error, *bounds) in enumerate(stack.figures.tolist()):
        own, extremes, limit = (
            slice(*cuts[at : at + 2]),
            stack.extremes[at],
            first.coefficient_limit,
        )
        if math.isnan(error) or (
            limit and largest_margin(extremes) <= max(1 / limit, LEAST_MARGIN * error)
        ):
            found.append(None)
            continue
        state = Checkpoint(coefficients[own], capacity[own], stack.levels[at], field[own], error)
        optimum = describe(problems[at], kernel, state, extremes, bounds, "optimal", int(n_steps))
        found.append((kept[own] - firsts[at], optimum))
    return found


def _stack(problems: Sequence[DualProblem], places: Indices, sizes: list[int]) -> _Stack:
    totals = np.array([problem.totals for problem in problems])
    return _Stack(
        places=places,
        linear=np.concatenate([problem.linear for problem in problems]),
        coefficients=np.empty(len(places)),
        scores=np.empty(len(places)),
        lower=np.concatenate([problem.lower for problem in problems]),
        upper=np.concatenate([problem.upper for problem in problems]),
        starts=np.array([0, *accumulate(sizes)]),
        edges=np.array([problem.edges for problem in problems]),
        totals=totals,
        levels=np.empty(totals.shape),
        extremes=np.empty((*totals.shape, 2)),
        figures=np.empty((len(problems), _OBJECTIVES + 3)),
    )


@inlined
def _rescore(block: Array, linear: Vector, variables: Variables) -> float:
    """Compute the scores afresh, and return the norm of the coefficients."""
    coefficients, scores, squares = variables.coefficients, variables.scores, 0.0
    for at in range(len(scores)):
        scores[at] = linear[at]
    for column in range(len(scores)):
        weight, values = coefficients[column], block[column]
        if weight:
            squares += weight * weight
            for at in range(len(scores)):
                scores[at] -= weight * values[at]
    return math.sqrt(squares)


@compiled
def _solve_stack(matrix: Array, stack: _Stack, goal: _Goal, block: Array, work: Array) -> None:
    """Leave the field in place of the scores. A problem that is not solved has an error of NaN."""
    for problem in range(len(stack.edges)):
        own = slice(stack.starts[problem], stack.starts[problem + 1])
        coefficients, scores, linear = stack.coefficients[own], stack.scores[own], stack.linear[own]
        edges, extremes, totals = (
            stack.edges[problem],
            stack.extremes[problem],
            stack.totals[problem],
        )
        variables = Variables(coefficients, scores, stack.lower[own], stack.upper[own], edges)
        if block is not matrix:
            cut_block(matrix, stack.places[own], block)
        fill_groups(variables, totals)
        n_steps, taken = 0, 1
        limit = min(goal.max_iter, patience(len(scores)))
        while True:
            error = goal.noise * _rescore(block, linear, variables)
            gap = find_extremes(variables, extremes)
            unit = goal.units[problem] if goal.units[problem] else margin_unit(extremes, goal.tol)
            target = max(goal.aims[problem] * unit - CLEAR_OF_NOISE * error, 2 * error)
            if not (gap > target and unit > 0 and taken > 0 and n_steps < limit):
                break
            aim = max(target / 2, goal.noise)
            taken = run_smo(block, variables, extremes, gap, aim, limit - n_steps, _ROUNDOFF, work)
            n_steps += taken
        is_solved = n_steps < limit and gap + CLEAR_OF_NOISE * error <= goal.tol * unit
        figures, levels = stack.figures[problem], stack.levels[problem]
        figures[_STEPS], figures[_ERROR] = n_steps, error if is_solved else np.nan
        write_levels(variables, levels)
        for at in range(len(scores)):
            scores[at] = linear[at] - scores[at]
        write_objectives(variables, linear, totals, levels, figures[_OBJECTIVES:])
