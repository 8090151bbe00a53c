import numpy as np
import onnxruntime
import pytest
from oracles import kernel_matrix
from samples import classes, problem_for
from scipy import sparse
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    SVC,
    SVCCV,
    SVR,
    LandmarkSVC,
    LinearClassifier,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    to_sklearn,
)

ESTIMATORS = [SVC(), NuSVC(nu=0.8), SVR(), NuSVR(), OneClassSVM()]
# skl2onnx fails on any Pipeline that ends in a LinearSVC, so ONNX gets only the others.
LINEAR = [LinearSVC(), LinearSVR(), LinearClassifier("log_loss", "l1")]


def rbf(X, Z):
    return kernel_matrix("rbf", X, Z, 0.1)


def assert_same_outputs(ours, theirs, X):
    assert type(theirs).__module__.startswith("sklearn")
    if hasattr(ours, "decision_function"):
        np.testing.assert_allclose(
            theirs.decision_function(X), ours.decision_function(X), atol=1e-9
        )
    np.testing.assert_allclose(theirs.predict(X), ours.predict(X), atol=1e-9)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "laplacian", rbf])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_same_outputs(estimator, kernel, container):
    X, y = problem_for(estimator, 300)
    model = clone(estimator).set_params(kernel=kernel).fit(container(X), y)
    assert_same_outputs(model, to_sklearn(model), container(X + 0.1))


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
def test_many_classes(container):
    X, y = classes(300, n_classes=4)
    model = SVC().fit(container(X), y)
    assert_same_outputs(model, to_sklearn(model), container(X))


def test_a_precomputed_kernel():
    X, y = classes(300, n_classes=3)
    model = SVC(kernel="precomputed").fit(rbf(X, X), y)
    assert_same_outputs(model, to_sklearn(model), rbf(X + 0.1, X))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        *LINEAR,
        LinearSVC(multi_class="crammer_singer", fit_intercept=False),
        SVCCV([1, 4], [0.1], cv=2, preprocessor=StandardScaler()),
    ],
    ids=repr,
)
def test_linear_models_and_searches(estimator, n_classes):
    X, y = classes(60, n_classes=n_classes)
    theirs = to_sklearn(ours := clone(estimator).fit(X, y))
    assert_same_outputs(ours, theirs, X + 0.1)
    theirs._validate_params()
    if hasattr(ours, "predict_proba"):
        np.testing.assert_allclose(theirs.predict_proba(X), ours.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    "estimator", [*ESTIMATORS, *LINEAR[1:], SVC(kernel="poly", break_ties=False)], ids=repr
)
def test_through_onnx(estimator):
    is_many = not getattr(estimator, "break_ties", True)  # ONNX counts plain votes
    X, y = classes(300, n_classes=4) if is_many else problem_for(estimator, 300)
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, y)
    X_test = (X + 0.1).astype(np.float32)
    session = onnxruntime.InferenceSession(
        to_onnx(to_sklearn(pipeline), X_test).SerializeToString()
    )
    predicted = session.run(None, {"X": X_test})[0].ravel()
    np.testing.assert_allclose(predicted, pipeline.predict(X_test), atol=1e-4)


def test_what_cannot_be_exported():
    X, y = classes(90, n_classes=3)
    with pytest.raises(NotFittedError):
        to_sklearn(SVC())
    with pytest.raises(NotFittedError):
        to_sklearn(SVCCV())
    with pytest.raises(TypeError, match="no counterpart for LandmarkSVC"):
        to_sklearn(LandmarkSVC())
    with pytest.raises(TypeError, match="StandardScaler"):
        to_sklearn(StandardScaler())
    with pytest.raises(ValueError, match="one-against-one"):
        to_sklearn(SVC(multi_class="ovr").fit(X, y))
    with pytest.warns(UserWarning, match="cannot break ties"):
        to_sklearn(SVC(decision_function_shape="ovo").fit(X, y))
    with pytest.warns(UserWarning, match="no predict_proba"):
        assert not hasattr(to_sklearn(SVC(probability=True).fit(X, y)), "predict_proba")
