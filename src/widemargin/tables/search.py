"""Choosing a table's model, and testing the whole procedure on rows that it has not seen."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from widemargin.arrays import Array, Indices, Samples
from widemargin.compute.sampling import spread_rows
from widemargin.estimators.tuned import SVCCV, SVRCV
from widemargin.estimators.tuned.walkers import seconds_left
from widemargin.tables.choices import choose_class_weight, choose_scoring, needs_probabilities
from widemargin.tables.columns import Column
from widemargin.tables.folds import N_FOLDS, find_copies, make_folds
from widemargin.tables.large import USUAL_LANDMARKS, why_too_slow, with_landmarks
from widemargin.tables.matrix import of_kind, part_names
from widemargin.tables.scaling import Scaler
from widemargin.tables.scores import judge, summarise, trivial_prediction
from widemargin.tables.target import Target
from widemargin.training.progress import share_bar
from widemargin.tuning.splits import Split

# Folds are held out in turn until this many rows have been, since fewer give a noisy score.
_ENOUGH_HELD_OUT = 500
# A landmark model takes the parameters of an exact one on this many rows, or ten a landmark.
_LEAST_TUNED_ROWS = 10_000
_REFIT_SHARE = 0.3  # of the time, for the last fit and its calibration


def _choose_kernels(columns: Sequence[Column], n_rows: int) -> tuple[list[str], str]:
    """Return the kernels worth tuning, and why."""
    used = [column for column in columns if column.is_used]
    texts = of_kind(used, "text")
    n_features = sum(len(part_names(column)) for column in used if column.kind != "text")
    if len(texts) == len(used):
        return ["linear"], "a linear model suits text"
    if n_features >= max(n_rows, 100):
        return ["linear"], "there are more features than rows"
    if texts or n_features > 1000 or n_rows < 100:
        return ["linear", "rbf"], "it did better of linear and RBF in cross-validation"
    return ["rbf"], "there are rows enough to learn a curved fit"


@dataclass(frozen=True)
class Result:
    scaler: Scaler
    model: Any
    search: Any  # whose best parameters the model has
    scores: dict[str, Any]


class Procedure:
    """Tunes on some rows and tests on the others; then fits a model to all of them."""

    def __init__(
        self, options: Any, columns: Sequence[Column], target: Target, X: Samples, y: Array
    ) -> None:
        """`options` has the parameters of a TableSVM."""
        self._options, self._X, self._y = options, X, y
        self._has_classes = target.classes is not None
        self._labels = None if target.classes is None else target.classes.tolist()
        self._kernels, self.kernel_reason = [options.kernel], "as asked"
        if options.kernel == "auto" and options.gamma is not None:
            self._kernels, self.kernel_reason = ["rbf"], "gamma was given"
        elif options.kernel == "auto":
            self._kernels, self.kernel_reason = _choose_kernels(columns, len(y))

        scaler, scoring = Scaler.of(columns), choose_scoring(options.metric, target, y)
        class_weight = choose_class_weight(options.class_weight, target)
        self._search: Any = (
            SVRCV(tol=1e-3 * float(y.std()))
            if target.classes is None
            else SVCCV(class_weight=class_weight, probability=needs_probabilities(scoring))
        )
        fixed = {"Cs": options.C, "gammas": options.gamma}
        self._search.set_params(
            scoring=scoring,
            preprocessor=scaler,
            n_jobs=options.n_jobs,
            **{name: [value] for name, value in fixed.items() if value is not None},
        )
        self._groups = find_copies(X, scaler)
        self.n_copies = len(y) - int(self._groups.max()) - 1
        self.landmarks_reason, self._n_landmarks = None, 0
        if options.landmarks != "auto":
            self.landmarks_reason, self._n_landmarks = "as asked", options.landmarks
        elif self._kernels[-1] not in ("linear", "sigmoid"):
            self.landmarks_reason = why_too_slow(X, y, clone(scaler), has_classes=self._has_classes)
            self._n_landmarks = USUAL_LANDMARKS if self.landmarks_reason else 0
        if self._n_landmarks and options.kernel == "sigmoid":
            raise ValueError(
                "Landmarks cannot stand in for the sigmoid kernel. Give `kernel='rbf'`."
            )

    def run(self, seconds: float) -> Result:
        began, everything = time.monotonic(), np.arange(len(self._y))
        splits = self._folds(everything)
        sizes = np.cumsum([len(test) for _, test in splits])
        splits = splits[: 1 + sizes.searchsorted(_ENOUGH_HELD_OUT)]
        # A small table is quick to tune, and worth tuning again on all of its rows.
        is_small, verbose = len(splits) > 1, bool(self._options.verbose)
        parts = [*splits, (everything, everything[:0])] if is_small else splits
        tuned_by, outcomes = began + (1 - _REFIT_SHARE) * seconds, []
        with share_bar("Tuning", shown=verbose and is_small) as advance:
            for done, (train, test) in enumerate(parts):
                search = self._tune(train, tuned_by, len(parts) - done, verbose and not is_small)
                if len(test):
                    scaler, model = search.best_estimator_
                    if self._n_landmarks:
                        scaler, model = self._unfitted(search)
                        model.set_params(
                            max_time=seconds_left(tuned_by + _REFIT_SHARE * seconds / 2),
                            verbose=verbose and not is_small,
                        )
                        model.fit(scaler.fit_transform(self._X[train]), self._y[train])
                    baseline = trivial_prediction(self._y[train], has_classes=self._has_classes)
                    features = scaler.transform(self._X[test])
                    outcomes.append(judge(model, features, self._y[test], baseline, self._labels))
                advance(1 / len(parts) if len(test) else 1.0)
        scaler, model = self._unfitted(search)
        if self._has_classes:
            model.set_params(probability=True)
        limit = max(seconds_left(began + seconds) or 0, _REFIT_SHARE * seconds)
        model.set_params(
            max_time=limit if limit < math.inf else None, verbose=verbose and not is_small
        )
        model.fit(scaler.fit_transform(self._X), self._y).set_params(max_time=None, verbose=False)
        return Result(scaler, model, search, summarise(outcomes, self._labels))

    def _unfitted(self, search: Any) -> tuple[Scaler, Any]:
        scaler, model = clone(search.best_estimator_)
        if self._n_landmarks and search.kernel != "linear":
            model = with_landmarks(model, self._n_landmarks)
        return scaler, model

    def _thinned(self, rows: Indices) -> Indices:
        """Return the rows to tune on. Every class keeps a few."""
        most = max(_LEAST_TUNED_ROWS, 10 * self._n_landmarks)
        if not self._n_landmarks or len(rows) <= most:
            return rows
        kept = spread_rows(0, len(rows), len(rows) / most)
        if self._has_classes:
            kept = np.union1d(
                kept, pd.Series(self._y[rows]).groupby(self._y[rows]).head(N_FOLDS).index
            )
        return rows[kept]

    def _folds(self, rows: Indices) -> list[Split]:
        seed = self._options.random_state
        return make_folds(self._y[rows], self._groups[rows], seed, has_classes=self._has_classes)

    def _tune(self, rows: Indices, deadline: float, n_left: int, verbose: bool) -> Any:
        """Return the best kernel's search. It may use its share of the time until `deadline`."""
        rows = self._thinned(rows)
        X, y, folds, searches = self._X[rows], self._y[rows], self._folds(rows), []
        for done, kernel in enumerate(self._kernels):
            seconds = seconds_left(deadline)
            share = seconds and seconds / (n_left * len(self._kernels) - done)
            search = clone(self._search).set_params(kernel=kernel, cv=folds, max_time=share)
            searches.append(search.set_params(verbose=verbose).fit(X, y))
        return max(searches, key=lambda each: np.nan_to_num(each.best_score_, nan=-np.inf))
