"""Which variables violate the optimality conditions, and which to work on next."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Mask, Matrix, Vector
from widemargin.compute.jit import compiled, inlined

_OLDEST = 3  # ages stop counting here
# A search first asks, with vector instructions, whether a run of this many holds anything.
_RUN = 32
# Among many variables, every so many are searched first, to learn what is worth keeping.
_SAMPLING = 16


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


class _Side(NamedTuple):
    """One group's variables, as candidates for rising (a sign of 1) or for falling (-1)."""

    sign: float
    scores: Vector
    coefficients: Vector
    bound: Vector
    ages: Array
    begin: int
    end: int


@compiled
def find_extremes(variables: Variables, extremes: Matrix) -> float:
    """Return the gap, or NaN if a score is not finite.

    Row g of `extremes` gets group g's highest score that can rise and lowest that can fall.
    """
    coefficients, scores, lower, upper, edges = variables
    gap, finite = -np.inf, True
    for group in range(len(edges) - 1):
        highest, lowest = -np.inf, np.inf
        for start in range(edges[group], edges[group + 1], 4 * _RUN):
            run, n_beyond = (
                range(np.uintp(start), np.uintp(min(start + 4 * _RUN, edges[group + 1]))),
                0,
            )
            for at in run:
                rises = (scores[at] > highest) & (coefficients[at] < upper[at])
                falls = (scores[at] < lowest) & (coefficients[at] > lower[at])
                n_beyond += rises | falls | (not abs(scores[at]) < np.inf)
            if not n_beyond:
                continue
            for at in run:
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


@compiled
def _bring_forward(keys: Vector, items: Indices, count: int, quota: int) -> float:
    """Move the `quota` largest keys to the front, and return the least. Low items win ties.

    This is quickselect without branches, which a heap would mispredict at every level.
    """
    low, high = 0, count - 1
    while low < high:
        middle, edge = (low + high) // 2, np.uintp(low)
        pivot, pivot_item = keys[middle], items[middle]
        keys[middle], items[middle] = keys[high], items[high]
        for at in range(np.uintp(low), np.uintp(high)):
            key, item = keys[at], items[at]
            keys[at], items[at] = keys[edge], items[edge]
            keys[edge], items[edge] = key, item
            edge += np.uintp((key > pivot) | ((key == pivot) & (item < pivot_item)))
        keys[high], items[high] = keys[edge], items[edge]
        keys[edge], items[edge] = pivot, pivot_item
        place: Any = np.intp(edge)
        low = place + 1 if place < quota else low
        high = place - 1 if place >= quota - 1 else high
    return float(keys[quota - 1])


@compiled
def _keep_best(
    side: _Side, stride: np.intp, floor: float, quota: int, keys: Vector, items: Indices
) -> float:
    """List the `quota` best that pass the floor, looking at one run in each `stride`.

    The lists must be longer than that. Return the least key: the floor, if places are left.
    Those hold the item -1.
    """
    sign, scores, coefficients, bound, ages, begin, end = side
    count: Any = np.intp(0)
    least = floor
    for start in range(begin, end, stride * _RUN):
        run, n_better = range(np.uintp(start), np.uintp(min(start + _RUN, end))), 0
        for at in run:
            n_better += (sign * scores[at] > least) & (coefficients[at] != bound[at])
        if not n_better:
            continue
        for at in run:
            key = sign * scores[at]
            keys[np.uintp(count)], items[np.uintp(count)] = key, at
            count += (key > least) & (coefficients[at] != bound[at]) & (ages[at] == 0)
            if count == len(keys):
                count, least = quota, _bring_forward(keys, items, count, quota)
    for slot in range(count, quota):
        items[slot] = -1
    return _bring_forward(keys, items, count, quota) if count >= quota else floor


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
        quota = min(room // (n_sides - side), 7 * size // 8)  # the search needs spare places
        if not quota:
            continue
        those = _Side(sign, scores, coefficients, bound, ages, edges[group], edges[group + 1])
        floor = guess = sign * extremes[group, 1 if rising else 0]
        n_sampled = 3 * quota // (2 * _SAMPLING) + 8
        if those.end - those.begin > 4 * size and n_sampled < quota:
            guess = _keep_best(those, np.intp(_SAMPLING), floor, n_sampled, keys, chosen)
        while _keep_best(those, np.intp(1), guess, quota, keys, chosen) == guess > floor:
            guess = floor  # too few passed it
        for at in chosen[:quota]:
            if at >= 0:
                ages[at] = 1
                room -= 1
    return _list_members(ages, chosen)


@inlined
def _list_members(ages: Array, members: Indices) -> int:
    count = 0
    for start in range(0, len(ages), _RUN):
        run, n_members = range(np.uintp(start), np.uintp(min(start + _RUN, len(ages)))), 0
        for at in run:
            n_members += ages[at] != 0
        if not n_members:
            continue
        for at in run:
            if count < len(members):
                members[np.uintp(count)] = at
            count += ages[at] != 0
    return count
