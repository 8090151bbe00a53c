"""Some of a problem's rows, which stay where they are. Every answer is a sum over them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Mask, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.compute.sampling import spread_rows
from widemargin.linear.boxes import Boxes
from widemargin.linear.interior import Walk
from widemargin.linear.losses import Loss, conjugate, evaluate
from widemargin.linear.problem import LinearProblem
from widemargin.linear.terms import Expansion, Terms
from widemargin.linear.vertex import with_exact_zeros


class Largest(float):
    """A number whose sum with another is the larger of the two."""

    def __add__(self, other: float) -> "Largest":
        return Largest(max(self, other))


class Part:
    """Holds the scores of a sample of its rows, and of those among them that are near a kink.

    Newton's method works on the near rows. The others' losses are linear, and add up to a force.
    """

    def __init__(self, whole: LinearProblem, first: int, cache_bytes: float) -> None:
        """`first` is the place of its first row among those of all the parts."""
        self._whole, self._first, self._cache_bytes = whole, first, cache_bytes

    def measure(self) -> tuple[int, float, float]:
        """Return the number of rows that count, their cost, and the work of a pass over them."""
        whole, n_rows = self._whole, int(np.count_nonzero(self._whole.costs))
        return n_rows, whole.total_cost, n_rows * whole.design.row_size

    def sample(self, thinning: float, weights: Vector) -> tuple[int, float]:
        """Start on one row in every `thinning`, all of them near. Return their number and cost."""
        for name in ("_outer", "_near"):  # they may hold stored rows
            vars(self).pop(name, None)
        problem = self._whole
        if thinning > 1:
            problem = problem.subset(spread_rows(self._first, problem.design.n_rows, thinning))
            # Between its own optimum, which is biased, and the whole's objective, which is noisy.
            problem = replace(problem, costs=problem.costs * math.sqrt(thinning))
        problem = problem.counted()
        problem = replace(problem, design=problem.design.stored(self._cache_bytes))
        self._outer = self._near = Terms(problem, weights)
        self._outer.duals[:] = 0.0  # no aim yet
        self._duals = np.zeros(problem.design.n_rows)  # of the far rows
        self._is_near = np.ones(problem.design.n_rows, bool)
        return problem.design.n_rows, problem.total_cost

    def near(self, method: str, *arguments: Any) -> Any:
        """Call a method of the near rows' Terms."""
        return getattr(self._near, method)(*arguments)

    def aim_sample(self, step: Vector) -> None:
        """Set the direction of the whole sample, to where the near rows have gone."""
        if len(self._near.scores) < len(self._outer.scores):
            self._outer.aim(step)
        else:
            np.subtract(self._near.scores, self._outer.scores, self._outer.duals)

    def sample_losses(self, model: Loss, length: float) -> tuple[float, ...]:
        """Return the near rows' loss, and the sample's at `length` of its aim and at half that."""
        looks = (self._near, 0.0), (self._outer, length), (self._outer, length / 2)
        return tuple(float(terms.look(model, at)[0]) for terms, at in looks)

    def screen(self, length: float, radius: float, keeps: bool) -> tuple[int, float, Vector]:
        """Move the sample by `length` of its aim, and set aside the rows beyond `radius`.

        Rows that the whole aim would carry across a kink stay, and so do the near rows if
        `keeps`. Return how many stay, the others' constant, and the change in their force.
        """
        outer, self._near = self._outer, self._outer
        problem, changes = outer.problem, outer.duals
        state = outer.scores, changes, self._duals, self._is_near
        constant = _screen(
            problem.loss, problem.targets, problem.costs, *state, length, radius, keeps
        )
        rows = np.flatnonzero(self._is_near)
        near = problem.subset(rows)
        near = replace(near, design=near.design.stored(self._cache_bytes))
        self._near = Terms(near, np.empty(0), outer.scores[rows])
        return len(rows), constant, problem.design.combine(changes)

    def begin_walk(self, weights: Vector, mean_size: float) -> None:
        """Prepare the interior point method on the near rows. The first part holds any L1 term."""
        problem = self._near.problem
        penalty = replace(problem.penalty, l1=0.0) if self._first else problem.penalty
        self._walk = Walk(Boxes(replace(problem, penalty=penalty)), weights, mean_size)

    def walk(self, method: str, *arguments: Any) -> Any:
        """Call a method of that Walk."""
        return getattr(self._walk, method)(*arguments)

    def move_walk(self, step: Vector) -> tuple[Largest, float, float]:
        fastest, slope, bend = self._walk.move(step)
        return Largest(fastest), slope, bend

    def find_zeros(self, n_weights: int) -> Vector:
        """Return a one for each weight that the L1 term holds at zero."""
        return 1 - with_exact_zeros(self._walk.boxes, self._walk.end(np.ones(n_weights)))

    def end_walk(self, weights: Vector) -> Expansion:
        """Move the near rows to the weights, with the walk's dual variables."""
        walk = vars(self).pop("_walk")
        self._near = Terms(self._near.problem, weights)
        return self._near.adopt(walk.boxes.by_row(walk.end(weights).values))

    def squares(self) -> Vector:
        problem = self._near.problem
        return problem.design.squares(problem.costs)

    def prepare_curvature(self, model: Loss) -> Vector:
        self._curvature = self._near.curvature(model)
        return self._curvature.diagonal()

    def curvature_times(self, vector: Vector) -> Vector:
        return self._curvature.times(vector)


@compiled_sums
def _screen(
    loss: Loss,
    targets: Vector,
    costs: Vector,
    scores: Vector,
    moves: Vector,
    duals: Vector,
    is_near: Mask,
    length: float,
    radius: float,
    keeps: bool,
) -> float:
    """Replace each move by the change in the row's fixed dual variable."""
    constant = 0.0
    for row in range(len(scores)):
        target, cost, was_near = targets[row], costs[row], is_near[row]
        crosses = cost * evaluate(loss, target, scores[row] + moves[row])[1] != duals[row]
        score = scores[row] + length * moves[row]
        stays = abs(abs(target - score) - loss.epsilon) < radius
        stays |= (was_near & keeps) | (crosses & (not was_near))
        pull = evaluate(loss, target, score)[1] * (not stays)
        scores[row], is_near[row] = score, stays
        moves[row], duals[row] = cost * pull - duals[row], cost * pull
        constant += cost * conjugate(loss, target, pull)
    return constant
