"""The dual of a loss with a kink, where every kink is a variable b in a box.

    maximise  linear'b - (A'b)' L^-1 (A'b) / 2   where  lower <= b <= upper

A row has one variable for each kink of its loss. An L1 penalty adds one for each weight,
whose row of A picks out that weight. L is the L2 penalty, and L w = A'b.
"""

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.gram import gram
from widemargin.linear.losses import Piecewise
from widemargin.linear.problem import LinearProblem


class Boxes:
    """The variables, and products with A."""

    def __init__(self, problem: LinearProblem) -> None:
        loss, targets, costs = problem.loss, problem.targets, problem.costs
        assert isinstance(loss, Piecewise)
        self.problem, self.design = problem, problem.design
        l1, self.l2 = problem.penalty.strengths(problem.design.n_weights)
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

    def gram(self, diagonal: Vector) -> Matrix:
        """Return the lower triangle of A'DA."""
        matrix, own = gram(self.design, self.by_row(diagonal)), np.arange(self.n_weight_variables)
        matrix[own, own] += diagonal[self.n_row_variables :]
        return matrix

    def factor(self, diagonal: Vector) -> Cholesky:
        """Factor L + A'DA."""
        return Cholesky(self.gram(diagonal), self.l2)

    def imbalance(self, weights: Vector, values: Vector) -> Vector:
        """Return A'b - L w, which is zero at the optimum."""
        return np.asarray(self.combine(values) + self.problem.force - self.l2 * weights)
