"""What the linear classifiers share: classes, one problem for each, and labels."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from widemargin.arrays import Array, Indices, Vector
from widemargin.cluster.collections import is_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.compute.threads import Workers
from widemargin.estimators.labels import check_two_classes, encode_classes, weigh_classes
from widemargin.estimators.linear.base import LinearMachine
from widemargin.estimators.linear.partitions import solve_on_partitions
from widemargin.estimators.partitioned import read_training
from widemargin.estimators.scoring import Classifier
from widemargin.estimators.validation import check_matrix, check_targets, check_weights
from widemargin.linear.design import Design
from widemargin.linear.losses import Loss
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.training.linear import Batch
from widemargin.training.multiclass import HOPELESS
from widemargin.training.summed import Goal


class Objective(NamedTuple):
    """cost * sum(weight * loss) + penalty"""

    cost: float
    loss: Loss
    penalty: Penalty


class Classes(NamedTuple):
    """The training samples' classes, with their sample weights and each class's own weight."""

    labels: Indices
    weights: Vector
    class_weights: Vector

    @property
    def n_problems(self) -> int:
        return 1 if len(self.class_weights) == 2 else len(self.class_weights)

    def pose(self, index: int, design: Design, objective: Objective) -> LinearProblem:
        rows = self.targets_and_costs(index, objective.cost)
        return LinearProblem(design, *rows, objective.loss, objective.penalty)

    def targets_and_costs(self, index: int, cost: float) -> tuple[Vector, Vector]:
        """Set a class against the rest. With several, only its weight counts, as in LIBLINEAR."""
        own = 1 if self.n_problems == 1 else index
        rest = self.class_weights[0] if self.n_problems == 1 else 1.0
        is_own = self.labels == own
        factors = cost * self.class_weights[own], cost * rest
        factor = factors[0] if factors[0] == factors[1] else np.where(is_own, *factors)
        costs = self.weights if np.ndim(factor) == 0 and factor == 1 else self.weights * factor
        targets = is_own.astype(np.float64)
        targets *= 2
        targets -= 1
        return targets, costs


class LinearClassifierBase(Classifier, LinearMachine):
    """Base of LinearSVC and LinearClassifier."""

    def _objective(self, total_weight: float) -> Objective:
        raise NotImplementedError

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            if is_dask(X):
                return self._fit_partitions(X, y, sample_weight, workers)
            X = check_matrix(self, X, reset=True, finite=False)
            weights = check_weights(sample_weight, X)
            classes = self._learn_classes(check_targets(self, y, X), weights)
            with self._batch(X, weights, workers) as batch:
                self._fit_classes(batch, classes, self._objective(float(weights.sum())))
        return self

    def _fit_partitions(self, X: Any, y: Any, sample_weight: Any, workers: Workers) -> Self:
        rows, classes, totals = read_training(self, X, y, sample_weight)
        assert classes is not None
        self.classes_, class_weights = classes, weigh_classes(self.class_weight, classes, totals)
        check_two_classes(totals * class_weights)
        self._prepare_for_sums()
        objective, goals = self._objective(float(totals.sum())), list[Goal | float]()
        # Each class stands for its rows.
        summary = Classes(np.arange(len(totals)), np.ones(len(totals)), class_weights)
        for index in range(summary.n_problems):
            targets, costs = summary.targets_and_costs(index, objective.cost)
            has_own = (costs * totals)[targets > 0].any()
            goals.append(Goal(costs, int(targets.argmax())) if has_own else HOPELESS)
        self._keep(solve_on_partitions(self, rows, goals, *objective[1:], workers))
        return self

    def _prepare_for_sums(self) -> None:
        """Raise unless the model can be fitted from sums over its rows."""

    def _learn_classes(self, y: Array, weights: Vector) -> Classes:
        self.classes_, labels = encode_classes(y)
        totals = np.bincount(labels, weights).astype(np.float64)
        class_weights = weigh_classes(self.class_weight, self.classes_, totals)
        check_two_classes(totals * class_weights)
        return Classes(labels.astype(np.min_scalar_type(len(totals))), weights, class_weights)

    def _fit_classes(self, batch: Batch, classes: Classes, objective: Objective) -> None:
        starts = self._earlier(classes.n_problems, self.n_features_in_)

        def solve(index: int, problem: LinearProblem, run: Run) -> Result:
            return self._solve(problem, run, starts[index])

        self._keep(self._each_class(batch, classes, objective, solve))

    def _each_class(
        self,
        batch: Batch,
        classes: Classes,
        objective: Objective,
        solve: Callable[[int, LinearProblem, Run], Result],
    ) -> list[Result]:
        """Solve each problem. One with an empty side has a constant score."""

        def run_one(index: int, design: Design, run: Run) -> Result:
            problem = classes.pose(index, design, objective)
            is_counted = problem.costs > 0
            has_own = (is_counted & (problem.targets > 0)).any()
            has_rest = (is_counted & (problem.targets < 0)).any()
            if has_own and has_rest:
                return solve(index, problem, run)
            score = -HOPELESS if has_own else HOPELESS
            return Result.constant(design.n_weights, score / (design.bias or 1.0))

        return batch.run(classes.n_problems, run_one)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Return the scores of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score for each sample, positive for `classes_[1]`.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return the class of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The classes.
        """
        scores = self.decision_function(X)
        return np.asarray(
            self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))
        )
