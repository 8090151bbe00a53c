"""From the trials to the best point, and to a table in GridSearchCV's layout."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from widemargin.tuning.grid import Grid, Point
from widemargin.tuning.trials import Stage, Trial, worst_status

Table = Mapping[Point, Mapping[int, Trial]]  # one stage's trials, by point and fold

_UNTRIED = Trial(math.nan, "optimal")


def _level(score: float) -> float:
    """Round a score, so that sums which differ only in their order are equal."""
    return float(f"{score:.13g}")


def mean_scores(table: Table, folds: Sequence[int]) -> dict[Point, float]:
    """Return the mean score of each point that has one on all of these folds."""
    means = {
        point: _level(sum(trials.get(fold, _UNTRIED).score for fold in folds) / len(folds))
        for point, trials in table.items()
    }
    return {point: mean for point, mean in means.items() if not math.isnan(mean)}


def ranked(scores: Mapping[Point, float]) -> list[Point]:
    """Sort points from the best score down, and among equals from the simplest model up."""
    return sorted(scores, key=lambda point: (-scores[point], point))


def _layers(trials: Mapping[Stage, Table]) -> list[dict[Point, float]]:
    """Return sets of scores that can be compared, the most trustworthy first."""
    stages = sorted(trials, key=_thoroughness, reverse=True)
    layers = [mean_scores(trials[stage], range(stage.n_folds)) for stage in stages]
    for stage in stages:  # time may have run out part of the way through the folds
        parts = {_scored_folds(each) for each in trials[stage].values()} - {()}
        parts_in_order = sorted(parts, key=lambda folds: (-len(folds), folds))
        layers += [mean_scores(trials[stage], folds) for folds in parts_in_order]
    failed = {
        point
        for table in trials.values()
        for point, folds in table.items()
        if any(trial.error for trial in folds.values())
    }
    layers = [{at: score for at, score in each.items() if at not in failed} for each in layers]
    return [layer for layer in layers if layer]


def _estimate(layers: Sequence[Mapping[Point, float]]) -> dict[Point, float]:
    """Return each point's score from the first layer that has it.

    Folds and subsamples differ in difficulty, so each layer's best is levelled with the first's.
    """
    estimates: dict[Point, float] = {}
    for layer in reversed(layers):
        top, own = max(layers[0].values()), max(layer.values())
        estimates.update({point: top - (own - score) for point, score in layer.items()})
    return estimates | dict(layers[0]) if layers else {}


def _thoroughness(stage: Stage) -> tuple[bool, float, int]:
    return not stage.is_rough, stage.n_rows or math.inf, stage.n_folds


def _scored_folds(trials: Mapping[int, Trial]) -> tuple[int, ...]:
    if any(math.isnan(each.score) and each.status != "max_time" for each in trials.values()):
        return ()
    return tuple(fold for fold in sorted(trials) if trials[fold].status != "max_time")


def tabulate(grid: Grid, trials: Mapping[Stage, Table], n_folds: int) -> tuple[dict[str, Any], int]:
    """Return `cv_results_`, and the index of the best point in it."""
    points = grid.covering({point for table in trials.values() for point in table})
    final = trials.get(Stage(n_folds), {})
    rows = [[final.get(at, {}).get(fold, _UNTRIED) for fold in range(n_folds)] for at in points]
    results: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        times = np.array([[getattr(trial, name) for trial in row] for row in rows])
        results[f"mean_{name}"], results[f"std_{name}"] = times.mean(axis=1), times.std(axis=1)
    parameters = [grid.parameters(point) for point in points]
    for name in parameters[0]:
        values = [each[name] for each in parameters]
        has_names = any(isinstance(value, str) for value in values)
        results[f"param_{name}"] = np.ma.MaskedArray(values, False, object if has_names else float)
    results["params"] = parameters

    scores = np.array([[trial.score for trial in row] for row in rows], np.float64)
    results.update({f"split{fold}_test_score": scores[:, fold].copy() for fold in range(n_folds)})
    with np.errstate(invalid="ignore"):  # a score may be infinite
        means, deviations = scores.mean(axis=1), scores.std(axis=1)
    results["mean_test_score"], results["std_test_score"] = means, deviations
    levels = np.array([-math.inf if math.isnan(mean) else _level(mean) for mean in means])
    results["rank_test_score"] = rankdata(-levels, "min").astype(np.int32)

    statuses = [_status(point, trials, n_folds, grid.is_listed) for point in points]
    estimates = _estimate(layers := _layers(trials))
    guesses = np.array([estimates.get(point, math.nan) for point in points])
    results["estimated_test_score"] = np.where(np.isnan(means), guesses, means)
    results["status"] = np.array(statuses)
    best = ranked(layers[0])[0] if layers else Point(*(axis.middle for axis in grid))
    return results, points.index(best)


def _status(point: Point, trials: Mapping[Stage, Table], n_folds: int, is_listed: bool) -> str:
    final = trials.get(Stage(n_folds), {}).get(point, {})
    if len(final) == n_folds:
        return worst_status(trial.status for trial in final.values())
    tried = [trial.status for table in trials.values() for trial in table.get(point, {}).values()]
    if (worst := worst_status(tried)) in ("failed", "max_time"):
        return worst
    return "max_time" if is_listed else "dropped" if tried else "skipped"
