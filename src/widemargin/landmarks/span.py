"""The span of the landmarks, with coordinates in which a function's norm is the weights' length.

With K(landmarks, landmarks) = L L', the function K(x, landmarks) @ a has the weights w = L'a.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.compute.rows import Rows
from widemargin.compute.threads import Workers, split
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.functions import KernelFunction
from widemargin.landmarks.similarities import Similarities, kernel_matrix
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.directions import Direction
from widemargin.linear.losses import Loss
from widemargin.linear.newton import Newton
from widemargin.linear.penalty import Penalty
from widemargin.linear.run import Run
from widemargin.linear.summed import Parts, SummedTerms

# A landmark is dropped if the others span all but this share of its squared norm.
_REDUNDANT = 1e-10
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 512, 128
PENALTY = Penalty(0.0, 1.0, 1)


class Span:
    """The landmarks that add something to the others, and the factor of their kernel matrix."""

    def __init__(self, function: KernelFunction, landmarks: Samples, workers: Workers) -> None:
        products = kernel_matrix(function, landmarks, landmarks, workers)
        if not np.isfinite(products).all():
            raise KernelOverflowError
        sizes = np.sqrt(products.diagonal())
        sizes[sizes == 0] = 1.0
        factor, order, rank, _ = lapack.dpstrf((products / sizes / sizes[:, None]).T, _REDUNDANT, 1)
        self.kept = order[: max(rank, 1)] - 1  # LAPACK counts from one
        # A zero function stands in if there is no other, so that the model has a shape.
        lower = np.tril(factor[:rank, :rank]) if rank else np.ones((1, 1))
        self.lower = np.asfortranarray(lower * sizes[self.kept, None])
        own = products[np.ix_(self.kept, self.kept)] if rank else np.ones((1, 1))
        self.products = np.pad(own, (0, 1))  # the penalty's Hessian; the intercept is free
        self.similarities = Similarities(function, landmarks[self.kept])

    def __len__(self) -> int:
        return len(self.kept)

    def solve(self, values: Any, *, transposed: bool = False) -> Any:
        """Return L^-1 @ values, or L'^-1 @ values."""
        return lapack.dtrtrs(self.lower, values, lower=1, trans=int(transposed))[0]

    def times(self, vector: Vector, *, transposed: bool = False) -> Vector:
        """Return L @ vector, or L' @ vector."""
        return np.asarray(blas.dtrmv(self.lower, vector, lower=1, trans=int(transposed)))

    @cached_property
    def basis(self) -> Matrix:
        """Kernel values times this are coordinates."""
        return np.asarray(lapack.dtrtri(self.lower, lower=1)[0].T)

    def coordinates(self, X: Rows, rows: Indices, workers: Workers) -> Matrix:
        """Return the rows' coordinates, whose products are those of the kernel within the span."""
        values, width = self.similarities.matrix(X, rows, workers), len(self)
        inverse = self.basis

        def convert(part: slice) -> None:
            # From the last columns to the first, each of which needs only those before it.
            for end in range(width, 0, -_COLUMNS_AT_ONCE):
                columns = slice(max(0, end - _COLUMNS_AT_ONCE), end)
                values[part, columns] = values[part, :end] @ inverse[:end, columns]

        workers.map(convert, split(len(rows), 1, at_most=_ROWS_AT_ONCE))
        return values


class SpanTerms(SummedTerms):
    """The parts see plain kernel values. Only their sums change coordinates, which costs little."""

    has_costly_rows = True

    def __init__(
        self, parts: Parts, span: Span, loss: Loss, workers: Workers, is_careful: bool
    ) -> None:
        """If `is_careful`, the parts give their Hessians in the span's coordinates."""
        super().__init__(parts, len(span) + 1, loss, PENALTY, workers)
        self.span, self._is_careful = span, is_careful

    def inward(self, weights: Vector) -> Vector:
        return np.append(self.span.solve(weights[:-1], transposed=True), weights[-1])

    def outward(self, force: Vector) -> Vector:
        return np.append(self.span.solve(force[:-1]), force[-1])

    def factor(self, lower: Matrix, ridge: Vector) -> Cholesky:
        if self._is_careful:
            return super().factor(lower, ridge)
        return _SpanCholesky(self.span, lower, float(ridge[-1]))

    def newton(self, weights: Vector, run: Run) -> Newton:
        return _SpanNewton(self, weights, run)


class _SpanCholesky(Cholesky):
    """Factors in the parts' coordinates. Changing the Hessian's would cost six times as much."""

    def __init__(self, span: Span, lower: Matrix, intercept_ridge: float) -> None:
        super().__init__(lower + span.products, np.append(np.zeros(len(span)), intercept_ridge))
        self._span = span

    def solve(self, vector: Vector) -> Vector:
        found = super().solve(np.append(self._span.times(vector[:-1]), vector[-1]))
        return np.append(self._span.times(found[:-1], transposed=True), found[-1])


class _SpanNewton(Newton):
    """Damps only the intercept, and factors the Hessian however large it is."""

    def __init__(self, terms: SpanTerms, weights: Vector, run: Run) -> None:
        super().__init__(terms, weights, run, is_near=True)
        self._prepare = _factored


def _factored(terms: Any, model: Loss, ridge: Vector) -> Direction:
    factor = terms.factor(terms.hessian(model), ridge)
    return lambda lasso, accuracy: -factor.solve(lasso.gradient)
