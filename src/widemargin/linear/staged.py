"""Solves a problem from sums alone, in few passes over its rows.

It goes from a small sample to larger ones, and then to all the rows. A kink is rounded off, more
and more narrowly. Newton's method works only on the rows near the kink, and one pass over the
others decides how much of its step to take.
"""

import math
from typing import Literal

import numpy as np

from widemargin.arrays import Vector
from widemargin.compute.threads import OutOfTimeError
from widemargin.linear.certificate import rows_gap
from widemargin.linear.kinked import NARROWING, ROUGH
from widemargin.linear.losses import Loss, Piecewise
from widemargin.linear.multipliers import minimise_by_multipliers
from widemargin.linear.newton import Newton
from widemargin.linear.problem import Point
from widemargin.linear.run import LimitError, Run
from widemargin.linear.smooth import approach, descend
from widemargin.linear.solver import Result, gap_to_aim_for, report
from widemargin.linear.starts import COLD_WIDTH, WARM_WIDTH
from widemargin.linear.summed import SummedTerms
from widemargin.linear.vertex import VERTEX_GAP
from widemargin.solution import Status

# The first sample has this many rows, this many for each weight, and work that outweighs a round
# trip to other machines. Each of the next is about this many times as large.
_LEAST_SAMPLE, _SAMPLE_PER_WEIGHT, _LEAST_WORK, _GROWTH = 2000, 8, 2**22, 8
# With fewer rows than this for each weight, a pass costs little beside a step.
_FEW_ROWS = 30
_NARROWEST = 1e-11  # width of the rounding, in typical residuals
_NOISE_WIDTHS = 2.0  # a sample is done with at a width of this times its scores' noise
_RADIUS = 3.0  # of the near rows, in widths
_CHEAP_SHARE = 0.15  # of the rows: if no more are near, several widths go between two passes
# Steps between two passes: until one has borne them out, and afterwards.
_CAUTIOUS_STEPS, _MOST_STEPS = 3, 12
_MOST_PASSES = 100  # for each sample
_SHORTEST = 1e-6  # share of a step that is tried
_ROUNDING = 1e-9  # a smaller share of the objective shows that no row set aside has crossed
_SAMPLE_GAP = 0.01  # to which the interior point method solves a sample

_Ending = Literal["optimal", "narrowed", "sampled", "stuck", "unfinished"]


def solve_in_stages(
    terms: SummedTerms, tol: float, run: Run, start: Vector | None = None, unit: float = 1.0
) -> Result:
    """Reach a relative gap of `tol`, or stop at the run's limits.

    `unit` is the size of a typical residual at zero weights.
    """
    stages = _Stages(terms, gap_to_aim_for(terms.problem, tol), run, start, unit)
    status: Status = "stalled"
    try:
        point = stages.minimise()
    except (LimitError, OutOfTimeError) as limit:
        # Bounds on the optimum would take another pass, which may be long.
        status = limit.status if isinstance(limit, LimitError) else "max_time"
        point = Point(stages.latest(), np.empty(0), math.inf, -math.inf)
    return report(terms.problem, point, tol, run, status)


