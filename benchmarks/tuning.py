"""Times SVCCV and SVRCV against GridSearchCV, and the default search against LIBSVM's grid.

python benchmarks/tuning.py lists|default|linear --data FOLDER [--only NAME ...]
"""

import argparse
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
from cases import Case, load
from measure import describe_machine, measure, release_memory
from peers import LARGE_CACHE, scale_gamma
from sklearn import svm
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

import widemargin

ALL_ROWS, TEST_ROWS = 10**9, 20_000
LISTED_CS, LISTED_GAMMAS = 4.0 ** np.arange(-1, 4), np.array([0.25, 1])  # times "scale"
LINEAR_CS = 4.0 ** np.arange(-3, 3)
LIBSVM_GRID = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
MOST_LIBSVM_ROWS = 5000  # of two classes; with more, it is far behind intelex

LINEAR = {"kernel": "linear"}
SUITES = {
    "lists": [
        Case("a9a", rows=1000),
        Case("sms_spam", rows=4000),
        Case("letter", rows=5000, many_classes=True),
        Case("bank", rows=10_000),
        Case("cod_rna", rows=50_000),
        Case("diamonds", "SVR", rows=4000, held_out=True),
    ],
    "default": [
        Case("a9a", rows=1000),
        Case("cod_rna", rows=3000),
        Case("letter", rows=3000, many_classes=True),
        Case("ijcnn1", rows=10_000),
        Case("electricity", rows=2000, held_out=True),
        Case("eeg_eye", rows=3000, held_out=True),
        Case("phishing", rows=6000, held_out=True),
        Case("skin", rows=50_000, held_out=True),
    ],
    "linear": [
        Case("sms_spam", parameters=LINEAR, rows=4000),
        Case("california", "SVR", LINEAR, rows=20_000),
        Case("ijcnn1", parameters=LINEAR, rows=50_000),
        Case("electricity", parameters=LINEAR, rows=45_000, held_out=True),
    ],
}


def split(case, folder):
    X, y, _ = load(Case(case.data, case.estimator, {}, ALL_ROWS, case.many_classes), folder)
    test = slice(case.rows, case.rows + TEST_ROWS)
    return X[: case.rows], y[: case.rows], X[test], y[test]


def folds_for(case):
    return (KFold if case.estimator == "SVR" else StratifiedKFold)(5, shuffle=True, random_state=0)


def best_of(search, X, y, patience=3):
    """Return the least seconds of three fits, and the first one's peak megabytes.

    No further fit begins after `patience` seconds.
    """
    release_memory()
    seconds, megabytes = measure(search.fit, X, y)
    times = [seconds]
    while len(times) < 3 and sum(times) < patience:
        times.append(measure(search.fit, X, y)[0])
    return min(times), megabytes


