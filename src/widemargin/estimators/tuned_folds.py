"""One fold of a search: its rows, preprocessed, and its problems for the solver."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import _check_method_params

from widemargin.arrays import Array, Indices, Mask, Matrix, Samples, Vector
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.dual import formulations
from widemargin.dual.problem import DualProblem
from widemargin.estimators import kernel_choice
from widemargin.estimators.kernel_validation import check_samples
from widemargin.estimators.labels import weigh_classes
from widemargin.estimators.tuned_scoring import class_judge, regression_judge
from widemargin.kernels.seam import Kernel
from widemargin.kernels.stored import take
from widemargin.training.distinct import DistinctRows
from widemargin.training.multiclass import choose_scheme, find_sides
from widemargin.tuning.path import Problem
from widemargin.tuning.splits import Split

_LEAST_SAMPLED_A_CLASS = 10


@dataclass(frozen=True)
class Inputs:
    """What a search was given."""

    model: Any  # an unfitted SVC or SVR with all the parameters that are not searched
    preprocessor: Any
    scorer: Any
    given_X: Any
    X: Samples  # validated, unless the preprocessor reads it
    targets: Array  # positions among the classes, if there are any
    classes: Array | None
    weights: Vector
    preprocessor_metadata: dict[str, Any]
    scorer_metadata: dict[str, Any]


class Fold:
    """The training rows and the held-out rows, as positions in one matrix."""

    def __init__(self, inputs: Inputs, split: Split) -> None:
        self.inputs, self.split, self.X = inputs, split, inputs.X
        self.train, self.held = train, test = split
        self.preprocessor: Any = None
        targets, weights = inputs.targets, inputs.weights
        if inputs.preprocessor is not None:
            self.X = self._preprocess()
            both = np.concatenate(split)
            self.train, self.held = np.split(np.arange(len(both)), [len(train)])
            targets, weights = targets[both], weights[both]
        self.weights = weights * np.bincount(self.train, minlength=len(weights))
        self.scorer_metadata = _check_method_params(inputs.X, inputs.scorer_metadata, test)
        content = as_rows(self.X) if kernel_choice.is_named(inputs.model.kernel) else None
        self.distinct = DistinctRows(content, targets.astype(np.float64), self.weights, Workers())

    def _preprocess(self) -> Samples:
        inputs, (train, test) = self.inputs, self.split
        y = inputs.targets if inputs.classes is None else inputs.classes[inputs.targets]
        metadata = _check_method_params(inputs.X, inputs.preprocessor_metadata, train)
        self.preprocessor = clone(inputs.preprocessor)
        parts = [
            self.preprocessor.fit_transform(take(inputs.X, train), y[train], **metadata),
            self.preprocessor.transform(take(inputs.X, test)),
        ]
        if any(map(sparse.issparse, parts)):
            both = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
        else:
            both = np.concatenate(parts)
        return check_samples(copy.copy(inputs.model), both, reset=True)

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

    def pose(
        self, rows: Indices, epsilon: float | None
    ) -> tuple[list[Problem], Callable[[Matrix], float]]:
        """Return the problems on some distinct rows, and the judge of their held-out scores."""
        inputs, truth = self.inputs, self.inputs.targets[self.split[1]]
        targets, weights = self.distinct.targets[rows], self.distinct.weights[rows]
        if epsilon is not None:
            problem = Problem(np.arange(len(rows)), partial(_tube, targets, weights, epsilon))
            return [problem], regression_judge(inputs.scorer, truth, self.scorer_metadata)

        assert inputs.classes is not None
        classes, labels = inputs.classes, targets.astype(np.intp)
        totals = np.bincount(
            self.distinct.targets.astype(np.intp), self.distinct.weights, len(classes)
        ).astype(np.float64)
        weights = weights * weigh_classes(inputs.model.class_weight, classes, totals)[labels]
        if len(np.unique(labels[weights > 0])) < 2:
            raise ValueError(
                "All of a fold's training rows with weight belong to one class. Use folds that "
                "mix the classes, and give weight to at least two classes."
            )
        scheme = choose_scheme(inputs.model.multi_class, len(classes))
        all_sides = find_sides(scheme, labels, np.flatnonzero(weights))
        problems = [
            Problem(sides.rows, partial(_margin, sides.positive, weights[sides.rows]))
            for sides in all_sides
            if sides.walkover is None
        ]
        judge = class_judge(
            inputs.scorer, inputs.model, scheme, classes, truth, self.scorer_metadata
        )
        if len(problems) == len(all_sides):
            return problems, judge
        walkovers = np.array([sides.walkover for sides in all_sides], np.float64)

        def judge_with_walkovers(scores: Matrix) -> float:
            every = np.tile(walkovers, (len(scores), 1))
            every[:, np.isnan(walkovers)] = scores
            return judge(every)

        return problems, judge_with_walkovers


def _margin(positive: Mask, weights: Vector, C: float) -> DualProblem:
    if math.isinf(C):
        return formulations.hard_margin(positive)
    return formulations.soft_margin(positive, C * weights)


def _tube(targets: Vector, weights: Vector, epsilon: float, C: float) -> DualProblem:
    return formulations.epsilon_regression(targets, C * weights, epsilon)
