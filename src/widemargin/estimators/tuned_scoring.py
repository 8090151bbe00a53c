"""Scores a fold from the solver's held-out values, without building a model."""

import difflib
import threading
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.metrics._scorer import _Scorer

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.training.multiclass import Scheme

# Metrics change the process's warning filters as they work, which threads must not do at once.
_ONE_METRIC_AT_A_TIME = threading.Lock()


def find_scorer(scoring: Any, model: BaseEstimator) -> Any:
    """Return the scorer. The default is accuracy, or R² for a regressor."""
    if scoring is None:
        return get_scorer("accuracy" if is_classifier(model) else "r2")
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        nearest = difflib.get_close_matches(scoring.lower(), get_scorer_names(), n=1)
        hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise ValueError(
            f"scoring={scoring!r} is not a known scorer. {hint}Use one of "
            "sklearn.metrics.get_scorer_names(), or a scorer from make_scorer."
        )
    module = getattr(scoring, "__module__", "") or ""
    if module.startswith("sklearn.metrics.") and module != _Scorer.__module__:
        raise ValueError(
            f"scoring={scoring!r} is a metric, not a scorer. Wrap it in "
            "sklearn.metrics.make_scorer."
        )
    return get_scorer(scoring)


def takes_weights(scorer: Any) -> bool:
    if isinstance(scorer, _Scorer):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


def method_read_by(scorer: Any, model: BaseEstimator) -> str | None:
    """Return the model's one method that the scorer calls, or None if it may call any."""
    if type(scorer) is not _Scorer:
        return None
    methods = np.atleast_1d(scorer._response_method).tolist()
    for method in methods:
        if hasattr(model, method):
            return str(method)
    remedy = "Pass probability=True, or choose" if is_classifier(model) else "Choose"
    raise ValueError(f"{scorer} needs {' or '.join(methods)}. {remedy} another scoring.")


class _Classifier(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted SVC. Its X is the score of each problem on each row."""

    def __init__(self, model: Any, scheme: Scheme, classes_: Array) -> None:
        self.model, self.scheme, self.classes_ = model, scheme, classes_

    def labels(self, X: Matrix) -> Indices:
        if len(self.classes_) == 2:
            return (X[:, 0] > 0).astype(np.intp)
        return np.asarray(self.model._winners(self.scheme.standings(X)))

    def predict(self, X: Matrix) -> Array:
        return np.asarray(self.classes_[self.labels(X)])

    def decision_function(self, X: Matrix) -> Array:
        if len(self.classes_) == 2:
            return X[:, 0]
        by_class = self.model.decision_function_shape == "ovr"
        return self.scheme.standings(X).scores if by_class else X


class _Regressor(RegressorMixin, BaseEstimator):
    """Stands in for a fitted SVR. Its X is the predictions."""

    def predict(self, X: Matrix) -> Vector:
        return X[:, 0]


def _call(scorer: Any, stand_in: Any, y: Array, metadata: Any) -> Callable[[Matrix], float]:
    def score(values: Matrix) -> float:
        with _ONE_METRIC_AT_A_TIME:
            return float(scorer(stand_in, values, y, **metadata))

    return score


def class_judge(
    scorer: Any, model: Any, scheme: Scheme, classes: Array, labels: Indices, metadata: Any
) -> Callable[[Matrix], float]:
    """Return the function from the problems' held-out scores to the fold's score."""
    stand_in = _Classifier(model, scheme, classes)
    if repr(scorer) != repr(get_scorer("accuracy")):
        return _call(scorer, stand_in, classes[labels], metadata)
    # The metric's checks of its input would take longer than a small solve.
    weights = metadata.get("sample_weight")
    return lambda values: float(np.average(stand_in.labels(values) == labels, weights=weights))


def regression_judge(scorer: Any, targets: Vector, metadata: Any) -> Callable[[Matrix], float]:
    """Return the function from the held-out predictions to the fold's score."""
    return _call(scorer, _Regressor(), targets, metadata)
