"""Coordinate descent on the dual, for wide or sparse rows and a penalty with an L2 term.

The intercept is not a feature here. If it is spared, one coordinate could not keep the duals
summing to zero; if not, its column would shorten every step. It is instead held by a weak
spring, whose anchor moves to it after each pass.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.rows import add_row, dot_row, prefetch_row, row_entry, row_length
from widemargin.compute.shuffling import new_generator, shuffle
from widemargin.compute.simd import element
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.certificate import assess
from widemargin.linear.design import Block, row_of
from widemargin.linear.losses import Logistic, Loss, best_pull, clip, conjugate, evaluate
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Terms

# The spring gives as much as a feature with this share of a row's squared length.
_SPRING = 0.02
# A row rests if no change of this many typical moves in its score would wake it.
_DEPTH = 0.7
# Resting rows get another look each time the gap has fallen to this share.
_RECHECK = 0.01
# Once a pass leaves this share of the gap, rows whose squared move is so many times the mean
# are visited again, for this share of a pass's work.
_SLOW, _RESTLESS, _EFFORT, _MOST_REPEATS = 0.5, 4, 0.5, 100
_STRIDE, _LEAST_SAMPLED_ROWS = 8, 1000
_SHORT_PASS, _RUSHED_PASSES = 3e4, 14  # the cost below which so many go in one call
_VALUES_AT_ONCE = 2**23  # short enough for Ctrl-C
_CACHED_VALUES = 2**17  # fewer stay in the cache, and need no prefetching


class RowState(NamedTuple):
    targets: Vector
    costs: Vector
    norms: Vector
    duals: Vector


class Weights(NamedTuple):
    """The weights are `raw`, moved toward zero by a threshold. The last is the intercept."""

    raw: Vector
    give: float  # how far a unit of force moves a weight
    threshold: float
    intercept_give: float
    intercept_threshold: float


def _shrunk(raw: Vector, threshold: float) -> Vector:
    return raw - np.clip(raw, -threshold, threshold) if threshold else raw.copy()


class CoordinateDescent:
    """Passes over the rows in a random order, leaving out those that rest at a bound."""

    def __init__(
        self, problem: LinearProblem, duals: Vector, intercept: Vector | float, run: Run
    ) -> None:
        design, penalty = problem.design, problem.penalty
        self._problem, self._run = problem, run
        self._rows = RowState(problem.targets, problem.costs, design.squared_norms(), duals)
        spring = _SPRING * float(self._rows.norms.mean()) or 1.0
        if not np.isfinite(spring):
            raise ScoreOverflowError
        is_held = not penalty.n_spared
        spring = min(spring, design.bias**2) if is_held else spring
        # The share of the spring that is the intercept's own penalty, and has no anchor.
        self._slack = 1 - (spring / design.bias**2 if is_held and design.bias else 0.0)
        raw = (design.combine(duals) + problem.force) / penalty.l2
        threshold, scale = penalty.l1 / penalty.l2, spring / (design.bias or 1.0)
        self._anchor = intercept * design.bias
        raw[-1] = scale * raw[-1] + self._slack * self._anchor
        self._weights = Weights(
            raw, 1 / penalty.l2, threshold, spring / penalty.l2, is_held * scale * threshold
        )
        self._random = new_generator()

    def _intercept(self) -> Vector:
        return _shrunk(self._weights.raw[-1], self._weights.intercept_threshold)

    def weights(self) -> Vector:
        weights = _shrunk(self._weights.raw, self._weights.threshold)
        weights[-1] = self._intercept() / (self._problem.design.bias or 1.0)
        return weights.ravel()

    def _visit(self, order: Indices, kept: Indices, depth: float, sums: Vector) -> int:
        block, loss = self._problem.design.block(), self._problem.loss
        # The log loss is costly, and its gap is spread over all rows, so a sample measures it.
        stride = _STRIDE if isinstance(loss, Logistic) and len(order) > _LEAST_SAMPLED_ROWS else 1
        return _visit(block, loss, self._rows, self._weights, order, kept, depth, stride, sums)

    def _terms(self, weights: Vector) -> Terms:
        return Terms(self._problem, weights)

    def _pass(self, active: Indices, depth: float) -> tuple[Indices, float, float, float]:
        """Return the rows still active, their loss and gap, and the typical move of a score."""
        design, sums, kept = self._problem.design, np.zeros(4), 0
        shuffle(active, self._random)
        run_length = 1 + int(_VALUES_AT_ONCE / design.row_size)
        for start in range(0, len(active), run_length):
            design.workers.check()
            rows = active[start : start + run_length]
            kept += self._visit(rows, active[kept:], depth, sums)
        intercept = self._intercept()
        self._weights.raw[-1] += self._slack * (intercept - self._anchor)
        self._anchor = intercept
        self._run.n_iter += len(active) / design.n_rows
        loss, gap, squares, n_moved = sums.tolist()
        return active[:kept], loss, gap, (squares / max(n_moved, 1)) ** 0.5

    def _calm(self, active: Indices, before: Vector) -> None:
        """Go over the rows that moved most, many times. Near copies crawl, and they are few."""
        moves = (self._rows.duals[active] - before).reshape(len(active), -1)
        squares = np.einsum("ij,ij->i", moves, moves)
        restless = active[squares > _RESTLESS * squares.mean()]
        if len(restless):
            order = np.tile(
                restless, min(int(_EFFORT * len(active) / len(restless)), _MOST_REPEATS)
            )
            self._visit(order, order, 0.0, np.zeros(4))

    def _rush(self, active: Indices, enough: float) -> float:
        """Make passes that are too short for Python, until the gap is enough. Return how many."""
        design, run = self._problem.design, self._run
        most = int(min(_RUSHED_PASSES, run.max_iter - run.n_iter))
        if design.pass_cost > _SHORT_PASS:
            return 0
        state = design.block(), self._problem.loss, self._rows, self._weights, self._random
        spring = float(self._anchor), self._slack
        count, self._anchor = _rush(*state, active, *spring, enough, most, np.empty(4))
        n_passes = count * len(active) / design.n_rows
        run.n_iter += n_passes
        return n_passes

    def descend(self, tol: float, patience: float) -> Point:
        """Reach a relative gap of `tol`, or return once `patience` passes have not halved it."""
        problem, run, n_rows = self._problem, self._run, self._problem.design.n_rows
        least_whole, improved, n_passes, n_idle = np.inf, 0.0, 0.0, 0
        active, depth, aim, is_whole = np.arange(n_rows), np.inf, tol, True
        is_slow, last_gap = False, np.inf
        run.latest["coordinate"] = self.weights
        while True:
            run.check()
            n_passes += len(active) / n_rows + 0.02
            before = self._rows.duals.copy() if is_slow else None
            active, loss, gap, move = self._pass(active, depth)
            if before is not None and len(active):
                self._calm(active, before[active])
            is_slow, last_gap = is_slow or gap > _SLOW * last_gap, gap
            if is_whole:
                weights = self.weights()
                primal = loss + problem.penalty.value(weights) + problem.linear_part(weights)
                primal = max(primal, 1e-300)
                whole_gap = least = gap / primal
                n_idle = 0 if whole_gap < least_whole / 2 else n_idle + 1
                least_whole = least_whole if n_idle else whole_gap
            gap, depth = gap / primal, _DEPTH * move
            run.show(gap)
            if gap < least / 2:
                least, improved = gap, n_passes
            is_stalled, is_whole = n_passes > improved + patience or n_idle > 4, False
            if gap <= aim or is_stalled:
                weights = self.weights()
                point = assess(self._terms(weights), weights, self._rows.duals)
                if point.gap <= tol or is_stalled:
                    return point
                aim = min(aim, gap) * 0.8
                is_whole = True
            if is_whole or (gap < _RECHECK * whole_gap and gap > 10 * tol):
                active, is_whole = np.arange(n_rows), True
            else:
                n_passes += self._rush(active, aim * primal / 8)


@compiled
def _rush(
    block: Block,
    loss: Loss,
    rows: RowState,
    weights: Weights,
    generator: Array,
    order: Indices,
    anchor: float,
    slack: float,
    enough: float,
    most: int,
    sums: Vector,
) -> tuple[int, Any]:
    """Do as `_pass` does, up to `most` times. Return how many, and the new anchor."""
    count, threshold, sums[1] = 0, weights.intercept_threshold, np.inf
    while count < most and sums[1] > enough:
        shuffle(order, generator)
        sums[:] = 0.0
        _visit(block, loss, rows, weights, order, order, np.inf, 1, sums)
        intercept = weights.raw[-1] - clip(weights.raw[-1], -threshold, threshold)
        weights.raw[-1] += slack * (intercept - anchor)
        count, anchor = count + 1, intercept
    return count, anchor


@inlined
def _score(block: Block, row: int, weights: Weights) -> float:
    raw, threshold = weights.raw[block.X.n_features], weights.intercept_threshold
    score = raw - clip(raw, -threshold, threshold)
    if not weights.threshold:
        return score + dot_row(block.X, row, weights.raw)  # type: ignore[no-any-return]
    for position in range(row_length(block.X, row)):
        feature, value = row_entry(block.X, row, position)
        raw = element(weights.raw, feature)
        score += value * (raw - clip(raw, -weights.threshold, weights.threshold))
    return score  # type: ignore[no-any-return]


@compiled
def _visit(
    block: Block,
    loss: Loss,
    rows: RowState,
    weights: Weights,
    order: Indices,
    kept: Indices,
    depth: float,
    stride: int,
    sums: Vector,
) -> int:
    """Optimise each row's dual variable. Keep those that a score change of `depth` would move."""
    n_kept = 0
    for position in range(len(order)):
        if block.X.values.size > _CACHED_VALUES:
            prefetch_row(block.X, row_of(block, order[min(position + 2, len(order) - 1)]))
        index = np.uintp(order[position])
        row, target, cost = row_of(block, order[position]), rows.targets[index], rows.costs[index]
        score, pull = _score(block, row, weights), rows.duals[index] / cost
        give = cost * (rows.norms[index] * weights.give + weights.intercept_give)
        if not position & (stride - 1):
            value = evaluate(loss, target, score)[0]
            sums[0] += stride * cost * value
            sums[1] += stride * cost * (value - conjugate(loss, target, pull) + pull * score)
        best = best_pull(loss, target, score, pull, give)
        change = cost * best - rows.duals[index]
        if change:
            add_row(block.X, row, change * weights.give, weights.raw)
            weights.raw[block.X.n_features] += change * weights.intercept_give
            rows.duals[index] = cost * best
            sums[2] += ((best - pull) * give) ** 2
            sums[3] += 1
        elif evaluate(loss, target, score - depth)[1] == evaluate(loss, target, score + depth)[1]:
            continue
        kept[n_kept] = index
        n_kept += 1
    return n_kept
