import numpy as np
import pandas as pd
import pytest
import samples
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline

from widemargin import LandmarkFeatures, LinearClassifier


def test_the_textbook_case():
    landmarks = np.array([[1.0, 4.0], [4.0, 5.0], [3.0, 1.0]])
    features = LandmarkFeatures(landmarks, sigma=1.0).fit(landmarks)
    model = make_pipeline(features, LinearClassifier.from_coefficients([1, 1, 0], -0.5))
    points = [*(landmarks + 0.2), [20, 20]]
    assert model.predict(points).tolist() == [1, 1, 0, 0]
    assert model.decision_function(points)[2:] == pytest.approx(-0.5, abs=0.01)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "sigmoid", "linear"])
def test_values_are_the_kernels(kernel):
    X = samples.classes(300)[0]
    model = LandmarkFeatures(37, kernel=kernel, gamma=0.1, coef0=1.0).fit(X)
    options = {"gamma": 0.1, "coef0": 1.0, "degree": 3}
    truth = pairwise_kernels(X, model.landmarks_, kernel, filter_params=True, **options)
    np.testing.assert_allclose(model.transform(X), truth, rtol=1e-11, atol=1e-12)


def test_sparse_rows_give_the_same_landmarks_and_values():
    X = samples.words(200)[0]
    ours, dense = (LandmarkFeatures(20).fit(each) for each in (X, X.toarray()))
    assert sparse.issparse(ours.landmarks_)
    truth = pairwise_kernels(X, dense.landmarks_, "rbf", gamma=1 / (X.shape[1] * X.toarray().var()))
    np.testing.assert_allclose(ours.transform(X), truth, rtol=1e-9)


def test_sampled_landmarks_are_distinct_rows_whatever_their_order():
    X = np.random.default_rng(0).integers(12, size=(3000, 2)).astype(float)
    found = LandmarkFeatures(50).fit(X).landmarks_
    assert len({*map(tuple, found)} & {*map(tuple, X)}) == 50
    np.testing.assert_array_equal(LandmarkFeatures(50).fit(X[::-1]).landmarks_, found)
    assert not np.array_equal(LandmarkFeatures(50, random_state=1).fit(X).landmarks_, found)
    assert len(LandmarkFeatures(1000).fit(X).landmarks_) == 144


def test_kmeans_finds_the_clusters():
    centres = np.array([[0.0, 0], [10, 0], [20, 0]])
    X = centres.repeat(200, axis=0) + np.random.default_rng(0).normal(size=(600, 2))
    found = LandmarkFeatures(3, selection="kmeans").fit(X).landmarks_
    np.testing.assert_allclose(found[found[:, 0].argsort()], centres, atol=0.3)


def test_columns_are_named():
    table = pd.DataFrame({"a": [0.0, 1, 2], "b": [1.0, 0, 1]})
    result = LandmarkFeatures(table[:2]).set_output(transform="pandas").fit_transform(table)
    assert list(result) == ["landmarkfeatures0", "landmarkfeatures1"]
    with pytest.raises(ValueError, match="same order"):
        LandmarkFeatures(table[["b", "a"]]).fit(table)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sigma": 1, "gamma": 2}, "gamma or sigma, not both"),
        ({"sigma": 1, "kernel": "poly"}, "sigma is the width"),
        ({"landmarks": [[1, 2]]}, "landmarks have 2 features, but X has 1"),
        ({"landmarks": [[np.nan]]}, "landmarks contains NaN"),
        ({"landmarks": 0}, "'landmarks' parameter"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        LandmarkFeatures(**parameters).fit(samples.LINE[0])
