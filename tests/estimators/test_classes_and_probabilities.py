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
