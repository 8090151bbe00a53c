"""Out-of-fold scores of a classifier, for calibration."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from widemargin.arrays import Indices, Matrix
from widemargin.compute.threads import Workers
from widemargin.dual.problem import DualProblem
from widemargin.dual.settings import Settings
from widemargin.exceptions import NotSeparableError
from widemargin.kernels.seam import ERROR_ALLOWANCE, Kernel
from widemargin.training.batch import Task, solve_all
from widemargin.training.multiclass import Scheme, Sides, find_sides

# More folds calibrate no better, and would cost more than two further fits.
_N_FOLDS = 3
# It is the mistakes that determine a calibration. Once there are enough, folds are skipped.
_ENOUGH_MISTAKES = 500
# Scores need to be right only to a small part of the margin.
_TOLERANCE = 0.1


def out_of_fold_scores(
    kernel: Kernel,
    scheme: Scheme,
    labels: Indices,
    rows: Indices,
    formulate: Callable[[Sides], DualProblem],
    settings: Settings,
    workers: Workers,
) -> tuple[Indices, Matrix]:
    """Return some of `rows`, and their scores from models that did not see them.

    Folds are stratified and follow the rows' order, so they need no random numbers.
    """
    by_class = rows[np.argsort(labels[rows], kind="stable")]
    # A class's only row stays in training: without it there would be nothing to score.
    by_class = by_class[np.bincount(labels[rows])[labels[by_class]] > 1]
    rough = replace(settings, rough=True, tol=max(settings.tol, _TOLERANCE))
    scored, scores = [by_class[:0]], [np.empty((0, len(scheme.splits)))]
    n_mistakes = 0
    for fold in range(min(_N_FOLDS, len(by_class))):
        held_out = by_class[fold::_N_FOLDS]
        sides = find_sides(scheme, labels, np.setdiff1d(rows, held_out, assume_unique=True))
        try:
            scores.append(_score(kernel, sides, held_out, formulate, rough, workers))
        except NotSeparableError:  # nu can leave a margin on all the rows and none on these
            continue
        scored.append(held_out)
        predicted = scheme.standings(scores[-1]).scores.argmax(axis=1)
        n_mistakes += int(np.count_nonzero(predicted != labels[held_out]))
        if n_mistakes >= _ENOUGH_MISTAKES or workers.is_out_of_time:
            break
    return np.concatenate(scored), np.vstack(scores)


def _score(
    kernel: Kernel,
    all_sides: Sequence[Sides],
    held_out: Indices,
    formulate: Callable[[Sides], DualProblem],
    settings: Settings,
    workers: Workers,
) -> Matrix:
    scores = np.tile([sides.walkover for sides in all_sides], (len(held_out), 1))
    tasks = {
        index: Task(sides.rows, formulate(sides))
        for index, sides in enumerate(all_sides)
        if sides.is_contested
    }
    optima = solve_all(list(tasks.values()), kernel, settings, workers)
    untimed = workers.share(workers.n_threads, np.inf)
    bound = {
        precision: kernel.bind(held_out, precision, untimed, keep_bytes=settings.cache_bytes)
        for precision in (np.float32, np.float64)
    }
    single_noise = kernel.noise(np.float32)
    for (index, task), optimum in zip(tasks.items(), optima, strict=True):
        support = optimum.coefficients.nonzero()[0]
        columns, weights = task.rows[support], optimum.coefficients[support]
        error = np.linalg.norm(single_noise[columns] * weights)
        precision = np.float32 if ERROR_ALLOWANCE * error < settings.tol else np.float64
        scores[:, index] = bound[precision].accumulate(columns, weights) + optimum.intercept
    return scores
