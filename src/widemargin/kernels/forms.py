"""The kernels as the tile computes them: a statistic of two rows, then a function of it.

`row` is one feature of one or many rows, and `column` that feature of one other
row. A statistic starts from the two rows' offsets and takes one `dense_step` for each
dense feature. It takes a `sparse_step` only where the column is not zero, so the offsets
already count each sparse feature as if the other row lacked it.
"""

from typing import Any, NamedTuple, TypeAlias

from widemargin.compute.elementary import exp2, integer_power, tanh
from widemargin.compute.jit import method
from widemargin.compute.simd import absolute, fma


class OffsetRule(NamedTuple):
    """A row's offset, as weights on three sums over its features."""

    dense_squares: float = 0.0
    sparse_squares: float = 0.0
    sparse_magnitudes: float = 0.0


def _add_product(form: Any, total: Any, row: Any, column: Any) -> Any:
    return fma(row, column, total)


class Polynomial(NamedTuple):
    """(slope * x.z + shift) ** degree."""

    slope: float
    shift: float
    degree: int

    dense_step = sparse_step = _add_product  # type: ignore[misc]

    def finish(self, total: Any) -> Any:
        return integer_power(fma(total, self.slope, self.shift), self.degree)


class Sigmoid(NamedTuple):
    """tanh(slope * x.z + shift)."""

    slope: float
    shift: float

    dense_step = sparse_step = _add_product  # type: ignore[misc]

    def finish(self, total: Any) -> Any:
        return tanh(fma(total, self.slope, self.shift))


class ExpandedGaussian(NamedTuple):
    """2 ** (x.z - |x|^2 / 2 - |z|^2 / 2): one operation a feature, accurate near the origin."""

    dense_step = sparse_step = _add_product  # type: ignore[misc]

    def finish(self, total: Any) -> Any:
        return exp2(total)


class Gaussian(NamedTuple):
    """2 ** (slope * |x - z|^2), from differences: accurate anywhere."""

    slope: float

    def dense_step(self, total: Any, row: Any, column: Any) -> Any:
        difference = row - column
        return fma(difference, difference, total)

    def sparse_step(self, total: Any, row: Any, column: Any) -> Any:
        return fma(row, -(column + column), total)

    def finish(self, total: Any) -> Any:
        return exp2(absolute(total) * self.slope)  # rounding can take a distance below zero


class Laplacian(NamedTuple):
    """2 ** (slope * |x - z|_1)."""

    slope: float

    def dense_step(self, total: Any, row: Any, column: Any) -> Any:
        return total + absolute(row - column)

    def sparse_step(self, total: Any, row: Any, column: Any) -> Any:
        return total + (absolute(row - column) - absolute(row) - absolute(column))

    def finish(self, total: Any) -> Any:
        return exp2(absolute(total) * self.slope)


Form: TypeAlias = Polynomial | Sigmoid | ExpandedGaussian | Gaussian | Laplacian
dense_step = method("dense_step")
sparse_step = method("sparse_step")
finish = method("finish")
