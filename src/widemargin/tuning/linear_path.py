"""A fold's problems with the linear kernel, each solved from its last weights.

A fitted SVC needs dual variables that meet their bounds exactly. Held-out scores need only the
weights, which the linear engine has much sooner.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from widemargin.arrays import Matrix
from widemargin.compute.threads import Workers
from widemargin.exceptions import ScoreOverflowError
from widemargin.kernels.seam import Kernel
from widemargin.kernels.tiled import TiledKernel
from widemargin.linear.design import Design
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result, solve
from widemargin.linear.starts import Start
from widemargin.training.engines import as_linear
from widemargin.training.linear import Batch
from widemargin.tuning.problems import Advance, Problems
from widemargin.tuning.scales import target_spread

_GAP_SHARE = 0.02  # the relative duality gap, over the tolerance as a share of the scores
_NEAR_BOUND = 0.5  # the dual variables are not exact, so this share of a bound counts as on it
_MOST_STEPS = 2000  # after which a problem goes to the whole solver
# The rows within this share of the scores' unit from a kink must hold this share of the objective.
_NEAR_KINK, _LEAST_HOLD = 0.1, 0.03
# The weights of many problems on wide rows would outgrow the data.
_MOST_WEIGHTS = 2**21


class LinearProblems:
    """The problems at C=1, and each one's latest result."""

    def __init__(self, posed: list[LinearProblem], held: Design, tol: float) -> None:
        """`tol` is in the units of the scores."""
        first = posed[0]
        self._unit = 1.0 if first.loss.is_one_sided else target_spread(first.targets, first.costs)
        self._posed, self._held, self._gap = posed, held, _GAP_SHARE * tol / self._unit
        self._results: dict[int, Result] = {}
        self.moving = list(range(len(posed)))  # the problems that a larger C would change

    @classmethod
    def pose(cls, kernel: Kernel, problems: Problems, tol: float) -> "LinearProblems | None":
        """Return None unless the linear engine suits all of the problems."""
        if not isinstance(kernel, TiledKernel) or kernel.function.name != "linear":
            return None
        if (len(problems.each) - 1) * kernel.X.n_features > _MOST_WEIGHTS:
            return None
        posed = []
        for rows, formulate in problems.each:
            dual = formulate(1.0)
            if not (linear := as_linear(dual, kernel.subset(rows), Workers())):
                return None
            posed.append(linear.counted())
        held = Design(kernel.X, 1.0, Workers(), kernel.rows[len(problems.order) :])
        return cls(posed, held, tol * dual.score_unit)

    def advance(self, Cs: Sequence[float], workers: Workers) -> Advance:
        """Solve the moving problems at the first C. The unsolved are tried again at the next."""
        C, moving = Cs[0], self.moving

        def step(position: int, design: Design, run: Run) -> bool:
            at = moving[position]
            own, last = self._posed[at], self._results.get(at)
            own = replace(own, design=own.design.with_workers(design.workers), costs=C * own.costs)
            try:
                result = solve(own, self._gap, run, last and Start(last.weights, last.duals))
            except ScoreOverflowError:
                return False
            self._results[at] = result
            return result.solution.status == "optimal" and _is_firm(own, result, self._unit)

        batch = Batch(self._posed[0].design, _MOST_STEPS, workers, None)
        is_solved = dict(zip(moving, batch.run(len(moving), step), strict=True))
        workers.check()
        self.moving = [at for at in moving if not is_solved[at] or self._touches_bound(at, C)]
        n_steps = sum(self._results[at].solution.n_iter for at in moving if is_solved[at])
        return Advance(n_steps, {at: None for at in moving if not is_solved[at]}, {})

    def _touches_bound(self, problem: int, C: float) -> bool:
        bounds = _NEAR_BOUND * C * self._posed[problem].costs
        return bool((np.abs(self._results[problem].duals) > bounds).any())

    def held_out_scores(self, rows: slice) -> Matrix:
        """Return each problem's scores on some of the held-out rows."""
        design = self._held.subset(np.arange(rows.start, rows.stop))
        scores = np.full((len(self._posed), design.n_rows), math.nan)
        for problem, result in self._results.items():
            scores[problem] = design.multiply(result.weights)
        return scores


def _is_firm(problem: LinearProblem, result: Result, unit: float) -> bool:
    """Whether a small gap pins the model down. At a tiny C, a range of intercepts is optimal."""
    residuals = np.abs(problem.targets - problem.design.multiply(result.weights))
    is_near = np.abs(residuals - problem.loss.epsilon) < _NEAR_KINK * unit
    hold = unit * float(problem.costs[is_near].sum())
    return hold > _LEAST_HOLD * result.solution.primal_objective
