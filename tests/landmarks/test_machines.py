import tracemalloc

import numpy as np
import pytest
import samples
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import LandmarkFeatures, LandmarkSVC, LandmarkSVR

FROM_SUMS = {"cache_size": 1e-3}  # too small to write the rows out


@parametrize_with_checks([LandmarkFeatures(), LandmarkSVC(probability=True), LandmarkSVR()])
def test_estimator_checks(estimator, check):
    check(estimator)


def objective(model, X, y, weights=1.0):
    """Recompute the primal objective from the public attributes."""
    [coef], points = model.landmark_coef_, model.landmarks_
    scores = rbf_kernel(X, points, model.gamma_) @ coef + model.intercept_
    losses = (
        1 - (2 * y - 1) * scores if hasattr(model, "classes_") else abs(y - scores) - model.epsilon
    )
    penalty = coef @ rbf_kernel(points, gamma=model.gamma_) @ coef / 2
    return penalty + model.C * (weights * np.maximum(losses, 0)).sum()


def coordinates(model, X):
    values, vectors = np.linalg.eigh(rbf_kernel(model.landmarks_, gamma=model.gamma_))
    return rbf_kernel(X, model.landmarks_, model.gamma_) @ (vectors / np.sqrt(values))


@pytest.mark.parametrize("options", [{}, FROM_SUMS])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_with_every_row_it_is_the_exact_classifier(n_classes, kernel, options):
    X, y = samples.classes(160, n_classes)
    shared = {"kernel": kernel, "C": 3, "tol": 1e-7, "decision_function_shape": "ovo"}
    shared["class_weight"] = {0: 2.0}
    ours = LandmarkSVC(**shared, **options).fit(X[:120], y[:120])
    exact = svm.SVC(**shared).fit(X[:120], y[:120])
    assert len(ours.landmarks_) == 120
    np.testing.assert_allclose(ours.decision_function(X), exact.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("options", [{}, FROM_SUMS])
def test_with_every_row_it_is_the_exact_regressor(options):
    X, y = samples.curve(200)
    ours = LandmarkSVR(X[:150], C=3, tol=1e-7, **options).fit(X[:150], y[:150])
    exact = svm.SVR(C=3, tol=1e-7).fit(X[:150], y[:150])
    np.testing.assert_allclose(ours.predict(X), exact.predict(X), atol=1e-3)


@pytest.mark.parametrize(("ours", "theirs"), [(LandmarkSVC, svm.SVC), (LandmarkSVR, svm.SVR)])
def test_it_is_the_optimum_within_the_span(ours, theirs):
    X, y = samples.problem_for(ours(), 1500)
    weights = np.random.default_rng(0).integers(3, size=len(y))
    model = ours(25).fit(X, y, weights)
    features, used = coordinates(model, X), weights > 0
    peer = theirs(kernel="linear", tol=1e-5).fit(features[used], y[used], weights[used])
    [dual], linear = peer.dual_coef_, y[used][peer.support_]
    gain = abs(dual).sum() if ours is LandmarkSVC else dual @ linear - 0.1 * abs(dual).sum()
    optimum, [solution] = gain - np.square(peer.coef_).sum() / 2, model.solutions_
    assert solution.primal_objective == pytest.approx(objective(model, X, y, weights), rel=1e-9)
    assert solution.primal_objective == pytest.approx(optimum, rel=1e-4)
    assert solution.dual_objective <= optimum * (1 + 1e-8)
    assert model.margin_ == pytest.approx(2 / np.linalg.norm(peer.coef_), rel=0.01)


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize("kind", [LandmarkSVC, LandmarkSVR])
def test_rows_that_are_set_aside_still_count(kind, C):
    X, y = samples.problem_for(kind(), 60_000)
    model = kind(40, C=C, cache_size=1).fit(X, y)
    [solution] = model.solutions_
    assert solution.primal_objective == pytest.approx(objective(model, X, y), rel=1e-8)
    assert 0 <= solution.duality_gap <= 1e-4 * solution.primal_objective
    tighter = kind(model.landmarks_, C=C, tol=1e-6).fit(X, y)
    assert solution.dual_objective <= objective(tighter, X, y) <= solution.primal_objective


def test_a_nearly_hard_margin_takes_few_steps():
    X, y = samples.classes(120)
    model, exact = LandmarkSVC(C=1e6, **FROM_SUMS).fit(X, y), svm.SVC(C=1e6, tol=1e-7).fit(X, y)
    assert model.n_iter_ < 150
    np.testing.assert_allclose(model.decision_function(X), exact.decision_function(X), atol=0.02)


def test_nearly_redundant_landmarks_with_a_huge_cost():
    X = np.random.default_rng(0).uniform(-3, 3, (30_000, 2))
    y = X[:, 0] * X[:, 1]
    model = LandmarkSVR(100, C=1000, gamma=0.01, epsilon=0).fit(X, y)
    assert model.solutions_[0].status == "optimal"
    assert model.solutions_[0].primal_objective == pytest.approx(objective(model, X, y), rel=1e-5)


def test_memory_stays_far_below_the_matrix():
    X, y = samples.classes(100_000)
    model = LandmarkSVC(200, cache_size=5, n_jobs=2).fit(X[:9000], y[:9000])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200 * len(X) / 3


def test_landmarks_near_the_boundary_beat_random_ones():
    X = np.random.default_rng(0).uniform(-3, 3, (40_000, 2))
    y = X[:, 1] > 0.4 * np.sin(5 * X[:, 0])
    errors = {
        selection: 1
        - LandmarkSVC(24, selection=selection, gamma=3).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for selection in ("boundary", "random", "kmeans")
    }
    assert errors["boundary"] < min(errors["random"] / 2, errors["kmeans"])


def test_threads_and_format_do_not_matter():
    X, y = samples.classes(30_000, 3)
    one, two = (LandmarkSVC(30, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.landmark_coef_, two.landmark_coef_)
    other = LandmarkSVC(30).fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(other.decision_function(X), one.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_a_class_without_weight_is_never_predicted(multi_class):
    X, y = samples.classes(3000, 3)
    model = LandmarkSVC(20, multi_class=multi_class, probability=True, warm_start=True)
    model.fit(X, y, y != 1).fit(X, y, y != 1)
    assert set(model.predict(X)) == {0, 2}
    assert model.predict_proba(X)[:, 1].max() < 1e-5


@pytest.mark.parametrize("n_samples", [1500, 12_000])
def test_probabilities_are_calibrated(n_samples):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_samples + 5000, 3))
    truth = 1 / (1 + np.exp(-3 * X[:, 0]))
    y = rng.random(len(X)) < truth
    model = LandmarkSVC(30, gamma=0.02, probability=True).fit(X[5000:], y[5000:])
    found = model.predict_proba(X[:5000])
    assert log_loss(y[:5000], found) < 1.02 * log_loss(y[:5000], truth[:5000])
    np.testing.assert_array_equal(model.classes_[found.argmax(axis=1)], model.predict(X[:5000]))


@pytest.mark.parametrize("limit", [{"max_iter": 4}, {"max_time": 1e-6}])
def test_a_stopped_fit_has_a_model_and_resumes(limit):
    X, y = samples.classes(20_000)
    cold = LandmarkSVC(40, selection="random").fit(X, y)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = LandmarkSVC(40, selection="random", warm_start=True, **limit).fit(X, y)
    assert model.solutions_[0].status == next(iter(limit))
    assert model.score(X, y) > cold.score(X, y) - 0.05
    model.set_params(max_iter=-1, max_time=None).fit(X, y)
    assert objective(model, X, y) == pytest.approx(objective(cold, X, y), rel=1e-4)
    assert model.fit(X, y).n_iter_ < cold.n_iter_


def test_repeated_landmarks_are_kept_and_harmless():
    X, y = samples.classes(2000)
    once, twice = (LandmarkSVC(np.tile(X[:10], (n, 1))).fit(X, y) for n in (1, 2))
    assert twice.landmark_coef_.shape == (1, 20)
    np.testing.assert_allclose(twice.decision_function(X), once.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("spread", [0.0, 0.09])
def test_targets_inside_the_tube_give_a_constant(spread):
    X = samples.curve(3000)[0]
    y = 1e6 + spread * np.sign(X[:, 0] - 1)
    assert LandmarkSVR(10).fit(X, y).predict(X[:5]) == pytest.approx(1e6, abs=0.011)


def test_the_bar_reaches_its_end(capsys):
    LandmarkSVC(10, verbose=True).fit(*samples.classes(3000))
    assert "LandmarkSVC: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel": "poly", "coef0": -1}, "not positive semidefinite"),
        ({"kernel": "sigmoid"}, "'kernel' parameter"),
        ({"landmarks": np.zeros((30_000, 1))}, "limit of 10,000"),
        ({"kernel": "poly", "gamma": 1e200}, "overflow"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        LandmarkSVC(**parameters).fit(*samples.LINE)
