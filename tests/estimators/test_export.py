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

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM, to_sklearn

ESTIMATORS = [SVC(), NuSVC(nu=0.8), SVR(), NuSVR(), OneClassSVM()]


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


@pytest.mark.parametrize("estimator", [*ESTIMATORS, SVC(kernel="poly", break_ties=False)], ids=repr)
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
    with pytest.raises(TypeError, match="StandardScaler"):
        to_sklearn(StandardScaler())
    with pytest.raises(ValueError, match="one-against-one"):
        to_sklearn(SVC(multi_class="ovr").fit(X, y))
    with pytest.warns(UserWarning, match="cannot break ties"):
        to_sklearn(SVC(decision_function_shape="ovo").fit(X, y))
    with pytest.warns(UserWarning, match="no predict_proba"):
        assert not hasattr(to_sklearn(SVC(probability=True).fit(X, y)), "predict_proba")
