"""LinearClassifier, LinearSVC and LinearSVR as users meet them."""

import numpy as np
import pytest
import samples
from linear_oracles import LOSSES, assert_at_optimum, objective
from oracles import assert_optimal, dense
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from widemargin import SVC, SVR, LinearClassifier, LinearSVC, LinearSVR, l1_min_c

MODELS = [LinearSVC(), LinearSVC(loss="hinge"), LinearClassifier("log_loss", "l1"), LinearSVR()]


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"loss": "hinge"},
        {"penalty": "l1"},
        {"multi_class": "crammer_singer"},
        {"multi_class": "crammer_singer", "class_weight": "balanced"},
        {"class_weight": {0: 3, 1: 0.5}},
        {"fit_intercept": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
# scikit-learn 1.9.0 reports an arbitrary n_iter_ for Crammer and Singer's loss.
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_with_intercept_scaling_the_model_is_liblinears(parameters, n_classes):
    X, y = samples.classes(200, n_classes, weights=[0.6, 0.3][: n_classes - 1])
    parameters = {"intercept_scaling": 2, "C": 0.1, **parameters}
    theirs = svm.LinearSVC(tol=1e-9, max_iter=10**6, random_state=0, **parameters).fit(X, y)
    ours = LinearSVC(**parameters).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)


def test_log_loss_is_logistic_regression():
    X, y = samples.classes(3000)
    ours, theirs = LinearClassifier("log_loss").fit(X, y), LogisticRegression(tol=1e-10).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert not hasattr(LinearClassifier("hinge"), "predict_proba")


def test_probabilities_of_many_classes_agree_with_labels_even_far_from_the_data():
    X, y = load_iris(return_X_y=True)
    model = LinearClassifier("log_loss").fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 0.35
    X = np.vstack([X, X + 3, -1000 * X])
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
def test_alpha_and_c_are_two_spellings(penalty):
    (X, y), weights = samples.classes(200), np.arange(200) % 4
    by_alpha = LinearClassifier(penalty=penalty, alpha=0.02).fit(X, y, weights)
    C = 1 / (0.02 * weights.sum())
    by_cost = LinearClassifier(penalty=penalty, C=C).fit(X, y, weights)
    np.testing.assert_allclose(by_alpha.coef_, by_cost.coef_, atol=1e-9)
    expected = 0.02 * by_cost.solutions_[0].primal_objective
    assert by_alpha.solutions_[0].primal_objective == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"C": 1, "alpha": 1}, "C or alpha, not both"),
        ({"loss": "log"}, "'loss' parameter.*log_loss"),
        ({"penalty": "none"}, "'penalty' parameter"),
        ({"C": np.inf}, "'C' parameter"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        LinearClassifier(**parameters).fit(*samples.LINE)


def test_the_log_loss_has_no_minimum_if_any_rows_can_be_separated():
    model, (X, y) = LinearClassifier("log_loss", None), samples.classes(2000)
    assert model.fit(X, y).solutions_[0].status == "optimal"
    telltale = (np.arange(len(y)) < 10) & (y == 1)
    for data in samples.LINE, (np.column_stack([X, telltale]), y):
        with pytest.warns(ConvergenceWarning, match="no minimum"):
            assert model.fit(*data).solutions_[0].status == "stalled"
        assert model.score(*data) > 0.6


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "modified_huber"])
def test_other_losses_reach_zero_on_separable_rows(loss):
    for X, y in samples.LINE, samples.words(100), load_breast_cancer(return_X_y=True):
        assert objective(LinearClassifier(loss, None).fit(X, y), X, y) < 1e-8


@pytest.mark.parametrize("estimator", MODELS[:3], ids=repr)
def test_the_line_plus_1000(estimator):
    X, y = samples.LINE
    assert clone(estimator).fit(X + 1000, y).score(X + 1000, y) == 1


def _one_huge_cell(X):
    X[5, 1] = 1e9


def _missing_codes(X):
    X[::20, 0] = -9999


def _half_shifted(X):
    X[::2, 2] += 1e6


def _timestamps_and_a_constant(X):
    X[:, 0], X[:, 3] = 1.7e9 + 1e7 * X[:, 0], 1e6


def _every_scale(X):
    X *= np.logspace(-4, 7, X.shape[1])


