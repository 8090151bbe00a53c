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
from widemargin.training.engines import _as_linear as as_linear
from widemargin.training.linear import Batch
from widemargin.tuning.problems import Advance, Problems
from widemargin.tuning.scales import target_spread

_GAP_SHARE = 0.02  # the relative duality gap, over the tolerance as a share of the scores
_NEAR_BOUND = 0.5  # the dual variables are not exact
_MOST_STEPS = 2000
# The weights of many problems on wide rows would outgrow the data.
_MOST_WEIGHTS = 2**21


class LinearProblems:
    """The problems at C=1, and each one's latest result."""

    def __init__(self, posed: list[LinearProblem], held: Design, gap: float) -> None:
        self._posed, self._held, self._gap = posed, held, gap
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
        if not posed[0].loss.is_one_sided:
            tol *= dual.score_unit / target_spread(posed[0].targets, posed[0].costs)
        return cls(posed, held, _GAP_SHARE * tol)

    def advance(self, Cs: Sequence[float], workers: Workers) -> Advance:
        """Solve the moving problems at the first C, which is larger than the last."""
        C, moving = Cs[0], self.moving

        def step(at: int, design: Design, run: Run) -> Result | None:
            own, last = self._posed[moving[at]], self._results.get(moving[at])
            own = replace(own, design=own.design.with_workers(design.workers), costs=C * own.costs)
            try:
                return solve(own, self._gap, run, Start(last.weights, last.duals) if last else None)
            except ScoreOverflowError:
                return None

        batch = Batch(self._posed[0].design, _MOST_STEPS, workers, None)
        results = dict(zip(moving, batch.run(len(moving), step), strict=True))
        workers.check()
        solved = {
            at: each for at, each in results.items() if each and each.solution.status == "optimal"
        }
        self._results.update(solved)
        self.moving = [at for at in solved if self._touches_bound(at, C)]
        n_steps = sum(each.solution.n_iter for each in solved.values())
        return Advance(n_steps, dict.fromkeys(at for at in moving if at not in solved), {})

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
