"""Mehrotra's interior point method, for a loss with a kink and any penalty.

Its step count hardly depends on how the features are scaled, and each step costs one
Hessian. It works on the dual, in the terms of `boxes`.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Mask, Matrix, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.linear.boxes import Boxes
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run

_MOST_STEPS = 200
# Once the barrier is this small a share of the objective, rounding may hold the gap up.
_STUCK, _PATIENCE = 1e-9, 2
_WORST_START = 4  # the imbalance, as a multiple of the barrier
_TO_BOUNDARY = 0.995  # the share of the way to the nearest bound that a step may go


class Iterate(NamedTuple):
    """Where the method ended."""

    weights: Vector
    values: Vector  # b
    at_lower: Mask  # the variables that were heading for each bound
    at_upper: Mask


class Walk:
    """The variables on their way. The method sees only sums over them, and one maximum.

    A variable's barrier is weighted by its box, so that a row of weight k acts as k copies.
    """

    def __init__(self, boxes: Boxes, weights: Vector, mean_size: float | None = None) -> None:
        """`mean_size` is that of the rows' boxes, if these are only some of the rows."""
        self.boxes, self._sizes = boxes, boxes.upper - boxes.lower
        size, n_rows = len(self._sizes), boxes.n_row_variables
        self._masses = self._sizes.copy()
        self._masses[n_rows:] = mean_size or self._sizes[:n_rows].mean()
        self._residuals = boxes.linear - boxes.multiply(weights)
        # Rows: the room above the lower bound, below the upper one, and each one's multiplier.
        self._state, self._moves = np.empty((4, size)), np.zeros((4, size))
        self._values, self._diagonal, self._pushes = np.empty((3, size))
        self._aims, self._length = np.empty((2, size)), 0.0

    def centre(self, width: float) -> float:
        """Place the variables for scores that are off by `width`. Return the barriers' weight."""
        _centre(self._residuals, self._sizes, self._masses * width, self._state)
        return float(self._masses.sum())

    def prepare(self) -> tuple[float, float, Vector]:
        """Return the complementarity gap, the sum of the losses, and A'b."""
        boxes, outputs = self.boxes, (self._diagonal, self._values)
        gap, loss = _prepare(self._state, self._residuals, boxes.lower, boxes.upper, *outputs)
        return gap, loss, boxes.combine(self._values)

    def gram(self) -> Matrix:
        return self.boxes.gram(self._diagonal)

    def factor(self) -> Cholesky:
        return self.boxes.factor(self._diagonal)

    def push(self, centring: float, is_corrector: bool) -> Vector:
        """Return the change in A'b if the weights stood still."""
        vectors = self._residuals, self._diagonal, self._aims, self._pushes
        _aim(self._state, self._moves, self._masses, centring, is_corrector, *vectors)
        return self.boxes.combine(self._pushes)

    def move(self, step: Vector) -> tuple[float, float, float]:
        """Return one over the length that reaches a bound, and the gap's slope and bend."""
        self._shifts = self.boxes.multiply(step)
        return _move(
            self._state, self._aims, self._pushes, self._diagonal, self._shifts, self._moves
        )

    def advance(self, length: float) -> None:
        _advance(self._state, self._moves, length)
        self._residuals -= length * self._shifts
        self._length = length

    def end(self, weights: Vector) -> Iterate:
        # A variable is heading for a bound if its room shrinks faster than its multiplier.
        state = self._state
        rates = self._moves / (state - self._length * self._moves)
        is_closing = (rates[:2] < rates[2:]) & (state[:2] < state[1::-1])
        return Iterate(weights, self._values, *is_closing)


def interior_point(boxes: Boxes, weights: Vector, width: float, tol: float, run: Run) -> Iterate:
    """Start from weights whose scores are off by about `width`, and reach a relative gap `tol`."""
    walk = Walk(boxes, weights)
    return walk.end(follow_barrier(walk, boxes.problem, weights, width, tol, run))


