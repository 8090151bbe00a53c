"""The search of a derived grid: rough climbs on more and more rows, then a final.

A *column* is the points that differ only in C. It is walked upward until its score stops
rising. Each stage walks the columns around its best point until none of them beats it.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.tuning.chains import Chain, Runner
from widemargin.tuning.grid import Point
from widemargin.tuning.results import mean_scores, ranked
from widemargin.tuning.trials import Stage, Trial

_GROWTH = 4  # of the training rows, from one stage to the next
_LEAST_ROWS, _LEAST_ROWS_A_CLASS = 400, 20
_HELD_OUT = 200  # rough stages use enough folds to hold out this many rows
# Steps without a gain that end a walk: of the first survey, and of any other.
_SURVEY_PATIENCE, _PATIENCE = 2, 1
# A step that takes this many pair updates for each row must gain, or it is the last.
_SLOW_EFFORT = 10
# Doubling C must remove this share of the error. Otherwise noise would lead the climb along
# the ridge of good points, to where C is huge and every fit is slow.
_PRICE_OF_DOUBLING = 0.003
# The final's field is halved part of the way through. It is smaller where each fold holds out so
# many rows that the climb's ranking can be trusted.
_N_CONTENDERS, _N_SURE_CONTENDERS, _SURE_HELD_OUT = 4, 2, 2000


class Shape(NamedTuple):
    """The size of a fold."""

    n_training: int
    n_held_out: int
    n_classes: int


def search(runner: Runner, shape: Shape, first_Cs: Sequence[int], hint: Point | None) -> None:
    """Search the runner's grid: from a survey, or on all the rows from a point known to be good.

    `first_Cs` says where each gamma's column begins to learn.
    """
    grid, stages = runner.grid, _plan(shape, runner.study.n_folds, runner.study.most_open_folds)
    stages = stages[-1:] if hint else stages
    shares = 2.0 ** np.arange(len(stages) + 1)  # of the time, roughly; the final's comes last
    shares /= shares.sum()
    epsilons = [grid.epsilon.middle] if grid.epsilon.is_derived else grid.epsilon.core
    survey = [Point(first_Cs[at], at, epsilon) for at in grid.gamma.core for epsilon in epsilons]
    leaders = [hint] if hint else []
    for stage, share in zip(stages, shares, strict=False):
        climb = _Climb(runner, stage, share, leaders)
        if leaders:
            climb.walk(climb.around(leaders[0]), _PATIENCE)
        else:
            climb.walk(survey, _SURVEY_PATIENCE)
        found = climb.finish()
        if runner.ran_out_of_time and leaders and leaders[0] not in found:
            del runner.trials[stage]  # its best has not met the best so far
            return
        leaders = found or leaders
    n_contenders = _N_CONTENDERS if shape.n_held_out < _SURE_HELD_OUT else _N_SURE_CONTENDERS
    _hold_final(runner, leaders[:n_contenders], stages[-1], shares[-1])
    _widen(runner)


def _plan(shape: Shape, n_folds: int, most_open_folds: int) -> list[Stage]:
    sizes: list[int | None] = [None]
    size = shape.n_training // _GROWTH
    least = max(_LEAST_ROWS, _LEAST_ROWS_A_CLASS * shape.n_classes)
    while size > least / 2:
        sizes.insert(0, max(size, least))
        size //= _GROWTH
    n_used = min(math.ceil(_HELD_OUT / shape.n_held_out), n_folds, most_open_folds)
    return [Stage(n_used, size, is_rough=True) for size in sizes]


def _merits(scores: Sequence[float], Cs: Sequence[float], others: Sequence[float]) -> Vector:
    """Return the scores less the price of C. Other scores help to show their scale."""
    finite = [score for score in (*scores, *others) if math.isfinite(score)] or [0.0]
    # A perfect score is one, or zero for a negated loss. The range guards against other kinds.
    error = min(abs(max(finite)), abs(1 - max(finite)), max(finite) - min(finite))
    prices = _PRICE_OF_DOUBLING * error * np.log2(np.minimum(Cs, np.finfo(np.float32).max))
    return np.nan_to_num(np.subtract(scores, prices), nan=-np.inf)


class _Climb:
    """One stage's way to a point that none around it beats."""

    def __init__(
        self, runner: Runner, stage: Stage, share: float, earlier: Sequence[Point]
    ) -> None:
        """`earlier` is the last stage's points, best first."""
        self._runner, self._grid, self._stage, self._share = runner, runner.grid, stage, share
        self._peaks = {point[1:]: point.C for point in reversed(earlier)}
        self._others = [trial.score for trial in runner.list_trials()]
        self._tried = runner.trials.setdefault(stage, {})

    def walk(self, starts: Iterable[Point], patience: int) -> None:
        """Walk up each column, no further than the points that have been tried."""
        chains, Cs = [], self._grid.C.values
        for start in dict.fromkeys(starts):
            points = [start._replace(C=at) for at in range(start.C, len(Cs))]
            end = next((at for at, point in enumerate(points) if point in self._tried), None)
            is_done = partial(_has_peaked, Cs=Cs[start.C :], others=self._others, patience=patience)
            chains.append(Chain(points[:end], range(self._stage.n_folds), is_done))
        self._share /= 2  # there is no knowing how many more walks there will be
        self._runner.run(chains, self._stage, self._share)

    def around(self, best: Point) -> list[Point]:
        """Return a start, just below its likely peak, in each new column at or beside a point."""
        walked, starts = {point[1:] for point in self._tried}, []
        for narrower, finer in (0, 0), (1, 0), (-1, 0), (0, 1), (0, -1):
            gamma, epsilon = column = best.gamma + narrower, best.epsilon + finer
            if column not in walked and gamma in self._grid.gamma and epsilon in self._grid.epsilon:
                # Good points lie on a ridge, along which C falls as gamma rises.
                peak = min(self._peaks.get(column, best.C), best.C - narrower)
                starts.append(Point(max(peak - 1, 0), gamma, epsilon))
        return starts

    def finish(self) -> list[Point]:
        """Climb until that gains nothing. Return the points that have a score, best first."""
        leaders: list[Point] = []
        while scores := mean_scores(self._tried, range(self._stage.n_folds)):
            # A finer tube is as costly as a larger C.
            finer = 4.0 if self._grid.epsilon.is_derived else 1.0
            Cs = [self._grid.C.values[point.C] * finer**point.epsilon for point in scores]
            merits = dict(
                zip(scores, _merits(list(scores.values()), Cs, self._others), strict=True)
            )
            earlier, leaders = leaders, ranked(merits)
            if earlier and merits[leaders[0]] <= merits[earlier[0]]:
                break
            starts, below = self.around(leaders[0]), leaders[0]._replace(C=leaders[0].C - 1)
            if below.C in self._grid.C and below not in self._tried:
                starts.append(below)
            self.walk(starts, _PATIENCE)
        self._runner.advance(self._share)
        return leaders


