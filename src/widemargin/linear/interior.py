"""Mehrotra's interior point method, for a loss with a kink and any penalty.

Its step count hardly depends on how the features are scaled, and each step costs one
Hessian. It works on the dual, where every kink is a variable b in a box:

    maximise  linear'b - (A'b)' L^-1 (A'b) / 2   where  lower <= b <= upper

A row has one variable for each kink of its loss. An L1 penalty adds one for each weight,
whose row of A picks out that weight. L is the L2 penalty, and L w = A'b.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Mask, Matrix, Vector
from widemargin.compute.jit import compiled_sums
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.gram import gram
from widemargin.linear.losses import Piecewise
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run

_MOST_STEPS = 200
# Once the barrier is this small a share of the objective, rounding may hold the gap up.
_STUCK, _PATIENCE = 1e-9, 2
_WORST_START = 4  # the imbalance, as a multiple of the barrier
_TO_BOUNDARY = 0.995


class Boxes:
    """The variables, and products with A."""

    def __init__(self, problem: LinearProblem) -> None:
        loss, targets, costs, penalty = (
            problem.loss,
            problem.targets,
            problem.costs,
            problem.penalty,
        )
        assert isinstance(loss, Piecewise)
        self.problem, self.design = problem, problem.design
        l1, self.l2 = penalty.strengths(problem.design.n_weights)
        # (linear, lower, upper) for each run of variables
        runs = [(targets, -costs, costs)]
        if loss.is_one_sided:
            runs = [(targets, np.minimum(targets * costs, 0), np.maximum(targets * costs, 0))]
        elif loss.epsilon:
            runs = [
                (targets - loss.epsilon, 0 * costs, costs),
                (targets + loss.epsilon, -costs, 0 * costs),
            ]
        self.n_kinks, self.n_row_variables = len(runs), len(runs) * len(costs)
        l1 = l1[l1 > 0]
        runs.append((0 * l1, -l1, l1))
        self.n_weight_variables = len(l1)
        self.linear, self.lower, self.upper = map(np.concatenate, zip(*runs, strict=True))

    def by_row(self, values: Vector) -> Vector:
        n_rows = self.design.n_rows
        return (
            values[:n_rows] + values[n_rows : 2 * n_rows] if self.n_kinks == 2 else values[:n_rows]
        )

    def multiply(self, weights: Vector) -> Vector:
        scores = self.design.multiply(weights)
        if len(scores) == len(self.linear):
            return scores
        return np.concatenate([*[scores] * self.n_kinks, weights[: self.n_weight_variables]])

    def combine(self, values: Vector) -> Vector:
        total = self.design.combine(self.by_row(values))
        total[: self.n_weight_variables] += values[self.n_row_variables :]
        return total

    def factor(self, diagonal: Vector) -> Cholesky:
        """Factor L + A'DA."""
        extra = self.l2.copy()
        extra[: self.n_weight_variables] += diagonal[self.n_row_variables :]
        return Cholesky(gram(self.design, self.by_row(diagonal)), extra)

    def imbalance(self, weights: Vector, values: Vector) -> Vector:
        """Return A'b - L w, which is zero at the optimum."""
        return np.asarray(self.combine(values) + self.problem.force - self.l2 * weights)

    def cost_of(self, imbalance: Vector, weights: Vector, objective: float) -> float:
        """Return about how much the imbalance adds to the duality gap."""
        penalty = self.problem.penalty
        cost, covered = float(np.abs(imbalance * weights).sum()), penalty.covered(imbalance)
        if penalty.l2:
            return float(covered @ covered / penalty.l2 + abs(imbalance[-1] * weights[-1]))
        return cost + (objective * float(np.abs(covered).max()) / penalty.l1 if penalty.l1 else 0.0)


class Iterate(NamedTuple):
    """Where the method ended."""

    weights: Vector
    values: Vector  # b
    at_lower: Mask  # the variables that were heading for each bound
    at_upper: Mask


