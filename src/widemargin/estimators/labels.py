"""A classifier's classes, and their weights."""

from typing import Any

import numpy as np
from sklearn.utils import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from widemargin.arrays import Array, Indices, Vector


def encode_classes(y: Array) -> tuple[Array, Indices]:
    """Return the sorted classes, and each sample's position among them."""
    if y.dtype.kind not in "biu" or len(y) < 1000:  # slow, and integers always pass
        check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"The number of classes has to be greater than one; got {len(classes)} class"
        )
    return classes, labels


def weigh_classes(class_weight: Any, classes: Array, totals: Vector) -> Vector:
    """Return the weight of each class, given the total of its sample weights."""
    if class_weight == "balanced":  # a class without weight is as good as absent
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(np.divide(share, totals, np.ones_like(totals), where=totals > 0))
    if not class_weight:
        return np.ones(len(totals))
    weights = compute_class_weight(class_weight, classes=classes, y=classes)
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError(f"class_weight must be finite and not negative: {class_weight}")
    return np.asarray(weights)