def _has_peaked(
    history: list[list[Trial]], Cs: Sequence[float], others: Sequence[float], patience: int
) -> bool:
    last = history[-1]
    if all(trial.is_settled for trial in last) or any(trial.error for trial in last):
        return True
    scores = [sum(trial.score for trial in step) / len(step) for step in history]
    n_fruitless = len(scores) - 1 - int(_merits(scores, Cs[: len(scores)], others).argmax())
    is_slow = any(trial.effort > _SLOW_EFFORT for trial in last)
    # While C is too small, every row gets the commonest class and the score stands still.
    is_dormant = min(scores) == max(scores)
    return n_fruitless >= (1 if is_slow else math.inf if is_dormant else patience)


def _hold_final(runner: Runner, contenders: list[Point], last: Stage, share: float) -> None:
    """Try the contenders in full on half the folds that they have not seen, and the best on all."""
    n_folds = runner.study.n_folds
    unseen = range(last.n_folds, (last.n_folds + n_folds + 1) // 2)
    runner.complete(contenders, share / 2, unseen)
    if unseen and contenders and not runner.ran_out_of_time:
        rough, final = runner.trials[last], runner.trials[Stage(n_folds)]
        both = {point: rough.get(point, {}) | final[point] for point in contenders}
        runner.trials[last._replace(n_folds=unseen.stop)] = both
        contenders = ranked(mean_scores(both, range(unseen.stop)))[: (len(contenders) + 1) // 2]
    runner.complete(contenders, share / 2, [fold for fold in range(n_folds) if fold not in unseen])


def _widen(runner: Runner) -> None:
    """Go on outward while the winner is on the grid's edge."""
    stage, record = Stage(runner.study.n_folds), -math.inf
    while scores := mean_scores(runner.trials.get(stage, {}), range(stage.n_folds)):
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
