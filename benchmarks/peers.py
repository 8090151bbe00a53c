"""The other libraries, at each setting that might be their fastest."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel

import widemargin

LARGE_CACHE = 2000  # megabytes


class Contender(NamedTuple):
    library: str
    setting: str
    make: Callable  # returns an unfitted estimator
    dtype: type = np.float64


def scale_gamma(X):
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return 1 / (X.shape[1] * variance)


class Libsvm:
    """libsvm-official, with as much of scikit-learn's interface as the benchmark reads."""

    TYPES = ("SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR")
    KERNELS = ("linear", "poly", "rbf", "sigmoid")

    def __init__(self, estimator, kernel="rbf", C=1, nu=0.5, gamma=None):
        self.gamma = gamma
        kind, kernel = self.TYPES.index(estimator), self.KERNELS.index(kernel)
        self.options = f"-q -s {kind} -t {kernel} -c {C} -n {nu} -m {LARGE_CACHE}"

    def fit(self, X, y):
        from libsvm import svmutil

        X = X if sparse.issparse(X) else np.asarray(X)
        options = f"{self.options} -g {self.gamma or scale_gamma(X)}"
        self.model = svmutil.svm_train(np.asarray(y, float), sparse.csr_matrix(X), options)
        self.support_ = np.array(self.model.get_sv_indices()) - 1
        self.dual_coef_ = np.array(self.model.get_sv_coef()).T
        return self

    def predict(self, X):
        from libsvm import svmutil

        return svmutil.svm_predict([], sparse.csr_matrix(X), self.model, "-q")[0]


def ours(case):
    return Contender(
        "widemargin", "", partial(getattr(widemargin, case.estimator), **case.parameters)
    )


def peers(case, *, fast_only):
    """Return the installed peers that can solve the case."""
    parameters = dict(case.parameters)
    is_laplacian = parameters.get("kernel") == "laplacian"
    if is_laplacian:  # no peer has it built in
        parameters["kernel"] = partial(laplacian_kernel, gamma=parameters["gamma"])
    found = []
    if find_spec("sklearnex") and not is_laplacian:
        import sklearnex.svm

        if kind := getattr(sklearnex.svm, case.estimator, None):
            found += [
                Contender(
                    "intelex",
                    f"{dtype.__name__}, {cache} MB",
                    partial(kind, cache_size=cache, **parameters),
                    dtype,
                )
                for dtype in (np.float32, np.float64)
                for cache in (200, LARGE_CACHE)
            ]
    if found and fast_only:
        return found[:2]
    make = partial(getattr(svm, case.estimator), cache_size=LARGE_CACHE, **parameters)
    found.append(Contender("scikit-learn", "", make))
    if find_spec("libsvm") and not is_laplacian:
        found.append(Contender("libsvm", "", partial(Libsvm, case.estimator, **parameters)))
    return found
