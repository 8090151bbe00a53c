"""Which variables violate the optimality conditions, and which to work on next."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Mask, Matrix, Vector
from widemargin.compute.jit import compiled, inlined

_OLDEST = 3  # ages stop counting here


class Variables(NamedTuple):
    """Some of a problem's variables, in the problem's order."""

    coefficients: Vector
    scores: Vector
    lower: Vector
    upper: Vector
    edges: Indices

    def take(self, chosen: Indices) -> "Variables":
        """Copy the variables at increasing positions."""
        coefficients, scores, lower, upper, edges = self
        return Variables(
            coefficients[chosen],
            scores[chosen],
            lower[chosen],
            upper[chosen],
            chosen.searchsorted(edges),
        )


@compiled
def find_extremes(variables: Variables, extremes: Matrix) -> float:
    """Return the gap, or NaN if a score is not finite.

    Row g of `extremes` gets group g's highest score that can rise and lowest that can fall.
    """
    coefficients, scores, lower, upper, edges = variables
    gap, finite = -np.inf, True
    for group in range(len(edges) - 1):
        highest, lowest = -np.inf, np.inf
        for at in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
            score = scores[at]
            # Only a new extreme takes these branches, so they are easy to predict.
            if (score > highest) & (coefficients[at] < upper[at]):
                highest = score
            if (score < lowest) & (coefficients[at] > lower[at]):
                lowest = score
            finite &= abs(score) < np.inf
        extremes[group, 0], extremes[group, 1] = highest, lowest
        gap = max(gap, highest - lowest)
    return gap if finite else np.nan


@compiled
def mark_candidates(variables: Variables, extremes: Matrix, slack: float, marks: Mask) -> int:
    """Mark and count the variables that are within `slack` of being in a violating pair."""
    coefficients, scores, lower, upper, edges = variables
    count = 0
    for group in range(len(edges) - 1):
        highest, lowest = extremes[group, 0] + slack, extremes[group, 1] - slack
        for at in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
            rises = (coefficients[at] < upper[at]) & (scores[at] >= lowest)
            falls = (coefficients[at] > lower[at]) & (scores[at] <= highest)
            marks[at] = rises | falls
            count += rises | falls
    return count


@inlined
def _replace_least(keys: Vector, items: Indices, size: int, key: float, item: np.intp) -> None:
    """Put an item in place of the root of a min-heap."""
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += keys[np.uintp(min(child + 1, size - 1))] < keys[np.uintp(child)]
        if keys[np.uintp(child)] >= key:
            break
        keys[np.uintp(parent)], items[np.uintp(parent)] = keys[child], items[child]
        parent = child
    keys[parent], items[parent] = key, item


@compiled
def choose_working_set(
    variables: Variables, extremes: Matrix, ages: Array, chosen: Indices, keys: Vector
) -> int:
    """Fill `chosen` with increasing positions, and return how many there are.

    `ages` counts the rounds for which each variable has been in the working set, and is
    updated. The youngest free ones stay, up to half of the set, since they are the ones
    that the newcomers will push against. The rest are the worst violators on each side.
    """
    coefficients, scores, lower, upper, edges = variables
    size = room = len(chosen)
    count = _list_members(ages, chosen)
    for at in chosen[:count]:
        ages[at] = -ages[at]  # negative until it is decided whether the variable stays
    for age in range(1, _OLDEST + 1):
        for at in chosen[:count]:
            if ages[at] == -age:
                stays = lower[at] < coefficients[at] < upper[at] and 2 * room > size
                ages[at] = min(age + 1, _OLDEST) if stays else 0
                room -= stays
    n_sides = 2 * (len(edges) - 1)
    for side in range(n_sides):
        group, rising = side // 2, side % 2 == 0
        sign, bound = (1.0, upper) if rising else (-1.0, lower)
        quota = room // (n_sides - side)
        for slot in range(quota):
            keys[slot], chosen[slot] = sign * extremes[group, 1 if rising else 0], -1
        for at in range(np.uintp(edges[group]), np.uintp(edges[group + 1])):
            if (sign * scores[at] > keys[0]) & (coefficients[at] != bound[at]) & (ages[at] == 0):
                _replace_least(keys, chosen, quota, sign * scores[at], np.intp(at))
        for at in chosen[:quota]:
            if at >= 0:
                ages[at] = 1
                room -= 1
    return _list_members(ages, chosen)


@inlined
def _list_members(ages: Array, members: Indices) -> int:
    count = 0
    for at in range(len(ages)):
        if count < len(members):
            members[np.uintp(count)] = at
        count += ages[at] != 0
    return count
