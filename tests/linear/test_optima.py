"""Every loss and penalty, through every method, against a general convex solver."""

import numpy as np
import pytest
import samples
from linear_oracles import LOSSES, PENALTIES, assert_at_optimum, joint_objectives
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

from widemargin import LinearClassifier, LinearSVC, LinearSVR
from widemargin.linear import kinked, methods, newton, small, solver, starts

INTERCEPTS = [{}, {"intercept_scaling": 3.0}, {"fit_intercept": False}]
REGRESSION_LOSSES = ("epsilon_insensitive", "squared_epsilon_insensitive")


@pytest.fixture(params=["small", "tall", "wide"])
def shape(request, monkeypatch):
    """Lower the limits, so that small data reaches the methods for large data."""
    if request.param != "small":
        monkeypatch.setattr(solver, "_TINY_PASS", 0)
        monkeypatch.setattr(small, "_MOST_ROWS", 0)
    if request.param == "tall":
        monkeypatch.setattr(kinked, "_FEW_ROWS", 20)
        monkeypatch.setattr(kinked, "_ROWS_PER_WEIGHT", 2)
        monkeypatch.setattr(starts, "_LEAST_SAMPLE", 50)
        monkeypatch.setattr(starts, "_SAMPLE_PER_WEIGHT", 2)
    if request.param == "wide":
        monkeypatch.setattr(methods, "MOST_FACTORED_WEIGHTS", 0)
        monkeypatch.setattr(newton, "MOST_FACTORED_WEIGHTS", 0)


@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_and_penalty(loss, penalty, intercept, shape):
    X, y = samples.classes(300, weights=[0.7])
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    model = LinearClassifier(loss, penalty, C=0.3, **intercept).fit(X, y, weights)
    assert_at_optimum(model, X, y, weights)


@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_regression(loss, epsilon, intercept, shape):
    X, y = samples.curve(300)
    assert_at_optimum(LinearSVR(loss=loss, epsilon=epsilon, **intercept).fit(X, y + 5), X, y + 5)


@pytest.mark.parametrize("C", [1, 100])
@pytest.mark.parametrize("penalty", PENALTIES[:3])
@pytest.mark.parametrize("loss", LOSSES[:3])
def test_raw_columns(loss, penalty, C):
    X, y = load_breast_cancer(return_X_y=True)
    assert_at_optimum(LinearClassifier(loss, penalty, C=C).fit(X, y), X, y)


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_raw_columns_stall_coordinate_descent_and_another_method_finishes(loss, shape):
    X, y = load_wine(return_X_y=True)
    assert_at_optimum(LinearClassifier(loss).fit(X, y == 1), X, y == 1)


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_raw_targets(loss, shape):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert_at_optimum(LinearSVR(loss=loss, epsilon=10).fit(X, y), X, y)


@pytest.mark.parametrize("penalty", PENALTIES[:3])
@pytest.mark.parametrize("loss", LOSSES)
def test_sparse_text(loss, penalty):
    X, y = samples.words(250)
    assert_at_optimum(LinearClassifier(loss, penalty, C=5).fit(X, y), X, y)


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_text_beside_a_raw_column(loss):
    X, y = samples.words(250)
    ages = np.random.default_rng(0).normal(40, 10, len(y)) + 5 * y
    X = sparse.hstack([X, 1000 * ages[:, np.newaxis]], "csr")
    assert_at_optimum(LinearClassifier(loss).fit(X, y), X, y)


@pytest.mark.parametrize("penalty", PENALTIES[:2])
@pytest.mark.parametrize("loss", LOSSES[:2])
def test_few_rows_of_many_raw_columns(loss, penalty):
    rng = np.random.default_rng(0)
    X, y = (rng.standard_normal((40, 600)) + 30) * 10 ** rng.uniform(-2, 2, 600), np.arange(40) % 2
    assert_at_optimum(LinearClassifier(loss, penalty).fit(X, y), X, y)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("loss", "penalty"), [("squared_hinge", "l1"), ("log_loss", "elasticnet")])
def test_l1_does_not_mind_columns_far_from_zero(loss, penalty, form):
    X, y = np.random.default_rng(0).standard_normal((30, 60)), np.arange(30) % 2
    near = LinearClassifier(loss, penalty).fit(X, y)
    assert_at_optimum(near, X, y)
    far = LinearClassifier(loss, penalty, max_iter=40, warm_start=True).fit(form(X + 2000), y)
    np.testing.assert_allclose(
        far.decision_function(X + 2000), near.decision_function(X), atol=1e-5
    )
    n_cold = far.n_iter_
    assert far.fit(form(X + 2000), y).n_iter_ < n_cold


def test_crammer_singer_does_not_mind_wide_columns_far_from_zero():
    X, y = np.random.default_rng(0).standard_normal((30, 900)), np.arange(30) % 3
    near, far = (LinearSVC(multi_class="crammer_singer").fit(X + by, y) for by in (0, 2000))
    assert far.solutions_[0].status == "optimal"
    np.testing.assert_allclose(far.coef_, near.coef_, atol=1e-4)
    assert (far.predict(X + 2000) == y).all()


def test_near_copies_do_not_hold_coordinate_descent_back():
    X, y = samples.words(600)
    copies = X[:40].multiply(np.random.default_rng(0).uniform(0.9, 1.1, (40, X.shape[1])))
    X, y = sparse.vstack([X, copies], "csr"), np.append(y, y[:40])
    model = LinearClassifier().fit(X, y)
    assert_at_optimum(model, X, y)
    assert model.n_iter_ < 100


@pytest.mark.parametrize("loss", LOSSES)
def test_l1_zeros_are_exact(loss, shape):
    X, y = samples.classes(300, n_features=30)
    model = LinearClassifier(loss, "l1", C=0.03).fit(X, y)
    sizes = np.abs(model.coef_[0])
    assert 2 <= np.count_nonzero(sizes) <= 20
    assert sizes[sizes > 0].min() > 1e-6


@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
def test_crammer_singer(intercept, shape):
    X, y = samples.classes(150, n_classes=4)
    _assert_joint_optimum(LinearSVC(multi_class="crammer_singer", **intercept).fit(X, y), X, y)


def test_crammer_singer_on_raw_columns_and_text():
    X, y = load_wine(return_X_y=True)
    _assert_joint_optimum(LinearSVC(multi_class="crammer_singer").fit(X, y), X, y)
    X, y = samples.words(90, 1000)
    y = y + np.arange(len(y)) % 2
    _assert_joint_optimum(LinearSVC(multi_class="crammer_singer").fit(X, y), X, y)


def _assert_joint_optimum(model, X, y):
    [solution], (ours, best) = model.solutions_, joint_objectives(model, X, y)
    assert solution.status == "optimal"
    assert ours <= best * (1 + 1e-5)
    assert solution.dual_objective <= best * (1 + 1e-9)
    assert np.isclose(solution.primal_objective, ours, rtol=1e-9)
