import pickle

import numpy as np
import pytest
from samples import classes, curve
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import SVCCV, SVRCV


@parametrize_with_checks([SVCCV(2, 1, cv=3), SVRCV([1, 10], ["scale"], [0.1], cv=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_fitted_attributes_are_arrays_plain_values_and_estimators():
    def is_plain(value):
        if isinstance(value, dict):
            return all(map(is_plain, [*value, *value.values()]))
        if isinstance(value, list):
            return all(map(is_plain, value))
        if isinstance(value, np.ndarray):
            return value.dtype != object
        return type(value) in (int, float, str, type(None)) or isinstance(value, BaseEstimator)

    X, y = curve(60)
    search = SVRCV(2, 2, 1, preprocessor=StandardScaler(), scoring="r2").fit(X, y)
    assert is_plain({name: each for name, each in vars(search).items() if name.endswith("_")})
    assert pickle.loads(pickle.dumps(search)).score(X, y) == search.score(X, y)


def means(search, *data, **metadata):
    return search.fit(*data, **metadata).cv_results_["mean_test_score"].tolist()


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_routed_groups_and_weights_match_those_passed_directly(cv):
    X, y = classes(120)
    metadata = {"groups": np.arange(120) // 10, "sample_weight": 1 + np.arange(120) % 4}
    search = SVCCV([0.1, 10], [0.1], cv=cv)
    expected = means(search, X, y, **metadata)
    assert expected != means(search, X, y, groups=metadata["groups"])
    with config_context(enable_metadata_routing=True):
        assert means(search, X, y, **metadata) == expected
        search.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        outer = cross_validate(search, X, y, cv=KFold(2), params=metadata, return_estimator=True)
    half = {name: values[60:] for name, values in metadata.items()}
    inner = outer["estimator"][0].cv_results_["mean_test_score"].tolist()
    assert inner == means(search, X[60:], y[60:], **half)


def test_the_scorer_and_the_preprocessor_get_what_they_request():
    def picky_accuracy(y_true, y_pred, trusted):
        return accuracy_score(y_true[trusted], y_pred[trusted])

    X, y = classes(120)
    weights, trusted = 1.0 + np.arange(120) % 4, X[:, 0] > 0
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(picky_accuracy).set_score_request(trusted=True)
        search = SVCCV([1], [0.1], cv=KFold(3), scoring=scorer, preprocessor=StandardScaler())
        with pytest.raises(UnsetMetadataPassedError):
            search.fit(X, y, weights, trusted=trusted)
        search.preprocessor.set_fit_request(sample_weight=True)
        search.fit(X, y, weights, trusted=trusted)
        whole = search.score(X, y, trusted=trusted)
        first = search.best_estimator_
        np.testing.assert_allclose(first[0].mean_, np.average(X, axis=0, weights=weights))
        assert whole == picky_accuracy(y, search.predict(X), trusted)
        first[1].set_fit_request(sample_weight=True)
        first.fit(X[40:], y[40:], sample_weight=weights[40:])
    expected = picky_accuracy(y[:40], first.predict(X[:40]), trusted[:40])
    assert search.cv_results_["split0_test_score"][0] == expected


def test_a_weight_is_a_copy_for_the_preprocessor_too():
    X, y = classes(90)
    counts = np.arange(90) % 3
    weighted = SVCCV([1], [0.1], preprocessor=StandardScaler()).fit(X, y, counts)
    copied = SVCCV([1], [0.1], preprocessor=StandardScaler())
    copied.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.best_score_ == pytest.approx(copied.best_score_)
    np.testing.assert_allclose(weighted.decision_function(X), copied.decision_function(X))


def test_other_metadata_needs_routing():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        SVCCV().fit(*classes(30), trusted=np.ones(30))
