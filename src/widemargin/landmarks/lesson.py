"""What a landmark model is asked to learn, as one problem or several."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.threads import Workers
from widemargin.dual import formulations
from widemargin.dual.settings import Settings
from widemargin.kernels.seam import Kernel
from widemargin.linear.losses import Piecewise
from widemargin.solution import CONSTANT, Solution
from widemargin.training.batch import Task, solve_all
from widemargin.training.classification import Classification
from widemargin.training.multiclass import REST, Scheme, find_sides
from widemargin.training.progress import Progress
from widemargin.training.summed import Goal


class Duals(NamedTuple):
    """A kernel model: a row for each of the kernel's rows, and a column for each problem."""

    coefficients: sparse.csr_array
    intercepts: Vector
    solutions: list[Solution]


@dataclass(frozen=True)
class Lesson:
    """Classes that a scheme splits into problems, or else numbers within a tube."""

    costs: Vector  # of a unit of weight: in each class, or just one
    totals: Vector  # the weight of the same
    scheme: Scheme | None = None
    epsilon: float = 0.0

    @property
    def loss(self) -> Piecewise:
        return Piecewise(self.epsilon, is_one_sided=self.scheme is not None)

    def goals(self) -> list[Goal | float]:
        """Return each problem's goal, or its constant score if one side has no weight."""
        if self.scheme is None:
            return [Goal(self.costs)]
        labels, goals = np.arange(len(self.costs)), list[Goal | float]()
        present = np.flatnonzero(self.costs * self.totals)
        all_sides = find_sides(self.scheme, labels, present)
        for (positive, negative), sides in zip(self.scheme.splits, all_sides, strict=True):
            takes_part = (labels == positive) | (labels == negative) | (negative == REST)
            goal = Goal(self.costs * takes_part, positive)
            goals.append(goal if sides.walkover is None else sides.walkover)
        return goals

    def classification(self, labels: Array, weights: Vector) -> Classification:
        assert self.scheme is not None
        labels = labels.astype(np.intp)
        costs = weights * self.costs[labels]
        return Classification(self.scheme, labels, costs, formulations.soft_margin)

    def solve_duals(
        self,
        kernel: Kernel,
        targets: Array,
        weights: Vector,
        settings: Settings,
        workers: Workers,
        progress: Progress | None = None,
    ) -> Duals:
        """Solve every problem on a kernel of few rows, with the dual solver."""
        walkovers: list[float | None] = [None]
        if self.scheme is None:
            tube = targets, weights * self.costs[0], self.epsilon
            tasks = [Task(np.arange(len(targets)), partial(formulations.epsilon_regression, *tube))]
        else:
            all_sides, tasks = self.classification(targets, weights).pose()
            walkovers = [sides.walkover for sides in all_sides]
        results = iter(solve_all(tasks, kernel, settings, workers, progress) if tasks else ())
        columns: list[tuple[Indices, Vector, float, Solution]] = []
        for walkover in walkovers:
            if walkover is None:
                rows, found = next(results).on_support()
                columns.append((rows, found.coefficients, found.intercept, found.solution))
            else:
                columns.append((np.empty(0, np.intp), np.empty(0), walkover, CONSTANT))
        supports, values, intercepts, solutions = zip(*columns, strict=True)
        starts = np.cumsum([0, *map(len, supports)])
        entries = np.concatenate(values), np.concatenate(supports), starts
        coefficients = sparse.csc_array(entries, (len(targets), len(columns))).tocsr()
        return Duals(coefficients, np.array(intercepts), list(solutions))
