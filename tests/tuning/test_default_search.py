"""With counts, the search derives its grid and finishes only the points that might win."""

import numpy as np
import pytest
from samples import classes, curve
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from widemargin import SVCCV, SVRCV
from widemargin.tuning.grid import Axis, Grid, Point
from widemargin.tuning.results import tabulate
from widemargin.tuning.trials import Stage, Trial

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def chessboard(n_samples, n_squares, seed=0):
    X = np.random.default_rng(seed).random((n_samples, 2))
    return X, np.floor(X * n_squares).sum(axis=1).astype(int) % 2


def test_it_finds_as_good_a_model_as_a_whole_grid_of_libsvm_fits():
    X, y = classes(4400, flip_y=0.05)
    grid = {"C": 4.0 ** np.arange(-1, 4), "gamma": 4.0 ** np.arange(-4, 1)}
    expected = GridSearchCV(svm.SVC(), grid, cv=FOLDS).fit(X[:400], y[:400])
    search = SVCCV(cv=FOLDS).fit(X[:400], y[:400])
    assert search.score(X[400:], y[400:]) > expected.score(X[400:], y[400:]) - 0.01


def test_the_results_cover_the_grid_and_finished_points_have_their_true_scores():
    X, y = classes(1100, flip_y=0.05)
    search = SVCCV(cv=FOLDS).fit(X, y)
    results, status = search.cv_results_, search.cv_results_["status"]
    n_Cs, n_gammas = (len(set(results[name].tolist())) for name in ("param_C", "param_gamma"))
    assert n_Cs >= 10
    assert n_gammas >= 7
    assert {len(column) for column in results.values()} == {n_Cs * n_gammas}
    assert set(status) == {"optimal", "dropped", "skipped"}
    assert np.array_equal(np.isfinite(results["mean_test_score"]), status == "optimal")
    assert np.array_equal(np.isnan(results["estimated_test_score"]), status == "skipped")
    assert np.count_nonzero(status == "optimal") < 6
    assert search.best_score_ == np.nanmax(results["mean_test_score"])
    assert results["rank_test_score"][search.best_index_] == 1
    expected = cross_val_score(svm.SVC(**search.best_params_), X, y, cv=FOLDS).mean()
    assert search.best_score_ == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("kernel", "power"), [("rbf", 2), ("laplacian", 1), ("linear", 2)])
def test_the_grid_follows_the_scale_of_the_rows(kernel, power):
    X, y = classes(150)
    plain, huge = (SVCCV(kernel=kernel, cv=FOLDS).fit(rows, y) for rows in (X, 1024 * X))
    name = "C" if kernel == "linear" else "gamma"
    assert huge.best_params_ == plain.best_params_ | {name: plain.best_params_[name] / 1024**power}
    assert huge.best_score_ == plain.best_score_ > 0.7


def test_the_grid_follows_the_scale_of_the_targets_and_of_the_weights():
    X, y = curve(200)
    plain, huge = SVRCV().fit(X, y), SVRCV().fit(X, 2**17 * y, np.full(200, 2.0**-20))
    assert (huge.C_, huge.epsilon_) == (2**37 * plain.C_, 2**17 * plain.epsilon_)
    assert huge.best_score_ == pytest.approx(plain.best_score_, abs=1e-3)
    assert plain.best_score_ > 0.8


def test_it_widens_a_grid_whose_best_point_is_on_the_edge():
    X, y = chessboard(1500, 6)
    search = SVCCV(2, 2).fit(X, y)
    for name, best in search.best_params_.items():
        values = search.cv_results_[f"param_{name}"]
        assert values.min() < best < values.max()
    assert search.score(*chessboard(2000, 6, seed=1)) > 0.9


def test_it_finds_a_pattern_that_is_too_fine_for_the_first_subsample():
    assert SVCCV().fit(*chessboard(4000, 14)).score(*chessboard(2000, 14, seed=1)) > 0.8


def test_a_list_beside_a_count_is_kept_as_given():
    X, y = classes(200)
    search = SVCCV([3, 0.5]).fit(X, y)
    assert set(search.cv_results_["param_C"].tolist()) == {0.5, 3}
    search = SVCCV(gammas=["scale", 0.5]).fit(X, y)
    assert set(search.cv_results_["param_gamma"].tolist()) == {"scale", 0.5}


def test_a_callable_scorer_sees_subsamples_first_and_then_every_row():
    sizes = []

    def scoring(model, X, y):
        sizes.append(len(model.support_))
        return model.score(X, y)

    X, y = classes(1200, flip_y=1.0)  # so that nearly every row is a support vector
    SVCCV([1], 2, scoring=scoring).fit(X, y)
    assert sizes[0] <= 401
    assert sizes[-1] > 700


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_result_does_not_depend_on_the_threads(n_classes):
    X, y = classes(1500, n_classes)
    one, three = SVCCV(n_jobs=1).fit(X, y), SVCCV(n_jobs=3).fit(X, y)
    for name, column in one.cv_results_.items():
        if not name.endswith("time"):
            np.testing.assert_array_equal(three.cv_results_[name], column)


def test_a_warm_start_skips_the_survey_and_resumes_the_model():
    X, y = classes(1000)
    cold = SVCCV().fit(X, y)
    warm = SVCCV(warm_start=True).fit(X[:990], y[:990]).fit(X, y)
    for search, is_surveyed in (cold, True), (warm, False):
        tried = search.cv_results_["param_gamma"][search.cv_results_["status"] != "skipped"]
        assert (len(set(tried.tolist())) >= 7) == is_surveyed
    assert warm.best_score_ > cold.best_score_ - 0.01
    assert warm.fit(X, y).n_iter_ < cold.n_iter_ / 10


def test_estimates_allow_for_an_easy_fold_and_never_outrank_a_finished_point():
    low, high, failed = (Point(at, 0, 0) for at in range(3))
    rough = {at: {0: Trial(score, "optimal")} for at, score in [(low, 0.875), (high, 1.0)]}
    rough[failed] = {0: Trial(np.nan, "failed", error="overflow")}
    trials = {Stage(1, is_rough=True): rough}
    trials[Stage(2)] = {high: {0: Trial(1.0, "optimal"), 1: Trial(0.5, "stalled")}}
    only = Axis.listed([1.0])
    results, best = tabulate(Grid(Axis([1, 2, 4, 8], range(4), True), only, only), trials, 2)
    assert results["status"].tolist() == ["dropped", "stalled", "failed", "skipped"]
    np.testing.assert_array_equal(results["estimated_test_score"], [0.625, 0.75, np.nan, np.nan])
    assert best == 1
