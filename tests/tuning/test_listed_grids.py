"""With lists, the search must agree with GridSearchCV over LIBSVM's cold fits."""

import numpy as np
import pandas as pd
import pytest
from samples import classes, curve, words
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from widemargin import SVC, SVCCV, SVR, SVRCV

CS, GAMMAS = [10.0, 0.3, 100.0], [0.2, 0.02]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def libsvm(**parameters):
    return svm.SVC(**{"tol": 1e-6, "break_ties": True} | parameters)


def assert_agrees(search, reference, X, y, atol=1e-3, **metadata):
    search.fit(X, y, **metadata)
    parameters = search.cv_results_["params"]
    if search.preprocessor is not None:
        reference = Pipeline([("first", search.preprocessor), ("svm", reference)])
    prefix = "" if search.preprocessor is None else "svm__"
    grid = [{prefix + name: [value] for name, value in each.items()} for each in parameters]
    expected = GridSearchCV(reference, grid, cv=search.cv, scoring=search.scoring, refit=False)
    expected = expected.fit(X, y, **metadata).cv_results_
    np.testing.assert_allclose(
        search.cv_results_["mean_test_score"], expected["mean_test_score"], rtol=0, atol=atol
    )
    assert np.ptp(expected["mean_test_score"]) > 2 * atol


def test_the_results_have_grid_searchs_layout_and_values():
    X, y = classes(300)
    search = SVCCV(CS, [*GAMMAS, "scale"], cv=FOLDS).fit(X, y)
    expected = GridSearchCV(libsvm(), {"C": CS, "gamma": [*GAMMAS, "scale"]}, cv=FOLDS).fit(X, y)
    results = search.cv_results_
    assert set(results) == {*expected.cv_results_, "status", "estimated_test_score"}
    assert results["params"] == expected.cv_results_["params"]
    for name, column in expected.cv_results_.items():
        assert type(results[name]) is type(column)
        if name.startswith("param_"):
            assert results[name].tolist() == column.tolist()
        elif name.endswith("test_score"):
            assert results[name].dtype == column.dtype
            np.testing.assert_allclose(results[name], column)
    assert (search.best_index_, search.best_params_) == (
        expected.best_index_,
        expected.best_params_,
    )
    assert search.best_score_ == pytest.approx(expected.best_score_)
    assert {"C": search.C_, "gamma": search.gamma_} == search.best_params_
    assert set(results["status"]) == {"optimal"}
    np.testing.assert_allclose(
        search.decision_function(X), expected.decision_function(X), atol=5e-3
    )


@pytest.mark.parametrize(
    "parameters",
    [
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"class_weight": {0: 5.0}, "break_ties": False},
    ],
    ids=str,
)
def test_many_classes(parameters):
    X, y = classes(240, 4, weights=[0.1, 0.2, 0.3, 0.4])
    search = SVCCV([0.3, 1, 5], GAMMAS, cv=FOLDS, **parameters)
    assert_agrees(search, libsvm(**parameters), X, y)


@pytest.mark.parametrize("parameters", [{"multi_class": "ovr"}, {"kernel": "sigmoid"}], ids=str)
def test_where_libsvm_is_no_oracle_it_agrees_with_our_cold_fits(parameters):
    X, y = classes(240, 3)
    assert_agrees(SVCCV(CS, GAMMAS, cv=FOLDS, **parameters), SVC(**parameters), X, y)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_balanced_classes_whose_intercept_is_not_unique(n_classes):
    X, y = classes(240, n_classes, weights=[0.1, 0.2, 0.3][: n_classes - 1])
    search = SVCCV([0.001, 0.003, 0.01, 0.3, 5], GAMMAS, cv=FOLDS, class_weight="balanced")
    assert_agrees(search, SVC(class_weight="balanced"), X, y)


@pytest.mark.parametrize("cache_size", [200, 20], ids=["stored", "solver"])
def test_problems_large_enough_for_float32_and_shrinking(cache_size):
    X, y = classes(3100, flip_y=0.05)
    search = SVCCV([0.03, 0.2, 1, 10], [0.1], cv=FOLDS, cache_size=cache_size)
    assert_agrees(search, libsvm(tol=1e-3), X, y)


@pytest.mark.parametrize("cache_size", [200, 0.2])
def test_sparse_text(cache_size):
    X, y = words(600)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    search = SVCCV([1, 3, 30], [0.3, "scale"], cv=FOLDS, cache_size=cache_size)
    assert_agrees(search, libsvm(), X, y)


