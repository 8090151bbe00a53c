"""With the linear kernel, folds that are not stored walk their Cs in the linear engine."""

import numpy as np
import pytest
from samples import classes, words
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from widemargin import SVCCV
from widemargin.tuning import linear_path, path

CS, FOLDS = [0.002, 0.05, 1.0], StratifiedKFold(3, shuffle=True, random_state=0)


def sparse_words():
    X, y = words(1500)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def differences(X, y, Cs=CS):
    search = SVCCV(Cs, cv=FOLDS, kernel="linear", cache_size=0.1).fit(X, y)
    expected = GridSearchCV(
        svm.SVC(kernel="linear", break_ties=True, tol=1e-5), {"C": Cs}, cv=FOLDS, refit=False
    ).fit(X, y)
    assert set(search.cv_results_["status"]) == {"optimal"}
    return np.abs(search.cv_results_["mean_test_score"] - expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    ("make", "n_problems"),
    [(lambda: classes(1500), 1), (lambda: classes(1500, 3), 3), (sparse_words, 1)],
    ids=["dense", "three classes", "sparse"],
)
def test_each_solve_starts_from_the_last_and_the_scores_are_libsvms(monkeypatch, make, n_problems):
    solve, are_warm = linear_path.solve, []

    def spy(problem, gap, run, start):
        are_warm.append(start is not None)
        return solve(problem, gap, run, start)

    monkeypatch.setattr(linear_path, "solve", spy)
    assert differences(*make()).max() < 1e-3
    assert sorted(are_warm) == [False] * 3 * n_problems + [True] * 6 * n_problems


def test_the_dual_solver_is_not_needed_unless_c_is_tiny(monkeypatch):
    monkeypatch.delattr(path, "solve_all")
    assert SVCCV([0.1, 100], kernel="linear").fit(*classes(3000)).best_score_ > 0.6


def test_what_the_linear_engine_leaves_unsolved_goes_to_the_dual_solver(monkeypatch):
    monkeypatch.setattr(linear_path, "_MOST_STEPS", 1)
    assert differences(*classes(1500)).max() < 1e-3


def test_a_hard_margin_can_end_the_path():
    X, _ = classes(900)
    X[:, 0] += np.sign(X[:, 0])
    search = SVCCV([1e-6, np.inf], kernel="linear", cache_size=0.1).fit(X, X[:, 0] > 0)
    assert (search.C_, search.best_score_) == (np.inf, 1)
