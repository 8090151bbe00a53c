"""Runs chains of rising C side by side, within the time limit, and records their trials."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sklearn import config_context, get_config

from widemargin.compute.threads import OutOfTimeError, Workers
from widemargin.tuning.grid import Grid, Point
from widemargin.tuning.trials import Stage, Study, Trial, Walker


class Chain(NamedTuple):
    """Points that differ only in a rising C, on some folds that advance together."""

    points: Sequence[Point]
    folds: Sequence[int]
    # Given the trials so far, for each point and fold, says whether to stop early.
    is_done: Callable[[list[list[Trial]]], bool] | None = None


class Runner:
    """Runs chains, and keeps each stage's trials by point and fold."""

    def __init__(
        self, study: Study, grid: Grid, workers: Workers, advance: Callable[[float], None]
    ) -> None:
        """`advance` is told each share of the whole search that gets done."""
        self.study, self.grid = study, grid
        self.trials: dict[Stage, dict[Point, dict[int, Trial]]] = {}
        self.ran_out_of_time = False
        self._workers, self._advance = workers, advance

    def complete(self, points: Sequence[Point], share: float) -> None:
        """Try the points on every fold, in full."""
        n_folds, n_open = self.study.n_folds, self.study.most_open_folds
        columns = defaultdict(list)
        for point in sorted(set(points)):
            columns[point.gamma, point.epsilon].append(point)
        for first in range(0, n_folds, n_open):
            folds = range(first, min(first + n_open, n_folds))
            # Large gammas tend to be slow, and the last chains to start should be quick.
            chains = [
                Chain(columns[column], [fold])
                for column in sorted(columns, reverse=True)
                for fold in folds
            ]
            self.run(chains, Stage(n_folds), share * len(folds) / n_folds)

    def run(self, chains: Sequence[Chain], stage: Stage, share: float) -> None:
        """Run chains that make up this share of the search."""
        step_share = share / max(1, sum(len(chain.points) for chain in chains))
        while chains and not self._workers.is_out_of_time:
            self.study.open(sorted({fold for chain in chains for fold in chain.folds}))
            chains = self._run_pass(chains, stage, step_share)
        self.ran_out_of_time |= bool(chains)

    def _run_pass(self, chains: Sequence[Chain], stage: Stage, step_share: float) -> list[Chain]:
        """Return what is left of the chains.

        Under a deadline each has its share of the time, so that one slow corner cannot use it all.
        """
        workers, table = self._workers, self.trials.setdefault(stage, {})
        n_abreast = min(len(chains), self.study.count_abreast(stage, workers.n_threads))
        crew, unended = workers.share(n_abreast, math.inf), set(range(len(chains)))
        config = get_config()  # each thread has its own

        def walk(chain: Chain, end_of_turn: float) -> Sequence[Point]:
            walkers: dict[int, Walker] = {}
            history: list[list[Trial]] = []
            memory_share = 1 / (n_abreast * len(chain.folds))
            for at, point in enumerate(chain.points):
                if workers.is_out_of_time or (at and time.monotonic() > end_of_turn):
                    return chain.points[at:]
                # The last chains take over the threads of those that have ended.
                own = crew.share(
                    workers.n_threads // min(n_abreast, len(unended)), workers.deadline
                )
                trials = [
                    self._try(walkers, fold, stage, point, memory_share, own)
                    for fold in chain.folds
                ]
                table.setdefault(point, {}).update(zip(chain.folds, trials, strict=True))
                if any(trial.status == "max_time" for trial in trials):
                    return chain.points[at:]
                history.append(trials)
                if chain.is_done and chain.is_done(history):
                    self._advance(step_share * (len(chain.points) - at))
                    break
                self._advance(step_share)
            return []

        def run(index: int) -> Chain:
            now, turns_left = time.monotonic(), (len(chains) - index) / n_abreast
            with config_context(**config):
                rest = walk(chains[index], now + (workers.deadline - now) / turns_left)
            unended.remove(index)
            return chains[index]._replace(points=rest)

        return [chain for chain in crew.map(run, range(len(chains))) if chain.points]

    def _try(
        self,
        walkers: dict[int, Walker],
        fold: int,
        stage: Stage,
        point: Point,
        memory_share: float,
        workers: Workers,
    ) -> Trial:
        parameters = self.grid.parameters(point)
        try:
            workers.check()
            if fold not in walkers:
                walkers[fold] = self.study.walker(fold, stage, parameters, memory_share)
            return walkers[fold].step(parameters["C"], workers)
        except OutOfTimeError:
            return Trial(math.nan, "max_time")
        except (ValueError, ArithmeticError) as error:
            walkers.pop(fold, None)
            # The traceback would keep the walker's arrays alive.
            return Trial(math.nan, "failed", error=error.with_traceback(None))
