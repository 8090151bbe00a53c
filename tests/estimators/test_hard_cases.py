"""Inputs on which SVM libraries hang, crash or answer wrongly.

Work is bounded by counting steps, not seconds, so that a slow machine cannot fail a test.
"""

import contextlib
import warnings

import numpy as np
import pytest
from oracles import assert_optimal, scores, violation
from samples import LINE, classes
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from widemargin import SVC, SVR, NotSeparableError, NuSVC, OneClassSVM

CANCER = load_breast_cancer(return_X_y=True)


def assert_optimal_or_honest(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    if model.fit_status_:
        assert "stalled" in {solution.status for solution in model.solutions_}
        [warning] = caught
        assert warning.category is ConvergenceWarning
        assert "scaling" in str(warning.message)
    else:
        assert violation(model, X, y) <= model.tol
    assert model.n_iter_.max() < 2_000_000
    assert np.isfinite(model.decision_function(X)).all()


def test_two_nearly_parallel_huge_rows():
    X = np.array([[1.0, 99999], [2, 99999]])
    assert_optimal_or_honest(SVC(kernel="poly", degree=2, gamma="auto"), X, [0, 1])


def test_huge_polynomial_on_raw_iris():
    assert_optimal_or_honest(SVC(kernel="poly", degree=7, gamma=4000), *load_iris(return_X_y=True))


@pytest.mark.parametrize("C", [1, 100])
def test_linear_kernel_on_raw_columns(C):
    model = SVC(kernel="linear", C=C).fit(*CANCER)
    assert_optimal(model, *CANCER)
    assert model.n_iter_[0] < 100_000  # SMO alone takes many millions


@pytest.mark.parametrize("gamma", [1, "auto"])
def test_rbf_on_raw_columns(gamma):
    assert_optimal(SVC(gamma=gamma).fit(*CANCER), *CANCER)


def spoil(X, how):
    X, rng = X.copy(), np.random.default_rng(0)
    if how == "one huge cell":
        X[3, 1] = 1e9
    elif how == "sentinels":
        X[rng.random(len(X)) < 0.05, 0] = -9999
    elif how == "shifted half":
        X[::2, 2] += 1e6
    elif how == "huge sparse column":
        X = np.hstack([X, rng.random((len(X), 200)) < 0.02])
        X[::10, -1] = 1e7 + rng.standard_normal(len(X[::10]))
    return X


@pytest.mark.parametrize(
    "how", ["clean", "one huge cell", "sentinels", "shifted half", "huge sparse column"]
)
@pytest.mark.parametrize(("C", "gamma"), [(2**15, 2**-15), (1, 0.1), (2**11, 2**-5)])
def test_precision_in_training_and_prediction(how, C, gamma):
    X, y = classes(8000, flip_y=0.05)
    X = spoil(scale(X), how)
    model = SVC(C=C, gamma=gamma).fit(X[:2000], y[:2000])
    assert_optimal(model, X[:2000], y[:2000])
    expected = scores(model, X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict(X), expected > 0)


@pytest.mark.parametrize("n_samples", [40, 600])
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_duplicates_with_opposite_labels(n_samples, tol):
    X, y = classes(n_samples)
    X, y = np.vstack([X, X[::2]]), np.concatenate([y, 1 - y[::2]])
    assert_optimal_or_honest(SVC(C=1e6, tol=tol), X, y)


def test_an_unreachable_tolerance_is_reported():
    with pytest.warns(ConvergenceWarning, match="stalled"):
        model = SVC(tol=1e-18).fit(*classes(600))
    assert model.solutions_[0].status == "stalled"
    assert violation(model, *classes(600)) < 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_nu_on_nearly_equal_rows_ends(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((6, 2)), np.array([0, 1, 0, 1, 0, 1])
    X[1] = X[0] + 1e-7 * rng.standard_normal(2)
    with contextlib.suppress(NotSeparableError):
        assert_optimal_or_honest(NuSVC(kernel="poly", coef0=10), X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_samples", [300, 8000])
def test_nu_without_a_margin_is_refused(kernel, n_samples):
    rng = np.random.default_rng(0)
    with pytest.raises(NotSeparableError, match=r"margin is zero.*larger nu"):
        NuSVC(nu=0.05, kernel=kernel).fit(
            rng.random((n_samples, 2)), rng.integers(2, size=n_samples)
        )


def test_a_zero_weight_does_not_shift_the_support():
    X, y = LINE
    model = SVC().fit(X, y, sample_weight=[0, 1, 1, 1, 1, 1])
    assert 0 not in model.support_
    np.testing.assert_array_equal(X[model.support_], model.support_vectors_)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("absent", range(3))
def test_a_class_without_weight_keeps_its_column(absent, multi_class):
    X, y = classes(90, n_classes=3)
    model = SVC(probability=True, multi_class=multi_class, class_weight="balanced")
    model.fit(X, y, sample_weight=y != absent)
    assert model.decision_function(X).shape == model.predict_proba(X).shape == (90, 3)
    assert model.predict_proba(X)[:, absent].max() < 1e-5
    without = SVC(class_weight="balanced").fit(X[y != absent], y[y != absent])
    np.testing.assert_array_equal(model.predict(X), without.predict(X))


@pytest.mark.parametrize("seed", range(20))
def test_probabilities_on_six_rows_agree_with_predict(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.random((6, 3)), rng.permutation([0, 1, 2, *rng.integers(3, size=3)])
    model, X_test = SVC(probability=True).fit(X, y), rng.random((200, 3))
    np.testing.assert_array_equal(model.predict_proba(X_test).argmax(axis=1), model.predict(X_test))


@pytest.mark.parametrize(
    ("X", "nu"),
    [(np.random.default_rng(0).random((300, 2)), 1e-6), (np.ones((5, 2)), 0.5)],
    ids=["tiny nu", "identical rows"],
)
def test_one_class_flags_none_of_its_own_boundary(X, nu):
    assert (OneClassSVM(nu=nu).fit(X).predict(X) == 1).all()


@pytest.mark.parametrize("nu", [0.01, 0.3, 1.0])
def test_one_class_flags_at_most_nu(nu):
    X = classes(7000)[0]
    assert nu - 0.03 <= np.mean(OneClassSVM(nu=nu).fit(X).predict(X) == -1) <= nu


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_targets_inside_the_tube(container, kernel):
    X = container(LINE[0])
    model = SVR(epsilon=1, kernel=kernel).fit(X, [2, 2.5, 3, 2, 2.2, 2.9])
    assert len(model.support_) == 0
    np.testing.assert_allclose(model.predict(X), 2.5)


def test_more_than_two_billion_matrix_elements():
    """The matrix is sparse, so that its size overflows 32 bits and not the test's memory."""
    small, y = classes(600)
    X = sparse.csr_array(small)
    wide = sparse.csr_array((X.data, X.indices.astype(np.int64) * 600_000, X.indptr), (600, 2**23))
    assert wide.shape[0] * wide.shape[1] > 2**31
    model = SVC(gamma=0.1, cache_size=5000).fit(wide, y)
    expected = SVC(gamma=0.1).fit(small, y).decision_function(small)
    np.testing.assert_allclose(model.decision_function(wide), expected, atol=2e-3)


def test_a_kernel_matrix_of_more_than_two_billion_entries():
    X, y = classes(50_000, n_features=2, class_sep=4, flip_y=0, n_clusters_per_class=1)
    assert_optimal(SVC(cache_size=4096).fit(X, y), X, y)


def test_a_kernel_that_is_constant_leaves_no_margin():
    X, y = classes(1300)
    with pytest.raises(NotSeparableError):
        NuSVC(kernel="sigmoid", gamma=1e-2).fit(X + 1000, y)
