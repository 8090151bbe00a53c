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


def mean_scores(table: Table, stage: Stage) -> dict[Point, float]:
    """Return the mean score of each point that has one on all of the stage's folds."""
    means = {
        point: _level(sum(trials[fold].score for fold in sorted(trials)) / stage.n_folds)
        for point, trials in table.items()
        if len(trials) == stage.n_folds
    }
    return {point: mean for point, mean in means.items() if not math.isnan(mean)}


def ranked(scores: Mapping[Point, float]) -> list[Point]:
    """Sort points from the best score down, and among equals from the simplest model up."""
    return sorted(scores, key=lambda point: (-scores[point], point))


def estimate_scores(trials: Mapping[Stage, Table]) -> list[dict[Point, float]]:
    """Return the scores of the points that got no further than each stage, the last stage first.

    Folds and subsamples differ in difficulty. So each earlier stage is shifted, to put the
    best of the points that went on from it at the best score that those then reached.
    """
    known: dict[Point, float] = {}
    layers = []
    for table in reversed(list(trials.values())):
        scored = {point: _scored_folds(each) for point, each in table.items()}
        # Time may have run out part of the way through a stage's folds.
        for folds in sorted(set(scored.values()) - {()}, key=lambda each: (-len(each), each)):
            own = {
                point: _level(sum(table[point][fold].score for fold in folds) / len(folds))
                for point, each in scored.items()
                if set(each).issuperset(folds)
            }
            shared = [point for point in own if point in known]
            then, now = (max((each[at] for at in shared), default=0.0) for each in (known, own))
            shift = then - now
            layers.append({point: own[point] + shift for point in own if point not in known})
            known.update(layers[-1])
    return layers


def _scored_folds(trials: Mapping[int, Trial]) -> tuple[int, ...]:
    if any(trial.status == "failed" for trial in trials.values()):
        return ()
    return tuple(fold for fold in sorted(trials) if not math.isnan(trials[fold].score))


def tabulate(
    grid: Grid, trials: Mapping[Stage, Table], n_folds: int, ran_out_of_time: bool
) -> tuple[dict[str, Any], int]:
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
        means, results["std_test_score"] = scores.mean(axis=1), scores.std(axis=1)
    results["mean_test_score"] = means
    levels = np.array([-math.inf if math.isnan(mean) else _level(mean) for mean in means])
    results["rank_test_score"] = rankdata(-levels, "min").astype(np.int32)

    layers = estimate_scores(trials)
    estimates = {point: score for layer in layers for point, score in layer.items()}
    guesses = np.array([estimates.get(point, math.nan) for point in points])
    results["estimated_test_score"] = np.where(np.isnan(means), guesses, means)
    results["status"] = np.array(
        [_status(point, list(trials.values()), final, n_folds, ran_out_of_time) for point in points]
    )
    best = ranked(layers[0])[0] if layers else Point(*(axis.middle for axis in grid))
    return results, points.index(best)


def _status(
    point: Point, tables: Sequence[Table], final: Table, n_folds: int, ran_out_of_time: bool
) -> str:
    if point in final:
        statuses = [trial.status for trial in final[point].values()]
        return worst_status(statuses + ["max_time"] * (len(statuses) < n_folds))
    rough = [trial.status for table in tables for trial in table.get(point, {}).values()]
    if not rough:
        return "skipped"
    return worst if (worst := worst_status(rough)) in ("failed", "max_time") else "dropped"
