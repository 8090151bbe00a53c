"""Threads, processes, limits, interruption and warm starts."""

import _thread
import gc
import itertools
import multiprocessing
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from oracles import assert_optimal, dual_objective
from samples import classes, problem_for
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.kernels.products import Tiler

ESTIMATORS = [SVC(), NuSVC(), SVR(), NuSVR(), OneClassSVM()]
DATA = classes(9000)


def coefficients(X, y, n_jobs=2):
    return SVC(n_jobs=n_jobs).fit(X, y).dual_coef_


@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 8), (4, 150)])
def test_the_model_does_not_depend_on_the_threads(n_classes, n_features):
    X, y = classes(7000, n_classes, n_features)
    serial = coefficients(X, y, 1)
    for n_jobs in (2, 5):
        np.testing.assert_array_equal(coefficients(X, y, n_jobs), serial)


def test_eight_fits_at_once():
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: coefficients(*DATA), range(8)))
    np.testing.assert_array_equal(results, [coefficients(*DATA, 1)] * 8)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = coefficients(*DATA)  # starts the pool's threads, which the child will lack
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(SVC(n_jobs=2).fit, DATA).get(timeout=120)
    np.testing.assert_array_equal(child.dual_coef_, expected)


def test_read_only_input_in_joblib_workers():
    fits = joblib.Parallel(2, max_nbytes=1)(joblib.delayed(SVC().fit)(*DATA) for _ in range(2))
    np.testing.assert_array_equal([fit.dual_coef_ for fit in fits], [coefficients(*DATA)] * 2)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ctrl_c_stops_a_fit_and_the_next_one_works(n_classes):
    X, y = classes(400_000, n_classes, flip_y=0.5)  # would take many minutes
    SVC().fit(X[:20_000], y[:20_000])  # compiling cannot be interrupted
    model = SVC(C=100, n_jobs=2).fit(X[:3000], y[:3000])
    pressed, clock = [], time.process_time  # a busy machine does not move it
    threading.Timer(1.5, lambda: (pressed.append(clock()), _thread.interrupt_main())).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert clock() - pressed[0] < 2  # a second on each thread
    assert model.shape_fit_ == (3000, 8)
    assert_optimal(model.fit(X[:500], y[:500]), X[:500], y[:500])


def test_memory_stays_flat_over_many_fits():
    X, y = classes(100)
    SVC().fit(X, y).predict(X)
    tracemalloc.start()
    for _ in range(1000):
        SVC().fit(X, y).predict(X)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 200_000


@pytest.fixture
def ticking_clock(monkeypatch):
    """Each look at the clock takes a second, which makes time limits repeatable."""
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)


@pytest.mark.usefixtures("ticking_clock")
@pytest.mark.parametrize("max_time", [0.5, 6, 12, 20, 30, 45])
@pytest.mark.parametrize("estimator", [SVC(C=10), NuSVC(nu=0.2), SVR(), NuSVR()], ids=repr)
def test_max_time_keeps_a_usable_model_that_resumes(estimator, max_time):
    X, y = problem_for(estimator, 12_000)
    model = clone(estimator).set_params(max_time=max_time, warm_start=True, n_jobs=1, tol=1e-5)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(X, y)
    assert (model.solutions_[0].status, model.fit_status_) == ("max_time", 1)
    assert np.isfinite(model.predict(X[:500])).all()
    if max_time >= 20:
        assert model.score(X[:2000], y[:2000]) > 0.8
    assert_optimal(model.set_params(max_time=None).fit(X, y), X, y)


@pytest.mark.usefixtures("ticking_clock")
def test_max_time_is_shared_among_the_pairs():
    X, y = classes(8000, n_classes=4)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = SVC(C=100, max_time=30, n_jobs=1, probability=True).fit(X, y)
    assert model.n_iter_.min() > 100


def test_time_that_runs_out_during_calibration_is_reported(ticking_clock):
    start = time.monotonic()
    SVC(max_time=1e6, n_jobs=1).fit(*DATA)
    plain = time.monotonic() - start
    with pytest.warns(ConvergenceWarning, match="while calibrating"):
        SVC(probability=True, max_time=plain + 3, n_jobs=1).fit(*DATA)


def test_an_ample_max_time_changes_nothing():
    np.testing.assert_array_equal(SVC(max_time=1e4).fit(*DATA).dual_coef_, coefficients(*DATA))


@pytest.mark.parametrize("max_iter", [0, 1, 300, 2500])
def test_max_iter_is_exact_and_the_gap_is_honest(max_iter):
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = SVC(C=10, max_iter=max_iter).fit(*DATA)
    [solution], best = model.solutions_, SVC(C=10).fit(*DATA).solutions_[0].dual_objective
    assert (solution.status, solution.n_iter) == ("max_iter", max_iter)
    assert solution.dual_objective < best < solution.primal_objective


def test_the_progress_bar(capsys):
    SVC().fit(*classes(900, n_classes=3))
    assert capsys.readouterr() == ("", "")
    SVC(verbose=True).fit(*classes(900, n_classes=3))
    out, err = capsys.readouterr()
    assert not out
    assert "100%" in err
    assert "gap" in err


@pytest.fixture
def count_entries(monkeypatch):
    """Return a function that runs a fit and counts the kernel values that it computes."""
    counts, sweep = [], Tiler._sweep

    def counting(self, rows, chunk, *destination):
        counts.append(len(rows.offsets) * len(chunk.columns.offsets))
        sweep(self, rows, chunk, *destination)

    def run(model, *data):
        counts.clear()
        model.fit(*data)
        return sum(counts)

    monkeypatch.setattr(Tiler, "_sweep", counting)
    return run


def test_appended_rows_cost_a_small_part_of_a_cold_fit(count_entries):
    X, y = classes(30_300, flip_y=0.2)
    model = SVC(gamma=0.02, warm_start=True).fit(X[:30_000], y[:30_000])
    assert count_entries(model, X, y) < count_entries(SVC(gamma=0.02), X, y) / 5
    assert model.solutions_[0].status == "optimal"


@pytest.mark.parametrize("remembers_all", [True, False])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_warm_start_reaches_the_new_optimum_whatever_changed(estimator, remembers_all):
    X, y = problem_for(estimator, 2500)
    model = clone(estimator).set_params(gamma=0.1, warm_start=remembers_all)
    strength = "C" if hasattr(model, "C") else "nu"
    steps = [
        ({}, slice(2000)),
        ({}, slice(2100)),
        ({strength: 0.9 if strength == "nu" else 10}, slice(2100)),
        ({strength: 0.4}, slice(2100)),
        ({}, slice(None, 500, -1)),
        ({"gamma": 0.3}, slice(None)),
        ({"kernel": "laplacian"}, slice(200)),
    ]
    for change, rows in steps:
        data = X[rows], None if y is None else y[rows]
        assert_optimal(model.set_params(**change).fit(*data), *data)
        model.warm_start = True


def test_a_warm_start_with_other_classes_and_labels():
    X, y = classes(1500, n_classes=4)
    model = SVC(warm_start=True)
    for labels in (y % 3, y, 3 - y, y % 2, 1 - y % 2):
        cold = dual_objective(SVC().fit(X, labels), X, labels)
        assert dual_objective(model.fit(X, labels), X, labels) == pytest.approx(cold, rel=1e-6)