def interior_point(boxes: Boxes, weights: Vector, width: float, tol: float, run: Run) -> Iterate:
    """Start from weights whose scores are off by about `width`, and reach a relative gap `tol`.

    A variable's barrier is weighted by its box, so that a row of weight k acts as k copies.
    """
    problem, sizes = boxes.problem, boxes.upper - boxes.lower
    masses = sizes.copy()
    masses[boxes.n_row_variables :] = sizes[: boxes.n_row_variables].mean()
    residuals = boxes.linear - boxes.multiply(weights)
    # Rows: the room above the lower bound, below the upper one, and each one's multiplier.
    state, moves = np.empty((4, len(sizes))), np.zeros((4, len(sizes)))
    (values, diagonal, pushes), aims = np.empty((3, len(sizes))), np.empty((2, len(sizes)))
    _centre(residuals, sizes, masses * width, state)
    length, least, n_idle, has_moved = 0.0, np.inf, 0, False

    for _ in range(_MOST_STEPS):
        gap, loss = _prepare(state, residuals, boxes.lower, boxes.upper, diagonal, values)
        imbalance = boxes.imbalance(weights, values)
        primal = loss + float(weights @ (boxes.l2 * weights)) / 2 + problem.linear_part(weights)
        remaining = gap + boxes.cost_of(imbalance, weights, primal)
        n_idle = 0 if remaining < least or gap > _STUCK * abs(primal) else n_idle + 1
        least = min(least, remaining)
        if remaining <= tol * primal or problem.is_negligible(primal) or n_idle > _PATIENCE:
            break
        run.check()
        problem.design.workers.check()
        factor = boxes.factor(diagonal)
        if (
            not has_moved
            and (error := float(imbalance @ factor.solve(imbalance)) / gap) > _WORST_START
        ):
            # The start is worse than it was said to be, and the bounds would block every step.
            width *= min(max(2.0, error**0.5), 100)
            _centre(residuals, sizes, masses * width, state)
            continue
        centring = 0.0
        for is_corrector in (False, True):
            _aim(state, moves, masses, centring, is_corrector, residuals, diagonal, aims, pushes)
            step = factor.solve(imbalance + boxes.combine(pushes))
            shifts = boxes.multiply(step)
            length, ahead = _move(state, aims, pushes, diagonal, shifts, moves)
            centring = (ahead / gap) ** 3 * gap / (2 * masses.sum())
        length = min(1.0, _TO_BOUNDARY * length)
        _advance(state, moves, length)
        residuals -= length * shifts
        weights, has_moved = weights + length * step, True
        run.record("interior", weights)

    # A variable is heading for a bound if its room shrinks faster than its multiplier.
    rates = moves / (state - length * moves)
    is_closing = (rates[:2] < rates[2:]) & (state[:2] < state[1::-1])
    return Iterate(weights, values, *is_closing)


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
) -> tuple[float, float]:
    """Fill in the moves. Return the length that reaches a bound, and the gap there, or at 1."""
    fastest, gap, linear, square = 1e-9, 0.0, 0.0, 0.0
    for at in range(len(pushes)):
        below, above, lift, press = state[0, at], state[1, at], state[2, at], state[3, at]
        move = pushes[at] - diagonal[at] * shifts[at]
        up, down = move / below, -move / above
        lifting, pressing = aims[0, at] - lift * (1 + up), aims[1, at] - press * (1 + down)
        moves[0, at], moves[1, at], moves[2, at], moves[3, at] = move, -move, lifting, pressing
        fastest = max(fastest, max(max(-up, -down), max(-lifting / lift, -pressing / press)))
        gap += below * lift + above * press
        linear += move * (lift - press) + below * lifting + above * pressing
        square += move * (lifting - pressing)
    length = min(1.0, 1 / fastest)
    return 1 / fastest, gap + length * (linear + length * square)
