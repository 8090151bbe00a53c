"""A user's metric and class weights, as a search takes them."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer_names,
    make_scorer,
    precision_score,
    recall_score,
)

from widemargin.arrays import Array
from widemargin.tables.names import list_names
from widemargin.tables.target import Target

_REGRESSION = {
    "r2": "r2",
    "mae": "neg_mean_absolute_error",
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
}
_CLASSIFICATION = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "mcc": "matthews_corrcoef",
}
_OF_ONE_CLASS = {"f1": f1_score, "precision": precision_score, "recall": recall_score}
_ON_PROBABILITIES = "neg_log_loss", "neg_brier_score", "roc_auc_ov", "d2_log_loss", "d2_brier"


def _is_for_regression(name: str) -> bool:
    return name in ("r2", "explained_variance") or "error" in name or "deviance" in name


def choose_scoring(metric: Any, target: Target, y: Array) -> Any:
    """Take a short name, any of scikit-learn's, or a scorer."""
    if not isinstance(metric, str):
        return metric
    name = metric.strip().lower().replace("-", "_").replace(" ", "_")
    short = _REGRESSION if target.classes is None else _CLASSIFICATION
    if target.classes is not None:
        labels, counts = np.unique(y, return_counts=True)
        is_binary, rarer = len(labels) == 2, labels.tolist()[-1 - counts[::-1].argmin()]
        if name in _OF_ONE_CLASS:
            how = {"pos_label": rarer} if is_binary else {"average": "macro"}
            return make_scorer(_OF_ONE_CLASS[name], zero_division=0, **how)
        if name == "average_precision" and is_binary:
            method = "decision_function"
            return make_scorer(average_precision_score, response_method=method, pos_label=rarer)
        if name in ("auc", "roc_auc") and not is_binary:
            return "roc_auc_ovr"
    fitting = [
        each for each in get_scorer_names() if _is_for_regression(each) == (target.classes is None)
    ]
    if name in short or name in fitting:
        return short.get(name, name)
    usual = [*short, *(_OF_ONE_CLASS if target.classes is not None else ())]
    nearest = difflib.get_close_matches(name, [*usual, *fitting], n=1, cutoff=0.75)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of {', '.join(usual)}."
    raise ValueError(f"{metric!r} is not a metric for {target.task}. {hint}")


def needs_probabilities(scoring: Any) -> bool:
    return isinstance(scoring, str) and scoring.startswith(_ON_PROBABILITIES)


def choose_class_weight(class_weight: Any, target: Target) -> Any:
    """Key the weights by the classes, however the user spelt them."""
    if class_weight is None:
        return None
    if target.classes is None:
        raise ValueError(
            f"class weights need classes, but {target.name!r} is taken as a quantity. Leave "
            "them out, or give `task='classification'`."
        )
    if not isinstance(class_weight, Mapping):
        return class_weight
    classes = target.classes.tolist()
    labels = target.read(pd.Series(list(class_weight), dtype=object))[0].tolist()
    if unknown := [str(label) for label in labels if label not in classes]:
        known = list_names(list(map(str, classes)))
        raise ValueError(f"there is no class {unknown[0]!r} to weigh. The classes are {known}.")
    return dict.fromkeys(classes, 1.0) | dict(zip(labels, class_weight.values(), strict=True))
