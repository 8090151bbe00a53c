"""How well a model did, beside the trivial baseline, as plain values that JSON can hold."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from widemargin.arrays import Array, Indices, Matrix, Samples, Vector
from widemargin.tables.target import MOST_CLASSES


class Outcome(NamedTuple):
    """Some rows' targets and predictions. Classes are positions in a list of labels."""

    truth: Array
    predicted: Array
    baseline: Array
    scores: Matrix  # a column for each class; for the second only, if there are two

    @classmethod
    def join(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def trivial_prediction(y: Array, *, has_classes: bool) -> Any:
    """Return the commonest class, or the mean."""
    if not has_classes:
        return float(y.mean())
    labels, counts = np.unique(y, return_counts=True)
    return labels.tolist()[counts.argmax()]


def judge(model: Any, X: Samples, y: Array, baseline: Any, labels: Sequence[Any] | None) -> Outcome:
    """Predict the features X. `labels` starts with the model's classes, and holds all of y's."""
    predicted = model.predict(X)
    if labels is None:
        return Outcome(y, predicted, np.full(len(y), baseline), np.empty((len(y), 0)))
    scores = model.decision_function(X).reshape(len(y), -1).astype(np.float32)
    trivial = np.full(len(y), list(labels).index(baseline), np.int16)
    return Outcome(_positions(labels, y), _positions(labels, predicted), trivial, scores)


def _positions(labels: Sequence[Any], y: Array) -> Indices:
    return np.asarray(pd.Index(labels, dtype=object).get_indexer(y.astype(object)), np.int32)


def evaluate(model: Any, chunks: Iterable[tuple[Samples, pd.Series]]) -> dict[str, Any]:
    """Score a TableSVM on pieces of features and targets. A few numbers are kept for each row."""
    outcomes, labels, n_unlabelled = [], None, 0
    for features, column in chunks:
        y, is_known = model.target_.read(column)
        n_unlabelled += int(np.count_nonzero(~is_known))
        if not is_known.any():
            continue
        if model.task_ == "classification":
            seen = [*(labels or model.classes_.tolist()), *pd.unique(y[is_known]).tolist()]
            labels = list(dict.fromkeys(seen))
            if len(labels) > 2 * MOST_CLASSES:
                raise ValueError(
                    f"the target {model.target_.name!r} holds other things than its classes."
                )
        features, y = features[is_known], y[is_known]
        outcomes.append(judge(model.estimator_, features, y, model.baseline_, labels))
    if not outcomes:
        raise ValueError(f"no row has a value for the target {model.target_.name!r}.")
    return summarise([Outcome.join(outcomes)], labels) | {"unlabelled_rows": n_unlabelled}


def summarise(parts: Sequence[Outcome], labels: Sequence[Any] | None) -> dict[str, Any]:
    """Score the parts together. Each is from one model, so AUC is averaged over them."""
    truth, predicted, baseline, _ = Outcome.join(parts)
    if labels is None:
        scores = _fit_of(truth, predicted)
        return {"rows": len(truth), **scores, "baseline": _fit_of(truth, baseline)}
    areas = [area for part in parts if (area := _area_under_curve(part)) is not None]
    counts = np.bincount(truth, minlength=len(labels))
    right = np.bincount(truth[truth == predicted], minlength=len(labels))
    confusion = np.zeros((len(labels), _count_classes(parts[0])), int)
    np.add.at(confusion, (truth, predicted), 1)
    return {
        "rows": len(truth),
        **_accuracy_of(truth, predicted),
        "auc": float(np.mean(areas)) if areas else None,
        "baseline": {**_accuracy_of(truth, baseline), "auc": 0.5 if areas else None},
        "classes": [
            {"label": label, "rows": int(count), "recall": float(hits / count) if count else None}
            for label, count, hits in zip(labels, counts, right, strict=True)
        ],
        "confusion": confusion.tolist(),
    }


def _count_classes(outcome: Outcome) -> int:
    return max(2, int(outcome.scores.shape[1]))


def _fit_of(truth: Vector, predicted: Vector) -> dict[str, float | None]:
    errors = predicted - truth
    squared = float(np.square(errors).mean())
    return {
        "r2": float(1 - squared / truth.var()) if np.ptp(truth) else None,
        "mae": float(np.abs(errors).mean()),
        "rmse": squared**0.5,
    }


def _accuracy_of(truth: Indices, predicted: Indices) -> dict[str, float]:
    counts, is_right = np.bincount(truth), truth == predicted
    recalls = np.bincount(truth, is_right)[counts > 0] / counts[counts > 0]
    return {"accuracy": float(is_right.mean()), "balanced_accuracy": float(recalls.mean())}


def _area_under_curve(outcome: Outcome) -> float | None:
    """Return the mean AUC of each class against the rest, or None if only one class is there."""
    first = _count_classes(outcome) - outcome.scores.shape[1]
    areas = [
        roc_auc_score(is_label, scores)
        for label, scores in enumerate(outcome.scores.T, first)
        if (is_label := outcome.truth == label).any() and not is_label.all()
    ]
    return float(np.mean(areas)) if areas else None
