"""Two ways to score a fold at one C after another: from the solver, or from a whole model."""

import math
import time
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from widemargin.arrays import Indices
from widemargin.compute.threads import Workers
from widemargin.dual.settings import Settings
from widemargin.estimators.tuned_folds import Fold
from widemargin.kernels.seam import Kernel
from widemargin.kernels.stored import take
from widemargin.tuning.path import Path
from widemargin.tuning.trials import Trial, worst_status

_LEAST_TIME = 1e-6  # max_time must be positive


def with_preprocessor(preprocessor: Any, model: Any) -> Any:
    """Return what predicts from the samples as they were given."""
    if preprocessor is None:
        return model
    return Pipeline([("preprocessor", preprocessor), ("svm", model)])


def seconds_left(deadline: float) -> float | None:
    """Return the `max_time` that ends at a deadline."""
    return max(deadline - time.monotonic(), _LEAST_TIME) if deadline < math.inf else None


class SolverWalker:
    """Builds no model: the scorer needs only the held-out rows' scores."""

    def __init__(
        self, fold: Fold, rows: Indices, kernel: Kernel, epsilon: float | None, settings: Settings
    ) -> None:
        """The kernel's rows are these distinct rows, and then the held-out ones."""
        problems, self._judge = fold.pose(rows, epsilon)
        self._path = Path(kernel, len(rows), problems, settings.cache_bytes)
        self._settings, self._n_rows = settings, sum(len(each.rows) for each in problems)
        self._last: Trial | None = None

    def step(self, C: float, workers: Workers) -> Trial:
        if self._last and self._last.is_settled:
            return self._last._replace(fit_time=0.0, score_time=0.0, effort=0.0)
        began = time.perf_counter()
        solutions = self._path.advance(C, self._settings, workers)
        status, fitted = worst_status(each.status for each in solutions), time.perf_counter()
        if status == "max_time":
            return Trial(math.nan, status)
        score = self._judge(self._path.held_out_scores(self._settings.tol, workers))
        effort = sum(each.n_iter for each in solutions) / self._n_rows
        times = fitted - began, time.perf_counter() - fitted
        self._last = Trial(score, status, *times, effort, self._path.is_settled)
        return self._last


class ModelWalker:
    """Warm-starts a whole model, for a scorer that needs probabilities or is the user's code."""

    def __init__(
        self, fold: Fold, rows: Indices, parameters: dict[str, Any], settings: Settings
    ) -> None:
        inputs, (train, test) = fold.inputs, fold.split
        self._fold, self._n_rows = fold, len(rows)
        self._model = clone(inputs.model).set_params(
            **parameters, tol=settings.tol, max_iter=settings.max_iter, warm_start=True
        )
        y = inputs.targets if inputs.classes is None else inputs.classes[inputs.targets]
        self._y, self._weights, self._truth = y[train], inputs.weights[train], y[test]
        self._X = take(inputs.given_X, train) if fold.preprocessor is None else fold.X[: len(train)]
        self._held_X = take(inputs.given_X, test)
        if inputs.model.kernel == "precomputed":
            self._X, self._held_X = fold.X[np.ix_(train, train)], fold.X[np.ix_(test, train)]
        if len(rows) < len(fold.distinct):
            weights = np.zeros_like(fold.weights)
            weights[fold.distinct.samples[rows]] = fold.distinct.weights[rows]
            self._weights = weights[fold.train]

    def step(self, C: float, workers: Workers) -> Trial:
        fold, model, began = self._fold, self._model, time.perf_counter()
        model.set_params(C=C, max_time=seconds_left(workers.deadline))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(self._X, self._y, self._weights)
        status = worst_status(each.status for each in model.solutions_)
        fitted = time.perf_counter()
        if workers.is_out_of_time:
            return Trial(math.nan, "max_time")
        whole = with_preprocessor(fold.preprocessor, model)
        score = fold.inputs.scorer(whole, self._held_X, self._truth, **fold.scorer_metadata)
        effort = max(each.n_iter for each in model.solutions_) / self._n_rows
        return Trial(float(score), status, fitted - began, time.perf_counter() - fitted, effort)
