"""All of a fold's problems on its stored kernel matrix, solved by the loops of `rounds`.

In the whole solver a small problem spends most of its time in Python, where threads wait for
each other. Whatever turns out to need Newton steps or more precision is handed on to it.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Precision
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers
from widemargin.dual.objective import find_levels
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.start import MOSTLY_BOUNDED, Checkpoint
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.cache import WritableKernel
from widemargin.kernels.seam import Kernel
from widemargin.kernels.tile import TILE_COLUMNS
from widemargin.tuning.held_out import Model
from widemargin.tuning.problems import Advance, Problems
from widemargin.tuning.rounds import Scratch, add_fields, descend_all

# Small class pairs have few support vectors, and gathering a large block would take longest.
_WORKING_SET, _SMALL_WORKING_SET, _SMALL_PAIR = 512, 128, 800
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
            scratch = Scratch.make(sizes[problems].max(), size, self._precision)
            return descend_all(matrix, posed.places, variables, problems, self._goal, scratch)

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
        add_fields(self._matrix, self._posed.places, self._variables, first, scores)
        return scores
