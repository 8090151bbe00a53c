import numpy as np
import pytest
from oracles import assert_optimal, binary_problems, model_kernel
from samples import classes
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from widemargin import SVC, NuSVC


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("model", [SVC(C=5), NuSVC(nu=0.3)], ids=repr)
def test_every_problem_is_solved_and_scored(model, multi_class):
    X, y = classes(6000, n_classes=4)
    model.set_params(multi_class=multi_class, decision_function_shape=multi_class).fit(X, y)
    assert_optimal(model, X, y)
    kernel = model_kernel(model, X[:700], X)
    expected = [kernel @ b + intercept for _, _, b, intercept in binary_problems(model, y)]
    np.testing.assert_allclose(model.decision_function(X[:700]).T, expected, atol=1e-9)
    model.decision_function_shape = "ovr"
    np.testing.assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))


def test_one_against_rest_matches_the_wrapper():
    X, y = classes(200, n_classes=3)
    ours = SVC(kernel="linear", multi_class="ovr").fit(X, y)
    theirs = OneVsRestClassifier(svm.SVC(kernel="linear", tol=1e-8)).fit(X, y)
    np.testing.assert_allclose(
        ours.coef_, [each.coef_[0] for each in theirs.estimators_], atol=1e-4
    )
    assert ours.dual_coef_.shape == (3, len(ours.support_))


@pytest.mark.parametrize("break_ties", [True, False])
def test_ties_are_settled_as_in_scikit_learn(break_ties):
    X, y = classes(3000, n_classes=6, flip_y=0.3)
    ours = SVC(break_ties=break_ties, decision_function_shape="ovo").fit(X[:200], y[:200])
    theirs = svm.SVC(break_ties=break_ties, tol=1e-9).fit(X[:200], y[:200])
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert (ours.predict(X) != theirs.set_params(break_ties=not break_ties).predict(X)).any()


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": [0.95]}, {"n_classes": 5}, {"n_classes": 3, "weights": [0.8, 0.15]}],
    ids=["balanced", "imbalanced", "many", "many imbalanced"],
)
def test_log_loss_is_close_to_calibrated_classifier_cvs(options):
    X, y = classes(6000, flip_y=0.05, **options)
    ours, theirs = (
        log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for model in (SVC(probability=True), CalibratedClassifierCV(svm.SVC(), ensemble=False))
    )
    assert ours < 1.05 * theirs


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "model",
    [SVC(C=0.1), SVC(multi_class="ovr"), SVC(break_ties=False), NuSVC(nu=0.15), SVC(C=np.inf)],
    ids=repr,
)
def test_probabilities_change_no_label_and_repeat(model, n_classes):
    X, y = classes(3000, n_classes=n_classes, weights=[0.8] if n_classes == 2 else None)
    plain = model.set_params(probability=False).fit(X[:500], y[:500]).predict(X)
    probabilities = model.set_params(probability=True).fit(X[:500], y[:500]).predict_proba(X)
    np.testing.assert_array_equal(model.predict(X), plain)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), plain)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_array_equal(model.fit(X[:500], y[:500]).predict_proba(X), probabilities)


def test_the_probability_rises_strictly_with_the_score():
    X, y = classes(3000, weights=[0.9], flip_y=0.1)
    model = SVC(probability=True).fit(X[:1000], y[:1000])
    order = np.argsort(model.decision_function(X[1000:]))
    assert np.all(np.diff(model.predict_proba(X[1000:])[order, 1]) > 0)


def test_probabilities_describe_the_weighted_classes():
    X, y = classes(4000, weights=[0.9], flip_y=0.1)
    minority = SVC(probability=True, class_weight="balanced").fit(X, y).predict_proba(X)[:, 1]
    assert (minority[y == 0].mean() + minority[y == 1].mean()) / 2 == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("weight", [1, 0.3])
def test_probabilities_on_a_table_of_repeated_rows(weight):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5000, 4))
    y = X[:, 0] ^ (rng.random(5000) < 0.1)
    model = SVC(probability=True).fit(X, y, sample_weight=np.full(5000, weight))
    assert model.predict_proba(X).max(axis=1) == pytest.approx(0.9, abs=0.02)


def test_one_large_weight_on_every_row_leaks_nothing():
    X, y = classes(600, flip_y=0.4)
    weighted = SVC(probability=True).fit(X, y, sample_weight=np.full(600, 50))
    expected = SVC(probability=True, C=50).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=0.02)


def test_one_against_rest_never_predicts_a_class_without_weight():
    X, y = classes(900, n_classes=6, class_sep=3)
    model = SVC(kernel="linear", multi_class="ovr", class_weight={0: 0}, probability=True).fit(X, y)
    assert (model.decision_function(X).max(axis=1) < -1).any()
    assert 0 not in model.predict(X)
    assert model.predict_proba(X)[:, 0].max() < 1e-9


def test_scikit_learns_default_parameters_are_accepted():
    assert not hasattr(SVC(**svm.SVC().get_params()).fit(*classes(50)), "predict_proba")
