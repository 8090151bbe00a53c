"""When an exact kernel model would be too slow for a table, and the model that replaces it."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from widemargin.arrays import Array, Samples
from widemargin.compute.rows import as_rows
from widemargin.compute.sampling import spread_rows
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.landmark.machines import LandmarkSVC, LandmarkSVR
from widemargin.estimators.regressors import SVR
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout
from widemargin.tables.scaling import Scaler

USUAL_LANDMARKS = 1000
# Rows times support vectors times the cost of a kernel value, in multiply-adds. An exact fit of
# this size takes tens of seconds on a few cores, and tuning takes dozens of them.
_MOST_EXACT_WORK = 3e11
_LEAST_ROWS, _PILOT_ROWS = 50_000, 4000


def why_too_slow(X: Samples, y: Array, scaler: Scaler, *, has_classes: bool) -> str | None:
    """Judge from the support vectors of a sample, and never from the clock."""
    if len(y) <= _LEAST_ROWS:
        return None
    rows = spread_rows(0, len(y), len(y) / _PILOT_ROWS)
    features, targets, share = scaler.fit_transform(X[rows]), y[rows], 0.0
    if len(np.unique(targets)) > 1:
        pilot = SVC() if has_classes else SVR()
        pilot.fit(features, targets if has_classes else targets / targets.std())
        share = len(pilot.support_) / len(rows)
    layout = choose_layout(as_rows(features), np.arange(len(rows)), KernelFunction("rbf"))
    if share * len(y) ** 2 * layout.entry_cost <= _MOST_EXACT_WORK:
        return None
    return (
        f"an exact fit would be too slow on {len(y):,} rows, of which about {share:.0%} would be "
        "support vectors"
    )


def with_landmarks(exact: Any, landmarks: Any) -> Any:
    """Return an unfitted landmark model with the parameters of an SVC or SVR."""
    kind = LandmarkSVC if is_classifier(exact) else LandmarkSVR
    shared = set(kind._get_param_names()) - {"tol", "max_iter", "max_time"}
    return kind(landmarks, **{n: each for n, each in exact.get_params().items() if n in shared})
