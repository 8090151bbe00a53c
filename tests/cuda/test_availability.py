"""device="cuda" where it cannot be had."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from samples import classes

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM

X, Y = classes(60)


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.fixture
def no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)


@pytest.mark.usefixtures("no_cupy")
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_no_cupy(kind):
    with pytest.raises(ImportError, match=r'cupy.*pip install "\.\[cuda\]"'):
        kind(device="cuda").fit(X, Y)


@pytest.mark.parametrize(
    ("module", "error", "message"),
    [
        (None, ImportError, "numba_cuda.*pip install"),
        (SimpleNamespace(), RuntimeError, "no usable NVIDIA GPU.*InsufficientDriver"),
    ],
)
def test_no_numba_cuda_or_no_gpu(module, error, message, monkeypatch):
    runtime = SimpleNamespace(memGetInfo=no_driver)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(runtime=runtime)))
    monkeypatch.setitem(sys.modules, "numba_cuda", module)
    with pytest.raises(error, match=message):
        SVC(device="cuda").fit(X, Y)


@pytest.mark.usefixtures("no_cupy")
def test_a_model_predicts_without_its_device():
    model = SVC().fit(X, Y)
    expected = model.decision_function(X)
    loaded = pickle.loads(pickle.dumps(model.set_params(device="cuda")))
    np.testing.assert_array_equal(loaded.decision_function(X), expected)


@pytest.mark.parametrize("kernel", ["precomputed", lambda left, right: left @ right.T])
def test_the_users_own_kernel_is_refused(kernel):
    with pytest.raises(ValueError, match=r'precomputed or callable.*device="cpu"'):
        SVC(kernel=kernel, device="cuda").fit(X @ X.T, Y)


def test_an_unknown_device():
    with pytest.raises(ValueError, match=r"'device' parameter.*'cuda'"):
        SVC(device="gpu").fit(X, Y)
