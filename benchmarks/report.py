"""What a report on 100,000 rows costs, in predictions of them, and how large the page is."""

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from measure import describe_machine
from sklearn.datasets import make_classification, make_friedman1

from widemargin import SVC, SVR, LinearSVC, TableSVM
from widemargin.report import page, write_report

N_ROWS, N_TRAINED = 100_000, 5_000


def classes(n_classes, n_features=20):
    shape = {"n_informative": 10, "n_classes": n_classes, "random_state": 0}
    return make_classification(N_ROWS + N_TRAINED, n_features, **shape)


def table():
    X, y = classes(2)
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.assign(band=pd.qcut(X[:, 0], 8, list("abcdefgh")).astype(str)), y


CASES = {
    "SVC, 20 features": (SVC(), lambda: classes(2)),
    "SVC, 200 features": (SVC(), lambda: classes(2, 200)),
    "SVC, 20 classes": (SVC(), lambda: classes(20)),
    "SVR": (SVR(), lambda: make_friedman1(N_ROWS + N_TRAINED, noise=1, random_state=0)),
    "TableSVM": (TableSVM(C=1, gamma=0.05), table),
    "LinearSVC": (LinearSVC(), lambda: classes(2)),
}


def least_seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run(name, path, repeats):
    model, make = CASES[name]
    X, y = make()
    model.fit(X[:N_TRAINED], y[:N_TRAINED])
    X, y = X[N_TRAINED:], y[N_TRAINED:]
    write_report(model, X[:1000], y[:1000], path=path)  # a warm-up
    predict = least_seconds(lambda: model.predict(X), repeats + 1)
    with mock.patch.object(page, "draw_figures", return_value={}):
        undrawn = least_seconds(lambda: write_report(model, X, y, path=path), repeats)
    whole = least_seconds(lambda: write_report(model, X, y, path=path), repeats)
    print(
        f"| {name} | {np.format_float_positional(predict, 2, fractional=False)} | {undrawn:.2f} "
        f"| {undrawn / predict:.1f} | {whole:.2f} | {path.stat().st_size / 1e6:.2f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    print(describe_machine())
    print(
        "\n| Model | Predict, s | Report less drawing, s | In predictions | With drawing, s | MB |"
    )
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cases:
            run(name, Path(folder, "report.html"), arguments.repeats)


if __name__ == "__main__":
    main()
