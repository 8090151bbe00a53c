"""Runs chains of rising C side by side, within the time limit, and records their trials."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sklearn import config_context, get_config

from widemargin.cluster.spread import count_slots, spread
from widemargin.compute.threads import OutOfTimeError, Workers
from widemargin.tuning.grid import Grid, Point
from widemargin.tuning.trials import Stage, Study, Trial, Walker

# How many Cs a walker is told of: in a chain that may stop early, and in any other.
_LIKELY_STEPS, _MOST_STEPS_AHEAD = 3, 8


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
        self._workers, self.advance = workers, advance

    def list_trials(self) -> list[Trial]:
        tables = self.trials.values()
        return [trial for table in tables for folds in table.values() for trial in folds.values()]

    def complete(
        self, points: Sequence[Point], share: float, folds: Sequence[int] | None = None
    ) -> None:
        """Try the points in full: on these folds, or on all of them."""
        n_folds, n_open = self.study.n_folds, self.study.most_open_folds
        columns = defaultdict(list)
        for point in sorted(set(points)):
            columns[point.gamma, point.epsilon].append(point)
        folds = range(n_folds) if folds is None else folds
        for first in range(0, len(folds), n_open):
            batch = folds[first : first + n_open]
            # Large gammas tend to be slow, and the last chains to start should be quick.
            chains = [
                Chain(columns[column], [fold])
                for column in sorted(columns, reverse=True)
                for fold in batch
            ]
            self.run(chains, Stage(n_folds), share * len(batch) / len(folds))

    def run(self, chains: Sequence[Chain], stage: Stage, share: float) -> None:
        """Run chains that make up this share of the search."""
        step_share = share / max(1, sum(len(chain.points) for chain in chains))
        if len(chains) > 1 and count_slots():
            self._run_on_cluster(chains, stage, share)
            return
        while chains and not self._workers.is_out_of_time:
            self.study.open(sorted({fold for chain in chains for fold in chain.folds}))
            chains = self._run_pass(chains, stage, step_share)
        self.ran_out_of_time |= bool(chains)

    def _run_on_cluster(self, chains: Sequence[Chain], stage: Stage, share: float) -> None:
        shared, table = (self.study, self.grid, stage), self.trials.setdefault(stage, {})
        for found, is_cut_short in spread(_run_alone, shared, chains, self._workers.deadline):
            for point, trials in found.items():
                table.setdefault(point, {}).update(trials)
            self.ran_out_of_time |= is_cut_short
        self.advance(share)

    def _run_pass(self, chains: Sequence[Chain], stage: Stage, step_share: float) -> list[Chain]:
        """Return what is left of the chains.

        Under a deadline each has its share of the time, so that one slow corner cannot use it all.
        """
        workers, table = self._workers, self.trials.setdefault(stage, {})
        n_abreast = min(len(chains), self.study.count_abreast(stage, workers.n_threads))
        crew, unended = workers.share(n_abreast, math.inf), set(range(len(chains)))
        config = get_config()  # each thread has its own

        def walk(chain: Chain, end_of_turn: float) -> Sequence[Point]:
            parameters = self.grid.parameters(chain.points[0])
            memory_share = 1 / (n_abreast * len(chain.folds))
            walkers = [
                _Guarded(partial(self.study.walker, fold, stage, parameters, memory_share))
                for fold in chain.folds
            ]
            Cs, history = [self.grid.C.values[point.C] for point in chain.points], []
            for at, point in enumerate(chain.points):
                if workers.is_out_of_time or (at and time.monotonic() > end_of_turn):
                    return chain.points[at:]
                # The last chains take over the threads of those that have ended.
                n_threads = workers.n_threads // min(n_abreast, len(unended))
                own = crew.share(n_threads, workers.deadline)
                ahead = Cs[at : at + (_LIKELY_STEPS if chain.is_done else _MOST_STEPS_AHEAD)]
                trials = [walker.step(ahead, own) for walker in walkers]
                table.setdefault(point, {}).update(zip(chain.folds, trials, strict=True))
                if any(trial.status == "max_time" for trial in trials):
                    return chain.points[at:]
                history.append(trials)
                if chain.is_done and chain.is_done(history):
                    self.advance(step_share * (len(chain.points) - at))
                    break
                self.advance(step_share)
            return []

        def run(index: int) -> Chain:
            now, turns_left = time.monotonic(), (len(chains) - index) / n_abreast
            with config_context(**config):
                rest = walk(chains[index], now + (workers.deadline - now) / turns_left)
            unended.remove(index)
            return chains[index]._replace(points=rest)

        return [chain for chain in crew.map(run, range(len(chains))) if chain.points]


def _run_alone(
    shared: tuple[Study, Grid, Stage], chain: Chain, workers: Workers
) -> tuple[dict[Point, dict[int, Trial]], bool]:
    """Return one chain's trials, and whether it ran out of time."""
    study, grid, stage = shared
    runner = Runner(study, grid, workers, lambda share: None)
    runner.run([chain], stage, 0.0)
    return runner.trials.get(stage, {}), runner.ran_out_of_time


class _Guarded:
    """A walker whose failures become trials. It starts afresh after each."""

    def __init__(self, make: Callable[[], Walker]) -> None:
        self._make = make
        self._walker: Walker | None = None

    def step(self, Cs: Sequence[float], workers: Workers) -> Trial:
        try:
            workers.check()
            self._walker = self._walker or self._make()
            return self._walker.step(Cs, workers)
        except OutOfTimeError:
            return Trial(math.nan, "max_time")
        except (ValueError, ArithmeticError) as error:
            self._walker = None
            return Trial(math.nan, "failed", error=f"{type(error).__name__}: {error}")
