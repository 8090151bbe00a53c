"""grid.py: cross-validation at every pair of powers of two for C and gamma."""

import itertools
import math
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from widemargin.estimators.tuned import SVCCV
from widemargin.files import check_output, replacing_text
from widemargin.libsvm import flags
from widemargin.libsvm.flags import Parameters
from widemargin.libsvm.model import is_regression
from widemargin.libsvm.problem import Problem
from widemargin.libsvm.scores import Tally
from widemargin.libsvm.train import cross_validate
from widemargin.training.progress import share_bar

Point: TypeAlias = tuple[float | None, float | None]  # log2 of C and of gamma, if searched

_MOST_STEPS = 1000


def _exponents(word: str) -> list[float | None]:
    if word == "null":
        return [None]
    begin, end, step = map(float, word.split(","))
    if not (step and 0 <= (end - begin) / step < _MOST_STEPS and max(abs(begin), abs(end)) < 1000):
        raise ValueError
    n_steps = math.floor((end - begin) / step + 1e-9)
    return [round(begin + at * step, 10) for at in range(n_steps + 1)]


_RANGE = flags.Value('"begin,end,step", with a step that leads to the end, or "null"', _exponents)
_FLAGS: dict[str, flags.Flag] = {
    "-log2c": ("log2c", _RANGE),
    "-log2g": ("log2g", _RANGE),
    **{f"-{name}": (name, flags.FILE) for name in ("out", "resume", "png", "gnuplot", "svmtrain")},
    **{name: flag for name, flag in flags.TRAINING.items() if name not in ("-c", "-g")},
}


def main(words: Sequence[str]) -> None:
    found, [path] = flags.parse(_name_resumed_file(list(words)), _FLAGS, "DATA_FILE")
    axes = found.pop("log2c", _exponents("-5,15,2")), found.pop("log2g", _exponents("3,-15,-2"))
    if axes == ([None], [None]):
        raise ValueError("-log2c and -log2g are both null, which leaves nothing to search.")
    output, resumed = found.pop("out", f"{Path(path).name}.out"), found.pop("resume", None)
    if found.pop("png", None):
        warnings.warn("No picture is drawn. The file of -out has its figures.", stacklevel=1)
    settings = {name: value for name, value in found.items() if name not in ("gnuplot", "svmtrain")}
    parameters = replace(Parameters(n_folds=5), **settings)
    if output != "null":
        check_output(output, path)
    measure, sign = ("mse", 1) if is_regression(parameters.svm_type) else ("rate", -1)
    rates = _read_rates(resumed, measure, axes) if resumed else {}
    if points := [point for point in itertools.product(*axes) if point not in rates]:
        rates |= _search(Problem(path, parameters), parameters, points)

    # Among equal rates the simplest model wins.
    best = min(rates, key=lambda point: (sign * rates[point], *(each or 0 for each in point)))
    lines = [f"{_describe(point)} {measure}={rate}\n" for point, rate in rates.items()]
    if output != "null":
        with replacing_text(output) as file:
            file.writelines(lines)
    if not parameters.quiet:
        sys.stdout.writelines(lines)
    print(*(2.0**exponent for exponent in best if exponent is not None), rates[best])


def _name_resumed_file(words: list[str]) -> list[str]:
    """-resume may go without its file, which is then the default of -out."""
    if "-resume" in words[:-1]:
        at = words.index("-resume") + 1
        if at == len(words) - 1 or words[at].startswith("-"):
            words.insert(at, f"{Path(words[-1]).name}.out")
    return words


def _describe(point: Point) -> str:
    named = zip(("log2c", "log2g"), point, strict=True)
    return " ".join(f"{name}={value}" for name, value in named if value is not None)


def _read_rates(path: str, measure: str, axes: Sequence[list[float | None]]) -> dict[Point, float]:
    rates = {}
    for line in Path(path).read_text("utf-8", "replace").splitlines():
        pairs = re.findall(r"(\w+)=(-?\d+\.?\d*(?:e[+-]?\d+)?)", line)
        fields = {name: float(value) for name, value in pairs}
        point = fields.get("log2c"), fields.get("log2g")
        if measure in fields and [each is None for each in point] == [
            axis == [None] for axis in axes
        ]:
            rates[point] = fields[measure]
    return rates


def _at(parameters: Parameters, point: Point) -> Parameters:
    named = zip(("C", "gamma"), point, strict=True)
    changes: dict[str, Any] = {name: 2.0**value for name, value in named if value is not None}
    return replace(parameters, **changes)


def _search(problem: Problem, parameters: Parameters, points: list[Point]) -> dict[Point, float]:
    shown = sys.stderr.isatty() and not parameters.quiet
    # With two rows of each class, every fold trains on all the classes.
    if parameters.svm_type == "c_svc" and np.bincount(problem.y, minlength=2).min() > 1:
        rates = _walk_paths(problem, [_at(parameters, point) for point in points], shown)
    else:
        rates = []
        with share_bar("Grid", shown=shown) as advance:
            for point in points:
                predicted = cross_validate(problem, _at(parameters, point))
                tally = Tally().add(predicted, problem.rows.labels)
                regresses = is_regression(parameters.svm_type)
                rates.append(tally.mean_squared_error if regresses else tally.accuracy)
                advance(1 / len(points))
    return {point: float(f"{rate:g}") for point, rate in zip(points, rates, strict=True)}


def _walk_paths(problem: Problem, points: list[Parameters], shown: bool) -> list[float]:
    """Return each point's accuracy on the folds of -v, reusing work from one C to the next."""
    wanted, search = [problem.settings(point) for point in points], SVCCV(verbose=shown)
    rows, folds = np.arange(len(problem.y)), list(problem.folds(points[0].n_folds))
    search.set_params(
        **{name: wanted[0][name] for name in wanted[0].keys() & search.get_params()},
        **{f"{name}s": sorted({each[name] for each in wanted}) for name in ("C", "gamma")},
        cv=[(np.setdiff1d(rows, fold), fold) for fold in folds],
    )
    results = search.fit(problem.X, problem.y).cv_results_
    n_right = sum(results[f"split{at}_test_score"] * len(fold) for at, fold in enumerate(folds))
    found = {
        (each["C"], each.get("gamma")): 100 * count / len(rows)
        for each, count in zip(results["params"], np.nan_to_num(n_right), strict=True)
    }
    return [found[each["C"], each["gamma"] if search.gamma_ else None] for each in wanted]
