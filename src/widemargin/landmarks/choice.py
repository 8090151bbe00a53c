"""The three ways to find landmarks: at random, by k-means, and near the boundary."""

import math
import time

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.fingerprints import fingerprint
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.dual.settings import Settings
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.tiled import TiledKernel
from widemargin.landmarks.greedy import choose_greedily
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.sample import Lottery, Sample, draw
from widemargin.landmarks.similarities import kernel_matrix, self_similarities
from widemargin.training.partitions import Dataset

# Rows that are drawn for each landmark, and at the least.
_SPARE_ROWS, _CLUSTERED_ROWS, _PILOT_ROWS, _LEAST_ROWS = 2, 10, 8, 2000
_CANDIDATES = 4
_KMEANS_STEPS = 10
_PILOT_TOLERANCE, _PILOT_EFFORT = 0.1, 20  # the latter in pair updates for each row
_PILOT_TIME = 0.3  # as a share of what is left


def at_random(rows: Dataset, count: int, seed: int, workers: Workers) -> Samples:
    """Return that many distinct rows, or all that there are."""
    sample = draw(rows, _SPARE_ROWS * count, Lottery(seed), workers)
    return sample.X[_first_copies(sample)[:count]]


def _first_copies(sample: Sample) -> Indices:
    """A sample holds a row once for each target that it has."""
    keys = fingerprint(as_rows(sample.X), np.arange(len(sample)), Workers())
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
    # Support vectors come first. If they are few, other rows make up the number.
    is_idle = np.diff(duals.coefficients.indptr) == 0
    order = np.argsort(is_idle, kind="stable")
    candidates = sample.X[order[: _CANDIDATES * count]]
    support = np.flatnonzero(~is_idle)
    scores = np.zeros((candidates.shape[0], 1))
    if len(support):
        expansion = TiledExpansion(function, sample.X[support], duals.coefficients[support])
        scores = expansion.evaluate(candidates, workers)
    chosen = order[_stand_ins(function, candidates, scores, count, workers)]
    # If they already span the other candidates, any rows will do for the rest.
    rest = distinct[~np.isin(distinct, chosen)]
    return sample.X[np.concatenate([chosen, rest])[:count]]


def _stand_in(sample: Sample, lesson: Lesson) -> Vector:
    """Return weights that keep the classes' proportions, and make up for some of the rest."""
    labels = sample.targets if lesson.scheme else np.zeros(len(sample), np.intp)
    drawn = np.bincount(labels, sample.weights, len(lesson.totals))
    thinning = lesson.totals[drawn > 0].sum() / drawn.sum()
    return np.asarray(sample.weights * lesson.totals[labels] / drawn[labels] / math.sqrt(thinning))


def _stand_ins(
    function: KernelFunction, candidates: Samples, scores: Matrix, count: int, workers: Workers
) -> Indices:
    """A function's inner product with K(z, .) is its value at z."""

    def products(rows: Indices, columns: Indices) -> Matrix:
        return kernel_matrix(function, candidates[columns], candidates[rows], workers).T

    squares = self_similarities(function, candidates)
    if not (np.isfinite(squares).all() and np.isfinite(scores).all()):
        raise KernelOverflowError
    return choose_greedily(products, squares, scores, count)