@pytest.mark.parametrize("kernel", ["precomputed", rbf_kernel])
@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
def test_the_users_own_kernel(kernel, scoring):
    X, y = classes(150)
    search = SVCCV(CS, cv=FOLDS, kernel=kernel, scoring=scoring)
    assert_agrees(search, libsvm(kernel=kernel), X if callable(kernel) else rbf_kernel(X), y)
    assert search.gamma_ is None


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "balanced_accuracy", make_scorer(f1_score, pos_label="no")], ids=str
)
def test_scorers_with_named_classes_and_weights(scoring):
    X, y = classes(200)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    search = SVCCV(CS, GAMMAS, cv=FOLDS, scoring=scoring)
    assert_agrees(search, libsvm(), X, np.array(["yes", "no"])[y], sample_weight=weights)


def test_a_scorer_of_probabilities():
    X, y = classes(150, 3)
    search = SVCCV([0.3, 10], [0.1], cv=FOLDS, scoring="neg_log_loss", probability=True)
    assert_agrees(search, SVC(probability=True), X, y)


@pytest.mark.filterwarnings("error")
def test_a_callable_scorer_gets_a_real_model_and_the_rows_as_given():
    def scoring(model, X, y):
        return model.score(X, y) - len(model[-1].support_) / 1000 + X["a"].mean()

    X, y = classes(150)
    scaler = StandardScaler().set_output(transform="pandas")
    search = SVCCV(CS, GAMMAS, cv=FOLDS, scoring=scoring, preprocessor=scaler)
    assert_agrees(search, libsvm(), pd.DataFrame(X + 5, columns=list("abcdefgh")), y)


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3),
        ShuffleSplit(7, test_size=0.2, train_size=0.5, random_state=0),
        [(np.arange(200) // 2, np.arange(100, 200))],  # each training row twice
    ],
    ids=["time", "shuffle", "repeats"],
)
def test_splitters(cv):
    assert_agrees(SVCCV(CS, ["scale"], cv=cv), libsvm(), *classes(200))


def test_a_group_that_holds_a_whole_class():
    X, y = classes(200, 3)
    groups = np.where(y == 1, 0, np.arange(200) % 4)
    assert_agrees(SVCCV(CS, GAMMAS, cv=GroupKFold(4)), libsvm(), X, y, groups=groups)


def test_gamma_scale_comes_from_each_folds_training_rows():
    X, y = classes(210)
    X[:70] *= 30
    assert_agrees(SVCCV(CS, ["scale"], cv=KFold(3)), libsvm(), X, y)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_regression(scoring):
    X, y = curve(450)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    search = SVRCV([0.1, 1, 10], [0.3], [0.05, 0.4], cv=KFold(3), scoring=scoring)
    assert_agrees(search, svm.SVR(), X, y, sample_weight=weights)
    refit = SVR(C=search.C_, gamma=search.gamma_, epsilon=search.epsilon_).fit(X, y, weights)
    np.testing.assert_array_equal(search.predict(X), refit.predict(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_targets_of_any_size_with_a_tolerance_to_match(kernel, unit):
    X, y = curve(600)
    shared = {"kernel": kernel, "tol": 1e-3 * max(unit, 1), "cache_size": 0.1}
    search = SVRCV(unit * np.array([0.003, 1]), [0.3], [0.1 * unit], cv=KFold(3), **shared)
    assert_agrees(search, svm.SVR(kernel=kernel, tol=1e-4 * unit), X, unit * y)


def test_a_table_with_text_and_categories():
    X, y = classes(150)
    names = np.array(["low down", "middling", "high up"])
    table = pd.DataFrame(
        {"size": X[:, 0], "kind": names[1 * (X[:, 1] > 0)], "note": names[y + (X[:, 2] > 0)]}
    )
    preprocessor = make_column_transformer(
        (StandardScaler(), ["size"]),
        (OneHotEncoder(), ["kind"]),
        (TfidfVectorizer(), "note"),
        sparse_threshold=1,
    )
    search = SVCCV([0.03, 10], GAMMAS, cv=FOLDS, preprocessor=preprocessor, probability=True)
    assert_agrees(search, libsvm(), table, y)
    assert search.feature_names_in_.tolist() == ["size", "kind", "note"]
    np.testing.assert_array_equal(search.predict_proba(table).argmax(axis=1), search.predict(table))
    assert not hasattr(preprocessor, "transformers_")


def test_the_preprocessor_never_sees_held_out_labels():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 2000)), np.arange(100) % 2
    assert SVCCV([1], ["scale"], preprocessor=SelectKBest(k=20)).fit(X, y).best_score_ < 0.65
    assert SVCCV([1], ["scale"]).fit(SelectKBest(k=20).fit_transform(X, y), y).best_score_ > 0.8


def test_among_equal_scores_the_simplest_model_wins():
    X = np.r_[np.linspace(-2, -1, 20), np.linspace(1, 2, 20)][:, np.newaxis]
    search = SVCCV([100, 1, 10, np.inf], [1.0, 0.1]).fit(X, X[:, 0] > 0)
    assert set(search.cv_results_["mean_test_score"]) == {1.0}
    assert search.best_params_ == {"C": 1.0, "gamma": 0.1}
