"""The search of a derived grid: rough climbs on more and more rows, then a final.

A *column* is the points that differ only in C. It is walked upward until its score stops
rising. Each stage walks the columns around its best point until none of them beats it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.tuning.chains import Chain, Runner
from widemargin.tuning.grid import Point
from widemargin.tuning.results import mean_scores, ranked
from widemargin.tuning.trials import Stage, Trial

_GROWTH = 4  # of the training rows, from one stage to the next
_LEAST_ROWS, _LEAST_ROWS_A_CLASS = 600, 40
# Rough stages use enough folds to hold out this many rows.
_FIRST_HELD_OUT, _LATER_HELD_OUT = 400, 1500
# Steps without a gain that end a walk: of the first survey, and of any other.
_SURVEY_PATIENCE, _PATIENCE = 2, 1
# A step that takes this many pair updates for each row must gain, or it is the last.
_SLOW_EFFORT = 10
_N_FINALISTS = 4


class Shape(NamedTuple):
    """The size of a fold."""

    n_training: int
    n_held_out: int
    n_classes: int


def search(runner: Runner, shape: Shape, first_C: Callable[[int], int]) -> None:
    """Search the runner's grid. `first_C` says where each gamma's column begins to learn."""
    grid, stages = runner.grid, _plan(shape, runner.study.n_folds, runner.study.most_open_folds)
    # A guide for the progress bar: later stages try fewer points, on more rows.
    shares = np.array([*(2.0**index for index in range(len(stages))), 2.0 ** len(stages)])
    shares /= shares.sum()
    epsilons = [grid.epsilon.middle] if grid.epsilon.is_derived else grid.epsilon.core
    starts = [Point(first_C(at), at, epsilon) for at in grid.gamma.core for epsilon in epsilons]
    leaders: list[Point] = []
    for stage, share in zip(stages, shares, strict=False):
        climb = _Climb(runner, stage, share, leaders)
        if leaders:
            climb.walk(climb.around(leaders[0], with_own=True), _PATIENCE)
        else:
            climb.walk(starts, _SURVEY_PATIENCE)
        leaders = climb.finish() or leaders
    _hold_final(runner, leaders[:_N_FINALISTS], shares[-1])


def _plan(shape: Shape, n_folds: int, most_open_folds: int) -> list[Stage]:
    sizes: list[int | None] = [None]
    size = shape.n_training // _GROWTH
    while size >= max(_LEAST_ROWS, _LEAST_ROWS_A_CLASS * shape.n_classes):
        sizes.insert(0, size)
        size //= _GROWTH
    wanted = [_FIRST_HELD_OUT] + [_LATER_HELD_OUT] * (len(sizes) - 1)
    return [
        Stage(min(math.ceil(rows / shape.n_held_out), n_folds, most_open_folds), size, True)
        for size, rows in zip(sizes, wanted, strict=True)
    ]


class _Climb:
    """One stage's way to a point that none around it beats."""

    def __init__(
        self, runner: Runner, stage: Stage, share: float, earlier: Sequence[Point]
    ) -> None:
        """`earlier` is the last stage's points, best first."""
        self._runner, self._grid, self._stage, self._share = runner, runner.grid, stage, share
        self._peaks = {point[1:]: point.C for point in reversed(earlier)}

    @property
    def _tried(self) -> dict[Point, dict[int, Trial]]:
        return self._runner.trials.get(self._stage, {})

    def walk(self, starts: Iterable[Point], patience: int) -> None:
        """Walk up each column, as far as the points that have been tried."""
        chains, is_done = [], partial(_has_peaked, patience=patience)
        for start in dict.fromkeys(starts):
            points = [start._replace(C=at) for at in range(start.C, len(self._grid.C.values))]
            end = next((at for at, point in enumerate(points) if point in self._tried), None)
            chains.append(Chain(points[:end], range(self._stage.n_folds), is_done))
        self._runner.run(chains, self._stage, self._share / 2)
        self._share /= 2

    def around(self, best: Point, *, with_own: bool = False) -> list[Point]:
        """Return a start, just below its likely peak, in each new column beside a point."""
        walked = {point[1:] for point in self._tried}
        moves = [(0, 0)] * with_own + [(1, 0), (-1, 0), (0, 1), (0, -1)]
        starts = []
        for wider, finer in moves:
            gamma, epsilon = column = best.gamma + wider, best.epsilon + finer
            if column not in walked and gamma in self._grid.gamma and epsilon in self._grid.epsilon:
                # Good points lie on a ridge, along which C falls as gamma rises.
                peak = min(self._peaks.get(column, best.C), best.C - wider)
                starts.append(Point(max(peak - 1, 0), gamma, epsilon))
        return starts

    def finish(self) -> list[Point]:
        """Climb until that gains nothing. Return the points that have a score, best first."""
        record = -math.inf
        while True:
            scores = mean_scores(self._tried, self._stage)
            leaders = ranked(scores)
            if not leaders or scores[leaders[0]] <= record:
                self._runner.run([], self._stage, self._share)
                return leaders
            best, record = leaders[0], scores[leaders[0]]
            starts, below = self.around(best), best._replace(C=best.C - 1)
            if below.C in self._grid.C and below not in self._tried:
                starts.append(below)
            self.walk(starts, _PATIENCE)


def _has_peaked(history: list[list[Trial]], patience: int) -> bool:
    last = history[-1]
    if all(trial.is_settled for trial in last) or any(trial.error for trial in last):
        return True
    scores = np.nan_to_num([sum(trial.score for trial in step) for step in history], nan=-np.inf)
    n_fruitless = len(scores) - 1 - int(scores.argmax())
    is_slow = any(trial.effort > _SLOW_EFFORT for trial in last)
    # While C is too small, every row gets the commonest class and the score stands still.
    is_dormant = scores.min() == scores.max()
    return n_fruitless >= (1 if is_slow else math.inf if is_dormant else patience)


def _hold_final(runner: Runner, finalists: list[Point], share: float) -> None:
    """Try the finalists in full, and go on outward while the winner is on the grid's edge."""
    stage, record = Stage(runner.study.n_folds), -math.inf
    runner.complete(finalists, share)
    while scores := mean_scores(runner.trials.get(stage, {}), stage):
        best = ranked(scores)[0]
        if scores[best] <= record:
            return
        record, outside = scores[best], []
        for index, (name, axis) in enumerate(zip(Point._fields, runner.grid, strict=True)):
            inside = axis.covering({at[index] for each in runner.trials.values() for at in each})
            outside += [
                best._replace(**{name: at})
                for at in (best[index] - 1, best[index] + 1)
                if at in axis and at not in inside
            ]
        runner.complete(outside, 0.0)