@pytest.mark.parametrize(
    "spoil",
    [_one_huge_cell, _missing_codes, _half_shifted, _timestamps_and_a_constant, _every_scale],
)
@pytest.mark.parametrize("estimator", MODELS, ids=repr)
@pytest.mark.parametrize("n_samples", [300, 20_000])
def test_awkward_columns_are_certified(estimator, spoil, n_samples):
    X, y = samples.problem_for(estimator, n_samples)
    spoil(X)
    model = clone(estimator).fit(X, y)
    [solution] = model.solutions_
    assert solution.status == "optimal"
    assert objective(model, X, y) == pytest.approx(solution.dual_objective, rel=1.1e-5)


@pytest.mark.parametrize("estimator", MODELS, ids=repr)
def test_every_form_of_input_gives_one_model(estimator):
    X, y = samples.problem_for(estimator, 400)
    X = np.hstack([np.round(X * 3), np.zeros((400, 100))])
    expected = clone(estimator).set_params(tol=1e-9).fit(X, y)
    wide_indices = sparse.csr_array(X)
    wide_indices.indices, wide_indices.indptr = (
        part.astype(np.int64) for part in (wide_indices.indices, wide_indices.indptr)
    )
    for form in (
        X.astype(np.float32),
        X.astype(np.int8),
        np.asfortranarray(X),
        sparse.coo_matrix(X),
        wide_indices,
    ):
        model = clone(expected).fit(form, y)
        np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-6)
        np.testing.assert_allclose(expected.predict(form), expected.predict(X), atol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("estimator", [*MODELS, LinearSVC(multi_class="crammer_singer")], ids=repr)
@pytest.mark.parametrize("shape", [(30, 3), (30_000, 3), (40, 3000)])
def test_one_cell_that_is_not_finite_is_found(estimator, shape, bad):
    X, y = np.random.default_rng(0).random(shape), np.arange(shape[0]) % 3
    model = clone(estimator).set_params(C=1e-3).fit(X, y)
    X[7, 1] = bad
    for form in X, sparse.csr_array(X):
        for call in (
            model.predict,
            lambda X: model.fit(X, y),
            lambda X: model.fit(X, y, np.arange(len(y)) != 7),
        ):
            with pytest.raises(ValueError, match=r"Input X contains (NaN|infinity)"):
                call(form)


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflows"):
        LinearSVC().fit(samples.LINE[0] * 1e200, samples.LINE[1])


@pytest.mark.parametrize("multi_class", ["ovr", "crammer_singer"])
def test_a_class_without_weight_keeps_its_column_and_is_never_predicted(multi_class):
    X, y = load_iris(return_X_y=True)
    model = LinearSVC(multi_class=multi_class, warm_start=True).fit(X, y, y != 1)
    assert model.decision_function(X).shape == (150, 3)
    assert set(model.predict(X)) == {0, 2}
    assert model.fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_targets_inside_the_tube_give_a_constant(loss):
    X, y = samples.curve(50)
    model = LinearSVR(epsilon=10, loss=loss).fit(X, y + 1e9)
    assert not model.coef_.any()
    assert_at_optimum(model, X, y + 1e9)


@pytest.mark.parametrize("data", [samples.classes(100), samples.classes(6000), samples.words(600)])
def test_primal_and_dual_give_one_model(data):
    X, y = data
    primal, dual = (
        LinearSVC(loss="hinge", tol=1e-9).fit(X, y),
        SVC(kernel="linear", tol=1e-6).fit(X, y),
    )
    assert_optimal(dual, X, y)
    signed_alphas = dense(dual.dual_coef_)[0]
    np.testing.assert_array_equal(np.sign(signed_alphas), 2 * y[dual.support_] - 1)
    np.testing.assert_allclose(primal.coef_[0], signed_alphas @ X[dual.support_], atol=1e-4)
    np.testing.assert_allclose(primal.decision_function(X), dual.decision_function(X), atol=1e-4)
    assert primal.margin_ == pytest.approx(dual.margin_, rel=1e-5)


@pytest.mark.parametrize("estimator", [SVC(kernel="linear"), SVR(kernel="linear")], ids=repr)
def test_the_linear_kernel_takes_few_steps_on_raw_columns(estimator):
    X, y = samples.problem_for(estimator, 5000)
    X = X * np.geomspace(1, 1000, X.shape[1]) + 50
    model = clone(estimator).fit(X, y)
    assert_optimal(model, X, y)
    assert model.solutions_[0].n_iter < 100


@pytest.mark.parametrize(
    "intercept", [{}, {"intercept_scaling": 10}, {"fit_intercept": False}], ids=str
)
@pytest.mark.parametrize("loss", ["squared_hinge", "log_loss"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_l1_min_c_is_where_the_first_weight_appears(loss, intercept, n_classes):
    X, y = samples.classes(200, n_classes, weights=[0.6, 0.3][: n_classes - 1], shift=1.0)
    C = l1_min_c(sparse.csr_array(X), y, loss=loss, **intercept)
    for factor in 0.999, 1.001:
        model = LinearClassifier(loss, "l1", C=factor * C, **intercept).fit(X, y)
        is_alive = model.coef_.any() or (bool(intercept) and model.intercept_.any())
        assert is_alive == (factor > 1)


def test_l1_min_c_when_no_feature_helps():
    with pytest.raises(ValueError, match="Ill-posed"):
        l1_min_c(np.full((7, 2), 0.1), [0, 0, 1, 1, 1, 1, 1])


def test_from_coefficients():
    line = LinearClassifier.from_coefficients([3, 4], -5, ["b", "a"], loss="log_loss")
    np.testing.assert_array_equal(line.decision_function([[1, 1], [0, 0]]), [2, -5])
    assert line.predict([[1, 1], [0, 0]]).tolist() == ["a", "b"]
    assert (line.margin_, line.predict_proba([[3, -1]]).tolist()) == (0.4, [[0.5, 0.5]])
    assert LinearClassifier.from_coefficients(np.eye(3)).predict([[0, 0, 1]]) == 2
    for bad in ([1, np.nan],), ([1, 2], [0, 0]), ([1, 2], 0, [0, 1, 2]), ([1, 2], 0, [1, 1]):
        with pytest.raises(ValueError, match=r"coef"):
            LinearClassifier.from_coefficients(*bad)
    with pytest.raises(ValueError, match="3 features"):
        line.predict([[1, 2, 3]])


def test_subgradient_steps_are_the_textbook_ones():
    X, y = samples.classes(40, n_features=3)
    signs, w, b = 2 * y - 1, np.array([1.0, -1, 0.5]), 0.3
    model = LinearClassifier(
        C=2,
        solver="subgradient",
        learning_rate=0.01,
        decay=0.1,
        initial_coef=w,
        initial_intercept=b,
        max_iter=30,
    )
    history = model.fit(X, y).history_
    for step in range(31):
        margins = signs * (X @ w + b)
        np.testing.assert_allclose(history.coef[step], w)
        expected = b, w @ w / 2 + 2 * np.maximum(0, 1 - margins).sum(), 2 / np.linalg.norm(w)
        np.testing.assert_allclose(
            [history[name][step] for name in ("intercept", "objective", "margin")], expected
        )
        pulls, rate = 2 * signs * (margins < 1), 0.01 / (1 + 0.1 * step)
        w, b = w - rate * (w - pulls @ X), b + rate * pulls.sum()
    np.testing.assert_array_equal(model.coef_[0], history.coef[-1])
    assert (model.n_iter_, model.solutions_[0].status) == (30, "max_iter")
    assert not hasattr(model.set_params(solver="auto", max_iter=100).fit(X, y), "history_")


@pytest.mark.parametrize("loss", LOSSES)
def test_subgradient_approaches_the_optimum_at_its_own_rate(loss):
    X, y = samples.classes(60, n_classes=3)
    slow = LinearClassifier(loss, alpha=0.1, solver="subgradient").fit(X, y)
    best = [
        each.primal_objective for each in LinearClassifier(loss, alpha=0.1).fit(X, y).solutions_
    ]
    assert slow.history_.coef.shape == (1001, 3, 8)
    np.testing.assert_allclose(slow.history_.objective[-1], best, rtol=0.02)


def test_without_a_penalty_each_start_ends_at_its_own_line_of_zero_loss():
    X, y = np.array([[0, 0], [1, 0], [3, 3], [4, 3]]), np.array([0, 0, 1, 1])
    model = LinearClassifier(penalty=None, solver="subgradient", learning_rate=0.05)
    ends = [clone(model).set_params(initial_coef=start).fit(X, y) for start in ([3, 0], [0, 3])]
    assert [end.history_.objective[-1] for end in ends] == [0, 0]
    assert np.abs(ends[0].coef_ - ends[1].coef_).max() > 1


def test_subgradient_mistakes_are_named():
    model = LinearClassifier("squared_error", solver="subgradient")
    for parameters, message in [
        ({"learning_rate": 10}, "diverged.*learning_rate"),
        ({"initial_coef": [1, 2]}, "initial_coef must have the shape"),
        ({"max_iter": 10**9}, "1 GB"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).set_params(**parameters).fit(*samples.LINE)
