"""One fold of a search: its rows, preprocessed, and its problems for the solver."""

import copy
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import _check_method_params

from widemargin.arrays import Array, Indices, Samples, Vector
from widemargin.compute.rows import as_rows
from widemargin.compute.stacking import stack_rows
from widemargin.compute.threads import Workers
from widemargin.dual import formulations
from widemargin.dual.problem import DualProblem
from widemargin.estimators import kernel_choice
from widemargin.estimators.kernel_validation import check_samples
from widemargin.estimators.labels import weigh_classes
from widemargin.estimators.tuned.inputs import Inputs
from widemargin.estimators.tuned.scoring import Judge, class_judge, regression_judge
from widemargin.kernels.seam import Kernel
from widemargin.kernels.stored import take
from widemargin.training.distinct import DistinctRows
from widemargin.training.multiclass import OneAgainstOne, Sides, choose_scheme, find_sides
from widemargin.tuning.problems import Problem, Problems
from widemargin.tuning.splits import Split

_LEAST_SAMPLED_A_CLASS = 10


class Posed(NamedTuple):
    """The problems on some of a fold's distinct rows, and the judge of their held-out scores."""

    rows: Indices
    problems: Problems
    judge: Judge


class Fold:
    """The training rows and the held-out rows, as positions in one matrix."""

    def __init__(self, inputs: Inputs, split: Split) -> None:
        self.inputs, self.split, self.X = inputs, split, inputs.X
        self.train, self.held = train, test = split
        self.preprocessor: Any = None
        self.training_table: Any = None  # if the preprocessor names its columns
        self._kept: dict[tuple[int | None, float | None], Posed] = {}
        targets, weights = inputs.targets, inputs.weights
        if inputs.preprocessor is not None:
            self.X = self._preprocess()
            both = np.concatenate(split)
            self.train, self.held = np.split(np.arange(len(both)), [len(train)])
            targets, weights = targets[both], weights[both]
        self.weights = weights * np.bincount(self.train, minlength=len(weights))
        self.scorer_metadata = _check_method_params(inputs.X, inputs.for_scorer, test)
        content = as_rows(self.X) if kernel_choice.is_named(inputs.model.kernel) else None
        self.distinct = DistinctRows(content, targets.astype(np.float64), self.weights, Workers())

    def _preprocess(self) -> Samples:
        inputs, (train, test) = self.inputs, self.split
        metadata = _check_method_params(inputs.X, inputs.for_preprocessor, train)
        self.preprocessor = clone(inputs.preprocessor)
        parts = [
            self.preprocessor.fit_transform(take(inputs.X, train), inputs.y[train], **metadata),
            self.preprocessor.transform(take(inputs.X, test)),
        ]
        if hasattr(parts[0], "columns"):
            self.training_table = parts[0]
        return check_samples(copy.copy(inputs.model), stack_rows(parts), reset=True)

    @property
    def solver_unit(self) -> float:
        """The score that the solver takes `tol` to be a share of."""
        if self.inputs.classes is not None:
            return 1.0
        return _tube(self.distinct.targets, self.distinct.weights, 0.0, 1.0).score_unit

    def sample(self, n_rows: int | None) -> Indices:
        """Return about this many of the distinct rows, with some of every class."""
        n_distinct = len(self.distinct)
        if n_rows is None or n_rows >= n_distinct:
            return np.arange(n_distinct)
        order = np.random.default_rng(0).permutation(n_distinct)
        if self.inputs.classes is None:
            return np.sort(order[:n_rows])
        labels = self.distinct.targets[order]
        members = [order[labels == label] for label in np.unique(labels)]
        counts = [round(len(each) * n_rows / n_distinct) for each in members]
        chosen = [
            each[: max(count, _LEAST_SAMPLED_A_CLASS)]
            for each, count in zip(members, counts, strict=True)
        ]
        return np.sort(np.concatenate(chosen))

    def kernel(self, gamma: float | str | None, samples: Indices) -> Kernel:
        """Return the kernel matrix of X[samples]. "scale" is resolved on the training rows."""
        model = copy.copy(self.inputs.model)
        model.gamma = "auto" if gamma is None else gamma
        model._gamma = kernel_choice.resolve_gamma(model, self.X, self.distinct)
        return kernel_choice.training_kernel(model, self.X, samples)

    def pose(self, n_rows: int | None, epsilon: float | None, *, keep: bool) -> Posed:
        """Return the problems on a sample. If they are kept, other gammas can share them."""
        if posed := self._kept.get((n_rows, epsilon)):
            return posed
        rows, inputs = self.sample(n_rows), self.inputs
        if inputs.classes is None:
            assert epsilon is not None
            targets, weights = self.distinct.targets[rows], self.distinct.weights[rows]
            problem = Problem(np.arange(len(rows)), partial(_tube, targets, weights, epsilon))
            truth = inputs.targets[self.split[1]]
            judge = regression_judge(inputs.scorer, truth, self.scorer_metadata)
            posed = Posed(rows, Problems([problem], np.zeros_like(rows)), judge)
        else:
            posed = self._pose_classes(rows, inputs.classes)
        self._kept = {(n_rows, epsilon): posed} if keep else {}
        return posed

    def _pose_classes(self, rows: Indices, classes: Array) -> Posed:
        inputs, model = self.inputs, self.inputs.model
        labels, weights = self.distinct.targets.astype(np.intp), self.distinct.weights
        totals = np.bincount(labels, weights, len(classes)).astype(np.float64)
        labels = labels[rows]
        weights = weights[rows] * weigh_classes(model.class_weight, classes, totals)[labels]
        if len(np.unique(labels[weights > 0])) < 2:
            raise ValueError(
                "All of a fold's training rows with weight belong to one class. Use folds that "
                "mix the classes, and give weight to at least two classes."
            )
        scheme = choose_scheme(model.multi_class, len(classes))
        all_sides = find_sides(scheme, labels, np.flatnonzero(weights))
        each = [
            Problem(sides.rows, partial(_margin, sides, weights))
            for sides in all_sides
            if sides.walkover is None
        ]
        problems = Problems(each, labels * isinstance(scheme, OneAgainstOne))
        walkovers = np.array([sides.walkover for sides in all_sides], np.float64)
        truth = inputs.targets[self.split[1]]
        judge = class_judge(inputs.scorer, model, classes, walkovers, truth, self.scorer_metadata)
        return Posed(rows, problems, judge)


def _margin(sides: Sides, weights: Vector, C: float) -> DualProblem:
    if math.isinf(C):
        return formulations.hard_margin(sides.positive)
    return formulations.soft_margin(sides.positive, C * weights[sides.rows])


def _tube(targets: Vector, weights: Vector, epsilon: float, C: float) -> DualProblem:
    return formulations.epsilon_regression(targets, C * weights, epsilon)
