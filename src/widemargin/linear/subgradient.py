"""Plain full-batch descent, for learning from. It is slow, and every step is recorded."""

import math
import time
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.certificate import certify
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result, report
from widemargin.linear.terms import Terms


class Schedule(NamedTuple):
    """Step t, counted from 0, is the gradient times rate / (1 + decay * t)."""

    rate: float | None  # None is one over a bound on the curvature
    decay: float


class Path(NamedTuple):
    """The start, and the point after each step."""

    weights: Matrix
    objectives: Vector


def descend(
    problem: LinearProblem, weights: Vector, schedule: Schedule, tol: float, run: Run
) -> tuple[Result, Path]:
    """Take all the steps that the run allows. On a kink, a row's slope counts as zero."""
    l1, l2 = problem.penalty.strengths(len(weights))
    curvature = problem.design.squares(problem.costs).sum() / (problem.loss.softness or 1.0)
    rate = schedule.rate or 1 / (float(curvature) + problem.penalty.l2 or 1.0)
    visited: list[Vector] = []
    objectives = []
    while True:
        problem.design.workers.check()
        terms = Terms(problem, weights)
        try:
            expansion = terms.expand(problem.loss)
            objective = expansion.loss + problem.penalty.value(weights)
            if not math.isfinite(objective):
                raise ScoreOverflowError
        except ScoreOverflowError:
            if not visited:
                raise
            raise ValueError(
                f"The descent diverged after {len(visited)} steps. Lower learning_rate from "
                f"{rate:g}, or leave it as None."
            ) from None
        visited.append(weights)
        objectives.append(objective)
        is_late = bool(run.n_iter) and time.monotonic() > run.deadline
        if run.n_iter >= run.max_iter or is_late:
            break
        gradient = l2 * weights + l1 * np.sign(weights) - expansion.force
        weights = weights - rate / (1 + schedule.decay * run.n_iter) * gradient
        run.n_iter += 1
        run.show(tol ** (run.n_iter / run.max_iter))

    point = certify(terms, weights, expansion)
    if problem.penalty.is_none and point.primal:  # then nothing bounds the optimum
        point = point._replace(dual=0.0)
    result = report(
        problem, point, tol, run, "max_iter" if run.n_iter >= run.max_iter else "max_time"
    )
    return result, Path(np.array(visited), np.array(objectives))
