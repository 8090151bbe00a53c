"""Feasible starting points: from nothing, from a subsample's model, or from an earlier fit."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Mask, Vector
from widemargin.compute.jit import compiled
from widemargin.dual.field import Field
from widemargin.dual.problem import DualProblem
from widemargin.dual.selection import Variables

_SAMPLE_SHARE = 0.25
# A subsample has a larger share of rows at the bound than the whole has.
_BOUNDED_SHARE = 0.8
# The first active set, in multiples of the support vectors expected, and its spare room.
_ACTIVE_MULTIPLE, _ACTIVE_SPARE = 1.3, 512
# If this share of the support vectors is at the bound, they follow a rising bound.
MOSTLY_BOUNDED = 0.8
_OFTEN_BOUNDED = 0.6
_DUST = 1e-13  # rounding should not leave a variable off its bound by this share of a total
_FEW_ROUNDINGS = 2.0**-51


class Start(NamedTuple):
    """Where the solver begins."""

    coefficients: Vector
    active: Indices | None = None  # the variables to work on first; None is all of them


@dataclass(frozen=True)
class Checkpoint:
    """What a later solve can reuse. Each vector but `levels` has one entry for each row."""

    coefficients: Vector  # b, before any division by r
    capacity: Vector  # the bound on |b|, or zero for a row that was not there
    levels: Vector
    field: Vector  # Kb, or NaN where it is not known
    field_error: float  # inf if K or b has changed, so that the field is only a hint

    def rearranged(self, origins: Indices) -> "Checkpoint":
        """Return the checkpoint for other rows: each is row `origins[i]`, or new if that is -1."""
        is_old = origins >= 0
        coefficients = np.where(is_old, self.coefficients[origins], 0.0)
        is_whole = np.count_nonzero(coefficients) == np.count_nonzero(self.coefficients)
        return replace(
            self,
            coefficients=coefficients,
            capacity=np.where(is_old, self.capacity[origins], 0.0),
            field=np.where(is_old, self.field[origins], np.nan),
            field_error=self.field_error if is_whole else math.inf,
        )


def _shift(problem: DualProblem, coefficients: Vector, order: Indices, amount: float) -> None:
    """Add `amount` to the coefficients, taking each in `order` to its bound in turn."""
    bounds = (problem.upper if amount > 0 else problem.lower)[order]
    room = np.abs(bounds - coefficients[order])
    shares = _fill_in_turn(abs(amount), room)
    moved = coefficients[order] + math.copysign(1, amount) * shares
    coefficients[order] = np.where(shares == room, bounds, moved)


def _fill_in_turn(amount: float, room: Vector) -> Vector:
    """Share out `amount`, giving each place all it has room for until nothing is left."""
    room = np.minimum(room, amount)
    left = amount - (np.cumsum(room) - room)
    dust = _DUST * amount
    return np.where(left > room - dust, room, np.where(left > dust, left, 0.0))


def make_feasible(problem: DualProblem, guess: Vector, scores: Vector) -> Vector:
    """Return a feasible point near `guess`, by raising high scorers or lowering low ones."""
    coefficients = np.clip(guess, problem.lower, problem.upper)
    for group, total in zip(problem.groups, problem.totals, strict=True):
        missing = float(total - coefficients[group].sum())
        if abs(missing) > 1e-13 * np.abs(coefficients[group]).sum():
            order = np.argsort(-math.copysign(1, missing) * scores[group], kind="stable")
            _shift(problem, coefficients, group.start + order, missing)
    return coefficients


def cold_start(problem: DualProblem) -> Start:
    """Start from as near to zero as the totals allow."""
    coefficients = np.empty(len(problem.rows))
    variables = Variables(coefficients, coefficients, problem.lower, problem.upper, problem.edges)
    fill_groups(variables, problem.totals)
    return Start(coefficients)


@compiled
def fill_groups(variables: Variables, totals: Vector) -> None:
    """Give each group its total, taking its variables to their bounds in turn."""
    coefficients, _, lower, upper, edges = variables
    for group in range(len(totals)):
        left, dust = totals[group], _DUST * abs(totals[group])
        for at in range(edges[group], edges[group + 1]):
            bound = upper[at] if left > 0 else lower[at]
            share = bound if abs(left) > abs(bound) - dust else left
            coefficients[at] = share if abs(left) > dust else 0.0
            left -= coefficients[at]


def choose_sample(n_rows: int) -> Mask:
    """Mark a share of the rows, evenly spread but in step with no period that they may have."""
    golden_ratio = (1 + math.sqrt(5)) / 2
    position = np.arange(n_rows) * golden_ratio
    return np.asarray(position - np.floor(position) < _SAMPLE_SHARE)


def _scores(problem: DualProblem, earlier: Checkpoint) -> Vector:
    """Return each variable's score under the earlier model, less its group's level."""
    levels = np.repeat(earlier.levels, np.diff(problem.edges))
    return np.asarray(problem.linear - earlier.field[problem.rows] - levels)


def _leaders(problem: DualProblem, scores: Vector, n_support: float) -> Indices:
    """Return the variables most strongly pulled away from zero, strongest first, NaN last."""
    pull = np.where(problem.upper > 0, scores, -scores)
    count = min(int(_ACTIVE_MULTIPLE * n_support) + _ACTIVE_SPARE, len(pull))
    leaders = np.argpartition(-pull, count - 1)[:count]
    return leaders[np.argsort(-pull[leaders])]


def _with_active(coefficients: Vector, *others: Indices) -> Start:
    active = coefficients != 0
    for indices in others:
        active[indices] = True
    return Start(coefficients, np.flatnonzero(active))


def extrapolate(problem: DualProblem, sample: Checkpoint) -> Start:
    """Guess the optimum from a subsample's, whose field is known on every row.

    The worst violators go to their bounds, in the proportion found in the sample.
    """
    scores, solved = _scores(problem, sample), sample.coefficients
    leaders = _leaders(problem, scores, np.count_nonzero(solved) / _SAMPLE_SHARE)
    guess = np.zeros(len(scores))
    bounded = min(
        solved[solved == sample.capacity].sum(), -solved[solved == -sample.capacity].sum()
    )
    if bounded > 0 and not problem.totals.any():
        amount = float(bounded) * _BOUNDED_SHARE / _SAMPLE_SHARE
        _shift(problem, guess, leaders[problem.upper[leaders] > 0], amount)
        _shift(problem, guess, leaders[problem.lower[leaders] < 0], -amount)
    return _with_active(make_feasible(problem, guess, scores), leaders)


def resume(problem: DualProblem, earlier: Checkpoint, field: Field, tol: float) -> Start:
    """Start from an earlier solution, and give `field` what is still known of it."""
    support = (earlier.coefficients != 0).nonzero()[0]
    if not len(support):
        return cold_start(problem)
    capacity = problem.capacity(len(earlier.capacity))
    old, new = earlier.capacity[support], capacity[support]
    with np.errstate(invalid="ignore"):
        ratio = float(np.partition(new / old, len(old) // 2)[len(old) // 2])
    bounded_share = np.count_nonzero(np.abs(earlier.coefficients[support]) == old) / len(support)
    is_rising = 1 < ratio < math.inf
    scale = ratio if 0 < ratio < 1 or (is_rising and bounded_share >= MOSTLY_BOUNDED) else 1.0

    scores, coefficients = _scores(problem, earlier), _scaled(earlier, scale, capacity)
    guess = make_feasible(problem, coefficients[problem.rows], np.nan_to_num(scores))
    new_variables = np.flatnonzero((earlier.capacity == 0)[problem.rows])
    leaders = _leaders(problem, scores, len(support) + len(new_variables))
    start = _with_active(guess, leaders, new_variables)

    is_known = ~np.isnan(earlier.field)
    # Float32 work is checked in float64 afterwards, so it can start from rougher values.
    allowed = tol * problem.score_unit * (10 if field.precision is np.float32 else 1e-3)
    if scale * earlier.field_error >= allowed:
        return start
    field.inherited_error, is_aside = scale * earlier.field_error, is_known.copy()
    is_aside[problem.rows[start.active]] = False
    if is_rising and scale == 1:
        # Every support vector is about to move, so the rows set aside would have to undo them
        # all. Those at the bound will mostly follow it; otherwise it is cheaper to start afresh.
        is_known &= ~is_aside
        if bounded_share >= _OFTEN_BOUNDED and ratio * earlier.field_error < allowed:
            rows, field.inherited_error = np.flatnonzero(is_aside), ratio * earlier.field_error
            field.record(rows, ratio * earlier.field[rows], _scaled(earlier, ratio, capacity))
    rows = np.flatnonzero(is_known)
    field.record(rows, scale * earlier.field[rows], coefficients)
    return start


def _scaled(earlier: Checkpoint, scale: float, capacity: Vector) -> Vector:
    """Multiply the coefficients. Those that follow their bound land on it to the last bit."""
    scaled = scale * earlier.coefficients
    with np.errstate(invalid="ignore"):
        is_on_bound = np.abs(np.abs(scaled) - capacity) < _FEW_ROUNDINGS * capacity
    return np.where(is_on_bound, np.copysign(capacity, scaled), scaled)
