"""Bad input, points that fail, the clock, the progress bar and memory."""

import re
import time
import tracemalloc

import numpy as np
import pytest
from samples import classes, curve
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning, NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import StandardScaler

from widemargin import SVCCV, SVRCV


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"Cs": []}, r"Cs=\[\] leaves the grid empty. Pass a list"),
        ({"gammas": 0}, "gammas=0 leaves the grid empty"),
        ({"Cs": [1, -1]}, "Remove -1 from Cs"),
        ({"Cs": [[1, 2]]}, "Remove .* from Cs"),
        ({"gammas": ["scaled"]}, "Remove 'scaled' from gammas"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": "auc"}, "Did you mean 'roc_auc'"),
        ({"scoring": accuracy_score}, "make_scorer"),
        ({"scoring": ["f1", "recall"]}, "'scoring' parameter"),
        ({"scoring": "neg_log_loss"}, "Pass probability=True"),
        ({"cv": 1}, "cv"),
        ({"cv": iter([])}, "at least one split"),
        ({"cv": 25}, "fewer rows than folds: 20, for cv=25.* Lower cv to 20"),
        ({"cv": 50}, "n_samples=40"),
        ({"kernel": "precomputed", "preprocessor": StandardScaler()}, "takes no preprocessor"),
        ({"Cs": [np.inf], "kernel": "linear"}, "No point of the grid could be scored. .*margin"),
        ({"cv": [(np.arange(0, 40, 2), [1])]}, "belong to one class"),
    ],
)
def test_bad_input_gets_a_message_that_says_what_to_change(parameters, message):
    search = SVCCV(**parameters)
    with pytest.raises(ValueError, match=message):
        search.fit(np.arange(40.0)[:, np.newaxis], np.arange(40) % 2)
    with pytest.raises(NotFittedError):
        search.predict([[0]])


def test_a_point_that_fails_is_reported_and_the_search_goes_on():
    X, y = classes(100, flip_y=0.3)
    with pytest.warns(FitFailedWarning, match="5 of 15 fits failed"):
        search = SVCCV([np.inf, 1, 0.1], kernel="linear").fit(X, y)
    assert search.cv_results_["status"].tolist() == ["failed", "optimal", "optimal"]
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False, False]
    assert search.cv_results_["rank_test_score"][0] == 3


def test_a_point_that_stops_short_is_reported_and_scored():
    X, y = classes(100, flip_y=0.3)
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        search = SVCCV([1], [0.1], max_iter=5).fit(X, y)
    assert search.cv_results_["status"].tolist() == ["max_iter"]
    assert 0 < search.best_score_ < 1


class Clock:
    """Stands still until the scorer has been called some times, and then jumps."""

    def __init__(self, n_calls):
        self.n_calls = n_calls

    def now(self):
        return 0.0 if self.n_calls >= 0 else 1000.0

    def scoring(self, model, X, y):
        self.n_calls -= 1
        return model.score(X, y)


@pytest.mark.parametrize(("grid", "n_calls"), [(([1, 0.1, 10], [0.1, 0.01]), 16), ((10, 7), 20)])
def test_max_time_refits_the_best_point_so_far(monkeypatch, grid, n_calls):
    X, y = classes(300)
    monkeypatch.setattr(time, "monotonic", (clock := Clock(n_calls)).now)
    with pytest.warns(ConvergenceWarning, match="best point so far"):
        search = SVCCV(*grid, scoring=clock.scoring, max_time=10).fit(X, y)
    results = search.cv_results_
    assert clock.n_calls == -1
    assert np.isnan(results["estimated_test_score"]).any()
    assert search.best_score_ == np.nanmax(results["estimated_test_score"])
    assert search.best_estimator_.get_params()["C"] == search.C_
    assert search.solutions_[0].status == "optimal"
    if isinstance(grid[0], list):
        assert results["status"].tolist() == ["optimal", "max_time"] * 3


@pytest.mark.parametrize("search", [SVRCV(), SVRCV([1, 10], [0.1], [0.1])])
def test_with_no_time_at_all_there_is_still_a_model(search):
    X, y = curve(300)
    with pytest.warns(ConvergenceWarning) as caught:
        search.set_params(max_time=1e-9).fit(X, y)
    assert "middle of the grid" in str(caught[0].message)
    assert np.isnan(search.best_score_)
    assert search.score(X, y) > 0


@pytest.mark.parametrize("grid", [(3, 2), ([1, 10], [0.1, 1])])
def test_one_bar_covers_the_search(capsys, grid):
    SVCCV(*grid).fit(*classes(100))
    assert capsys.readouterr() == ("", "")
    SVCCV(*grid, verbose=True).fit(*classes(100))
    out, bar = capsys.readouterr()
    percents = [int(each) for each in re.findall(r"SVCCV: +(\d+)%", bar)]
    assert (out, bar.count("\n"), percents[0], percents[-1]) == ("", 1, 0, 100)


def test_an_interrupted_search_keeps_the_earlier_model():
    def interrupt(model, X, y):
        raise KeyboardInterrupt

    X, y = classes(100)
    search = SVCCV([1], [0.1]).fit(X, y)
    earlier = search.best_estimator_
    with pytest.raises(KeyboardInterrupt):
        search.set_params(scoring=interrupt).fit(X, y)
    assert search.best_estimator_ is earlier


def test_threads_share_the_cache():
    X, y = classes(2000, 8)  # whose matrix takes 13 MB in each fold
    search = SVCCV([1], [0.1], cache_size=16, n_jobs=4).fit(X, y)
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    assert 12 < peak < 16 + 10
