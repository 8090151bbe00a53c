"""A linear estimator's problems on the partitions of a Dask collection."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.linear.design import Design
from widemargin.linear.losses import Loss
from widemargin.linear.newton import MOST_FACTORED_WEIGHTS
from widemargin.linear.penalty import Penalty
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.linear.summed import SummedTerms
from widemargin.training.linear import run_each
from widemargin.training.partitions import Dataset, Partition
from widemargin.training.progress import progress_bar
from widemargin.training.summed import Goal, Posing, solve_from_sums


def refuse_dask(what: str, instead: str) -> ValueError:
    return ValueError(
        f"{what} needs every row on one machine, so it cannot fit a Dask collection. "
        f"Use {instead}, or pass X.compute()."
    )


def solve_on_partitions(
    model: Any,
    rows: Dataset,
    goals: Sequence[Goal | float],
    loss: Loss,
    penalty: Penalty,
    workers: Workers,
) -> list[Result]:
    """Solve each problem from sums. A number in place of a goal is a constant score."""
    n_weights, starts = rows.n_features + 1, model._earlier(len(goals), rows.n_features)
    if penalty.l1 and n_weights > MOST_FACTORED_WEIGHTS:
        raise refuse_dask(f"An L1 penalty on {MOST_FACTORED_WEIGHTS:,} features or more", "L2")

    def solve(index: int, workers: Workers, run: Run) -> Result:
        goal, start = goals[index], starts[index]
        if not isinstance(goal, Goal):
            return Result.constant(n_weights, goal / (model._bias or 1.0))
        posing = Posing(partial(_design, model._bias), goal, loss, penalty)
        terms = partial(
            SummedTerms, n_weights=n_weights, loss=loss, penalty=penalty, workers=workers
        )
        return solve_from_sums(
            rows, posing, terms, model._gap, run, workers, start and start.weights
        )

    with progress_bar(type(model).__name__, model._gap, shown=bool(model.verbose)) as progress:
        return run_each(len(goals), solve, model.max_iter, workers, progress)


def _design(bias: float, partition: Partition, workers: Workers) -> Design:
    return Design(as_rows(partition.X), bias, workers)
