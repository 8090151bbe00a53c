"""Scores a fold from the solver's held-out values, without building a model."""

import difflib
import threading
from collections.abc import Callable, Iterable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names
from sklearn.metrics._scorer import _Scorer

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.training.multiclass import choose_scheme

# Gives a fold's score, from its problems' scores on some of the held-out rows at a time.
Judge = Callable[[Iterable[Matrix]], float]

# Metrics change the process's warning filters as they work, which threads must not do at once.
_ONE_METRIC_AT_A_TIME = threading.Lock()


def find_scorer(scoring: Any, model: BaseEstimator) -> Any:
    """Return the scorer. The default is accuracy, or R² for a regressor."""
    if scoring is None:
        return get_scorer("accuracy" if is_classifier(model) else "r2")
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        typed, names = scoring.lower(), get_scorer_names()
        longer = sorted((name for name in names if typed in name), key=len)
        nearest = longer or difflib.get_close_matches(typed, names, n=1)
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


class _Echo(BaseEstimator):
    """Stands in for a fitted model. It is given its own response in place of X."""

    classes_: Array

    def predict(self, X: Array) -> Array:
        return X

    def decision_function(self, X: Array) -> Array:
        return X


class _EchoClassifier(ClassifierMixin, _Echo):
    pass


class _EchoRegressor(RegressorMixin, _Echo):
    pass


def _apply(scorer: Any, echo: _Echo, response: Array, y: Array, metadata: Any) -> float:
    with _ONE_METRIC_AT_A_TIME:
        return float(scorer(echo, response, y, **metadata))


def class_judge(
    scorer: Any, model: Any, classes: Array, walkovers: Vector, labels: Indices, metadata: Any
) -> Judge:
    """`walkovers` is each problem's constant score, or NaN for those that are solved."""
    scheme, is_solved = choose_scheme(model.multi_class, len(classes)), np.isnan(walkovers)
    wants_labels = method_read_by(scorer, model) == "predict"
    is_accuracy = (scorer._score_func, scorer._sign, scorer._kwargs) == (accuracy_score, 1, {})
    echo = _EchoClassifier()
    echo.classes_ = classes

    def respond(scores: Matrix) -> Array:
        if len(classes) == 2:
            return (scores[:, 0] > 0).astype(np.intp) if wants_labels else scores[:, 0]
        if not is_solved.all():
            solved, scores = scores, np.tile(walkovers, (len(scores), 1))
            scores[:, is_solved] = solved
        if wants_labels:
            return np.asarray(model._winners(scheme.standings(scores)))
        return scheme.standings(scores).scores if model.decision_function_shape == "ovr" else scores

    def judge(pieces: Iterable[Matrix]) -> float:
        response = np.concatenate([respond(scores) for scores in pieces])
        if is_accuracy and wants_labels:  # the metric's checks take longer than a small solve
            return float(np.average(response == labels, weights=metadata.get("sample_weight")))
        response = classes[response] if wants_labels else response
        return _apply(scorer, echo, response, classes[labels], metadata)

    return judge


def regression_judge(scorer: Any, targets: Vector, metadata: Any) -> Judge:
    def judge(pieces: Iterable[Matrix]) -> float:
        predictions = np.concatenate(list(pieces))[:, 0]
        return _apply(scorer, _EchoRegressor(), predictions, targets, metadata)

    return judge
