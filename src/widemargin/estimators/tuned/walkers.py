"""Two ways to score a fold at one C after another: from the solver, or from a whole model."""

import math
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from widemargin.arrays import Indices
from widemargin.compute.threads import Workers
from widemargin.dual.settings import Settings
from widemargin.estimators.tuned.folds import Fold
from widemargin.estimators.tuned.scoring import Judge
from widemargin.exceptions import NotSeparableError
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

    def __init__(self, path: Path, judge: Judge, n_rows: int) -> None:
        """`n_rows` is the total over the path's problems."""
        self._path, self._judge, self._n_rows = path, judge, n_rows
        self._last: Trial | None = None

    def step(self, Cs: Sequence[float], workers: Workers) -> Trial:
        if self._last and self._last.is_settled:
            return self._last._replace(fit_time=0.0, score_time=0.0, effort=0.0)
        began = time.perf_counter()
        try:
            status, n_steps = self._path.advance(Cs, workers)
        except NotSeparableError:
            raise NotSeparableError("No margin separates the classes. Use a finite C.") from None
        fitted = time.perf_counter()
        if status == "max_time":
            return Trial(math.nan, status)
        score = self._judge(self._path.held_out_scores(workers))
        effort = n_steps / self._n_rows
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
        self._y, self._weights, self._truth = inputs.y[train], inputs.weights[train], inputs.y[test]
        self._X, self._held_X = take(inputs.given_X, train), take(inputs.given_X, test)
        if fold.preprocessor is not None:
            self._X = fold.X[: len(train)] if fold.training_table is None else fold.training_table
        if inputs.model.kernel == "precomputed":
            self._X, self._held_X = fold.X[np.ix_(train, train)], fold.X[np.ix_(test, train)]
        if len(rows) < len(fold.distinct):
            weights = np.zeros_like(fold.weights)
            weights[fold.distinct.samples[rows]] = fold.distinct.weights[rows]
            self._weights = weights[fold.train]

    def step(self, Cs: Sequence[float], workers: Workers) -> Trial:
        fold, model, began = self._fold, self._model, time.perf_counter()
        model.set_params(C=Cs[0], max_time=seconds_left(workers.deadline))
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
