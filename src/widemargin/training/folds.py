"""Out-of-fold scores of a classifier, for calibration."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.compute.threads import Workers
from widemargin.dual.settings import Settings
from widemargin.exceptions import NotSeparableError
from widemargin.kernels.seam import ERROR_ALLOWANCE, Kernel
from widemargin.training.batch import solve_all
from widemargin.training.classification import Classification

# More folds calibrate no better, and would cost more than two further fits.
_N_FOLDS = 3
# It is the mistakes that determine a calibration. Once there are enough, folds are skipped.
_ENOUGH_MISTAKES = 500
# Scores need to be right only to a small part of the margin.
_TOLERANCE = 0.1


class HeldOut(NamedTuple):
    """Scores from models that did not see them. A row with copies can appear in several folds."""

    rows: Indices
    shares: Vector  # how much of the row was held out
    scores: Matrix
    is_complete: bool  # False if time ran out


def deal(labels: Indices, counts: Indices) -> Iterator[Vector]:
    """Yield the share of each row that each fold holds out.

    Observations are dealt in turn, class by class, so no random numbers are needed.
    """
    counts = counts.copy()
    for label in np.unique(labels[counts > 0]):
        members = labels == label
        # A factor common to a whole class is a weight on it, not a run of repeats.
        counts[members] //= np.gcd.reduce(counts[members])
        if counts[members].sum() == 1:
            counts[members] = 0  # it stays in training, or there would be nothing to score
    order = np.argsort(labels, kind="stable")
    ends = np.empty_like(counts)
    ends[order] = np.cumsum(counts[order])
    for fold in range(_N_FOLDS):
        held = (ends + fold) // _N_FOLDS - (ends - counts + fold) // _N_FOLDS
        yield held / np.maximum(counts, 1)


def out_of_fold_scores(
    whole: Classification, counts: Indices, kernel: Kernel, settings: Settings, workers: Workers
) -> HeldOut:
    """Score enough of the observations for a calibration. Row i stands for counts[i] of them."""
    rough = replace(settings, rough=True, tol=max(settings.tol, _TOLERANCE))
    folds = [(counts[:0], np.empty(0), np.empty((0, len(whole.scheme.splits))))]
    n_mistakes, is_complete = 0, True
    for shares in deal(whole.labels, np.where(whole.costs > 0, counts, 0)):
        rows = np.flatnonzero(shares)
        if not len(rows):
            continue
        costs = np.where(shares < 1, whole.costs, 0.0) * (1 - shares)
        try:
            scores = _score(replace(whole, costs=costs), rows, kernel, rough, workers)
        except NotSeparableError:  # nu can leave a margin on all the rows and none on these
            continue
        folds.append((rows, shares[rows], scores))
        predicted = whole.scheme.standings(scores).scores.argmax(axis=1)
        n_mistakes += int(np.count_nonzero(predicted != whole.labels[rows]))
        is_complete = not workers.is_out_of_time
        if n_mistakes >= _ENOUGH_MISTAKES or not is_complete:
            break
    rows, shares, scores = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    return HeldOut(rows, shares, scores, is_complete)


def _score(
    fold: Classification, rows: Indices, kernel: Kernel, settings: Settings, workers: Workers
) -> Matrix:
    all_sides, tasks = fold.pose()
    results = iter(solve_all(tasks, kernel, settings, workers))
    untimed, single_noise = workers.share(workers.n_threads, math.inf), kernel.noise(np.float32)
    single, double = (
        kernel.bind(rows, precision, untimed, keep_bytes=settings.cache_bytes)
        for precision in (np.float32, np.float64)
    )
    scores = np.empty((len(rows), len(all_sides)))
    for column, sides in zip(scores.T, all_sides, strict=True):
        if sides.walkover is not None:
            column[:] = sides.walkover
            continue
        support, optimum = next(results).on_support()
        error = np.linalg.norm(single_noise[support] * optimum.coefficients)
        bound = single if ERROR_ALLOWANCE * error < settings.tol else double
        column[:] = bound.accumulate(support, optimum.coefficients) + optimum.intercept
    return scores
