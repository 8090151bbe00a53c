"""All of a fold's problems on its stored kernel matrix, with their rounds in one compiled loop.

In the whole solver a small problem spends most of its time in Python, where threads wait for
each other. Whatever turns out to need Newton steps or more precision is handed on to it.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Precision, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.simd import element, lanes, round_up
from widemargin.compute.threads import Workers
from widemargin.dual.objective import find_levels
from widemargin.dual.selection import Variables, choose_working_set, find_extremes
from widemargin.dual.smo import run_smo, workspace_rows
from widemargin.dual.start import MOSTLY_BOUNDED, Checkpoint
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.cache import WritableKernel
from widemargin.kernels.seam import ROUNDOFF, Kernel
from widemargin.kernels.tile import TILE_COLUMNS
from widemargin.tuning.held_out import Model
from widemargin.tuning.problems import Advance, Problems

# Small class pairs have few support vectors, and gathering a large block would take longest.
_WORKING_SET, _SMALL_WORKING_SET, _SMALL_PAIR = 512, 128, 800
# A working set is solved to this share of the gap; much further if it is all there is.
_ROUND_PROGRESS, _WHOLE_PROGRESS = 0.1, 1e-4
# SMO is crawling after this many steps, and this many more for each variable.
_PATIENCE, _PATIENCE_A_VARIABLE = 10_000, 20
_VARIABLES_AT_ONCE = 2**14  # keeps a compiled call short enough for Ctrl-C


class StoredProblems:
    """Each problem is one group of the variables. The held-out rows' columns come last."""

    def __init__(self, kernel: Kernel, problems: Problems, precision: Precision, tol: float):
        self._kernel, self._order, self._precision = kernel, problems.order, precision
        self._posed = posed = problems.end_to_end
        self._goal, self._C = tol * posed.score_unit, 0.0
        self._noise = kernel.noise(precision)[problems.order]
        zeros, n_problems = np.zeros(len(posed.places)), len(problems.each)
        self._variables = Variables(zeros.copy(), posed.linear.copy(), zeros, zeros, posed.edges)
        self._levels, self._is_bounded = np.zeros(n_problems), zeros != 0
        self.moving = list(range(n_problems))  # the problems that a larger C would change
        self.forget_matrix()

    def forget_matrix(self) -> None:
        self._matrix: Array = np.empty((0, 0))

    def _compute_matrix(self, workers: Workers) -> None:
        kernel, order = cast(WritableKernel, self._kernel), self._order
        block = empty_block(round_up(len(order), TILE_COLUMNS), kernel.n_rows, self._precision)
        every = np.concatenate([order, np.arange(len(order), kernel.n_rows)])
        kernel.bind(every, self._precision, workers).write(order, block)
        self._matrix = block[: len(order)]

    def advance(self, Cs: Sequence[float], workers: Workers) -> Advance:
        """Solve the moving problems at the first C, which is larger than the last."""
        if not self._matrix.size:
            self._compute_matrix(workers)
        self._raise_bounds(Cs[0])
        matrix, posed, variables = self._matrix, self._posed, self._variables
        moving, sizes = np.array(self.moving), np.diff(posed.edges)

        is_small = len(sizes) > 1 and sizes.mean() < _SMALL_PAIR
        size = _SMALL_WORKING_SET if is_small else _WORKING_SET

        def descend(problems: Indices) -> int:
            workers.check()
            scratch = _Scratch.make(sizes[problems].max(), size, self._precision)
            return _descend_all(matrix, posed.places, variables, problems, self._goal, scratch)

        n_pieces = min(len(moving), 1 + sizes[moving].sum() // _VARIABLES_AT_ONCE)
        n_steps = workers.map(descend, [moving[at::n_pieces].copy() for at in range(n_pieces)])
        extremes = np.empty((len(sizes), 2))
        find_extremes(variables, extremes)
        self._levels = find_levels(variables, extremes)
        self._is_bounded = np.abs(variables.coefficients) == variables.upper - variables.lower
        with np.errstate(over="ignore", invalid="ignore"):
            # Scores are sums of rounded kernel values, whose error must not pass the tolerance.
            errors = np.sqrt(posed.sum((self._noise[posed.places] * variables.coefficients) ** 2))
            is_solved = np.maximum(extremes[:, 0] - extremes[:, 1], errors)[moving] <= self._goal
        self.moving = moving[is_solved & (posed.sum(self._is_bounded)[moving] > 0)].tolist()
        unsolved: dict[int, Checkpoint | None] = {
            at: posed.checkpoint(at, variables, self._levels[at], errors[at])
            for at in moving[~is_solved].tolist()
        }
        return Advance(sum(n_steps), unsolved, {})

    def _raise_bounds(self, C: float) -> None:
        """Where most support vectors are at the bound, the solution follows it, as in `resume`."""
        posed, (coefficients, scores, *_) = self._posed, self._variables
        lower, upper = C * posed.lower, C * posed.upper
        follows = posed.sum(self._is_bounded) > MOSTLY_BOUNDED * posed.sum(coefficients != 0)
        if follows[self.moving].any():
            is_scaled = follows[posed.owners]
            scale = np.where(is_scaled, C / self._C, 1.0)
            coefficients = np.clip(scale * coefficients, lower, upper)
            coefficients = np.where(self._is_bounded & is_scaled, lower + upper, coefficients)
            scores = posed.linear - scale * (posed.linear - scores)
        self._C, self._variables = C, Variables(coefficients, scores, lower, upper, posed.edges)

    def model(self, problem: int) -> Model:
        """Return a class pair's solution, on the kernel's rows."""
        first, end = self._posed.edges[problem : problem + 2]
        support = first + self._variables.coefficients[first:end].nonzero()[0]
        rows = self._order[self._posed.places[support]]
        return Model(rows, self._variables.coefficients[support], self._levels[problem])

    def held_out_scores(self, rows: slice) -> Matrix:
        """Return each problem's scores on some of the held-out rows."""
        scores = np.repeat(self._levels[:, np.newaxis], rows.stop - rows.start, axis=1)
        first = len(self._matrix) + rows.start
        _add_fields(self._matrix, self._posed.places, self._variables, first, scores)
        return scores


class _Scratch(NamedTuple):
    """One thread's buffers."""

    block: Array
    work: Array
    part: Variables
    chosen: Indices
    keys: Vector
    ages: Array
    edges: Indices
    extremes: Matrix
    roundoff: float

    @classmethod
    def make(cls, n_variables: int, size: int, precision: Precision) -> "_Scratch":
        size = min(n_variables, size)
        block, work = (empty_block(n_rows, size, precision) for n_rows in (size, workspace_rows(1)))
        floats, (edges, part_edges) = np.empty((5, size)), np.zeros((2, 2), np.intp)
        part = Variables(floats[0], floats[1], floats[2], floats[3], part_edges)
        chosen, ages = np.empty(size, np.intp), np.empty(n_variables, np.int8)
        extremes = np.empty((1, 2))
        return cls(block, work, part, chosen, floats[4], ages, edges, extremes, ROUNDOFF[precision])


@inlined
def _one_group(variables: Variables, first: int, end: int, edges: Indices) -> Variables:
    edges[1], (values, scores, lower, upper, _) = end - first, variables
    return Variables(
        values[first:end], scores[first:end], lower[first:end], upper[first:end], edges
    )


@inlined
def _add_row(source: Array, weight: float, sums: Vector) -> None:
    for at in range(len(sums)):
        sums[at] += weight * source[at]


@inlined
def _move(matrix: Array, rows: Indices, variables: Variables, chosen: Indices, new: Vector) -> None:
    """Give the chosen variables new coefficients, and update the scores run by run."""
    first = 0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or rows[end] != rows[end - 1] + 1:
            for slot, at in enumerate(chosen):
                fall = variables.coefficients[at] - new[slot]
                if fall:
                    _add_row(matrix[rows[at]][rows[first] :], fall, variables.scores[first:end])
            first = end
    for slot, at in enumerate(chosen):
        variables.coefficients[at] = new[slot]


@inlined
def _descend(matrix: Array, rows: Indices, own: Variables, goal: float, scratch: _Scratch) -> int:
    """Run rounds on one problem, and return the steps taken."""
    block, work, room, chosen, keys, ages, _, extremes, roundoff = scratch
    n_steps, limit = 0, _PATIENCE + _PATIENCE_A_VARIABLE * len(rows)
    is_whole, count = len(rows) <= len(chosen), min(len(rows), len(chosen))
    for at in range(len(rows)):
        ages[at] = 0
    for slot in range(count):
        chosen[slot] = slot
    while n_steps < limit:
        gap = find_extremes(own, extremes)
        if not gap > goal:
            break
        if not is_whole:
            count = choose_working_set(own, extremes, ages[: len(rows)], chosen, keys)
        part = _one_group(room, 0, count, room.edges)
        for slot, at in enumerate(chosen[:count]):
            part.coefficients[slot], part.scores[slot] = own.coefficients[at], own.scores[at]
            part.lower[slot], part.upper[slot] = own.lower[at], own.upper[at]
            if not (is_whole and n_steps):
                source, target = matrix[rows[at]], block[slot]
                for across in range(count):
                    target[across] = element(source, element(rows, chosen[across]))
                for across in range(count, count + -count % lanes(block)):
                    target[across] = 0.0
        aim = max(gap * (_WHOLE_PROGRESS if is_whole else _ROUND_PROGRESS), goal / 2)
        gap = find_extremes(part, extremes)
        taken = run_smo(block, part, extremes, gap, aim, limit - n_steps, roundoff, work)
        if not taken:
            break
        n_steps += taken
        _move(matrix, rows, own, chosen[:count], part.coefficients)
    return n_steps


@compiled
def _descend_all(
    matrix: Array,
    rows: Indices,
    every: Variables,
    problems: Indices,
    goal: float,
    scratch: _Scratch,
) -> int:
    n_steps = 0
    for problem in problems:
        first, end = every.edges[problem], every.edges[problem + 1]
        own = _one_group(every, first, end, scratch.edges)
        n_steps += _descend(matrix, rows[first:end], own, goal, scratch)
    return n_steps


@compiled
def _add_fields(matrix: Array, rows: Indices, every: Variables, first: int, sums: Matrix) -> None:
    """Add each problem's field, on the columns from `first` on, to its row of `sums`."""
    for problem in range(len(sums)):
        for at in range(every.edges[problem], every.edges[problem + 1]):
            if every.coefficients[at]:
                _add_row(matrix[rows[at]][first:], every.coefficients[at], sums[problem])
