"""The three ways to find landmarks: at random, by k-means, and near the boundary."""

import math
import time

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.fingerprints import fingerprint_all
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers, split
from widemargin.dual.settings import Settings
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.tiled import TiledKernel
from widemargin.landmarks.greedy import choose_greedily
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.sample import Lottery, Sample, draw
from widemargin.landmarks.similarities import kernel_matrix
from widemargin.training.partitions import Dataset

# Rows that are drawn for each landmark, and at the least.
_SPARE_ROWS, _CLUSTERED_ROWS, _PILOT_ROWS, _LEAST_ROWS = 2, 10, 8, 2000
# Of the pilot's rows, these many are candidates for each landmark, and are fitted with them.
_CANDIDATES, _LEAST_CANDIDATES, _FITTED_ROWS = 2.5, 600, 4
_FAR_WEIGHT = 0.2  # of a row far from the boundary, beside one more for a row on it
_CANDIDATES_AT_ONCE = 320
_KMEANS_STEPS = 10
_PILOT_TOLERANCE, _PILOT_EFFORT = 0.1, 20  # the latter in pair updates for each row
_PILOT_TIME = 0.3  # as a share of what is left


def at_random(rows: Dataset, count: int, seed: int, workers: Workers) -> Samples:
    """Return that many distinct rows, or all that there are."""
    sample = draw(rows, _SPARE_ROWS * count, Lottery(seed), workers)
    return sample.X[_first_copies(sample)[:count]]


def _first_copies(sample: Sample) -> Indices:
    """A sample holds a row once for each target that it has."""
    keys = fingerprint_all(sample.X)
    return np.sort(np.unique(keys, return_index=True)[1])


def by_kmeans(rows: Dataset, count: int, seed: int, workers: Workers) -> Samples:
    """Return the centres of that many clusters, or all the distinct rows if they are no more."""
    sample = draw(rows, max(_CLUSTERED_ROWS * count, _LEAST_ROWS), Lottery(seed), workers)
    if len(distinct := _first_copies(sample)) <= count:
        return sample.X[distinct]
    means = KMeans(count, n_init=1, max_iter=_KMEANS_STEPS, random_state=seed)
    with threadpool_limits(1, "openmp"):  # its sums depend on the number of threads
        return means.fit(sample.X.astype(np.float64), sample_weight=sample.weights).cluster_centers_


def near_boundary(
    rows: Dataset, count: int, seed: int, workers: Workers, function: KernelFunction, lesson: Lesson
) -> Samples:
    """Fit an exact model to a sample, and return the rows that best stand in for it."""
    rates = None
    if lesson.scheme is not None:  # rare classes get more than their share of the sample
        is_present = lesson.totals * lesson.costs > 0
        rates = is_present / np.sqrt(np.where(is_present, lesson.totals, 1.0))
    deadline, workers = workers.deadline, workers.share(workers.n_threads, math.inf)
    sample = draw(rows, max(_PILOT_ROWS * count, _LEAST_ROWS), Lottery(seed, rates), workers)
    distinct = _first_copies(sample)
    if len(distinct) <= count:
        return sample.X[distinct]

    kernel = TiledKernel(function, as_rows(sample.X), np.arange(len(sample)), workers)
    unit = 1.0 if lesson.scheme else float(np.std(sample.targets)) or 1.0
    settings = Settings(_PILOT_TOLERANCE * unit, _PILOT_EFFORT * len(sample), rough=True)
    now = time.monotonic()
    pilot = workers.share(workers.n_threads, now + _PILOT_TIME * (deadline - now))
    duals = lesson.solve_duals(kernel, sample.targets, _stand_in(sample, lesson), settings, pilot)
    support = np.flatnonzero(np.diff(duals.coefficients.indptr))
    if not len(support):
        return sample.X[distinct[:count]]
    X = sample.X[: max(_FITTED_ROWS * count, _LEAST_ROWS)]
    expansion = TiledExpansion(function, sample.X[support], duals.coefficients[support])
    scores = expansion.evaluate(X, workers) + duals.intercepts
    weights = np.ones(len(scores))
    if lesson.scheme and scores.shape[1] == 1:
        weights = _FAR_WEIGHT + np.exp(-np.square(scores[:, 0]) / 2)
    # Support vectors alone would leave the regions far from the boundary to the intercept.
    size = max(int(_CANDIDATES * count), _LEAST_CANDIDATES)
    favoured = support[: size // 2]
    candidates = np.concatenate([favoured, distinct[~np.isin(distinct, favoured)]])[:size]
    values = kernel_matrix(function, sample.X[candidates], X, workers)
    chosen = candidates[_best_fitting(values, scores, weights, count, workers)]
    # If they already span the other candidates, any rows will do for the rest.
    rest = distinct[~np.isin(distinct, chosen)]
    return sample.X[np.concatenate([chosen, rest])[:count]]


def _stand_in(sample: Sample, lesson: Lesson) -> Vector:
    """Return weights that keep the classes' proportions, and make up for some of the rest."""
    labels = sample.targets if lesson.scheme else np.zeros(len(sample), np.intp)
    drawn = np.bincount(labels, sample.weights, len(lesson.totals))
    thinning = lesson.totals[drawn > 0].sum() / drawn.sum()
    return np.asarray(sample.weights * lesson.totals[labels] / drawn[labels] / math.sqrt(thinning))


def _best_fitting(
    values: Matrix, scores: Matrix, weights: Vector, count: int, workers: Workers
) -> Indices:
    """Choose the rows of `values` that, with a constant, fit the scores by least squares."""
    with np.errstate(over="ignore", invalid="ignore"):
        values -= (values @ weights / weights.sum())[:, np.newaxis]
        values *= np.sqrt(weights)
        squares = np.einsum("ij,ij->i", values, values)
        targets = values @ (scores * np.sqrt(weights)[:, np.newaxis])
    if not (np.isfinite(squares).all() and np.isfinite(targets).all()):
        raise KernelOverflowError

    def products(rows: Indices, columns: Indices) -> Matrix:
        left = values[rows]
        if columns is rows:
            return left @ left.T
        parts = split(len(values), 1, at_most=_CANDIDATES_AT_ONCE)
        return np.hstack(workers.map(lambda part: left @ values[part].T, parts))[:, columns]

    return choose_greedily(products, squares, targets, count)
