"""LinearClassifier's plain descent on each class, and the `history_` that it leaves."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import Bunch

from widemargin.arrays import Matrix
from widemargin.estimators.linear.classifier_base import Classes, Objective
from widemargin.linear.design import Design
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.linear.subgradient import Path, Schedule, descend
from widemargin.training.linear import Batch

_LARGEST_HISTORY = 2**27  # numbers


def record_descent(
    batch: Batch,
    classes: Classes,
    objective: Objective,
    starts: Matrix,
    schedule: Schedule,
    tol: float,
) -> tuple[Sequence[Result], Bunch]:
    """Descend on each problem from its row of `starts`. Return the results and the history."""
    if (batch.max_iter + 1) * starts.size > _LARGEST_HISTORY:
        raise ValueError(
            f"The history of {batch.max_iter} steps on {starts.shape[1] - 1} features would pass "
            '1 GB. Lower max_iter, or use solver="auto".'
        )

    def run_one(index: int, design: Design, run: Run) -> tuple[Result, Path]:
        problem = classes.pose(index, design, objective).counted()
        return descend(problem, starts[index], schedule, tol, run)

    results, paths = zip(*batch.run(classes.n_problems, run_one), strict=True)
    # A class that ran out of time stays where it was.
    steps = np.arange(max(len(path.objectives) for path in paths))
    weights, objectives = (
        np.stack([each.take(steps, axis=0, mode="clip") for each in part], axis=1)
        for part in zip(*paths, strict=True)
    )
    if classes.n_problems == 1:
        weights, objectives = weights[:, 0], objectives[:, 0]
    coef, intercept = weights[..., :-1], weights[..., -1] * batch.design.bias
    with np.errstate(divide="ignore"):
        margins = 2 / np.linalg.norm(coef, axis=-1)
    return results, Bunch(coef=coef, intercept=intercept, objective=objectives, margin=margins)
