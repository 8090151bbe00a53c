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
from peers import scale_gamma
from sklearn import svm
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

import widemargin

ALL_ROWS, TEST_ROWS = 10**9, 20_000
LISTED_CS, LISTED_GAMMAS = 4.0 ** np.arange(-1, 5), np.array([0.25, 1])  # times "scale"
LINEAR_CS = 4.0 ** np.arange(-4, 3)
LIBSVM_GRID = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
MOST_LIBSVM_ROWS = 5000  # of two classes; with more, it is far behind intelex

SUITES = {
    "lists": [
        Case("a9a", rows=1000),
        Case("cod_rna", rows=2000),
        Case("letter", rows=5000, many_classes=True),
        Case("bank", rows=10_000),
        Case("ijcnn1", rows=50_000),
        Case("credit_default", rows=1500, held_out=True),
        Case("kin8nm", "SVR", rows=4000, held_out=True),
        Case("phishing", rows=8000, held_out=True),
        Case("electricity", rows=15_000, held_out=True),
        Case("sms_spam", rows=4000),
        Case("usps", rows=7291, many_classes=True),
    ],
    "default": [
        Case("a9a", rows=1000),
        Case("cod_rna", rows=3000),
        Case("letter", rows=5000, many_classes=True),
        Case("ijcnn1", rows=15_000),
        Case("credit_default", rows=1500, held_out=True),
        Case("usps", rows=3000, many_classes=True, held_out=True),
        Case("electricity", rows=3000, held_out=True),
        Case("eeg_eye", rows=4000, held_out=True),
        Case("phishing", rows=6000, held_out=True),
        Case("skin", rows=50_000, held_out=True),
    ],
    "linear": [
        Case("ijcnn1", parameters={"kernel": "linear"}, rows=50_000),
        Case("cod_rna", parameters={"kernel": "linear"}, rows=50_000),
        Case("news20", parameters={"kernel": "linear"}, rows=15_000),
        Case("sms_spam", parameters={"kernel": "linear"}, rows=4000),
    ],
}


def split(case, folder):
    X, y, _ = load(Case(case.data, case.estimator, {}, ALL_ROWS, case.many_classes), folder)
    test = slice(case.rows, case.rows + TEST_ROWS)
    return X[: case.rows], y[: case.rows], X[test], y[test]


def folds_for(case):
    return (KFold if case.estimator == "SVR" else StratifiedKFold)(5, shuffle=True, random_state=0)


def best_of(search, X, y):
    """Return the least seconds of up to three fits, and the first one's peak megabytes."""
    release_memory()
    seconds, megabytes = measure(search.fit, X, y)
    for _ in range(2 if seconds < 1.5 else 1 if seconds < 5 else 0):
        seconds = min(seconds, measure(search.fit, X, y)[0])
    return seconds, megabytes


def time_fastest(settings, grid, cv, X, y):
    """Time GridSearchCV at the setting that is fastest on one point and two folds."""
    point = {name: [values[len(values) // 2]] for name, values in grid.items()}
    two_folds, probes = list(cv.split(X, y))[:2], {}
    for name, (model, n_jobs, dtype) in settings.items():
        GridSearchCV(model, point, cv=4, n_jobs=n_jobs).fit(X[:1000].astype(dtype), y[:1000])
        probe = GridSearchCV(model, point, cv=two_folds, n_jobs=n_jobs, refit=False)
        probes[name] = min(measure(probe.fit, X.astype(dtype), y)[0] for _ in range(2))
    model, n_jobs, dtype = settings[name := min(probes, key=probes.get)]
    search = GridSearchCV(model, grid, cv=cv, n_jobs=n_jobs)
    return best_of(search, X.astype(dtype), y)[0], name, search


def peer_settings(case):
    settings = {}
    if find_spec("sklearnex"):
        import sklearnex.svm

        make = partial(getattr(sklearnex.svm, case.estimator), **case.parameters)
        for dtype in np.float32, np.float64:
            settings[f"intelex, {dtype.__name__}, threads"] = make(), 1, dtype
            settings[f"intelex, {dtype.__name__}, processes"] = make(n_jobs=1), -1, dtype
    if not settings or case.rows <= MOST_LIBSVM_ROWS or case.many_classes:
        model = getattr(svm, case.estimator)(cache_size=2000, **case.parameters)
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
    for cold in colds:
        cold.fit(X[:1000], y[:1000])
    cold_seconds = min(best_of(cold, X, y)[0] for cold in colds)
    error = np.abs(search.cv_results_["mean_test_score"] - cold.cv_results_["mean_test_score"])
    cells = [f"{seconds:.3g}", f"{cold_seconds:.3g}", f"**{cold_seconds / seconds:.1f}**"]
    if with_peers:
        peer_seconds, peer, _ = time_fastest(peer_settings(case), grid, cv, X, y)
        cells += [f"{peer_seconds:.3g} ({peer})", f"**{peer_seconds / seconds:.1f}**"]
    return X, [*cells, f"{error.max():.0e}", f"{megabytes:.0f}"]


def compare_default(case, folder):
    X, y, X_test, y_test = split(case, folder)
    default, full = widemargin.SVCCV(), widemargin.SVCCV(*LIBSVM_GRID)
    widemargin.SVCCV([1, 2**15], 1).fit(X[:3000], y[:3000])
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
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    compare, columns = COMPARISONS[options.suite]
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
