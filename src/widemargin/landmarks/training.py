"""Solves a lesson's problems within the span of some landmarks."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.dual.settings import Settings
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.tiled import TiledKernel
from widemargin.landmarks.design import LandmarkDesign
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.similarities import Similarities
from widemargin.landmarks.span import PENALTY, Span, SpanTerms
from widemargin.linear.run import Run
from widemargin.solution import CONSTANT, Solution
from widemargin.training.distinct import DistinctRows
from widemargin.training.linear import run_each
from widemargin.training.multiclass import OneAgainstOne
from widemargin.training.partitions import Dataset, LocalDataset, Partition
from widemargin.training.progress import progress_bar
from widemargin.training.summed import Goal, Posing, solve_from_sums

GAP_SHARE = 0.1  # of `tol`: about the relative duality gap that the exact model reaches
# The dual solver is sooner on a problem of up to this many rows for each landmark.
_DUAL_ROWS = 8
# Up to this many rows are always solved on their coordinates, which is exact to the last digits.
_FEW_ROWS = 1000
# Problems that share the cache. It is not the number of threads, or the model would depend on that.
_MOST_ABREAST = 2


class Options(NamedTuple):
    """An estimator's parameters for the solver."""

    name: str
    tol: float
    max_iter: float
    cache_bytes: float
    verbose: bool


class Fitted(NamedTuple):
    """A row for each problem: its weights in the span's coordinates, and then its intercept."""

    weights: Matrix
    solutions: list[Solution]


class Coordinates(NamedTuple):
    """The distinct rows, written out in the span's coordinates."""

    distinct: DistinctRows
    values: Matrix
    kernel: TiledKernel
    settings: Settings


@dataclass(frozen=True)
class Training:
    """One fit."""

    rows: Dataset
    span: Span
    lesson: Lesson
    options: Options
    workers: Workers

    def solve(self, starts: Matrix | None = None) -> Fitted:
        """`starts` is laid out as the result is."""
        tol = self.options.tol * (1 if self.coordinates else GAP_SHARE)
        with progress_bar(self.options.name, tol, shown=self.options.verbose) as progress:
            if self.coordinates:
                distinct, values, kernel, settings = self.coordinates
                duals = self.lesson.solve_duals(
                    kernel, distinct.targets, distinct.weights, settings, self.workers, progress
                )
                weights = np.column_stack([duals.coefficients.T @ values, duals.intercepts])
                return Fitted(weights, duals.solutions)
            goals = self.lesson.goals()
            n_abreast = min(len(goals), _MOST_ABREAST) if isinstance(self.rows, LocalDataset) else 1

            def solve(index: int, workers: Workers, run: Run) -> tuple[Vector, Solution]:
                goal, start = goals[index], None if starts is None else starts[index]
                if not isinstance(goal, Goal):
                    return np.append(np.zeros(len(self.span)), goal), CONSTANT
                return self._from_sums(goal, start, 1 / n_abreast, workers, run)

            limits = self.options.max_iter, self.workers, progress
            found, solutions = zip(
                *run_each(len(goals), solve, *limits, most_abreast=n_abreast), strict=True
            )
        return Fitted(np.array(found), list(solutions))

    def _from_sums(
        self, goal: Goal, start: Vector | None, cache_share: float, workers: Workers, run: Run
    ) -> tuple[Vector, Solution]:
        span, loss, gap = self.span, self.lesson.loss, GAP_SHARE * self.options.tol
        # With a huge C and nearly redundant landmarks, rounding in a Hessian of plain kernel values
        # swamps the penalty. Converting each row first cures that, at three times the cost.
        for is_careful in (False, True):
            workers.deadline = math.inf
            make_design = partial(_design, span.similarities, span.basis if is_careful else None)
            posing = Posing(
                make_design, goal, loss, PENALTY, cache_share * self.options.cache_bytes
            )
            terms = partial(SpanTerms, span=span, loss=loss, workers=workers, is_careful=is_careful)
            result = solve_from_sums(self.rows, posing, terms, gap, run, workers, start)
            if result.solution.status != "stalled":
                break
        return result.weights, result.solution

    @cached_property
    def coordinates(self) -> Coordinates | None:
        """Write the rows out, if they fit in the cache and each problem has few of them."""
        rows, span, options = self.rows, self.span, self.options
        if not isinstance(rows, LocalDataset) or len(rows.partitions) > 1:
            return None
        [partition], n_rows = rows.partitions, rows.n_rows
        if options.max_iter < math.inf or 8 * n_rows * len(span) > options.cache_bytes:
            return None
        if isinstance(self.lesson.scheme, OneAgainstOne):
            n_rows = 2 * n_rows // self.lesson.scheme.n_classes
        suits_dual = n_rows <= _DUAL_ROWS * len(span)
        if not suits_dual and rows.n_rows > _FEW_ROWS:
            return None
        X, workers = as_rows(partition.X), self.workers.until(math.inf)
        distinct = DistinctRows(X, partition.targets.astype(np.float64), partition.weights, workers)
        values = span.coordinates(X, distinct.samples, workers)
        every = np.arange(len(values))
        kernel = TiledKernel(KernelFunction("linear"), as_rows(values), every, workers)
        cache_bytes = options.cache_bytes - values.nbytes
        settings = Settings(options.tol, cache_bytes=cache_bytes, dual_only=suits_dual)
        return Coordinates(distinct, values, kernel, settings)


def _design(
    similarities: Similarities, basis: Matrix | None, partition: Partition, workers: Workers
) -> LandmarkDesign:
    return LandmarkDesign(similarities, as_rows(partition.X), workers, basis)