def follow_barrier(
    walk: Walk, problem: LinearProblem, weights: Vector, width: float, tol: float, run: Run
) -> Vector:
    """The same, on any walk. Return the weights."""
    mass, l2 = walk.centre(width), problem.penalty.strengths(len(weights))[1]
    least, n_idle, has_moved = np.inf, 0, False
    for _ in range(_MOST_STEPS):
        gap, loss, force = walk.prepare()
        imbalance = force + problem.force - l2 * weights
        primal = loss + float(weights @ (l2 * weights)) / 2 + problem.linear_part(weights)
        remaining = gap + _cost_of(imbalance, weights, primal, problem.penalty)
        n_idle = 0 if remaining < least or gap > _STUCK * abs(primal) else n_idle + 1
        least = min(least, remaining)
        if remaining <= tol * primal or problem.is_negligible(primal) or n_idle > _PATIENCE:
            break
        run.check()
        problem.design.workers.check()
        factor = walk.factor()
        if (
            not has_moved
            and (error := float(imbalance @ factor.solve(imbalance)) / gap) > _WORST_START
        ):
            # The start is worse than it was said to be, and the bounds would block every step.
            width *= min(max(2.0, error**0.5), 100)
            walk.centre(width)
            continue
        centring = 0.0
        for is_corrector in (False, True):
            step = factor.solve(imbalance + walk.push(centring, is_corrector))
            fastest, slope, bend = walk.move(step)
            length = min(1.0, 1 / fastest)
            centring = (1 + length * (slope + length * bend) / gap) ** 3 * gap / (2 * mass)
        length = min(1.0, _TO_BOUNDARY / fastest)
        walk.advance(length)
        weights, has_moved = weights + length * step, True
        run.record("interior", weights)
    return weights


def _cost_of(imbalance: Vector, weights: Vector, objective: float, penalty: Penalty) -> float:
    """Return about how much the imbalance adds to the duality gap."""
    cost, covered = float(np.abs(imbalance * weights).sum()), penalty.covered(imbalance)
    if penalty.l2:
        return float(covered @ covered / penalty.l2 + abs(imbalance[-1] * weights[-1]))
    return cost + (objective * float(np.abs(covered).max()) / penalty.l1 if penalty.l1 else 0.0)


@compiled_sums
def _advance(state: Matrix, moves: Matrix, length: float) -> None:
    for part in range(4):
        for at in range(state.shape[1]):
            state[part, at] += length * moves[part, at]


@compiled_sums
def _centre(residuals: Vector, sizes: Vector, products: Vector, state: Matrix) -> None:
    """Place each variable where both its rooms times their multipliers equal `products`."""
    for at in range(len(sizes)):
        residual, level = residuals[at], products[at] / sizes[at]
        small = 2 * level / (abs(residual) + 2 * level + np.sqrt(residual**2 + 4 * level**2))
        below = sizes[at] * (1 - small if residual > 0 else small)
        above = sizes[at] * (small if residual > 0 else 1 - small)
        state[0, at], state[1, at] = below, above
        state[2, at], state[3, at] = products[at] / below, products[at] / above


@compiled_sums
def _prepare(
    state: Matrix, residuals: Vector, lower: Vector, upper: Vector, diagonal: Vector, values: Vector
) -> tuple[float, float]:
    """Fill in D and b. Return the complementarity gap, and the sum of the losses."""
    gap, loss = 0.0, 0.0
    for at in range(len(residuals)):
        below, above, lift, press = state[0, at], state[1, at], state[2, at], state[3, at]
        diagonal[at] = 1 / (lift / below + press / above)
        gap += below * lift + above * press
        least, most, residual = lower[at], upper[at], residuals[at]
        values[at] = least + below if below < above else most - above
        loss += residual * (most if residual > 0 else least)
    return gap, loss


@compiled_sums
def _aim(
    state: Matrix,
    moves: Matrix,
    masses: Vector,
    centring: float,
    is_corrector: bool,
    residuals: Vector,
    diagonal: Vector,
    aims: Matrix,
    pushes: Vector,
) -> None:
    """Set the multipliers to aim for, and each variable's move if the weights stood still."""
    for at in range(len(residuals)):
        product = centring * masses[at]
        lift = (product - is_corrector * moves[0, at] * moves[2, at]) / state[0, at]
        press = (product - is_corrector * moves[1, at] * moves[3, at]) / state[1, at]
        aims[0, at], aims[1, at] = lift, press
        pushes[at] = diagonal[at] * (residuals[at] + lift - press)


@compiled_sums
def _move(
    state: Matrix, aims: Matrix, pushes: Vector, diagonal: Vector, shifts: Vector, moves: Matrix
) -> tuple[float, float, float]:
    """Fill in the moves, and return what `Walk.move` does."""
    fastest, linear, square = 1e-9, 0.0, 0.0
    for at in range(len(pushes)):
        below, above, lift, press = state[0, at], state[1, at], state[2, at], state[3, at]
        move = pushes[at] - diagonal[at] * shifts[at]
        up, down = move / below, -move / above
        lifting, pressing = aims[0, at] - lift * (1 + up), aims[1, at] - press * (1 + down)
        moves[0, at], moves[1, at], moves[2, at], moves[3, at] = move, -move, lifting, pressing
        fastest = max(fastest, max(max(-up, -down), max(-lifting / lift, -pressing / press)))
        linear += move * (lift - press) + below * lifting + above * pressing
        square += move * (lifting - pressing)
    return fastest, linear, square