class _Stages:
    def __init__(
        self, terms: SummedTerms, tol: float, run: Run, start: Vector | None, unit: float
    ) -> None:
        self._terms, self._tol, self._run, self._unit = terms, tol, run, unit
        self._n_weights, self._is_warm = terms.problem.design.n_weights, start is not None
        self._weights = np.zeros(self._n_weights) if start is None else start
        self._width = unit * (WARM_WIDTH if self._is_warm else COLD_WIDTH)
        self._n_sampled = terms.n_rows

    def latest(self) -> Vector:
        """Return the newest weights that no row set aside could contradict."""
        latest = self._run.latest.get("interior") or self._run.latest.get("newton")
        return latest() if latest and self._terms.n_near == self._n_sampled else self._weights

    def _thinnings(self) -> list[float]:
        terms, n_rows = self._terms, self._terms.n_rows
        least = max(
            _LEAST_SAMPLE,
            _SAMPLE_PER_WEIGHT * self._n_weights,
            _LEAST_WORK * n_rows / terms.pass_cost,
        )
        n_samples = 0 if self._is_warm else round(math.log(n_rows / least, _GROWTH))
        return [(n_rows / least) ** (at / n_samples) for at in range(n_samples, 0, -1)]

    def minimise(self) -> Point:
        terms, loss = self._terms, self._terms.problem.loss
        if loss.has_kink and not terms.is_factored:
            self._begin(1.0)
            newton = terms.newton(self._weights, self._run)
            return minimise_by_multipliers(newton, self._width, self._tol, self._run)
        for at, thinning in enumerate([*self._thinnings(), 1.0]):
            if not self._begin(thinning):
                continue
            if loss.has_kink:
                point = self._follow_kink(is_final=thinning == 1, is_first=not at)
            elif thinning > 1:
                self._weights = approach(terms.newton(self._weights, self._run))
            else:
                point = descend(terms.newton(self._weights, self._run), self._tol, self._run)[0]
            # Now that there is a model, the clock may interrupt a pass.
            terms.problem.design.workers.deadline = self._run.deadline
        return point

    def _begin(self, thinning: float) -> int:
        self._run.latest.clear()
        self._terms.sample(thinning, self._weights)
        self._n_sampled = self._terms.n_near
        return int(self._n_sampled)

    def _model(self) -> Piecewise:
        loss = self._terms.problem.loss
        assert isinstance(loss, Piecewise)
        return loss.smoothed(self._width)

    def _follow_kink(self, *, is_final: bool, is_first: bool) -> Point:
        """Narrow the rounding: to the optimum, or on a sample to the noise of its scores."""
        terms, is_trusted = self._terms, False
        keeps_all = is_first or self._n_sampled < _FEW_ROWS * self._n_weights
        terms.screen(0.0, math.inf if keeps_all else _RADIUS * self._width)
        for _ in range(_MOST_PASSES):
            newton, width = terms.newton(self._weights, self._run), self._width
            is_trusted |= terms.n_near == self._n_sampled
            point, ending = self._step_near_kink(newton, is_final, is_trusted)
            if ending == "optimal" and terms.problem.penalty.l1:
                break  # a rounded kink can leave dust where weights should be zero
            if ending == "optimal" or (ending == "sampled" and is_trusted):
                self._weights = newton.weights
                return point
            is_stuck = ending == "stuck" and is_trusted
            length = self._take(newton.weights - self._weights, self._model())[0]
            is_trusted = length == 1
            if length < 0.5:
                self._width, ending = width, "unfinished"
            if ending == "sampled":
                return point
            terms.screen(length, _RADIUS * self._width, keeps=ending != "narrowed")
            if is_stuck or self._width < _NARROWEST * self._unit:
                break
        return self._by_interior_point(self._tol if is_final else _SAMPLE_GAP)

    def _by_interior_point(self, tol: float) -> Point:
        """Finish where Newton's method crawls, as it does if the margin is nearly hard.

        Each step costs a Hessian of all the near rows, but few are needed.
        """
        terms = self._terms
        aim = min(tol, VERTEX_GAP) if terms.problem.penalty.l1 and tol == self._tol else tol / 2
        for _ in range(_MOST_PASSES):
            point = terms.interior_point(self._weights, self._width / 2, aim, self._run)
            length, excess = self._take(point.weights - self._weights, terms.problem.loss)
            is_whole = excess <= _ROUNDING * point.primal
            point = point._replace(primal=point.primal + excess)
            self._run.show(point.gap if tol == self._tol else 1.0)
            if point.gap <= tol or is_whole:
                break
            terms.screen(length, _RADIUS * self._width, keeps=True)
        return point

    def _step_near_kink(
        self, newton: Newton, is_final: bool, is_trusted: bool
    ) -> tuple[Point, _Ending]:
        """Step until the other rows should be looked at. Only at first are their sums exact."""
        point, tol = newton.expand(self._model()), self._tol if is_final else 0.0
        if point.gap <= tol and is_final:
            if (certified := newton.certify()).gap <= tol:
                return certified, "optimal"
            newton.expand(self._model())
        goes_on = is_trusted and self._terms.n_near <= _CHEAP_SHARE * self._n_sampled
        n_left = _MOST_STEPS if is_trusted else _CAUTIOUS_STEPS
        while True:
            self._run.show(point.gap if is_final else 1.0)
            if not self._is_settled(newton, point, tol):
                n_left = n_left - 1 if newton.advance() else 0
            elif not is_final and self._width < self._noise(newton, point):
                newton.advance()
                return point, "sampled"
            else:
                self._width /= NARROWING
                newton.leap(self._model())
                if not goes_on or self._width < _NARROWEST * self._unit:
                    return point, "narrowed"
                n_left = _MOST_STEPS
            if not n_left:
                return point, "stuck"
            point = newton.expand(self._model())
            if point.gap <= tol / 1.5:
                return point, "unfinished"

    def _is_settled(self, newton: Newton, point: Point, tol: float) -> bool:
        """Propose a step. Return whether a narrower rounding would gain more than it."""
        own = rows_gap(newton.terms, newton.weights, newton.expansion)
        return newton.propose() <= ROUGH * own and own > tol / 2 * point.primal

    def _noise(self, newton: Newton, point: Point) -> float:
        """Return the width below which a sample has nothing more to tell."""
        loss, residual = newton.problem.loss, 1.0
        if not loss.is_one_sided:
            residual = point.primal / newton.problem.total_cost + loss.epsilon
        residual = max(residual, 1e-6 * self._unit)
        return _NOISE_WIDTHS * residual * math.sqrt(self._n_weights / self._n_sampled)

    def _take(self, step: Vector, model: Loss) -> tuple[float, float]:
        """Move by as much of the step as the rows set aside allow.

        Return that share, and how much their loss at the step's end exceeds the linear one.
        """
        terms, penalty, length = self._terms, self._terms.problem.penalty, 1.0
        terms.aim_sample(step)
        while length > _SHORTEST:
            near, *losses = terms.sample_losses(model, length)
            longer, shorter = (
                loss + penalty.value(self._weights + share * length * step)
                for loss, share in zip(losses, (1, 0.5), strict=True)
            )
            # If no row crossed, the near rows have had their say, even if it was for the worse.
            if length == 1:
                excess = max(
                    losses[0] - near - terms.problem.linear_part(self._weights + step), 0.0
                )
            if longer <= shorter or excess <= _ROUNDING * longer:
                break
            length /= 2
        self._weights = self._weights + length * step
        return length, excess
