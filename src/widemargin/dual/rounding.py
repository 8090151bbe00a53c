"""A running estimate of the rounding error in the field."""

import math

import numpy as np

from widemargin.arrays import Indices, Vector
from widemargin.compute.jit import compiled


class RoundingError:
    """The typical error that the field has gained since it was exact at `anchor`.

    A kernel value has the same error each time it is computed, so that part follows each
    coefficient's net change. The sums round afresh in every round, so that part only grows.
    """

    def __init__(
        self, noise: Vector, anchor: Vector, coefficients: Vector, inherited: float = 0.0
    ) -> None:
        self._noise, self._anchor = noise, anchor.copy()
        self._floor = float(noise.min())
        with np.errstate(over="ignore", invalid="ignore"):
            from_values = np.square(noise * (coefficients - anchor)).sum()
        self._squares = np.array([from_values, inherited**2])

    @property
    def estimate(self) -> float:
        return math.sqrt(abs(self._squares[0]) + self._squares[1])

    @property
    def is_mostly_from_rounds(self) -> bool:
        """Whether computing the field afresh would remove most of the error."""
        return bool(self._squares[1] > 4 * self._squares[0])

    def add_round(self, variables: Indices, old: Vector, new: Vector) -> None:
        _add_round(self._noise, self._floor, self._anchor, variables, old, new, self._squares)


@compiled
def _add_round(
    noise: Vector,
    floor: float,
    anchor: Vector,
    variables: Indices,
    old: Vector,
    new: Vector,
    squares: Vector,
) -> None:
    for index in range(len(variables)):
        at = variables[index]
        before, after = noise[at] * (old[index] - anchor[at]), noise[at] * (new[index] - anchor[at])
        step = floor * (new[index] - old[index])
        squares[0] += after * after - before * before
        squares[1] += step * step
