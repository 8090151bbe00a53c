import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import KERNELS, assert_optimal, dense, dual_objective, model_kernel, scores, violation
from samples import classes, problem_for, words
from scipy import sparse
from sklearn import svm
from sklearn.base import clone

from widemargin import SVC, SVR, NotSeparableError, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = [SVC(C=3), NuSVC(nu=0.7), SVR(C=2), NuSVR(nu=0.4), OneClassSVM(nu=0.2)]


def name(value):
    return type(value).__name__ if hasattr(value, "fit") else None


# The sizes reach float64 alone, float32 with its check, and the subsample start.
@pytest.mark.parametrize("n_samples", [100, 1500, 9000])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_conditions_hold_on_every_row(estimator, kernel, n_samples):
    X, y = problem_for(estimator, n_samples)
    gamma = 0.01 if kernel == "sigmoid" else "scale"
    model = clone(estimator).set_params(kernel=kernel, gamma=gamma)
    if isinstance(model, NuSVC):
        model.nu = 0.85 if kernel in ("linear", "sigmoid") else 0.5
    weights = np.random.default_rng(0).uniform(0.5, 2, n_samples)
    assert_optimal(model.fit(X, y, sample_weight=weights), X, y, weights)
    assert model.solutions_[0].status == ("stationary" if kernel == "sigmoid" else "optimal")
    assert np.isnan(model.solutions_[0].duality_gap) == (kernel == "sigmoid")


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_attributes_match_scikit_learns(estimator, kernel):
    X, y = (
        classes(400, n_classes=4)
        if hasattr(estimator, "class_weight")
        else problem_for(estimator, 400)
    )
    ours = clone(estimator).set_params(kernel=kernel, coef0=1.0, tol=1e-8).fit(X, y)
    theirs = getattr(svm, name(estimator))()
    shared = theirs.get_params().keys() - {"probability"}
    theirs.set_params(**{key: getattr(ours, key) for key in shared}).fit(X, y)
    method = "decision_function" if hasattr(ours, "decision_function") else "predict"
    # LIBSVM rounds kernel values to float32, which limits the agreement.
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=2e-3)
    if kernel == "rbf":  # where the coefficients are unique
        np.testing.assert_array_equal(ours.support_, theirs.support_)
        np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("C", [0.1, 100])
def test_objective_matches_scikit_learns_and_the_report(C):
    X, y = classes(3000)
    ours = SVC(C=C).fit(X, y)
    objective, [solution] = dual_objective(ours, X, y), ours.solutions_
    assert objective == pytest.approx(dual_objective(svm.SVC(C=C).fit(X, y), X, y), rel=1e-6)
    assert solution.dual_objective == pytest.approx(objective, rel=1e-5)
    best = dual_objective(SVC(C=C, tol=1e-8).fit(X, y), X, y)
    assert best <= solution.primal_objective <= best * (1 + 1e-3)
    assert solution.duality_gap == solution.primal_objective - solution.dual_objective


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_duality_gap_bounds_the_distance_to_the_optimum(estimator):
    X, y = problem_for(estimator, 800)
    [rough], [exact] = (
        clone(estimator).set_params(tol=tol).fit(X, y).solutions_ for tol in (0.3, 1e-7)
    )
    assert (
        rough.dual_objective
        < exact.dual_objective
        <= exact.primal_objective
        < rough.primal_objective
    )
    assert exact.duality_gap < 1e-6 * abs(exact.dual_objective)


@pytest.mark.parametrize("model", [SVC(), NuSVC()], ids=name)
def test_margin_is_two_over_the_norm(model):
    X, y = classes(500)
    b = model.fit(X, y).dual_coef_[0]
    norm = np.sqrt(b @ model_kernel(model, model.support_vectors_, model.support_vectors_) @ b)
    assert model.margin_ == pytest.approx([2 / norm], rel=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("estimator", [SVC(C=10), SVR()], ids=name)
def test_text_like_rows(estimator, kernel):
    X, y = words(1600)
    model = clone(estimator).set_params(kernel=kernel, gamma=0.1).fit(X[:1200], y[:1200])
    assert_optimal(model, X[:1200], y[:1200])
    predict = getattr(model, "decision_function", model.predict)
    for unseen in (X[1200:], dense(X[1200:])):
        np.testing.assert_allclose(predict(unseen), scores(model, unseen), atol=1e-10)


def test_shrinking_does_not_change_the_optimum():
    X, y = classes(8000)
    with_it, without = (SVC(shrinking=flag).fit(X, y) for flag in (True, False))
    assert_optimal(without, X, y)
    assert dual_objective(without, X, y) == pytest.approx(dual_objective(with_it, X, y), rel=1e-6)


def test_the_oracle_notices_a_model_that_is_not_optimal():
    X, y = classes(600)
    model = SVC(tol=0.5).fit(X, y)
    assert 0.01 < violation(model, X, y) <= 0.5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    estimator=st.sampled_from(ESTIMATORS),
    kernel=st.sampled_from(KERNELS),
    n_samples=st.sampled_from([8, 33, 200, 300, 700]),
    n_features=st.sampled_from([1, 3, 40]),
    density=st.sampled_from([0.1, 1.0]),
    scale=st.sampled_from([1e-3, 1.0, 1e3]),
    C=st.sampled_from([1e-2, 1.0, 1e3]),
    seed=st.integers(0, 2**16),
)
def test_a_verdict_of_optimal_is_always_true(
    estimator, kernel, n_samples, n_features, density, scale, C, seed
):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_samples, n_features)) * scale
    X = (X * (rng.random(X.shape) < density))[rng.integers(n_samples, size=n_samples)]
    y, weights = np.arange(n_samples) % 2, 1.0 + (np.arange(n_samples) % 4 > 1)
    y = None if isinstance(estimator, OneClassSVM) else y
    model = clone(estimator).set_params(kernel=kernel)
    if hasattr(model, "C"):
        model.C = C
    try:
        model.fit(sparse.csr_array(X) if seed % 2 else X, y, sample_weight=weights)
    except NotSeparableError:
        assert isinstance(model, NuSVC)
        return
    if model.solutions_[0].status == "stalled":
        assert kernel == "linear"  # the others have a kernel of moderate size at gamma="scale"
        assert scale > 1
    else:
        assert_optimal(model, X, y, weights)
