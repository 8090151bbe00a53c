"""The variables still in play, held compactly, and one round of work on them."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Vector
from widemargin.compute.threads import Workers
from widemargin.dual.field import Field
from widemargin.dual.problem import DualProblem
from widemargin.dual.selection import Variables, choose_working_set, find_extremes
from widemargin.dual.working_set import WorkingSetSolver


class Round(NamedTuple):
    """What one round changed."""

    variables: Indices  # positions in the whole problem
    old: Vector
    new: Vector
    n_steps: int


def distinct_rows(rows: Indices, n_rows: int) -> tuple[Indices, Indices | slice]:
    """Return the distinct rows, and the position of each of `rows` among them."""
    if len(rows) < 2 or (rows[1:] > rows[:-1]).all():
        return rows, slice(None)
    present = np.zeros(n_rows, bool)
    present[rows] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[rows]


class ActiveSet:
    """Some variables, whose scores are kept up to date. The others are held still."""

    def __init__(
        self,
        problem: DualProblem,
        field: Field,
        indices: Indices,
        variables: Variables,
        workers: Workers,
        keep_bytes: float,
    ) -> None:
        kernel, precision = field.kernel, field.precision
        self.indices, self.variables = indices, variables
        self.variable_rows = problem.rows[indices]
        self.extremes = np.empty((len(problem.totals), 2))
        self.gap = find_extremes(variables, self.extremes)
        self.ages = np.zeros(len(indices), np.int8)
        rows, self._positions = distinct_rows(self.variable_rows, kernel.n_rows)
        self._bound = kernel.bind(rows, precision, workers, keep_bytes=keep_bytes)
        self._kernel, self._precision, self._workers = kernel, precision, workers

    def improve(self, solver: WorkingSetSolver, size: int, goal: float, max_steps: int) -> Round:
        """Solve a working set of at most `size` variables to a gap of `goal`.

        If time runs out on the way, nothing has changed.
        """
        if len(self.indices) <= size:
            chosen = np.arange(len(self.indices))
        else:
            chosen, keys = np.empty(size, np.intp), np.empty(size)
            count = choose_working_set(self.variables, self.extremes, self.ages, chosen, keys)
            chosen = chosen[:count]
        rows, part = self.variable_rows[chosen], self.variables.take(chosen)
        block = self._kernel.block(rows, self._precision, self._workers)
        n_steps = solver.solve(block, part, goal, max_steps)

        moved = (part.coefficients != self.variables.coefficients[chosen]).nonzero()[0]
        chosen, new = chosen[moved], part.coefficients[moved]
        old = self.variables.coefficients[chosen]
        self.variables.scores[:] -= self._bound.accumulate(rows[moved], new - old)[self._positions]
        self.variables.coefficients[chosen] = new
        self.gap = find_extremes(self.variables, self.extremes)
        return Round(self.indices[chosen], old, new, n_steps)
