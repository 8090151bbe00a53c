"""What the kernel classifiers share: classes, their weights, labels and probabilities."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if

from widemargin.arrays import Array, Indices, Mask, Matrix, Samples, Vector
from widemargin.cluster.collections import gathers_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.compute.threads import Workers
from widemargin.dual.problem import DualProblem
from widemargin.estimators.base import Job, KernelMachine, Outcome
from widemargin.estimators.kernel_validation import check_samples
from widemargin.estimators.labels import check_two_classes, encode_classes, weigh_classes
from widemargin.estimators.scoring import Classifier
from widemargin.estimators.validation import check_targets, check_weights
from widemargin.exceptions import NotSeparableError
from widemargin.training.calibration import Calibration
from widemargin.training.classification import Classification
from widemargin.training.folds import out_of_fold_scores
from widemargin.training.multiclass import Scheme, Standings, choose_scheme

PARAMETERS = (
    *("probability", "class_weight", "multi_class", "decision_function_shape"),
    *("break_ties", "random_state"),
)


def wants_probabilities(model: Any) -> bool:
    """Read `probability`, whose default in scikit-learn 1.9 is the string "deprecated"."""
    return getattr(model, "probability", False) not in (False, "deprecated")


def has_probabilities(model: "KernelClassifier") -> bool:
    if not wants_probabilities(model):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class KernelClassifier(Classifier, KernelMachine):
    """Base of SVC and NuSVC, which differ only in the problem that they pose."""

    def _formulate(self, positive: Mask, costs: Vector) -> DualProblem:
        raise NotImplementedError

    def _cost(self) -> float:
        """Return the bound on the coefficient of a row of weight one."""
        raise NotImplementedError

    def _check_feasible(self, totals: Vector) -> None:
        """Raise unless the classes, with these total sample weights, pose a problem."""
        check_two_classes(totals * self.class_weight_)

    def _explain_no_margin(self) -> str:
        raise NotImplementedError

    @property
    def _scheme(self) -> Scheme:
        return choose_scheme(self._multi_class, len(self.classes_))

    @gathers_dask
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their (n_samples, n_samples) kernel matrix.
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
            X = check_samples(self, X, reset=True)
            weights = check_weights(sample_weight, X)
            labels = self._learn_classes(check_targets(self, y, X), weights)
            job = self._prepare(X, labels.astype(np.float64), weights, workers)
            self._fit_problems(job, labels)
        return self

    def _learn_classes(self, y: Array, weights: Vector) -> Indices:
        self.classes_, labels = encode_classes(y)
        if self.multi_class == "ovr" and self.decision_function_shape == "ovo":
            raise ValueError(
                'multi_class="ovr" trains no pairs, so it has no scores for '
                'decision_function_shape="ovo". Change one of them.'
            )
        self._multi_class = self.multi_class
        totals = np.bincount(labels, weights).astype(np.float64)
        self.class_weight_ = weigh_classes(self.class_weight, self.classes_, totals)
        self._check_feasible(totals)
        return labels

    def _fit_problems(self, job: Job, sample_labels: Indices) -> None:
        labels = job.distinct.targets.astype(np.intp)
        class_weights = self.class_weight_[labels]
        unit_costs = np.where(class_weights > 0, self._cost(), 0.0) * class_weights
        whole = Classification(
            self._scheme, labels, unit_costs * job.distinct.weights, self._formulate
        )
        all_sides, tasks = whole.pose()
        try:
            results = iter(self._solve(job, tasks))
        except NotSeparableError:
            raise NotSeparableError(self._explain_no_margin()) from None
        outcomes = [
            Outcome.of(job, next(results), unit_costs)
            if sides.walkover is None
            else Outcome.constant(sides.walkover)
            for sides in all_sides
        ]
        self._keep(job.X, outcomes, sample_labels)
        self.n_iter_ = np.array([solution.n_iter for solution in self.solutions_])
        self._calibration = self._calibrate(job, whole) if wants_probabilities(self) else None

    def _calibrate(self, job: Job, whole: Classification) -> Calibration:
        counts = job.distinct.count_copies()
        held_out = out_of_fold_scores(whole, counts, job.kernel, job.settings, job.workers)
        if not (held_out.is_complete or self.fit_status_):
            warnings.warn(
                f"max_time={self.max_time} ran out while calibrating: the labels are final, but "
                "the probabilities are rough. Raise max_time.",
                ConvergenceWarning,
                stacklevel=5,
            )
        rows, shares = held_out.rows, held_out.shares
        labels = whole.labels[rows]
        return Calibration.fit(
            whole.scheme.standings(held_out.scores),
            labels,
            counts=shares * counts[rows],
            weights=shares * job.distinct.weights[rows] * self.class_weight_[labels],
            present=np.bincount(whole.labels, whole.costs > 0, whole.scheme.n_classes) > 0,
        )

    def _winners(self, standings: Standings) -> Indices:
        return np.asarray((standings.scores if self.break_ties else standings.votes).argmax(axis=1))

    def _choose(self, scores: Matrix) -> tuple[Indices, Vector]:
        if len(self.classes_) == 2:
            return (scores[:, 0] > 0).astype(np.intp), np.abs(scores[:, 0])
        standings = self._scheme.standings(scores)
        return self._winners(standings), np.maximum(standings.leads.max(axis=1), 0.0)

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return the class of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples; for kernel="precomputed", their kernel with the training samples.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The classes.
        """
        labels = self._in_batches(X, partial(self._decide, choose=self._choose))
        return np.asarray(self.classes_[labels])

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Return the scores of each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        scores : ndarray
            With two classes, one score for each sample, positive for `classes_[1]`.
            Otherwise a column for each class, or for each pair of classes if
            `decision_function_shape` is "ovo".
        """

        def compute(X: Samples, workers: Workers) -> Array:
            scores = self._scores(X, workers)
            if len(self.classes_) == 2:
                return scores[:, 0]
            by_class = self.decision_function_shape == "ovr"
            return self._scheme.standings(scores).scores if by_class else scores

        return np.ascontiguousarray(self._in_batches(X, compute))

    @available_if(has_probabilities)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Matrix:
        """Return the probability of each class. The predicted class always has the largest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """

        def compute(X: Samples, workers: Workers) -> Matrix:
            if self._calibration is None:
                raise NotFittedError(
                    "predict_proba is not available when fitted with probability=False"
                )
            standings = self._scheme.standings(self._scores(X, workers))
            return self._calibration.probabilities(standings, self._winners(standings))

        return np.ascontiguousarray(self._in_batches(X, compute))

    @available_if(has_probabilities)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Matrix:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))
