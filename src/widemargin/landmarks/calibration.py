"""Probabilities for a landmark classifier, from scores of rows that their model did not see."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Matrix, Vector
from widemargin.compute.sampling import spread_rows
from widemargin.compute.threads import Workers
from widemargin.kernels.expansion import TiledExpansion
from widemargin.landmarks.similarities import Similarities
from widemargin.landmarks.training import Fitted, Training
from widemargin.linear.summed import Parts
from widemargin.training.calibration import Calibration
from widemargin.training.folds import out_of_fold_scores
from widemargin.training.partitions import Dataset, Partition

_LEAST_THINNING, _MOST_HELD_ROWS, _MOST_HELD_SCORES = 4, 20_000, 2**22
# With this many rows for each landmark, a model scores its own rows as it would new ones.
_AMPLE_ROWS = 100
_TOLERANCE = 0.1


@dataclass(frozen=True)
class _Scored:
    scores: Matrix
    labels: Array
    weights: Vector

    def __add__(self, other: "_Scored") -> "_Scored":
        return _Scored(*map(np.concatenate, zip(*map(_fields, (self, other)), strict=True)))


def _fields(scored: _Scored) -> tuple[Array, ...]:
    return scored.scores, scored.labels, scored.weights


@dataclass
class _Without:
    """A data set in which one row in every `thinning` has no weight."""

    rows: Dataset
    thinning: float
    n_rows: int
    n_features: int

    def total(self, function: Any, workers: Workers) -> Any:
        return self.rows.total(partial(_on_the_rest, function, self.thinning), workers)

    def open(self, make: Any, workers: Workers) -> Parts:
        return self.rows.open(partial(_on_the_rest, make, self.thinning), workers)


def _on_the_rest(function: Any, thinning: float, partition: Partition, *arguments: Any) -> Any:
    weights = partition.weights.copy()
    weights[spread_rows(partition.first, len(partition), thinning)] = 0.0
    return function(replace(partition, weights=weights), *arguments)


def _score(
    similarities: Similarities,
    coef: Matrix,
    thinning: float,
    partition: Partition,
    workers: Workers,
) -> _Scored:
    rows = spread_rows(partition.first, len(partition), thinning)
    scores = np.empty((0, coef.shape[1]))
    if len(rows):
        weights = sparse.csr_array(coef)
        expansion = TiledExpansion(similarities.function, similarities.landmarks, weights)
        scores = expansion.evaluate(partition.X[rows], workers)
    return _Scored(scores, partition.targets[rows], partition.weights[rows])


def calibrate(training: Training, fitted: Fitted) -> Calibration:
    """Use folds if the rows are few, and otherwise one model without some of them."""
    lesson = training.lesson
    assert lesson.scheme is not None
    if training.coordinates:
        distinct, _, kernel, settings = training.coordinates
        whole = lesson.classification(distinct.targets, distinct.weights)
        copies = distinct.count_copies()
        rows, shares, scores, *_ = out_of_fold_scores(
            whole, copies, kernel, settings, training.workers
        )
        labels = whole.labels[rows]
        counts = shares * copies[rows]
        weights = shares * whole.costs[rows]
    else:
        scores, labels, weights = _fields(_held_out(training, fitted))
        weights = weights * lesson.costs[labels]
        scores, labels, weights = scores[weights > 0], labels[weights > 0], weights[weights > 0]
        labels, counts = labels.astype(np.intp), np.ones(len(labels))
    present = lesson.totals * lesson.costs > 0
    return Calibration.fit(lesson.scheme.standings(scores), labels, counts, weights, present)


def _held_out(training: Training, fitted: Fitted) -> _Scored:
    rows, span, weights = training.rows, training.span, fitted.weights
    most = min(_MOST_HELD_ROWS, _MOST_HELD_SCORES // len(weights))
    thinning = max(_LEAST_THINNING, rows.n_rows / most)
    if rows.n_rows < _AMPLE_ROWS * len(span):
        options = training.options._replace(
            tol=max(training.options.tol, _TOLERANCE), verbose=False
        )
        rest = _Without(rows, thinning, rows.n_rows, rows.n_features)
        weights = replace(training, rows=rest, options=options).solve(weights).weights
    score = partial(
        _score, span.similarities, span.solve(weights[:, :-1].T, transposed=True), thinning
    )
    scored: _Scored = rows.total(score, training.workers.until(math.inf))
    return replace(scored, scores=scored.scores + weights[:, -1])
