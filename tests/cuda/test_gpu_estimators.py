"""device="cuda" as users meet it, where there is a GPU."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import KERNELS, assert_optimal, dense, dual_objective, scores
from samples import classes, curve, problem_for, words
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, NotSeparableError, NuSVC, NuSVR, OneClassSVM, save

pytestmark = pytest.mark.usefixtures("cupy")

ESTIMATORS = [SVC(C=3), NuSVC(nu=0.85), SVR(C=2), NuSVR(nu=0.4), OneClassSVM(nu=0.2)]


def name(value):
    return type(value).__name__ if hasattr(value, "fit") else None


@pytest.fixture
def launches(monkeypatch):
    """The names of the GPU programs that have run."""
    from widemargin.cuda.programs import Program

    names, launch = set(), Program.launch

    def recorded(program, *arguments, **options):
        names.add(program._function.__name__)
        launch(program, *arguments, **options)

    monkeypatch.setattr(Program, "launch", recorded)
    return names


@pytest.mark.parametrize("n_samples", [100, 4000])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_conditions_hold_on_every_row(estimator, kernel, n_samples, launches):
    X, y = problem_for(estimator, n_samples)
    gamma = 0.01 if kernel == "sigmoid" else "scale"
    model = clone(estimator).set_params(kernel=kernel, gamma=gamma, device="cuda")
    weights = np.random.default_rng(0).uniform(0.5, 2, n_samples)
    weights[::17] = 0
    assert_optimal(model.fit(X, y, sample_weight=weights), X, y, weights)
    assert ({"sweep", "run_smo"} <= launches) == (kernel != "linear")
    predict = getattr(model, "decision_function", model.predict)
    np.testing.assert_allclose(predict(X[:300]), scores(model, X[:300]), atol=1e-8)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_large_problems_reach_the_cpus_objective(estimator):
    X, y = problem_for(estimator, 70_000)
    [gpu], [cpu] = (
        clone(estimator).set_params(device=device).fit(X, y).solutions_
        for device in ("cuda", "cpu")
    )
    assert gpu.status == "optimal"
    assert gpu.dual_objective == pytest.approx(cpu.dual_objective, rel=1e-5)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_many_classes_and_probabilities(multi_class, launches):
    X, y = classes(6000, n_classes=5)
    model = SVC(multi_class=multi_class, probability=True, device="cuda").fit(X, y)
    assert_optimal(model, X, y)
    labels, chances = model.predict(X), model.predict_proba(X)
    assert "_mix" in launches
    launches.clear()
    model.set_params(device="cpu")
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-9)
    assert not launches


@pytest.mark.parametrize(
    ("is_scaled", "parameters"),
    [
        (False, {"gamma": 1.0}),
        (False, {"C": 1e4}),
        (False, {"kernel": "poly", "C": 1e3}),
        (True, {"C": 2.0**15, "gamma": 2.0**-15}),
        (True, {"C": np.inf}),
        (True, {"tol": 1e-9}),
        (True, {"shrinking": False}),
    ],
)
def test_cases_that_float32_or_plain_smo_get_wrong(is_scaled, parameters):
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0) if is_scaled else X
    model = SVC(device="cuda", **parameters).fit(X, y)
    assert_optimal(model, X, y)
    np.testing.assert_array_equal(model.predict(X), scores(model, X) > 0)


def test_problems_without_an_answer_raise_as_on_the_cpu():
    X, y = classes(400)
    with pytest.raises(NotSeparableError):
        SVC(C=np.inf, device="cuda").fit(np.vstack([X, X[:1]]), np.append(y, 1 - y[0]))
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly", degree=50, gamma=1e9, device="cuda").fit(X, y)


def test_sparse_rows_give_the_dense_model():
    X, y = words(1600)
    first, second = (SVC(C=10, device="cuda").fit(form, y) for form in (X, dense(X)))
    assert_optimal(first, X, y)
    np.testing.assert_array_equal(dense(first.dual_coef_), second.dual_coef_)
    np.testing.assert_array_equal(first.decision_function(X), second.decision_function(X))


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("estimator", [SVC(), SVR(), OneClassSVM()], ids=name)
def test_cupy_input(estimator, device, cupy):
    import cupyx.scipy.sparse

    X, y = problem_for(estimator, 600)
    weights, model = np.linspace(1, 2, 600), clone(estimator).set_params(device=device)
    expected = clone(model).fit(X, y, sample_weight=weights)
    rows, targets = cupy.asarray(X, order="F"), y if y is None else cupy.asarray(y)
    model.fit(rows, targets, sample_weight=cupy.asarray(weights))
    assert type(model.support_vectors_) is np.ndarray
    np.testing.assert_array_equal(model.dual_coef_, expected.dual_coef_)
    for form in rows, cupyx.scipy.sparse.csr_matrix(sparse.csr_matrix(X)):
        np.testing.assert_array_equal(model.predict(form), expected.predict(X))
    if y is not None:
        assert model.score(rows, targets, cupy.asarray(weights)) == expected.score(X, y, weights)


def test_the_model_does_not_depend_on_threads():
    X, y = classes(12_000, n_classes=4)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda n: SVC(n_jobs=n, device="cuda").fit(X, y), [1, 1, 3, 8]))
    for model in models[1:]:
        np.testing.assert_array_equal(model.dual_coef_, models[0].dual_coef_)


@pytest.mark.parametrize("limit", [{"max_iter": 500}, {"max_time": 1e-4}])
def test_a_stopped_fit_resumes(limit):
    X, y = classes(5000)
    with pytest.warns(ConvergenceWarning):
        model = SVC(device="cuda", warm_start=True, **limit).fit(X, y)
    assert model.solutions_[0].status in limit
    assert_optimal(model.set_params(max_iter=-1, max_time=None).fit(X, y), X, y)
    best = dual_objective(SVC().fit(X, y), X, y)
    assert dual_objective(model, X, y) == pytest.approx(best, rel=1e-6)


def test_too_little_memory_is_named_and_loses_nothing(cupy):
    X, y = curve(500)
    model = SVR(device="cuda").fit(X, y)
    before, pool = model.predict(X), cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 2**20)
    try:
        with pytest.raises(MemoryError, match=r'out of GPU memory.*device="cpu"'):
            model.fit(np.ones((40_000, 500)), np.arange(40_000))
    finally:
        pool.set_limit(0)
    np.testing.assert_array_equal(model.predict(X), before)


def test_sparse_rows_that_no_gpu_could_hold_are_refused():
    X = sparse.eye_array(100_000, 10**7, format="csr")
    with pytest.raises(MemoryError, match="zeros included"):
        SVC(device="cuda").fit(X, np.arange(100_000) % 2)


def test_a_fit_gives_its_gpu_memory_back(cupy):
    X, y = classes(3000)
    before = cupy.get_default_memory_pool().used_bytes()
    model = SVC(device="cuda").fit(X, y)
    assert model.fit_status_ == 0
    assert cupy.get_default_memory_pool().used_bytes() <= before


def test_saved_models_predict_where_no_gpu_is_visible(tmp_path):
    cases = []
    for estimator in ESTIMATORS:
        X, y = problem_for(estimator, 600)
        model, path = (
            clone(estimator).set_params(device="cuda").fit(X, y),
            tmp_path / name(estimator),
        )
        save(model, path)
        cases.append((model, path, X, y, model.predict(X)))
    code = (
        "import pickle, sys, pytest, widemargin\n"
        "for unpickled, path, X, y, expected in pickle.load(sys.stdin.buffer):\n"
        "    for model in unpickled, widemargin.load(path):\n"
        "        assert model.predict(X) == pytest.approx(expected, abs=1e-9)\n"
        "        with pytest.raises(RuntimeError, match='no usable NVIDIA GPU'):\n"
        "            model.fit(X, y)"
    )
    subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps(cases),
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        check=True,
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_model_predicts_after_a_fork():
    X, y = classes(600)
    model = SVC(device="cuda").fit(X, y)
    labels = model.predict(X)
    if not (child := os.fork()):
        status = 1
        try:
            status = int((model.predict(X) != labels).any())
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
