"""Every public estimator and function, with the peers that do the same."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from peers import LARGE_CACHE, Libsvm
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import widemargin

MANY = 8  # classes
LANDMARKS = 100
GRID = {"C": [0.3, 3, 30], "gamma": [0.003, 0.03]}


class Subject(NamedTuple):
    name: str
    make: Callable
    peers: dict[str, Callable]  # the likeliest to be fastest comes first
    n_classes: int = 2  # or zero for regression
    operations: tuple[str, ...] = ("fit", "predict")
    is_linear: bool = False  # its cost grows in proportion to the rows
    in_every_form: bool = False  # the others share its handling of input, and get two forms
    is_fitted_large: bool = True


class Liblinear:
    """liblinear-official, from the same input as the others."""

    def __init__(self, solver):
        self.options = f"-q -B 1 -s {solver} -p 0"

    def fit(self, X, y):
        from liblinear.liblinearutil import train

        self.model = train(np.asarray(y, float), sparse.csr_matrix(X), self.options)
        return self


class Function:
    """Times a function of X and y as a fit."""

    def __init__(self, function):
        self.fit = function


class Similarities:
    """scikit-learn's kernel values against the first rows."""

    def fit(self, X, y):
        self.transform = partial(rbf_kernel, Y=X[:LANDMARKS])
        return self


def _kernel(name, n_classes=2, label="", operations=(), **parameters):
    peers = {}
    if find_spec("sklearnex") and name != "OneClassSVM":
        import sklearnex.svm

        peers["intelex"] = partial(getattr(sklearnex.svm, name), **parameters)
    peers["scikit-learn"] = partial(getattr(svm, name), cache_size=LARGE_CACHE, **parameters)
    if find_spec("libsvm"):
        peers["libsvm"] = partial(Libsvm, name, **parameters)
    make = partial(getattr(widemargin, name), **parameters)
    operations = ("fit", "predict", *operations)
    return Subject(name + label, make, peers, n_classes, operations)


def _linear(name, make, theirs, solver, n_classes=2, operations=()):
    peers = {"scikit-learn": theirs}
    if find_spec("liblinear"):
        peers["liblinear"] = partial(Liblinear, solver)
    return Subject(name, make, peers, n_classes, ("fit", "predict", *operations), True)


def _around(subject, name, make, wrap, operations=("fit",)):
    """The peers wrap a plain subject's, of which scikit-learn can use all but LIBSVM."""
    peers = {key: partial(wrap, peer) for key, peer in subject.peers.items() if key != "libsvm"}
    return Subject(name, make, peers, subject.n_classes, operations, is_fitted_large=False)


def _landmark(name, linear, n_classes):
    peers = {"scikit-learn": lambda: make_pipeline(Nystroem(n_components=LANDMARKS), linear())}
    return Subject(name, partial(getattr(widemargin, name), LANDMARKS), peers, n_classes)


def _calibrated(make):
    return CalibratedClassifierCV(make(), ensemble=False)


def _searched(make):
    return GridSearchCV(make(), GRID)


def subjects():
    stored = ("decision_function", "save", "load")
    two = _kernel("SVC", operations=(*stored, "explain"))._replace(in_every_form=True)
    many = _kernel("SVC", MANY, f", {MANY} classes", stored)
    linear = _linear("LinearSVC", widemargin.LinearSVC, svm.LinearSVC, 2, operations=stored)
    regressor = _kernel("SVR", 0)
    with_probability = partial(widemargin.SVC, probability=True)
    lists = {"Cs": GRID["C"], "gammas": GRID["gamma"]}
    logistic = partial(widemargin.LinearClassifier, loss="log_loss")
    return [
        *(two, many, regressor),
        _kernel("SVC", label=", linear kernel", kernel="linear"),
        _kernel("OneClassSVM"),
        *(_kernel(*each)._replace(is_fitted_large=False) for each in [("NuSVC", 2), ("NuSVR", 0)]),
        *(
            _around(
                each,
                f"{each.name}, probability",
                with_probability,
                _calibrated,
                ("fit", "predict_proba"),
            )
            for each in (two, many)
        ),
        _around(two, "SVCCV", partial(widemargin.SVCCV, **lists), _searched),
        _around(regressor, "SVRCV", partial(widemargin.SVRCV, epsilons=[0.1], **lists), _searched),
        linear._replace(in_every_form=True),
        _linear(f"LinearSVC, {MANY} classes", widemargin.LinearSVC, svm.LinearSVC, 2, MANY),
        _linear("LinearSVR", widemargin.LinearSVR, svm.LinearSVR, 13, 0),
        _linear(
            "LinearClassifier, log loss",
            logistic,
            linear_model.LogisticRegression,
            0,
            operations=("predict_proba",),
        ),
        _landmark("LandmarkSVC", svm.LinearSVC, 2),
        _landmark("LandmarkSVR", svm.LinearSVR, 0),
        Subject(
            "LandmarkFeatures",
            partial(widemargin.LandmarkFeatures, LANDMARKS),
            {"scikit-learn": Similarities},
            operations=("transform",),
        ),
        Subject(
            "l1_min_c",
            partial(Function, widemargin.l1_min_c),
            {"scikit-learn": partial(Function, svm.l1_min_c)},
            operations=("fit",),
            is_linear=True,
        ),
    ]
