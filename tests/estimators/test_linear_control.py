"""The linear models' threads, limits, warm starts, batches and memory."""

import _thread
import itertools
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples
from linear_oracles import LOSSES, objective
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

from widemargin import LinearClassifier, LinearSVC, LinearSVR
from widemargin.training import summary

TALL, TEXT = samples.classes(40_000, n_features=30), samples.words(3000)
CASES = {
    "newton": (LinearSVC(), TALL),
    "interior point": (LinearSVC(loss="hinge"), TALL),
    "coordinates": (LinearSVC(loss="hinge"), TEXT),
    "lasso": (LinearClassifier("log_loss", "l1"), TEXT),
    "regression": (LinearSVR(), samples.curve(40_000)),
    "classes": (LinearSVC(), samples.classes(20_000, 3, 20)),
    "joint": (LinearSVC(multi_class="crammer_singer"), samples.classes(1000, 3)),
}
each_case = pytest.mark.parametrize(("estimator", "data"), CASES.values(), ids=CASES)


def primal(model):
    return sum(solution.primal_objective for solution in model.solutions_)


@each_case
def test_the_model_does_not_depend_on_the_threads(estimator, data):
    blas = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        models = [clone(estimator).set_params(n_jobs=n_jobs) for n_jobs in (1, 2, 5)]
        results = list(pool.map(lambda model: model.fit(*data).coef_, models))
    np.testing.assert_array_equal(results, [results[0]] * 3)
    assert threadpool_info() == blas


@each_case
@pytest.mark.parametrize("limit", [{"max_iter": 0}, {"max_iter": 2}, {"max_time": 2.5}], ids=str)
def test_a_limit_keeps_an_honest_model_that_resumes(estimator, data, limit, monkeypatch):
    best, [name] = primal(clone(estimator).fit(*data)), limit
    model = clone(estimator).set_params(warm_start=True, **limit)
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)  # a second a look
    with pytest.warns(ConvergenceWarning, match=name):
        model.fit(*data)
    assert model.solutions_[0].status == name
    assert sum(solution.dual_objective for solution in model.solutions_) <= best < primal(model)
    assert model.n_iter_ == limit.get("max_iter", model.n_iter_)
    if model.n_iter_:
        assert model.score(*data) > 0.3
    assert primal(model.set_params(max_iter=1000, max_time=None).fit(*data)) == pytest.approx(
        best, rel=1e-5
    )


@each_case
def test_a_warm_start_reaches_the_new_optimum_whatever_changed(estimator, data):
    (X, y), model = data, clone(estimator).set_params(warm_start=True, C=1)
    n_rows = len(y)
    cold_steps = model.fit(X[: n_rows - 9], y[: n_rows - 9]).n_iter_
    assert model.fit(X, y).n_iter_ < cold_steps
    for C, rows, columns in (
        (3, slice(None), None),
        (0.1, slice(None, 99, -1), None),
        (1, slice(300), 3),
    ):
        changed = X[rows][:, :columns], y[rows]
        expected = primal(clone(estimator).set_params(C=C).fit(*changed))
        assert primal(model.set_params(C=C).fit(*changed)) == pytest.approx(expected, rel=1e-5)


def test_ctrl_c_stops_a_fit_and_the_next_one_works():
    rng = np.random.default_rng(0)
    X, y = rng.random((20_000, 500), np.float32), rng.integers(300, size=20_000)  # takes minutes
    model, pressed = LinearSVC(loss="hinge").fit(X[:8000, :20].copy(), y[:8000] % 2), []
    clock = time.process_time  # a busy machine does not move it
    threading.Timer(1, lambda: (pressed.append(clock()), _thread.interrupt_main())).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_jobs=2).fit(X, y)
    assert clock() - pressed[0] < 2  # a second on each thread
    assert model.coef_.shape == (1, 20)
    assert model.fit(*TALL).solutions_[0].status == "optimal"


def test_the_progress_bar(capsys):
    LinearSVC(verbose=1).fit(*samples.classes(900, n_classes=3))
    out, err = capsys.readouterr()
    assert not out
    assert "100%" in err
    assert "gap" in err


@pytest.mark.parametrize("loss", LOSSES[:3])
@pytest.mark.parametrize("form", ["float32", "csr"])
def test_memory_is_under_half_of_x(loss, form):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, 40), np.float32)
    if form == "csr":
        X = sparse.random_array((40_000, 20_000), density=2e-3, format="csr", rng=rng) / 4
    y = X @ rng.standard_normal(X.shape[1]) + rng.standard_normal(X.shape[0]) > 0
    model = LinearClassifier(loss, n_jobs=2).fit(X, y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (X.nbytes if form == "float32" else X.data.nbytes + X.indices.nbytes) / 2


def in_batches(model, X, y, size):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], np.unique(y))
    return model


@pytest.mark.parametrize(
    "parameters", [{"C": 0.5}, {"alpha": 0.01, "class_weight": "balanced"}], ids=str
)
def test_batches_that_fit_together_give_the_model_of_fit(parameters):
    X, y = samples.classes(300, n_classes=3, shuffle=False)  # the first batch has one class
    model = in_batches(LinearClassifier(**parameters), X, np.array(list("abc"))[y], 40)
    np.testing.assert_allclose(model.coef_, clone(model).fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("is_sorted", [False, True])
def test_one_pass_over_batches_nears_the_optimum_in_bounded_memory(
    loss, penalty, is_sorted, monkeypatch
):
    monkeypatch.setattr(summary, "MOST_ROWS", 1000)
    X, y = samples.classes(12_000)
    order = np.argsort(y * is_sorted, kind="stable")
    model = in_batches(LinearClassifier(loss, penalty), X[order], y[order], 1000)
    assert len(model._summary.labels) <= 1001
    best = objective(clone(model).fit(X, y), X, y)
    assert objective(model, X, y) < best * (1.01 if is_sorted else 1.0005)


def test_a_batch_cannot_replace_what_fit_learnt():
    X, y = samples.classes(50)
    for model in LinearClassifier(), LinearClassifier().partial_fit(X, y, [0, 1]):
        with pytest.raises(AttributeError, match="partial_fit") as refusal:
            model.fit(X, y).partial_fit(X[:2], y[:2])
        assert "would be lost" in str(refusal.value.__cause__)


def test_a_bad_batch_is_named_and_changes_nothing():
    X, y = samples.classes(50)
    with pytest.raises(ValueError, match="classes must be passed"):
        LinearClassifier().partial_fit(X, y)
    model = LinearClassifier().partial_fit(X, y, [0, 1])
    for batch, message in [
        ((X, y + 1), "not in classes"),
        ((X, y, [0, 1, 2]), "not the same"),
        ((X[:, 1:], y), "features"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*batch)
    twice = LinearClassifier(C=2).fit(X, y)
    np.testing.assert_allclose(
        model.partial_fit(sparse.csr_array(X), y).coef_, twice.coef_, atol=1e-7
    )
