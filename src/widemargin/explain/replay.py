"""A model as it stood after each step of its fit."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from widemargin.arrays import Indices
from widemargin.explain.fitted import Rows

MOST_REPLAYED_ROWS = 1000
_MOST_STEPS = 10**6


def replay(svm: Any, rows: Rows, at_most: int) -> dict[int, Any]:
    """Return the model after each step, or after `at_most` of them, the early ones closest.

    Without a recorded history, the fit is run again and stopped after each of those steps. It is
    repeatable, so these are the solver's own.
    """
    if (history := getattr(svm, "history_", None)) is not None:
        return {
            step: _with_weights(svm, history.coef[step], history.intercept[step])
            for step in spaced(0, len(history.objective) - 1, at_most).tolist()
        }
    if not svm.solutions_:
        raise ValueError("This model was chosen by hand or compressed, so it took no steps.")
    if len(rows.index) > MOST_REPLAYED_ROWS:
        raise ValueError(
            f"The fit is replayed step by step, on at most {MOST_REPLAYED_ROWS:,} rows; got "
            f'{len(rows.index):,}. Fit a sample, or a LinearClassifier(solver="subgradient").'
        )
    quiet = {"warm_start": False, "verbose": False, "max_time": None, "probability": False}
    blank = clone(svm).set_params(**{k: v for k, v in quiet.items() if k in svm.get_params()})

    def after(n_steps: int) -> Any:
        return (
            clone(blank).set_params(max_iter=n_steps).fit(rows.features, rows.y, rows.sample_weight)
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        last = after(_MOST_STEPS if svm.max_iter < 0 else svm.max_iter)
        n_steps = int(np.max(last.n_iter_))
        earlier = spaced(min(1, n_steps), n_steps, at_most)[:-1].tolist()
        return {step: after(step) for step in earlier} | {n_steps: last}


def spaced(first: int, last: int, count: int) -> Indices:
    """Return up to `count` distinct steps. They are closer at first, where more happens."""
    count = min(count, last - first + 1)
    if count < 2:
        return np.array([last])
    spare = last - first + 1 - count
    return np.asarray(first + np.arange(count) + np.linspace(0, 1, count) ** 3 * spare, np.intp)


def _with_weights(svm: Any, coef: Any, intercept: Any) -> Any:
    model = svm.from_coefficients(coef, intercept, svm.classes_, loss=svm.loss)
    if hasattr(svm, "feature_names_in_"):
        model.feature_names_in_ = svm.feature_names_in_
    return model
