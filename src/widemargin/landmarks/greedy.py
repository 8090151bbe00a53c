"""Chooses, from some functions, a few whose span comes nearest to some targets.

This is a Cholesky factorisation whose next pivot is always the one that explains the most.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from widemargin.arrays import Indices, Matrix, Vector

_ROUNDS = 16  # pivots are taken in this many batches, so that most work is in matrix products
_POOL = 4  # a batch is chosen from this many times its size
_MOST_TARGETS = 48  # more are mixed into this many, which keeps their lengths nearly as they are
# Functions of which the chosen ones leave this share are passed over, or coefficients grow huge.
_REDUNDANT = 1e-9
_CURIOSITY = 1e-12  # once the targets are met, the least known functions come first


def choose_greedily(
    products: Callable[[Indices, Indices], Matrix], squares: Vector, targets: Matrix, count: int
) -> Indices:
    """Return up to `count` positions, the most useful first.

    products(rows, columns) gives the functions' inner products, and `squares` each one's with
    itself. `targets` has a row for each function: its inner product with each target.
    """
    if targets.shape[1] > _MOST_TARGETS:
        targets = targets @ np.random.default_rng(0).normal(size=(targets.shape[1], _MOST_TARGETS))
    everything, left, floor = np.arange(len(squares)), squares.copy(), _REDUNDANT * squares
    residuals = targets / (np.sqrt(np.square(targets).sum(axis=1).max()) or 1.0)
    factor, chosen = np.empty((min(count, len(squares)), len(squares))), np.empty(0, np.intp)
    while (room := len(factor) - len(chosen)) and (left > floor).any():
        size, known = min(room, 1 + len(factor) // _ROUNDS), factor[: len(chosen)]
        pool = np.argsort(-_gains(residuals, left, floor), kind="stable")[: _POOL * size]
        block = products(pool, pool) - known[:, pool].T @ known[:, pool]
        np.fill_diagonal(block, left[pool])
        picks, lower = _pivot(block, residuals[pool], floor[pool], size)
        batch = pool[picks]
        rows = products(batch, everything) - known[:, batch].T @ known
        inverse = solve_triangular(lower, np.eye(len(batch)), lower=True, check_finite=False)
        rows = np.matmul(inverse, rows, out=factor[len(chosen) : len(chosen) + len(batch)])
        residuals -= rows.T @ (inverse @ residuals[batch])
        left -= np.einsum("ij,ij->j", rows, rows)
        left[batch], chosen = 0.0, np.append(chosen, batch)
    return chosen


def _gains(residuals: Matrix, left: Vector, floor: Vector) -> Vector:
    explained = np.einsum("ij,ij->i", residuals, residuals) + _CURIOSITY * left * left
    return np.asarray(np.divide(explained, left, np.full(len(left), -1.0), where=left > floor))


def _pivot(block: Matrix, residuals: Matrix, floor: Vector, size: int) -> tuple[list[int], Matrix]:
    """Choose one at a time within a pool. Return the picks, and their block's factor."""
    left, rows, picks = block.diagonal().copy(), np.empty((size, len(block))), list[int]()
    for at in range(size):
        best = int(_gains(residuals, left, floor).argmax())
        if left[best] <= floor[best]:
            break
        root = np.sqrt(left[best])
        rows[at] = (block[best] - rows[:at, best] @ rows[:at]) / root
        residuals -= np.outer(rows[at], residuals[best] / root)
        left -= rows[at] ** 2
        left[best] = 0.0
        picks.append(best)
    return picks, np.tril(rows[: len(picks), picks].T)
