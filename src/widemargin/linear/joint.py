"""Crammer and Singer's loss, which couples the classes: max over k of (k != y) + f_k - f_y.

A row's dual variables are cost * (e_y - p), where p is a distribution over the classes: the
rivals that share the blame. Weights are laid out as (features, classes), and flattened.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.rows import row_entry, row_length
from widemargin.compute.runs import add_run
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.coordinate import CoordinateDescent, RowState, Weights
from widemargin.linear.design import Block, Design, row_of
from widemargin.linear.gram import gram
from widemargin.linear.losses import Loss
from widemargin.linear.problem import LinearProblem
from widemargin.linear.terms import Expansion, Terms


@inlined
def _project(values: Vector) -> None:
    """Replace the values by the nearest distribution (Michelot's method)."""
    top = -math.inf
    for value in values:
        top = max(top, value)
    level, n_above = -1.0, 0  # relative to the top, so that large values lose nothing
    while True:
        total, count = 0.0, 0
        for value in values:
            total += (value - top) * (value - top > level)
            count += value - top > level
        if count == n_above or not count:
            break
        level, n_above = max(level, (total - 1) / count), count
    for label in range(len(values)):
        values[label] = max(values[label] - top - level, 0.0)


@inlined
def _blame(
    own: int, scores: Vector, anchor: Vector, cost: float, softness: float, shares: Vector
) -> tuple[float, float, float]:
    """Fill in p, kept near that of the dual variables `anchor`.

    Return the loss, the rounded loss, and the loss's linear bound at the anchor.
    """
    loss, bound = 0.0, 0.0
    for label in range(len(scores)):
        excess = scores[label] - scores[own] + (label != own)
        before = (label == own) - anchor[label] / cost
        loss, bound = max(loss, excess), bound + before * excess
        shares[label] = before + excess / softness
    _project(shares)
    rounded = 0.0
    for label in range(len(scores)):
        excess = scores[label] - scores[own] + (label != own)
        before = (label == own) - anchor[label] / cost
        rounded += shares[label] * excess - softness * (shares[label] - before) ** 2 / 2
    return loss, rounded, bound


class JointDescent(CoordinateDescent):
    """Coordinate descent on all of a row's dual variables at once."""

    def _visit(self, order: Indices, kept: Indices, depth: float, sums: Vector) -> int:
        scratch, block = np.empty((2, self._rows.duals.shape[1])), self._problem.design.block()
        return _visit(block, self._rows, self._weights, order, kept, depth, scratch, sums)

    def _rush(self, active: Indices, enough: float) -> float:
        return 0  # the compiled passes take one dual variable for each row

    def _terms(self, weights: Vector) -> Terms:
        return JointTerms(self._problem, weights)


@compiled
def _visit(
    block: Block,
    rows: RowState,
    weights: Weights,
    order: Indices,
    kept: Indices,
    depth: float,
    scratch: Matrix,
    sums: Vector,
) -> int:
    X, raw, scores, shares, n_kept = block.X, weights.raw, scratch[0], scratch[1], 0
    for index in order:
        row = row_of(block, index)
        own = int(rows.targets[index])
        cost = rows.costs[index]
        duals = rows.duals[index]
        for label in range(len(scores)):
            scores[label] = raw[X.n_features, label]
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            add_run(raw, feature * len(scores), len(scores), value, scores)
        give = cost * (rows.norms[index] * weights.give + weights.intercept_give) + 1e-100
        loss, _, bound = _blame(own, scores, duals, cost, give, shares)
        sums[0] += cost * loss
        sums[1] += cost * (loss - bound)
        n_close = 0
        for label in range(len(scores)):
            n_close += (
                scores[label] - scores[own] + (label != own) >= loss - depth or duals[label] < 0
            )
            change = cost * ((label == own) - shares[label]) - duals[label]
            if change:
                for position in range(row_length(X, row)):
                    feature, value = row_entry(X, row, position)
                    raw[np.uintp(feature), label] += change * weights.give * value
                raw[X.n_features, label] += change * weights.intercept_give
                duals[label] += change
                sums[2] += (change * give / cost) ** 2
                sums[3] += 1
                n_close += 1
        kept[n_kept] = index
        n_kept += n_close > 1
    return n_kept


class JointCurvature(NamedTuple):
    """A row's Hessian is its stiffness times I - 11'/m, among the m classes that share blame."""

    design: Design
    stiffness: Vector
    shares_blame: Matrix  # of zeros and ones; only rows with several

    def times(self, vector: Vector) -> Vector:
        moves, mask = _scores(self.design, vector) * self.shares_blame, self.shares_blame
        moves -= mask * (moves.sum(axis=1) / mask.sum(axis=1))[:, np.newaxis]
        return self.design.combine(moves * self.stiffness[:, np.newaxis]).ravel()

    def diagonal(self) -> Vector:
        own = self.stiffness * (1 - 1 / self.shares_blame.sum(axis=1))
        return np.column_stack(
            [self.design.squares(own * mask) for mask in self.shares_blame.T]
        ).ravel()

    def written_out(self) -> Matrix:
        width, n_classes = self.design.n_weights, self.shares_blame.shape[1]
        hessian = np.zeros((width, n_classes, width, n_classes))
        counts = self.shares_blame.sum(axis=1)
        for first in range(n_classes):
            rows = np.flatnonzero(self.shares_blame[:, first])
            design, factors = self.design.subset(rows), self.stiffness[rows] / counts[rows]
            rivals = self.shares_blame[rows, :first].T * factors
            for second in np.flatnonzero(rivals.any(axis=1)):
                hessian[:, first, :, second] -= gram(design, np.ascontiguousarray(rivals[second]))
        hessian = hessian.transpose(1, 3, 0, 2)  # by pair of classes
        pairs = np.tril(hessian) + np.tril(hessian, -1).swapaxes(2, 3)
        pairs = pairs + pairs.swapaxes(0, 1)
        pairs[np.diag_indices(n_classes)] = -pairs.sum(axis=1)
        return pairs.transpose(2, 0, 3, 1).reshape(width * n_classes, -1)


def _scores(design: Design, weights: Vector) -> Matrix:
    by_class = weights.reshape(design.n_weights, -1).T.copy()
    return np.column_stack([design.multiply(each) for each in by_class])


class JointTerms(Terms):
    """The same sums for this loss. The targets are class numbers; a model gives only a softness."""

    def __init__(self, problem: LinearProblem, weights: Vector) -> None:
        self.problem, self._design = problem, problem.design
        self.scores = _scores(self._design, weights)
        self._scratch, self._anchors, self._moves = np.zeros((3, *self.scores.shape))
        self._own = np.arange(len(self.scores)), problem.targets.astype(np.intp)

    def anchor(self, softness: float) -> None:
        self._anchors = self._scratch.copy()

    def look(self, model: Loss, length: float) -> Vector:
        return self._sweep(model.softness, length)[:3]

    def _sweep(self, softness: float, length: float) -> Vector:
        """Set the dual variables. Return the rounded loss, its derivatives, and the loss."""

        def task(_: Block, span: slice) -> Vector:
            labels, costs = self._own[1][span], self.problem.costs[span]
            scores, moves, anchors = self.scores[span], self._moves[span], self._anchors[span]
            duals, ahead = self._scratch[span], np.empty(self.scores.shape[1])
            sums = _sweep(labels, costs, scores, moves, anchors, duals, softness, length, ahead)
            return np.array(sums)

        return np.asarray(self._design.total(task, 30 * self.scores.size))

    def expand(self, model: Loss) -> Expansion:
        model_loss, _, _, loss = self._sweep(model.softness, 0.0).tolist()
        return self._sums(model_loss, loss)

    def adopt(self, duals: Matrix) -> Expansion:
        loss = float(self._sweep(1.0, 0.0)[3])
        self._scratch[:] = duals
        return self._sums(math.nan, loss)

    def _sums(self, model_loss: float, loss: float) -> Expansion:
        if not (math.isfinite(loss) and np.isfinite(self.scores).all()):
            raise ScoreOverflowError
        force = self._design.combine(self._scratch).ravel()
        return Expansion(model_loss, loss, float(self._scratch[self._own].sum()), 0.0, 0.0, force)

    def balance(self, expansion: Expansion) -> Expansion:
        """Scale each class's rows so that the class takes as much blame as it gives."""
        n_classes = self.scores.shape[1]
        flows = np.zeros((n_classes, n_classes))
        np.add.at(flows, self._own[1], self._scratch)
        shares = 1 - np.linalg.lstsq(flows.T, flows.sum(axis=0), rcond=1e-12)[0]
        shares = np.maximum(shares, 0.0) / max(shares.max(), 1e-300)
        self._scratch *= shares[self._own[1], np.newaxis]
        return self._sums(expansion.model_loss, expansion.loss)

    def curvature(self, model: Loss) -> JointCurvature:  # type: ignore[override]
        self._sweep(model.softness, 0.0)
        mask = self._scratch < 0
        mask[self._own] = self._scratch[self._own] < self.problem.costs
        rows = np.flatnonzero(mask.sum(axis=1) > 1)
        stiffness = self.problem.costs[rows] / model.softness
        return JointCurvature(self._design.subset(rows), stiffness, mask[rows].astype(np.float64))

    def hessian(self, model: Loss) -> Matrix:
        return self.curvature(model).written_out()

    def aim(self, step: Vector) -> None:
        self._moves = _scores(self._design, step)

    def advance(self, length: float) -> None:
        self.scores += length * self._moves


@compiled
def _sweep(
    labels: Indices,
    costs: Vector,
    scores: Matrix,
    moves: Matrix,
    anchors: Matrix,
    duals: Matrix,
    softness: float,
    length: float,
    ahead: Vector,
) -> tuple[float, float, float, float]:
    rounded_total, slope, bend, total = 0.0, 0.0, 0.0, 0.0
    for row in range(len(labels)):
        own, cost, shares = labels[row], costs[row], duals[row]
        for label in range(len(ahead)):
            ahead[label] = scores[row, label] + length * moves[row, label]
        loss, rounded, _ = _blame(own, ahead, anchors[row], cost, softness, shares)
        count, first, second = 0, 0.0, 0.0
        for label in range(len(ahead)):
            move = moves[row, label] * (shares[label] > 0)
            count, first, second = count + (shares[label] > 0), first + move, second + move**2
            shares[label] = cost * ((label == own) - shares[label])
            slope -= shares[label] * moves[row, label]
        bend += cost / softness * (second - first**2 / count)
        rounded_total, total = rounded_total + cost * rounded, total + cost * loss
    return rounded_total, slope, bend, total
