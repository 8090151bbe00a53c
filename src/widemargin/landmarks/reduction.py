"""Fits a kernel model's scores with fewer vectors: chosen from its own, and then moved."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers, split
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout
from widemargin.landmarks.greedy import choose_greedily
from widemargin.landmarks.similarities import kernel_matrix
from widemargin.linear.cholesky import Cholesky

_CANDIDATES, _LEAST_CANDIDATES = 3, 1000  # for each vector, and in all
_CHOOSING_ROWS = 12  # for each vector; moving them takes more
# As a share of a typical column's sum of squares. Huge coefficients would rule out float32.
_RIDGE = 1e-6
_MOST_MOVES, _MOST_MOVING_WORK = 60, 2e11  # the latter in multiply-adds
_CLOSE_ENOUGH = 1e-5  # of the scores' variance
_ROWS_AT_ONCE = 2048


class Reduced(NamedTuple):
    """Scores are K(x, vectors) @ coefficients + shifts."""

    vectors: Samples
    origins: Indices  # the vectors that they began as
    coefficients: Matrix
    shifts: Vector


class _Regression:
    """Least squares of the scores on the kernel values with some vectors, and a constant."""

    def __init__(
        self,
        function: KernelFunction,
        vectors: Samples,
        X: Samples,
        scores: Matrix,
        workers: Workers,
    ) -> None:
        self.values = values = kernel_matrix(function, X, vectors, workers)
        self.means, self._level = values.mean(axis=0), scores.mean(axis=0)
        values -= self.means
        self.gram, self._scores = np.zeros((vectors.shape[0],) * 2), scores - self._level
        parts = split(len(values), 1, at_most=_ROWS_AT_ONCE)
        for first in range(0, len(parts), workers.n_threads):
            batch = parts[first : first + workers.n_threads]
            for each in workers.map(lambda part: values[part].T @ values[part], batch):
                self.gram += each
        self.ridge = _RIDGE * self.gram.diagonal().mean()
        self.gram[np.diag_indices_from(self.gram)] += self.ridge
        self.targets = values.T @ self._scores

    def solve(self) -> tuple[Matrix, Vector, Matrix]:
        """Return the coefficients, the constants and the residuals."""
        coefficients = Cholesky(self.gram, np.zeros(len(self.gram))).solve(self.targets)
        residuals = self.values @ coefficients - self._scores
        return coefficients, self._level - self.means @ coefficients, residuals


def reduce_vectors(
    function: KernelFunction,
    vectors: Samples,
    X: Samples,
    scores: Matrix,
    count: int,
    workers: Workers,
) -> Reduced:
    """Fit the scores of X, whose rows are in random order, with `count` of the vectors."""
    n_candidates = max(_CANDIDATES * count, _LEAST_CANDIDATES)
    candidates = np.random.default_rng(0).permutation(vectors.shape[0])[:n_candidates]
    some = slice(max(_CHOOSING_ROWS * count, 4 * _LEAST_CANDIDATES))
    every = _Regression(function, vectors[candidates], X[some], scores[some], workers)
    gram, targets = every.gram, every.targets
    del every
    chosen = choose_greedily(lambda a, b: gram[np.ix_(a, b)], gram.diagonal(), targets, count)
    origins = candidates[chosen if len(chosen) else slice(1)]
    kept = vectors[origins]
    if function.name == "rbf" and not sparse.issparse(kept):
        kept = _moved(function, kept, X, scores, workers)
    return Reduced(kept, origins, *_Regression(function, kept, X, scores, workers).solve()[:2])


def _moved(
    function: KernelFunction, vectors: Matrix, X: Samples, scores: Matrix, workers: Workers
) -> Matrix:
    """Descend on the vectors' positions, with the best coefficients at each.

    Features that are mostly zero stay as they are, since prediction skips their zeros.
    """
    free = choose_layout(as_rows(vectors), np.arange(len(vectors)), function).places >= 0
    total = float(scores.var(axis=0).sum()) * len(scores)
    if not (free.any() and total and function.gamma):
        return vectors
    centre, unit = vectors[:, free].mean(axis=0), function.length_scale
    points = ((X[:, free].toarray() if sparse.issparse(X) else X[:, free]) - centre) / unit

    def placed(positions: Vector) -> Matrix:
        result = vectors.copy()
        result[:, free] = centre + unit * positions.reshape(len(vectors), -1)
        return result

    def log_error(positions: Vector) -> tuple[float, Vector]:
        fit = _Regression(function, placed(positions), X, scores, workers)
        coefficients, _, residuals = fit.solve()
        error = np.square(residuals).sum() + fit.ridge * np.square(coefficients).sum()
        if error < _CLOSE_ENOUGH * total:
            return float(np.log(_CLOSE_ENOUGH * total)), np.zeros_like(positions)

        def slope(part: slice) -> Matrix:
            pulls = (fit.values[part] + fit.means) * (residuals[part] @ coefficients.T)
            here = positions.reshape(len(vectors), -1)
            return np.asarray(pulls.T @ points[part] - pulls.sum(axis=0)[:, np.newaxis] * here)

        slopes = workers.map(slope, split(len(points), 1, at_most=_ROWS_AT_ONCE))
        return float(np.log(error)), 4 * np.sum(slopes, axis=0).ravel() / error

    work = len(scores) * len(vectors) * (len(vectors) / 2 + 3 * (len(centre) + scores.shape[1]))
    n_moves = int(np.clip(_MOST_MOVING_WORK / work, 5, _MOST_MOVES))
    start = ((vectors[:, free] - centre) / unit).ravel()
    options = {"maxiter": n_moves, "maxfun": n_moves}
    return placed(minimize(log_error, start, jac=True, method="L-BFGS-B", options=options).x)
