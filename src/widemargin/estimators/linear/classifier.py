"""LinearClassifier: any loss with any penalty."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if

from widemargin.arrays import Matrix
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.estimators.labels import find_labels, weigh_classes
from widemargin.estimators.linear.base import POSITIVE, SHARED_CONSTRAINTS
from widemargin.estimators.linear.classifier_base import Classes, LinearClassifierBase, Objective
from widemargin.estimators.linear.docstrings import with_linear_docs
from widemargin.estimators.linear.history import record_descent
from widemargin.estimators.linear.partitions import refuse_dask
from widemargin.estimators.validation import CONSTRAINTS, check_matrix, check_targets, check_weights
from widemargin.linear.losses import CLASSIFICATION_LOSSES
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result
from widemargin.linear.subgradient import Schedule
from widemargin.training.linear import Batch
from widemargin.training.summary import Summary

_TIE_BREAK = 1e-14  # keeps the predicted class on top where probabilities round to one value
_NOT_NEGATIVE = Interval(Real, 0, None, closed="left")


def _has_probabilities(model: "LinearClassifier") -> bool:
    if model.loss != "log_loss":
        raise AttributeError(f'Probabilities need loss="log_loss", not {model.loss!r}.')
    return True


def _can_continue(model: "LinearClassifier") -> bool:
    if model.solver == "subgradient":
        raise AttributeError('partial_fit is not available with solver="subgradient".')
    if hasattr(model, "coef_") and not hasattr(model, "_summary"):
        raise AttributeError(
            "partial_fit cannot continue this model: it kept no rows, so all that it has learnt "
            "would be lost. Give a new model every batch by partial_fit, the first one too."
        )
    return True


@with_linear_docs
class LinearClassifier(LinearClassifierBase):
    """A linear score, a loss and a penalty, solved to the optimum.

    It minimises C * sum(loss) + penalty or, given `alpha`, mean(loss) + alpha * penalty. The
    two have the same optimum when C = 1 / (n_samples * alpha). With more than two classes,
    each is trained against the rest.

    Parameters
    ----------
    loss : str, default="hinge"
        The cost of a margin m = y * f(x), where y is -1 or 1:

        - "hinge": max(0, 1 - m), the support vector machine.
        - "squared_hinge": its square.
        - "modified_huber": the same down to m = -1, and then -4 m.
        - "log_loss": log(1 + exp(-m)), logistic regression. It gives `predict_proba`.
        - "squared_error": (1 - m)^2 / 2.
    penalty : {"l2", "l1", "elasticnet"} or None, default="l2"
        |w|^2 / 2, |w|_1, or their mixture. An L1 term makes some weights exactly zero.
    C : float, default=None
        The cost of each unit of loss. It is 1 if neither it nor `alpha` is given.
    alpha : float, default=None
        The strength of the penalty, in place of C. Samples count by their weights.
    l1_ratio : float, default=0.15
        The share of L1 in "elasticnet".
    solver : {"auto", "subgradient"}, default="auto"
        "auto" chooses an exact method from the data's shape. "subgradient" is plain
        full-batch descent, for learning from: it takes `max_iter` steps, and fills `history_`.
    learning_rate : float, default=None
        What "subgradient" multiplies the gradient by. None is a rate that cannot diverge.
    decay : float, default=0.0
        The rate of step t, counted from 0, is learning_rate / (1 + decay * t).
    initial_coef, initial_intercept : array-like, default=None
        Where "subgradient" starts, in the shapes of `coef_` and `intercept_`. None is zero.
    {intercept_parameters}
    {class_weight}
    {solver_parameters}

    Attributes
    ----------
    {classifier_attributes}
    history_ : Bunch
        Only for "subgradient": the arrays `coef`, `intercept`, `objective` and `margin`
        (2 / |w|), with a row for the start and one for each step. With more than two
        classes, their second axis is the class.
    {attributes}

    Examples
    --------
    >>> from widemargin import LinearClassifier
    >>> X, y = [[1, 3], [6, 2], [10, 2], [14, 3]], [0, 0, 1, 1]
    >>> LinearClassifier(loss="hinge", penalty="l1").fit(X, y).coef_
    array([[0.5, 0. ]])
    >>> model = LinearClassifier(solver="subgradient", learning_rate=0.01, max_iter=2).fit(X, y)
    >>> model.history_.objective.round(2)
    array([4.  , 3.2 , 2.54])
    """

    _parameter_constraints = {  # noqa: RUF012
        **SHARED_CONSTRAINTS,
        "loss": [StrOptions(set(CLASSIFICATION_LOSSES))],
        "penalty": [StrOptions({"l2", "l1", "elasticnet"}), None],
        "C": [POSITIVE, None],
        "alpha": [_NOT_NEGATIVE, None],
        "l1_ratio": [Interval(Real, 0, 1, closed="both")],
        "solver": [StrOptions({"auto", "subgradient"})],
        "learning_rate": [POSITIVE, None],
        "decay": [_NOT_NEGATIVE],
        "initial_coef": ["array-like", None],
        "initial_intercept": ["array-like", Real, None],
        "class_weight": CONSTRAINTS["class_weight"],
    }

    def __init__(
        self,
        loss: str = "hinge",
        penalty: str | None = "l2",
        *,
        C: float | None = None,
        alpha: float | None = None,
        l1_ratio: float = 0.15,
        solver: str = "auto",
        learning_rate: float | None = None,
        decay: float = 0.0,
        initial_coef: ArrayLike | None = None,
        initial_intercept: ArrayLike | None = None,
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int = 1000,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
        verbose: bool | int = 0,
    ) -> None:
        self._set_parameters(locals())

    @classmethod
    def from_coefficients(
        cls,
        coef: ArrayLike,
        intercept: ArrayLike = 0.0,
        classes: ArrayLike | None = None,
        **parameters: Any,
    ) -> Self:
        """Return a model whose weights are chosen by hand.

        Parameters
        ----------
        coef : array-like of shape (n_features,) or (n_classes, n_features)
            The weights of one score, which is positive for the second class, or of several.
        intercept : float or array-like of shape (n_classes,), default=0.0
            The constant term of each score.
        classes : array-like of shape (n_classes,), default=None
            The labels. None is 0, 1 and so on.
        **parameters
            Any of the class's own, such as `loss`.

        Returns
        -------
        model : LinearClassifier
            It predicts as if it had been fitted. Its `solutions_` is empty.

        Examples
        --------
        >>> line = LinearClassifier.from_coefficients([0.5], -4, classes=["no", "yes"])
        >>> line.predict([[7], [9]]).tolist(), line.margin_
        (['no', 'yes'], array([4.]))
        """
        model = cls(**parameters)
        model._validate_params()
        n_scores, model.n_features_in_ = np.atleast_2d(coef).shape[:2]
        weights = _check_weights(coef, intercept, (n_scores, model.n_features_in_))
        n_classes = max(2, n_scores)
        model.classes_ = np.arange(n_classes) if classes is None else np.asarray(classes)
        if model.classes_.shape != (n_classes,) or len(np.unique(model.classes_)) < n_classes:
            raise ValueError(
                f"{n_scores} row(s) of coef need {n_classes} distinct classes; got {classes!r}."
            )
        if n_scores == 2:  # two classes have one score
            weights = weights[1:] - weights[:1]
        model._set_coefficients(weights[:, :-1], weights[:, -1])
        model.solutions_, model.n_iter_ = [], 0
        return model

    def _objective(self, total_weight: float) -> Objective:
        if self.C is not None and self.alpha is not None:
            raise ValueError(
                f"Give C or alpha, not both: got C={self.C} and alpha={self.alpha}. They set "
                "the same thing, with C = 1 / (n_samples * alpha)."
            )
        cost, strength = (
            (self.C or 1.0, 1.0) if self.alpha is None else (1 / total_weight, self.alpha)
        )
        strength *= self.penalty is not None
        share = self.l1_ratio if self.penalty == "elasticnet" else float(self.penalty == "l1")
        penalty = Penalty(
            float(strength * share), float(strength * (1 - share)), int(self._spares_intercept)
        )
        return Objective(cost, CLASSIFICATION_LOSSES[self.loss], penalty)

    def _advice(self) -> dict[str, str]:
        advice = super()._advice()
        if self.solver == "subgradient":  # it was asked for that many steps
            del advice["max_iter"]
        return advice

    def _forget(self) -> None:
        for name in ("history_", "_summary"):
            self.__dict__.pop(name, None)

    def _prepare_for_sums(self) -> None:
        if self.solver == "subgradient":
            raise refuse_dask('solver="subgradient"', '"auto"')
        self._forget()

    def _fit_classes(self, batch: Batch, classes: Classes, objective: Objective) -> None:
        self._forget()
        if self.solver == "subgradient":
            return self._descend(batch, classes, objective)
        return super()._fit_classes(batch, classes, objective)

    def _descend(self, batch: Batch, classes: Classes, objective: Objective) -> None:
        shape = classes.n_problems, self.n_features_in_
        coef = np.zeros(shape) if self.initial_coef is None else self.initial_coef
        intercept = 0.0 if self.initial_intercept is None else self.initial_intercept
        first = _check_weights(coef, intercept, shape, prefix="initial_")
        first[:, -1] /= self._bias or np.inf
        for weights, start in zip(first, self._earlier(*shape), strict=True):
            if start:
                weights[:] = start.weights
        schedule = Schedule(self.learning_rate, self.decay)
        results, self.history_ = record_descent(
            batch, classes, objective, first, schedule, self._gap
        )
        self._keep(results)

    @available_if(_can_continue)
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch, in bounded memory. One pass over the data is enough.

        The model keeps up to 20,000 rows or 8 million values. Until then it equals `fit` on
        all the batches. Beyond that, it keeps mostly rows near the margin, and the gradient of
        the others. `fit` keeps no rows, so a model that it made has no `partial_fit`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,)
            Its classes.
        classes : array-like of shape (n_classes,), default=None
            Every class that any batch will have. The first call needs it.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            is_first = not hasattr(self, "coef_")
            X = check_matrix(self, X, reset=is_first)
            self.classes_, labels = find_labels(
                check_targets(self, y, X), classes, getattr(self, "classes_", None)
            )
            n_problems = 1 if len(self.classes_) == 2 else len(self.classes_)
            starts = [None] * n_problems if is_first else self._as_starts(n_problems, X.shape[1])
            summary = getattr(self, "_summary", None) or Summary.empty(X, n_problems)
            summary = summary.joined(X, labels, check_weights(sample_weight, X))
            totals = np.bincount(summary.labels, summary.weights, len(self.classes_))
            class_weights = weigh_classes(self.class_weight, self.classes_, totals.astype(float))
            seen = Classes(summary.labels, summary.weights, class_weights)
            objective, solved = self._objective(summary.total_weight), []

            def solve(index: int, problem: LinearProblem, run: Run) -> Result:
                problem = summary.completed(index, problem, objective.cost)
                result = self._solve(problem, run, starts[index], keep_duals=True)
                solved.append((index, problem, result))
                return result

            with self._batch(summary.X, summary.weights, workers) as batch:
                self._keep(self._each_class(batch, seen, objective, solve))
            self._summary: Summary = summary.thinned(solved, objective.cost)
        return self

    @available_if(_has_probabilities)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Matrix:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        scores = self._scores(X)
        scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        logs, winners = log_softmax(log_expit(scores), axis=1), scores.argmax(axis=1)
        tied = np.flatnonzero(logs.argmax(axis=1) != winners)  # where sigmoids round to one value
        logs[tied, winners[tied]] += _TIE_BREAK
        return np.asarray(logs)

    @available_if(_has_probabilities)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Matrix:
        """Return the sigmoid of each class's score, scaled to sum to one. Only for the log loss.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        self._check_fitted()
        if len(self.classes_) > 2:
            return np.asarray(np.exp(self.predict_log_proba(X)))
        scores = self._scores(X)[:, 0]  # two sigmoids add up to one as they are
        probabilities = np.empty((len(scores), 2))
        probabilities[:, 0], probabilities[:, 1] = expit(-scores), expit(scores)
        probabilities[(scores > 0) & (scores < _TIE_BREAK), 1] += _TIE_BREAK
        return probabilities


def _check_weights(coef: Any, intercept: Any, shape: tuple[int, int], prefix: str = "") -> Matrix:
    """Return a row for each score: its weights, and then its intercept."""
    coef = check_array(np.atleast_2d(coef), dtype=np.float64, input_name=f"{prefix}coef")
    intercept = check_array(np.ravel(intercept), ensure_2d=False, input_name=f"{prefix}intercept")
    if coef.shape != shape or len(intercept) not in (1, shape[0]):
        raise ValueError(
            f"{prefix}coef must have the shape {shape} and {prefix}intercept {shape[0]} value(s); "
            f"got {coef.shape} and {len(intercept)}."
        )
    return np.column_stack([coef, np.broadcast_to(intercept, shape[0])])
