"""Gives each dual problem to the engine that solves it soonest.

With the linear kernel, a soft margin or an epsilon tube is also a linear problem. That engine's
dual variables are held to the same test as the dual solver's, which finishes if they fail it.
"""

import math
from dataclasses import replace

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.blas import serial_blas
from widemargin.compute.threads import Workers
from widemargin.dual import solver as dual_solver
from widemargin.dual.objective import objectives
from widemargin.dual.optimum import Optimum
from widemargin.dual.precision import SMALL_PROBLEM
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import UNLIMITED, Settings
from widemargin.dual.start import Checkpoint, make_feasible
from widemargin.exceptions import ScoreOverflowError
from widemargin.kernels.seam import Kernel
from widemargin.kernels.tiled import TiledKernel
from widemargin.linear import solver as linear_solver
from widemargin.linear.design import Design
from widemargin.linear.losses import Piecewise
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.small import is_small
from widemargin.linear.starts import Start
from widemargin.solution import Solution, Status

# The dual solver gets a first try up to this many rows, and this many more for each weight.
_FEW_ROWS, _ROWS_PER_WEIGHT = 1000, 8
# That is if this share of the values is stored, and lasts this many pair updates for each value.
_DENSE_SHARE, _UPDATES_PER_VALUE = 0.1, 0.25
# Relative duality gaps to try in turn, as shares of the tolerance on each row.
_GAP_SHARES = (1e-2, 1e-3, 1e-4)
_MOST_STEPS = 2000  # of the linear engine, after which the dual solver finishes


def solve(
    problem: DualProblem,
    kernel: Kernel,
    settings: Settings,
    workers: Workers,
    checkpoint: Checkpoint | None = None,
) -> Optimum:
    """Return the optimum, or the best model found within `max_iter` and the deadline."""
    # max_iter counts pair updates, which only the dual solver makes.
    needs_dual = settings.dual_only or settings.max_iter <= UNLIMITED // 2
    linear = None if needs_dual else as_linear(problem, kernel, workers)
    if linear is None:
        return dual_solver.solve(problem, kernel, settings, workers, checkpoint)
    if budget := _trial_budget(linear):
        tried = dual_solver.solve(
            problem, kernel, replace(settings, max_iter=budget), workers, checkpoint
        )
        if tried.solution.status in ("optimal", "max_time"):
            return tried
    try:
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            found = _solve_linear(problem, linear, settings, workers.deadline, checkpoint)
    except ScoreOverflowError:
        return dual_solver.solve(problem, kernel, settings, workers, checkpoint)
    if found.solution.status == "optimal":
        return found
    checkpoint = found.checkpoint if found.solution.dual_objective > 0 else checkpoint
    finished = dual_solver.solve(problem, kernel, settings, workers, checkpoint)
    n_iter = found.solution.n_iter + finished.solution.n_iter
    return finished._replace(solution=replace(finished.solution, n_iter=n_iter))


def _trial_budget(linear: LinearProblem) -> int:
    """Return the pair updates to try first: about as long as the linear engine would take.

    On a few dense rows the dual solver is the quicker, unless the columns are badly scaled.
    """
    design = linear.design
    is_few = design.n_rows <= _FEW_ROWS + _ROWS_PER_WEIGHT * design.n_weights
    if not is_few or is_small(linear) or design.row_size < _DENSE_SHARE * design.n_weights:
        return 0
    return int(_UPDATES_PER_VALUE * design.n_rows * design.n_weights)


def as_linear(problem: DualProblem, kernel: Kernel, workers: Workers) -> LinearProblem | None:
    """Return the primal problem, if it is one that the linear engine solves sooner."""
    if type(kernel) is not TiledKernel or kernel.function.name != "linear":
        return None
    n_rows, costs = kernel.n_rows, problem.capacity(kernel.n_rows)
    # The dual solver takes one round on a small problem, which is quicker.
    if n_rows <= SMALL_PROBLEM or len(problem.totals) > 1 or problem.totals.any():
        return None
    if not np.isfinite(costs).all():
        return None
    targets, loss = problem.linear, Piecewise()
    if len(targets) > n_rows:  # the two sides of a tube
        below, above = targets[:n_rows], targets[n_rows:]
        targets = (below + above) / 2
        loss = Piecewise(epsilon=float((above - below).mean()) / 2, is_one_sided=False)
    design = Design(kernel.X, 1.0, workers.share(workers.n_threads, math.inf), kernel.rows)
    return LinearProblem(design, targets, costs, loss, Penalty(0.0, 1.0, 1))


def _solve_linear(
    problem: DualProblem,
    linear: LinearProblem,
    settings: Settings,
    deadline: float,
    checkpoint: Checkpoint | None,
) -> Optimum:
    is_counted, start, show = linear.costs > 0, None, settings.report
    if checkpoint is not None and len(checkpoint.levels) == 1 and checkpoint.coefficients.any():
        weights = linear.design.combine(checkpoint.coefficients)
        weights[-1] = checkpoint.levels[0]
        start = Start(weights, checkpoint.coefficients[is_counted])
    run = Run(_MOST_STEPS, deadline, show and (lambda gap: show(gap / _GAP_SHARES[0])))
    for share in _GAP_SHARES:
        gap = share * min(settings.tol, 1e-2)
        result = linear_solver.solve(linear.counted(), gap, run, start, exact=True)
        start, duals = Start(result.weights, result.duals), np.zeros(len(is_counted))
        duals[is_counted] = result.duals
        found = _judge(problem, linear.design, duals, settings.tol, result.solution.n_iter)
        if found.solution.status == "optimal" or result.solution.status != "optimal":
            break
    return found


def _judge(problem: DualProblem, design: Design, duals: Vector, tol: float, n_iter: int) -> Optimum:
    """Return the model that the dual variables give, which is optimal if every row agrees."""
    lower, upper = problem.lower, problem.upper
    values = np.clip(duals[problem.rows], lower, upper)
    dust = 1e-12 * (upper - lower)
    is_free = (values > lower + dust) & (values < upper - dust)
    # Whatever is missing from the sum goes to free variables.
    values = make_feasible(problem, values, is_free * -np.sign(values.sum()))
    coefficients = problem.by_row(values, design.n_rows)
    weights = design.combine(coefficients)
    weights[-1] = 0.0
    field = design.multiply(weights)

    scores = problem.linear - field[problem.rows]
    rises = values < upper - dust
    falls = values > lower + dust
    ends = np.array([scores[rises].max(initial=-np.inf), scores[falls].min(initial=np.inf)])
    known = scores[rises & falls] if (rises & falls).any() else ends[np.isfinite(ends)]
    levels = np.array([known.mean()])
    primal, dual, _ = objectives(problem, values, field[problem.rows], levels)
    status: Status = "optimal" if ends[0] - ends[1] <= tol * problem.score_unit else "stalled"
    return Optimum(
        coefficients=coefficients,
        intercept=float(levels[0]) + 0.0,
        scale=1.0,
        margin=2 / float(np.linalg.norm(weights)) if weights.any() else math.inf,
        boundary_spread=0.0,
        solution=Solution(status, primal, dual, max(primal - dual, 0.0), max(n_iter, 1)),
        checkpoint=Checkpoint(
            coefficients, problem.capacity(design.n_rows), levels, field, math.inf
        ),
    )
