"""Where fixed costs show: small fits, one row, a new process, a grid search, and growth.

python benchmarks/overheads.py [small] [process] [search] [growth]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from statistics import geometric_mean

from corner_data import generate
from measure import best_time, describe_machine, measure, release_memory
from sklearn import datasets, svm
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

import widemargin

SMALL_SHAPES = (150, 4), (300, 10), (600, 30), (1000, 20)
BUNDLED = {2: ["breast_cancer"], 5: ["iris", "wine", "digits"], 0: ["diabetes"]}
# Estimators with their number of classes: zero for regression, and five for "many".
SMALL_ESTIMATORS = (
    *(("SVC", 2), ("SVC", 5), ("NuSVC", 2), ("SVR", 0), ("NuSVR", 0), ("OneClassSVM", 2)),
    *(("LinearSVC", 2), ("LinearSVC", 5), ("LinearSVR", 0)),
)
TINY_FIT = "from {} import {}; {}().fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[1]])"


def _table(*headings):
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")


def _small_sets(n_classes):
    for shape in SMALL_SHAPES:
        yield generate(*shape, n_classes=n_classes)
    for name in BUNDLED[n_classes]:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield scale(X[:1000]), y[:1000] if n_classes else scale(y)


def _ratio(ours, theirs):
    times = [[best_time(call, 0.005) for call in (ours, theirs)] for _ in range(3)]
    mine, other = map(min, zip(*times, strict=True))
    return other / mine


def small():
    """scikit-learn's time over ours, on 150 to 1,000 rows."""
    _table("Estimator", "Fit: geometric mean", "least", "most", "One row: geometric mean", "least")
    every_fit, every_row = [], []

    def show(name, fits, rows):
        figures = geometric_mean(fits), min(fits), max(fits), geometric_mean(rows), min(rows)
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")

    for name, n_classes in SMALL_ESTIMATORS:
        models, fits, rows = (getattr(widemargin, name)(), getattr(svm, name)()), [], []
        for X, y in _small_sets(n_classes):
            fits.append(_ratio(*(partial(model.fit, X, y) for model in models)))
            rows.append(_ratio(*(partial(model.predict, X[:1]) for model in models)))
        show(name + ", many classes" * (n_classes > 2), fits, rows)
        every_fit, every_row = every_fit + fits, every_row + rows
    show("All", every_fit, every_row)


def process():
    """Seconds for a new process to import, fit four rows and predict."""

    def run(module, name, cache):
        start, code = time.perf_counter(), TINY_FIT.format(module, name, name)
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True)
        return time.perf_counter() - start

    _table("Estimator", "scikit-learn", "The first time", "Times as long", "Later", "Times as long")
    for name in "SVC", "LinearSVC":
        with tempfile.TemporaryDirectory() as cache:
            cold = run("widemargin", name, cache)
            times = [
                [run(each, name, cache) for each in ("sklearn.svm", "widemargin")] for _ in "ab"
            ]
        theirs, warm = map(min, zip(*times, strict=True))
        ratios = f"{cold:.1f} | {cold / theirs:.1f} | {warm:.2f} | {warm / theirs:.2f}"
        print(f"| {name} | {theirs:.2f} | {ratios} |")


def search():
    """Seconds for GridSearchCV: 4 Cs by 5 folds. Its worker processes start only once."""
    _table("Estimator", "Size", "n_jobs=1", "n_jobs=-1", "Ratio")
    cases = ("SVC", 500, 10), ("SVC", 3000, 20), ("SVC", 12_000, 20), ("LinearSVC", 50_000, 50)
    for name, *shape in cases:
        make, data = getattr(widemargin, name), generate(*shape, n_classes=2)
        searches = [GridSearchCV(make(), {"C": [0.1, 0.3, 1, 3]}, n_jobs=n) for n in (1, -1)]
        times = [[measure(each.fit, *data)[0] for each in searches] for _ in range(3)]
        serial, parallel = map(min, zip(*times, strict=True))
        size = f"{shape[0]:,} x {shape[1]}"
        print(f"| {name} | {size} | {serial:.2f} | {parallel:.2f} | {serial / parallel:.2f} |")


def growth():
    """By what factor a fit's time and memory grow with ten times the size."""
    _table("Estimator", "From", "Ten times the", "Seconds", "Time", "MB", "Memory", "Time needed")
    cases = [
        ("SVC", (10_000, 20, "float64", 2), "rows", "up to 100"),
        ("SVR", (5000, 20, "float64", 0), "rows", "up to 100"),
        ("SVC", (2000, 500, "float64", 2), "features", "10"),
        ("SVC", (3000, 50_000, "sparse", 2), "features", "1"),
        ("SVC", (3000, 20, "float64", 20), "classes", "100 for the pairs"),
        ("LinearSVC", (200_000, 20, "float64", 2), "rows", "10"),
        ("LinearSVC", (30_000, 50_000, "sparse", 2), "rows", "10"),
        ("LinearSVC", (10_000, 20, "float64", 10), "classes", "10"),
    ]
    for name, usual, axis, needed in cases:
        larger, results = list(usual), []
        larger[{"rows": 0, "features": 1, "classes": 3}[axis]] *= 10
        for size, n_runs in (usual, 3), (larger, 1):
            data = generate(*size)
            for _ in range(n_runs):
                release_memory()
                result = measure(getattr(widemargin, name)().fit, *data)
            results.append(result)
        (seconds, megabytes), (later, more) = results
        classes = f", {usual[3]} classes" * (usual[3] > 2)
        print(
            f"| {name} | {usual[0]:,} x {usual[1]:,}{', sparse' * (usual[2] == 'sparse')}{classes} "
            f"| {axis} | {later:.2f} | {later / seconds:.1f} | {more:.0f} "
            f"| {more / max(megabytes, 1):.1f} | {needed} |"
        )


def main():
    parts = {part.__name__: part for part in (small, process, search, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    print(describe_machine())
    warnings.simplefilter("ignore")  # scikit-learn's linear models often stop early
    for name in chosen:
        print(f"\n{parts[name].__doc__}")
        parts[name]()


if __name__ == "__main__":
    main()
