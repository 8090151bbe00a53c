"""The values that a search may try: the user's own, or ladders that suit the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Point(NamedTuple):
    """A position on each axis. Points sort from the simplest model up."""

    C: int
    gamma: int
    epsilon: int


@dataclass(frozen=True)
class Axis:
    """One parameter's values, from the simplest model up."""

    values: Sequence[Any]
    core: Sequence[int]  # the positions to begin with, as reported; the others widen the grid
    is_derived: bool = False

    @classmethod
    def listed(cls, values: Sequence[Any], *, falling: bool = False) -> "Axis":
        """Sort the user's values. Names such as "scale" go first."""

        def key(value: Any) -> tuple[bool, Any]:
            return not isinstance(value, str), value

        ordered = sorted(set(values), key=key, reverse=falling)
        return cls(ordered, [ordered.index(value) for value in values])

    @property
    def middle(self) -> int:
        return sorted(self.core)[len(self.core) // 2]

    def __contains__(self, position: int) -> bool:
        return 0 <= position < len(self.values)

    def nearest(self, value: Any) -> int:
        """Return the position of a value, or of the nearest in ratio, or else the middle."""
        if value in self.values:
            return self.values.index(value)
        if not (self.is_derived and isinstance(value, float) and 0 < value < math.inf):
            return self.middle
        return int(np.abs(np.log(self.values) - math.log(value)).argmin())

    def covering(self, positions: set[int]) -> Sequence[int]:
        """Return the core, widened to take in these positions."""
        if not self.is_derived:
            return self.core
        known = positions.union(self.core)
        return sorted(range(min(known), max(known) + 1), key=self.values.__getitem__)


ABSENT = Axis([None], [0])  # of a parameter that the model does not have


class Ladder(NamedTuple):
    """A range of values in equal ratios. Its lengths are in octaves, from a unit of the data's."""

    centre: float
    span: float
    longest_step: float  # a small count narrows the range, rather than leave wider gaps
    reach: float  # how far past each end the grid may widen

    def axis(self, count: int, unit: float, *, falling: bool = False) -> Axis:
        """The unit is rounded to a power of two, so that similar data get the same values."""
        if count == 1:
            return Axis.listed([2.0 ** round(math.log2(unit) + self.centre)])
        step = min(self.span / (count - 1), self.longest_step)
        spare = math.ceil(self.reach / step)
        first = round(math.log2(unit)) + self.centre - step * ((count - 1) / 2 + spare)
        values = [2.0 ** (first + step * rung) for rung in range(count + 2 * spare)]
        return Axis(values[::-1] if falling else values, range(spare, spare + count), True)


# At the default counts each value is four times the last, as in LIBSVM's grid.
C_LADDER = Ladder(centre=5, span=18, longest_step=3, reach=10)
GAMMA_LADDER = Ladder(centre=0, span=12, longest_step=2, reach=12)
EPSILON_LADDER = Ladder(centre=-3, span=4, longest_step=2, reach=4)


class Grid(NamedTuple):
    """An axis for each parameter."""

    C: Axis
    gamma: Axis
    epsilon: Axis

    @property
    def is_listed(self) -> bool:
        return not any(axis.is_derived for axis in self)

    def parameters(self, point: Point) -> dict[str, Any]:
        """Return the model's parameters at a point."""
        named = zip(self._fields, self, point, strict=True)
        return {name: axis.values[at] for name, axis, at in sorted(named) if axis is not ABSENT}

    def nearest(self, parameters: dict[str, Any]) -> Point:
        named = zip(self._fields, self, strict=True)
        return Point(*(axis.nearest(parameters.get(name)) for name, axis in named))

    def covering(self, tried: set[Point]) -> list[Point]:
        """Return the core's points, widened to take in those tried, in GridSearchCV's order."""
        Cs, gammas, epsilons = (
            axis.covering({point[index] for point in tried}) for index, axis in enumerate(self)
        )
        return [Point(C, gamma, epsilon) for C in Cs for epsilon in epsilons for gamma in gammas]
