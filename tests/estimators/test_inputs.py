"""Containers, dtypes, user kernels, weights, and input that must be refused."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import KERNELS, assert_optimal, dense, kernel_matrix
from samples import LINE, classes, problem_for, words
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = [SVC(C=0.7), NuSVC(), SVR(), NuSVR(), OneClassSVM()]


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def with_int64_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_split_entries(X):
    X = sparse.csr_array(X)
    return sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *(np.float32, np.uint8, np.int64, np.asfortranarray, np.ndarray.tolist, pd.DataFrame),
        *(sparse.csr_matrix, sparse.csc_array, with_int64_indices, with_split_entries),
    ],
)
def test_the_container_does_not_change_the_model(convert):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (600, 40)) * (rng.random((600, 40)) < np.linspace(0, 1, 40) ** 6) * 1.0
    y = X[:, -3:].sum(axis=1) + rng.integers(5, size=600) > 12
    expected, model = SVC().fit(X, y), SVC().fit(convert(X), y)
    np.testing.assert_array_equal(dense(model.dual_coef_), expected.dual_coef_)
    np.testing.assert_array_equal(
        model.decision_function(X), expected.decision_function(convert(X))
    )


def peak_bytes(function):
    function()  # compiles
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_narrow_input_gets_no_float64_copy(dtype):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200_000)
    X = (rng.integers(1, 50, (200_000, 80)) + 100 * y[:, np.newaxis]).astype(dtype)
    assert peak_bytes(lambda: SVC(n_jobs=2, cache_size=1).fit(X, y).predict(X)) < 8 * X.size


def test_sparse_input_is_never_densified():
    X = sparse.random_array((2000, 500_000), density=2e-5, format="csr", rng=0)
    y = np.arange(2000) % 2
    assert peak_bytes(lambda: SVC().fit(X, y).predict(X)) < 8 * 2000 * 500_000 / 100


def test_the_cache_size_does_not_change_the_model():
    X, y = words(2500)
    ample, small, none = (SVC(cache_size=size).fit(X, y) for size in (200, 3, 1e-3))
    np.testing.assert_array_equal(dense(ample.dual_coef_), dense(small.dual_coef_))
    np.testing.assert_array_equal(dense(ample.dual_coef_), dense(none.dual_coef_))


def rbf(X, Z):
    return kernel_matrix("rbf", X, Z, 0.1)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(("kernel", "cache_size"), [("precomputed", 200), (rbf, 200), (rbf, 1)])
def test_user_kernels_give_the_named_kernels_model(estimator, kernel, cache_size):
    X, y = problem_for(estimator, 700)
    X_test = problem_for(estimator, 50, seed=1)[0]
    expected = outputs(clone(estimator).set_params(gamma=0.1, tol=1e-7).fit(X, y), X_test)
    model = clone(estimator).set_params(kernel=kernel, cache_size=cache_size, tol=1e-7)
    if kernel == "precomputed":
        X, X_test = rbf(X, X), rbf(X_test, X)
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    np.testing.assert_allclose(outputs(model, X_test), expected, atol=1e-5)


def shared_letters(left, right):
    return np.array([[len(set(a) & set(b)) for b in right] for a in left])


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("n_samples", [20, 400])
def test_a_callable_on_strings(container, n_samples):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcdefgh"), 4)) for _ in range(n_samples)]
    y = np.where(["a" in text for text in texts], "with", "without")
    model = SVC(kernel=shared_letters, C=100, probability=True, cache_size=0.5).fit(
        container(texts), y
    )
    assert model.predict(container(["abc", "bcd"])).tolist() == ["with", "without"]


def test_an_indefinite_precomputed_kernel_claims_no_optimum():
    X, y = classes(200)
    [solution] = SVC(kernel="precomputed").fit(kernel_matrix("sigmoid", X, X, 1), y).solutions_
    assert solution.status == "stationary"


@pytest.mark.parametrize(
    "estimator",
    [*ESTIMATORS, SVC(class_weight="balanced", probability=True, kernel="poly")],
    ids=repr,
)
@pytest.mark.parametrize("n_samples", [60, 2000])
def test_a_weight_equals_copies_in_any_order(estimator, n_samples):
    X, y = problem_for(estimator, n_samples)
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=n_samples)
    rows = rng.permutation(np.arange(n_samples).repeat(counts))
    y_copies = None if y is None else y[rows]
    weighted = clone(estimator).fit(X, y, sample_weight=counts)
    copied = clone(estimator).fit(X[rows], y_copies)
    assert_optimal(copied, X[rows], y_copies)
    np.testing.assert_allclose(outputs(weighted, X), outputs(copied, X), atol=1e-9)
    if hasattr(weighted, "predict_proba"):
        np.testing.assert_allclose(weighted.predict_proba(X), copied.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_a_class_weight_is_a_weight_on_its_rows(kind):
    X, y = classes(200)
    by_class = kind(gamma=0.1, class_weight={1: 2}).fit(X, y).decision_function(X)
    by_row = kind(gamma=0.1).fit(X, y, sample_weight=1 + y).decision_function(X)
    np.testing.assert_allclose(by_class, by_row, atol=1e-8)
    assert np.abs(by_class - kind(gamma=0.1).fit(X, y).decision_function(X)).max() > 0.1


@pytest.mark.parametrize("heavy", [0, 1])
def test_class_weights_that_put_nu_past_its_limit(heavy):
    X, y = classes(400, flip_y=0.3)
    shares = [
        np.mean(NuSVC(class_weight={heavy: weight}).fit(X, y).predict(X) == heavy)
        for weight in (1, 2.5, 4, 1000)
    ]
    assert shares == sorted(shares)
    assert shares[2] < shares[3] == 1


def test_pipelines_and_searches():
    X, y = classes(300, n_classes=3)
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1e-3, 10]}).fit(X, y)
    assert search.best_params_ == {"svc__C": 10}
    by_matrix = cross_val_score(SVC(kernel="precomputed"), rbf(X, X), y)
    np.testing.assert_allclose(by_matrix, cross_val_score(SVC(gamma=0.1), X, y))


def never_called(X, Z):
    raise AssertionError("a kernel value was computed")


X, Y = LINE
NINE_TO_ONE = np.arange(10.0)[:, np.newaxis], np.arange(10) > 8


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (SVC(), (X * np.nan, Y), "NaN"),
        (SVC(), (X + np.inf, Y), "infinity"),
        (SVR(), (X, Y * np.nan), "y contains NaN"),
        (SVC(), (X, 0 * Y), "greater than one; got 1 class"),
        (SVC(), (X, Y[:5]), "inconsistent numbers of samples"),
        (SVC(), (X, Y + 0.5), "continuous"),
        (SVC(), (X, Y, [1, 1]), "sample_weight.shape"),
        (SVC(), (X, Y, Y * np.nan), "sample_weight contains NaN"),
        (SVC(), (X * 1e200, Y), "overflow.*Scale"),
        (SVC(kernel="poly", degree=400, gamma=9), (X, Y), "overflow.*degree"),
        (SVC(C=0), LINE, "'C' parameter"),
        (SVC(kernel="gauss"), LINE, "'kernel' parameter"),
        (SVC(n_jobs=0), LINE, "'n_jobs' parameter"),
        (SVC(max_time=-1), LINE, "'max_time' parameter"),
        (SVC(class_weight={0: -1}), LINE, "class_weight must be"),
        (SVC(multi_class="ovr", decision_function_shape="ovo"), LINE, "trains no pairs"),
        (NuSVR(C=np.inf), LINE, "finite C"),
        (SVC(kernel="precomputed"), LINE, "square.*6x1"),
        (SVC(kernel=lambda X, Z: X), LINE, "callable returned shape"),
        (SVC(kernel=lambda X, Z: X @ Z.T * np.nan), LINE, "callable returned NaN"),
        (SVC(kernel=never_called), (X, Y, Y), "same class.*at least two"),
        (SVC(kernel=never_called, class_weight={0: 0}), LINE, "same class"),
        (SVR(kernel=never_called), (X, Y, 0 * Y), "zero or negative weights"),
        (NuSVC(kernel=never_called), NINE_TO_ONE, r"infeasible.*at most nu=0\.2\."),
    ],
)
def test_bad_input_names_its_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert not hasattr(model, "n_features_in_")


def test_the_nu_that_is_named_is_usable():
    assert NuSVC(nu=0.2).fit(*NINE_TO_ONE).solutions_[0].status == "optimal"


def test_a_failed_fit_keeps_the_earlier_model():
    model = SVC().fit(X, Y)
    with pytest.raises(ValueError, match="one"):
        model.fit(np.hstack([X, X]), ["a"] * 6)
    np.testing.assert_array_equal(model.predict(X), Y)


def test_sparse_indices_out_of_range_are_refused():
    broken = sparse.csr_array(X + 1)
    broken.indices[0] = 7
    with pytest.raises(ValueError, match="indices"):
        SVC().fit(broken, Y)


def test_an_altered_model_is_refused():
    model = SVC().fit(X, Y)
    model.predict(X)
    model.support_vectors_ = model.support_vectors_[:1]
    with pytest.raises(ValueError, match="altered"):
        model.predict(X)


@pytest.mark.parametrize("kernel", KERNELS)
def test_huge_new_rows_get_the_float64_label(kernel):
    X, y = classes(5000)
    model = SVC(kernel=kernel, gamma=0.01).fit(X[:1500], y[:1500])
    X[::7] *= 1e40
    np.testing.assert_array_equal(model.predict(X), model.decision_function(X) > 0)
