"""Solves with a Hessian that may be badly scaled, or singular to working precision."""

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Matrix, Vector
from widemargin.exceptions import ScoreOverflowError

# Shares of the diagonal to add to it, tried in turn. Scaling a feature does not affect them.
_NUDGES = (1e-15, 1e-13, 1e-11, 1e-9, 1e-6, 1e-3, 1.0)


class Cholesky:
    """The factor of a semidefinite matrix, given by its lower triangle, plus a diagonal."""

    def __init__(self, lower: Matrix, extra: Vector) -> None:
        diagonal = lower.diagonal() + extra
        diagonal[diagonal <= 0] = 1.0  # such a weight affects nothing
        for nudge in _NUDGES if np.isfinite(diagonal).all() else ():
            matrix = lower.copy()
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + nudge)
            self.upper, failure = lapack.dpotrf(matrix.T, overwrite_a=True)
            if not failure:
                return
        raise ScoreOverflowError

    def solve(self, vector: Vector) -> Vector:
        return np.asarray(lapack.dpotrs(self.upper, vector)[0])
