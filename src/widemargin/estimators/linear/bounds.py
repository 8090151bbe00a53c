"""l1_min_c."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_X_y
from sklearn.utils._param_validation import StrOptions, validate_params

from widemargin.arrays import Samples, Vector
from widemargin.estimators.labels import encode_classes
from widemargin.estimators.linear.base import SHARED_CONSTRAINTS

# Minus each loss's slope at a margin of zero.
_PULLS = {"squared_hinge": 2.0, "log": 0.5, "log_loss": 0.5}
_ROUNDING = 1e-14  # the share of its terms' sizes that a sum may be off by


@validate_params(
    {
        "X": ["array-like", "sparse matrix"],
        "y": ["array-like"],
        "loss": [StrOptions(set(_PULLS))],
        **{name: SHARED_CONSTRAINTS[name] for name in ("fit_intercept", "intercept_scaling")},
    },
    prefer_skip_nested_validation=True,
)
def l1_min_c(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float | None = None,
) -> float:
    """Return the C above which an L1-penalised classifier has a weight that is not zero.

    It applies to LinearSVC and LinearClassifier, without class weights.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The samples.
    y : array-like of shape (n_samples,)
        Their classes.
    loss : {"squared_hinge", "log", "log_loss"}, default="squared_hinge"
        The model's loss. The last two are the same.
    fit_intercept : bool, default=True
        As in the model.
    intercept_scaling : float, default=None
        As in the model. If it is a number, the intercept counts as a weight.

    Returns
    -------
    C : float
        The bound.

    Examples
    --------
    >>> from widemargin import LinearSVC, l1_min_c
    >>> X, y = [[1], [6], [10], [14]], [0, 0, 1, 1]
    >>> C = l1_min_c(X, y)
    >>> [bool(LinearSVC(penalty="l1", C=k * C).fit(X, y).coef_.any()) for k in (0.99, 1.01)]
    [False, True]
    """
    X, targets = check_X_y(X, y, accept_sparse=["csr", "csc"])
    classes, labels = encode_classes(targets)
    largest = 0.0
    for label in range(len(classes) == 2, len(classes)):
        signs = np.where(labels == label, 1.0, -1.0)
        if fit_intercept and intercept_scaling is None:
            signs -= signs.mean()  # the best constant score takes this much of each pull
        intercept_force = abs(signs.sum()) * (intercept_scaling or 0.0) * fit_intercept
        largest = max(largest, _largest_force(X, signs), intercept_force)
    if not largest:
        raise ValueError(
            "Ill-posed l1_min_c calculation: no feature tells the classes apart, so the L1 "
            "penalty gives zero weights at any C."
        )
    return float(1 / (_PULLS[loss] * largest))


def _largest_force(X: Samples, signs: Vector) -> float:
    """Return the largest of |signs @ X| that is more than rounding, as on a constant column."""
    forces, sizes = np.abs(signs @ X), _ROUNDING * np.abs(signs)
    top = int(forces.argmax())
    if forces[top] <= (sizes @ abs(X[:, [top]]))[0]:
        forces[forces <= sizes @ abs(X)] = 0.0
    return float(forces.max())
