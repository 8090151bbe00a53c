"""Small problems, which are solved end to end, against the whole solver."""

import numpy as np
import pytest
from oracles import assert_optimal
from samples import classes, problem_for
from sklearn.base import clone

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.training import batch

MODELS = [SVC(), SVC(C=np.inf), NuSVC(class_weight={0: 5}), SVR(), NuSVR(), OneClassSVM()]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_model_and_its_report_are_the_whole_solvers(model, monkeypatch):
    X, y = problem_for(model, 120)
    with monkeypatch.context() as patch:
        patch.setattr(batch, "solve", None)
        small = clone(model).fit(X, y)
    monkeypatch.setattr(batch, "is_small", lambda *_: False)
    whole = clone(model).fit(X, y)
    np.testing.assert_array_equal(small.support_, whole.support_)
    for name in "dual_coef_", "intercept_", "margin_":
        np.testing.assert_allclose(getattr(small, name), getattr(whole, name), 1e-6, 1e-7)
    assert vars(small.solutions_[0]) | {"n_iter": 0} == pytest.approx(
        vars(whole.solutions_[0]) | {"n_iter": 0}, abs=1e-6
    )


# These share one matrix, a matrix for each few pairs, and none.
@pytest.mark.parametrize(("n_samples", "n_classes"), [(400, 13), (1600, 16), (1600, 8)])
def test_class_pairs_do_not_depend_on_how_they_are_stacked(n_samples, n_classes):
    X, y = classes(n_samples, n_classes)
    one, three = (SVC(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_optimal(one, X, y)
    np.testing.assert_array_equal(one.dual_coef_, three.dual_coef_)
    assert one.solutions_ == three.solutions_


def test_a_samples_score_does_not_depend_on_the_others():
    X, y = classes(2500, 3, flip_y=0.5)
    model = SVC(decision_function_shape="ovo").fit(X, y)
    assert len(model.support_) > 1600  # several chunks
    scores = model.decision_function(X[:50])
    for rows in slice(1), slice(3, 9):
        np.testing.assert_array_equal(model.decision_function(X[rows]), scores[rows])
