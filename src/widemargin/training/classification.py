"""A classifier's training problem, and the binary tasks that it breaks into."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from widemargin.arrays import Indices, Mask, Vector
from widemargin.dual.problem import DualProblem
from widemargin.training.batch import Task
from widemargin.training.multiclass import Scheme, Sides, find_sides


@dataclass(frozen=True)
class Classification:
    """A classifier's training problem, on the rows of a kernel."""

    scheme: Scheme
    labels: Indices
    costs: Vector  # zero for a row that takes no part
    formulate: Callable[[Mask, Vector], DualProblem]

    def pose(self) -> tuple[list[Sides], list[Task]]:
        """Return every binary problem's sides, and a task for each that is no walkover."""
        all_sides = find_sides(self.scheme, self.labels, np.flatnonzero(self.costs))
        contested = [sides for sides in all_sides if sides.walkover is None]
        return all_sides, [Task(sides.rows, partial(self._problem, sides)) for sides in contested]

    def _problem(self, sides: Sides) -> DualProblem:
        return self.formulate(sides.positive, self.costs[sides.rows])
