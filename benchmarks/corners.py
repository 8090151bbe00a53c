"""Times every estimator, by operation, input and size, against the fastest peer.

python benchmarks/corners.py                             # everything; see docs/speed.md
python benchmarks/corners.py --only SVR --operation fit --input sparse --rows 100 5000
"""

import argparse
import math
import sys
import tempfile
import warnings
from collections import defaultdict
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import joblib
from corner_data import INPUTS, first, generate
from corner_subjects import Subject, subjects
from measure import best_time, describe_machine
from sklearn.exceptions import ConvergenceWarning

import widemargin
import widemargin.explain

OPERATIONS = (
    "fit",
    "predict",
    "decision_function",
    "predict_proba",
    "transform",
    "explain",
    "save",
    "load",
)
ROWS, FEATURES = (1, 100, 5000, 100_000), (5, 5000)
# Models that predict, or are saved, are fitted to this many values, or to 500 rows.
MODEL_VALUES = 10_000
# A peer is stopped once it has taken this many times our time on only a part of the rows.
ENOUGH = 1.2
QUICK = 0.003  # seconds; against us at this speed, a peer is given all the rows at once


class Cell(NamedTuple):
    subject: Subject
    operation: str
    form: str
    n_rows: int
    n_features: int

    @property
    def is_wanted(self):
        subject, operation, form, n_rows, n_features = self
        if operation not in subject.operations:
            return False
        if operation in ("save", "load"):
            return n_rows == ROWS[1] and form in ("float64", "sparse")
        if operation in ("fit", "explain") and n_rows == 1:
            return False
        if form not in ("float64", "sparse") and not subject.in_every_form:
            return False
        is_wide, is_long = n_features > 100, n_rows > 10_000
        if is_wide and is_long:  # dense, it is 4 GB
            return form == "sparse" and subject.is_linear
        if not (is_long or (is_wide and n_rows > 1000)):
            return True
        is_usual = form == ("sparse" if is_wide else "float64")
        if operation != "fit" or subject.is_linear:
            return is_usual or subject.in_every_form
        # Each of these takes the peers many seconds, in which the form of X is nothing.
        return subject.is_fitted_large and (is_usual or (subject.in_every_form and "float" in form))

    @property
    def name(self):
        size = "a model" if self.operation in ("save", "load") else f"{self.n_rows:,}"
        return (
            f"{self.subject.name} | {self.operation} | {self.form} | {size} x {self.n_features:,}"
        )


class Timing(NamedTuple):
    cell: Cell
    ours: float
    theirs: float
    peer: str
    is_bound: bool  # the peer was stopped, so that its time is at least this

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        sign = "> " * self.is_bound
        times = f"{1e3 * self.ours:.3g} | {sign}{1e3 * self.theirs:.3g} | {self.peer}"
        return f"| {self.cell.name} | {times} | {sign}{self.ratio:.2f} |"


def _data(cell, n_rows):
    X, y = generate(max(n_rows, ROWS[1]), cell.n_features, cell.form, cell.subject.n_classes)
    return first(X, n_rows), first(y, n_rows)


def _calls(cell, folder):
    """Return a function that, given a library's maker and a number of rows, sets up one call."""
    X, y = _data(cell, cell.n_rows)
    if cell.operation == "fit":
        return lambda make, rows: partial(lambda *data: make().fit(*data), *_first((X, y), rows))

    def call(make, rows):
        model = _fitted(make, cell.form, cell.n_features, cell.subject.n_classes)
        is_ours, path = make is cell.subject.make, folder / "model"
        if cell.operation == "explain":
            margins = partial(widemargin.explain.margins, model, X, y)
            return margins if is_ours else partial(model.decision_function, first(X, rows))
        if cell.operation not in ("save", "load"):
            return partial(getattr(model, cell.operation), first(X, rows))
        save, load = (widemargin.save, widemargin.load) if is_ours else (joblib.dump, joblib.load)
        save(model, path)
        return partial(save, model, path) if cell.operation == "save" else partial(load, path)

    return call


def _first(data, rows):
    return [first(each, rows) for each in data]


@cache
def _fitted(make, form, n_features, n_classes):
    n_rows = max(500, MODEL_VALUES // n_features)
    return make().fit(*generate(n_rows, n_features, form, n_classes))


def race(cell, folder):
    call, make = _calls(cell, folder), cell.subject.make
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)  # a time counts only with the answer
        call(make, min(cell.n_rows, 300))()
        ours = best_time(call(make, cell.n_rows))
    best = Timing(cell, ours, math.inf, "", False)
    for name, peer in cell.subject.peers.items():
        if cell.operation != "fit" and name.startswith("lib"):
            continue  # their Python bindings predict row by row
        rows = cell.n_rows if ours < QUICK else min(cell.n_rows, max(100, cell.n_rows // 16))
        enough = min(ENOUGH * ours, best.theirs)
        while (theirs := best_time(call(peer, rows))) < enough and rows < cell.n_rows:
            rows = min(cell.n_rows, rows * (2 if theirs > enough / 8 else 4))
        if theirs < best.theirs:
            best = Timing(cell, ours, theirs, name, rows < cell.n_rows)
    return best


def summarise(timings, heading, key):
    groups = defaultdict(list)
    for timing in timings:
        groups[key(timing.cell)].append(timing.ratio)
    print(f"\n| {heading} | Cells | Geometric mean | Worst | Cells below 1 |\n{'|---' * 5}|")
    for name, ratios in groups.items():
        mean, below = geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
        print(f"| {name} | {len(ratios)} | {mean:.1f} | {min(ratios):.2f} | {below} |")


def _operation(cell):
    return f"fit, {cell.n_rows:,} rows" if cell.operation == "fit" else cell.operation


def report(timings):
    explained = [timing for timing in timings if timing.cell.operation == "explain"]
    timings = [timing for timing in timings if timing not in explained]
    summarise(timings, "Estimator", lambda cell: cell.subject.name)
    summarise(timings, "Operation", _operation)
    summarise(timings, "Input", lambda cell: cell.form)
    summarise(timings, "Size", lambda cell: f"{cell.n_rows:,} x {cell.n_features:,}")
    print("\n| Estimator | Operation | Input | Size | Ours, ms | Peer, ms | Peer | Ratio |")
    print("|---" * 8 + "|")
    print(*sorted(timings, key=lambda timing: timing.ratio)[:20], sep="\n")
    if explained:
        print("\nNo peer explains. Against their bare scores:\n", *explained, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="estimators that start so")
    parser.add_argument("--operation", nargs="+", default=OPERATIONS, choices=OPERATIONS)
    parser.add_argument("--input", nargs="+", default=INPUTS, choices=INPUTS)
    parser.add_argument("--rows", nargs="+", default=ROWS, type=int)
    parser.add_argument("--features", nargs="+", default=FEATURES, type=int)
    arguments = parser.parse_args()
    chosen = [each for each in subjects() if each.name.startswith(tuple(arguments.only))]
    axes = arguments.features, arguments.rows, arguments.input, chosen, arguments.operation
    cells = [Cell(subject, op, form, *shape[::-1]) for *shape, form, subject, op in product(*axes)]
    if not (cells := [cell for cell in cells if cell.is_wanted]):
        parser.error("no cell matches")

    print(describe_machine())
    warnings.simplefilter("ignore")
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        for cell in cells:
            timings.append(race(cell, Path(folder)))
            print(timings[-1], file=sys.stderr, flush=True)
    report(timings)


if __name__ == "__main__":
    main()
