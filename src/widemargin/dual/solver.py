"""Solves a DualProblem: finds a good start, descends, and reports on the result."""

import contextlib
import math
import time
from dataclasses import replace

import numpy as np

from widemargin.compute.threads import OutOfTimeError, Workers
from widemargin.dual.descent import Descent
from widemargin.dual.field import Field
from widemargin.dual.optimum import Optimum, read_optimum
from widemargin.dual.precision import converge, first_field
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.dual.start import Checkpoint, Start, choose_sample, cold_start, extrapolate, resume
from widemargin.exceptions import NotSeparableError
from widemargin.kernels.seam import Kernel
from widemargin.solution import Solution, Status

# A subsample is solved first if there are this many rows, and K costs this much.
_LEAST_SAMPLED_ROWS, _LEAST_SAMPLED_COST = 1500, 1e9
_SAMPLE_TOLERANCE = 0.1
# After the deadline, this share of the time used may go into measuring the duality gap.
_GRACE_SHARE, _LEAST_GRACE = 0.1, 0.02


def solve(
    problem: DualProblem,
    kernel: Kernel,
    settings: Settings,
    workers: Workers,
    checkpoint: Checkpoint | None = None,
) -> Optimum:
    """Return the optimum, or the best model found within `max_iter` and the deadline."""
    began, field = time.monotonic(), first_field(kernel.cached(settings.cache_bytes))
    start, stand_in, cost = None, None, kernel.n_rows**2 * kernel.entry_cost
    if checkpoint is not None and len(checkpoint.levels) != len(problem.totals):
        checkpoint = None  # from another formulation
    if checkpoint is not None:
        start = resume(problem, checkpoint, field, settings.tol)
    elif kernel.n_rows >= _LEAST_SAMPLED_ROWS and cost >= _LEAST_SAMPLED_COST:
        start, stand_in = _start_from_sample(problem, field, settings, workers)
        if stand_in and not start:
            return stand_in
    start = start or cold_start(problem)
    spent = stand_in.solution.n_iter if stand_in else 0

    # With nothing to fall back on, the clock may not stop the first round.
    own = workers.until(workers.deadline if stand_in else math.inf)
    remaining = replace(settings, max_iter=settings.max_iter - spent)
    descent = Descent(problem, start.coefficients, field, remaining, own)
    status: Status
    try:
        descent.activate(start.active if settings.shrinking else None)
        if not stand_in and workers.deadline < math.inf:
            descent.descend(lambda: math.inf if descent.n_rounds else 0.0)
        own.deadline = workers.deadline
        status = converge(descent, look_early=checkpoint is None)
    except OutOfTimeError:
        status = "max_time"

    n_iter = spent + descent.n_steps
    if status in ("max_iter", "max_time"):
        if stand_in and not _has_settled(descent):
            return stand_in._replace(solution=_unfinished(status, n_iter))
        now = time.monotonic()
        own.deadline = max(workers.deadline, now + max(_LEAST_GRACE, _GRACE_SHARE * (now - began)))
        with contextlib.suppress(OutOfTimeError):
            if not settings.rough:
                descent.widen()
    return read_optimum(descent, status, n_iter)


def _unfinished(status: Status, n_iter: int) -> Solution:
    return Solution(status, math.inf, -math.inf, math.inf, n_iter)


def _has_settled(descent: Descent) -> bool:
    """Whether the descent has worked off its crude start, and so beats the subsample's model."""
    if not descent.n_rounds:
        return False
    field = descent.problem.linear[descent.active.indices] - descent.active.variables.scores
    return descent.active.gap < max(float(field.std()), 0.5 * descent.unit)


def _start_from_sample(
    problem: DualProblem, field: Field, settings: Settings, workers: Workers
) -> tuple[Start | None, Optimum | None]:
    """Solve a subsample roughly. Return a start for the whole, and the sample's own model.

    There is no start if a limit was reached, and neither if the sample is of no use.
    """
    kernel = field.kernel
    kept = choose_sample(kernel.n_rows)
    sample, rows = problem.restricted(kept), np.flatnonzero(kept)
    if not np.all(np.diff(sample.edges)):
        return None, None
    try:
        rough = replace(settings, rough=True, tol=_SAMPLE_TOLERANCE, report=None)
        found = solve(sample, kernel.subset(rows), rough, workers)
    except NotSeparableError:
        if problem.coefficient_limit == math.inf:
            raise  # no hard margin separates the whole if none separates a part
        return None, None

    coefficients = np.zeros(kernel.n_rows)
    coefficients[rows] = found.coefficients
    origins = np.where(kept, np.cumsum(kept) - 1, -1)
    status, n_iter = found.solution.status, found.solution.n_iter
    checkpoint = replace(found.checkpoint.rearranged(origins), field_error=math.inf)
    stand_in = found._replace(coefficients=coefficients, checkpoint=checkpoint)
    if status in ("max_iter", "max_time"):
        return None, stand_in._replace(solution=_unfinished(status, n_iter))
    support = np.flatnonzero(checkpoint.coefficients)
    try:
        bound = kernel.bind(np.arange(kernel.n_rows), field.precision, workers)
        values = bound.accumulate(support, checkpoint.coefficients[support])
    except OutOfTimeError:
        return None, stand_in._replace(solution=_unfinished("max_time", n_iter))
    return extrapolate(problem, replace(checkpoint, field=values)), stand_in
