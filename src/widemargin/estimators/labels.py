"""A classifier's classes, and their weights."""

from typing import Any

import numpy as np
from sklearn.utils import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from widemargin.arrays import Array, Indices, Vector

_MOST_COUNTED = 4096


def encode_classes(y: Array) -> tuple[Array, Indices]:
    """Return the sorted classes, and each sample's position among them."""
    counted = _count_classes(y)
    # scikit-learn's check is slow. It passes whole numbers and text, and warns if most differ.
    if counted is None and y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes, labels = counted or _sort_classes(y)
    if 2 * len(classes) > len(y) and (counted or y.dtype.kind in "biuU"):
        check_classification_targets(y)
    if len(classes) < 2:
        raise ValueError(
            f"The number of classes has to be greater than one; got {len(classes)} class"
        )
    return classes, labels


def _count_classes(y: Array) -> tuple[Array, Indices] | None:
    """Encode a short range of whole numbers by counting, which is much faster than sorting."""
    if y.dtype.kind not in "iuf":
        return None
    least, most = float(y.min()), float(y.max())
    if not (most - least < _MOST_COUNTED and abs(least) < 2**31):
        return None
    offsets = y.astype(np.intp)
    if y.dtype.kind == "f" and (offsets != y).any():
        return None
    offsets -= int(least)
    is_present = np.bincount(offsets) > 0
    classes = (is_present.nonzero()[0] + int(least)).astype(y.dtype)
    return classes, offsets if len(classes) == len(is_present) else is_present.cumsum()[offsets] - 1


def _sort_classes(y: Array) -> tuple[Array, Indices]:
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def weigh_classes(class_weight: Any, classes: Array, totals: Vector) -> Vector:
    """Return the weight of each class, given the total of its sample weights."""
    if class_weight == "balanced":  # a class without weight is as good as absent
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(np.divide(share, totals, np.ones_like(totals), where=totals > 0))
    if not class_weight:
        return np.ones(len(totals))
    labels = classes.tolist()  # scikit-learn's own look-up would turn a label "1" into 1
    if class_weight.keys() <= set(labels):
        weights = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    else:
        weights = compute_class_weight(class_weight, classes=classes, y=classes)
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError(f"class_weight must be finite and not negative: {class_weight}")
    return np.asarray(weights)


def check_two_classes(totals: Vector) -> None:
    """Raise unless at least two classes have weight."""
    if np.count_nonzero(totals) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class. "
            "Give a positive sample weight and class weight to at least two classes."
        )


def find_labels(y: Array, classes: Any, known: Array | None) -> tuple[Array, Indices]:
    """For a batch: return the classes, given now or known before, and each sample's position."""
    check_classification_targets(y)
    if classes is None and known is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    given = known if classes is None else encode_classes(np.unique(classes))[0]
    assert given is not None
    if known is not None and not np.array_equal(np.sort(known), np.sort(given)):
        raise ValueError(f"classes={classes!r} is not the same as on the first call: {known!r}.")
    given = given if known is None else known
    if len(unknown := np.setdiff1d(y, given)):
        raise ValueError(f"y has labels that are not in classes={given!r}: {unknown!r}.")
    order = np.argsort(given)
    return given, order[np.searchsorted(given, y, sorter=order)]