def time_fastest(settings, grid, cv, X, y):
    """Time GridSearchCV at the setting that is fastest on one point and two folds."""
    point = {name: [values[len(values) // 2]] for name, values in grid.items()}
    two_folds, probes = list(cv.split(X, y))[:2], {}

    def probe(name):
        model, n_jobs, dtype = settings[name]
        GridSearchCV(model, point, cv=4, n_jobs=n_jobs).fit(X[:1000].astype(dtype), y[:1000])
        search = GridSearchCV(model, point, cv=two_folds, n_jobs=n_jobs, refit=False)
        probes[name] = best_of(search, X.astype(dtype), y, patience=0.5)[0]

    for name in settings:
        probe(name)
    model, *rest = settings[name := min(probes, key=probes.get)]
    if model.cache_size < LARGE_CACHE:
        settings[f"{name}, 2 GB"] = clone(model).set_params(cache_size=LARGE_CACHE), *rest
        probe(f"{name}, 2 GB")
    model, n_jobs, dtype = settings[name := min(probes, key=probes.get)]
    search = GridSearchCV(model, grid, cv=cv, n_jobs=n_jobs)
    return best_of(search, X.astype(dtype), y)[0], name


def peer_settings(case):
    settings = {}
    if find_spec("sklearnex"):
        import sklearnex.svm

        make = partial(getattr(sklearnex.svm, case.estimator), **case.parameters)
        for dtype in np.float32, np.float64:
            settings[f"intelex, {dtype.__name__}, threads"] = make(), 1, dtype
            settings[f"intelex, {dtype.__name__}, processes"] = make(n_jobs=1), -1, dtype
    if not settings or case.rows <= MOST_LIBSVM_ROWS or case.many_classes:
        model = getattr(svm, case.estimator)(cache_size=LARGE_CACHE, **case.parameters)
        settings["scikit-learn, processes"] = model, -1, np.float64
    return settings


def compare_lists(case, folder, *, with_peers=True):
    X, y, *_ = split(case, folder)
    cv, is_linear = folds_for(case), case.parameters.get("kernel") == "linear"
    grid = {"C": LINEAR_CS if is_linear else LISTED_CS}
    grid |= {} if is_linear else {"gamma": scale_gamma(X) * LISTED_GAMMAS}
    grid |= {"epsilon": [0.1]} if case.estimator == "SVR" else {}
    lists = {f"{name}s": values for name, values in grid.items()}
    search = getattr(widemargin, f"{case.estimator}CV")(**lists, cv=cv, **case.parameters)
    search.fit(X[:3000], y[:3000])
    seconds, megabytes = best_of(search, X, y)

    make = partial(getattr(widemargin, case.estimator), **case.parameters)
    colds = [GridSearchCV(make(), grid, cv=cv, n_jobs=n_jobs) for n_jobs in (1, -1)]
    ends = grid | {"C": grid["C"][[0, -1]]}
    for cold in colds:
        clone(cold).set_params(param_grid=ends).fit(X[:3000], y[:3000])
    cold_seconds = min(best_of(cold, X, y)[0] for cold in colds)
    error = np.abs(np.subtract(*(each.cv_results_["mean_test_score"] for each in (search, cold))))
    cells = [f"{seconds:.3g}", f"{cold_seconds:.3g}", f"**{cold_seconds / seconds:.1f}**"]
    if with_peers:
        peer_seconds, peer = time_fastest(peer_settings(case), grid, cv, X, y)
        cells += [f"{peer_seconds:.3g} ({peer})", f"**{peer_seconds / seconds:.1f}**"]
    return X, [*cells, f"{error.max():.0e}", f"{megabytes:.0f}"]


def compare_default(case, folder):
    X, y, X_test, y_test = split(case, folder)
    default, full = widemargin.SVCCV(), widemargin.SVCCV(*LIBSVM_GRID)
    widemargin.SVCCV([1, 2**15], 1).fit(X[:3000], y[:3000])
    default.fit(X, y)  # whatever precision the data needs is compiled by now
    (seconds, megabytes), (full_seconds, _) = best_of(default, X, y), best_of(full, X, y)
    ours, theirs = (100 * search.score(X_test, y_test) for search in (default, full))
    cells = [f"{seconds:.3g}", f"{full_seconds:.3g}", f"**{full_seconds / seconds:.1f}**"]
    return X, [*cells, f"{ours:.2f}", f"{theirs:.2f}", f"{ours - theirs:+.2f}", f"{megabytes:.0f}"]


COMPARISONS = {
    "lists": (compare_lists, "Ours|Cold fits|Ratio|Fastest peer|Ratio|Difference|MB"),
    "default": (compare_default, "Default|110 points|Ratio|Accuracy|110 points|Change|MB"),
    "linear": (partial(compare_lists, with_peers=False), "Ours|Cold fits|Ratio|Difference|MB"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--data", required=True, help="the folder of .npz files")
    parser.add_argument("--only", nargs="+", help="names of data sets")
    parser.add_argument("--no-peers", action="store_true", help="leave out the slowest timings")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    is_alone = options.no_peers and options.suite == "lists"
    compare, columns = COMPARISONS["linear" if is_alone else options.suite]
    headings = ["Data", "Size", *columns.split("|")]
    print(describe_machine(), end="\n\n")
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for case in SUITES[options.suite]:
        if not options.only or case.data in options.only:
            X, cells = compare(case, options.data)
            name, size = case.data + " †" * case.held_out, f"{X.shape[0]:,} x {X.shape[1]:,}"
            print("|", " | ".join([name, size, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
