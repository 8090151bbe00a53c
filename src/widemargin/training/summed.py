"""Poses problems on partitions, and solves each from sums alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.threads import Workers
from widemargin.linear.design import Design
from widemargin.linear.losses import Loss
from widemargin.linear.part import Part
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.linear.staged import solve_in_stages
from widemargin.linear.summed import Parts, SummedTerms
from widemargin.training.partitions import Dataset, Partition


class Goal(NamedTuple):
    """One problem's targets and costs: a class against those others that cost, or numbers."""

    costs: Vector  # of a unit of weight: in each class, or just one
    positive: int | None = None

    def pose(self, partition: Partition, centre: float = 0.0) -> tuple[Vector, Vector]:
        """Return each row's target and cost."""
        if self.positive is None:
            return partition.targets - centre, partition.weights * self.costs[0]
        costs = self.costs[partition.targets]
        costs *= partition.weights
        return np.where(partition.targets == self.positive, 1.0, -1.0), costs


@dataclass(frozen=True)
class Posing:
    """Makes the Part of a partition."""

    make_design: Callable[[Partition, Workers], Design]
    goal: Goal
    loss: Loss
    penalty: Penalty
    cache_bytes: float = 0.0
    centre: float = 0.0

    def __call__(self, partition: Partition, workers: Workers, share: float) -> Part:
        rows = self.make_design(partition, workers), *self.goal.pose(partition, self.centre)
        problem = LinearProblem(*rows, self.loss, self.penalty)
        return Part(problem, partition.first, share * self.cache_bytes)


@dataclass(frozen=True)
class Moments:
    """The weight, mean, sum of squared deviations and range of some numbers."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    least: float = math.inf
    most: float = -math.inf

    def __add__(self, other: "Moments") -> "Moments":
        weight, shift = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1.0)
        squares = self.squares + other.squares + shift * shift * self.weight * share
        ends = min(self.least, other.least), max(self.most, other.most)
        return Moments(weight, self.mean + share * shift, squares, *ends)

    @property
    def variance(self) -> float:
        return self.squares / self.weight


def _target_moments(partition: Partition, _: Workers) -> Moments:
    counted = partition.weights > 0
    targets, weights = partition.targets[counted], partition.weights[counted]
    if not len(targets):
        return Moments()
    mean = float(np.average(targets, weights=weights))
    squares = float(weights @ (targets - mean) ** 2)
    return Moments(float(weights.sum()), mean, squares, float(targets.min()), float(targets.max()))


def solve_from_sums(
    rows: Dataset,
    posing: Posing,
    make_terms: Callable[[Parts], SummedTerms],
    tol: float,
    run: Run,
    workers: Workers,
    start: Vector | None = None,
) -> Result:
    """Reach a relative duality gap of `tol`, or the run's limits."""
    unit, centre, is_in_tube = 1.0, 0.0, False
    if posing.goal.positive is None:
        targets: Moments = rows.total(_target_moments, workers)
        if posing.penalty.n_spared:  # the intercept takes up a shift, which would only cost digits
            fits = targets.most - targets.least <= 2 * posing.loss.epsilon
            centre = (targets.least + targets.most) / 2 if fits else targets.mean
        is_in_tube = max(targets.most - centre, centre - targets.least) <= posing.loss.epsilon
        unit = math.sqrt(targets.variance + (targets.mean - centre) ** 2)
    terms = make_terms(rows.open(replace(posing, centre=centre), workers))
    flat = Result.constant(terms.problem.design.n_weights, centre)
    if is_in_tube:
        return flat
    shift = flat.weights
    result = solve_in_stages(terms, tol, run, None if start is None else start - shift, unit)
    return result._replace(weights=result.weights + shift)
