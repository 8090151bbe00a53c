"""The other linear solvers. Each is set to LIBLINEAR's objective, with its penalised intercept."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from linear_cases import EPSILON
from scipy import sparse
from sklearn import linear_model, svm

import widemargin


class Peer(NamedTuple):
    library: str
    fit: Callable  # takes a tolerance, or None for the default, and returns (coef, intercept)


def _given(tol):
    return {} if tol is None else {"tol": tol}


def _with_ones(X):
    ones = np.ones((X.shape[0], 1))
    return sparse.hstack([X, ones], "csr") if sparse.issparse(X) else np.hstack([X, ones])


def _fit_estimator(make, X, y, tol):
    model = make(**_given(tol)).fit(X, y)
    return model.coef_, model.intercept_


def _fit_each_class(case, make, X, y, tol):
    """For solvers of one problem with no intercept. X has a column of ones."""
    classes = np.unique(y)[not case.many_classes :]
    columns = [y] if case.is_regression else [np.where(y == label, 1.0, -1) for label in classes]
    weights = np.vstack([make(**_given(tol)).fit(X, column).coef_ for column in columns])
    return weights[:, :-1], weights[:, -1]


def _parameters(case):
    own = {"epsilon": EPSILON} if case.is_regression else {"penalty": case.penalty}
    return {"C": case.C, "loss": case.loss, **own}


def ours(case, X, y, intercept_scaling=1.0):
    kind = widemargin.LinearClassifier if case.loss == "log_loss" else widemargin.LinearSVC
    kind = widemargin.LinearSVR if case.is_regression else kind
    make = partial(kind, intercept_scaling=intercept_scaling, **_parameters(case))
    return partial(_fit_estimator, make, X, y, None)


def _scikit_learn(case, X, y):
    has_dual = case.penalty == "l2"
    has_primal = case.loss not in ("hinge", "epsilon_insensitive")
    make = partial(svm.LinearSVR if case.is_regression else svm.LinearSVC, **_parameters(case))
    if case.loss == "log_loss":
        logistic = partial(linear_model.LogisticRegression, C=case.C, l1_ratio=1 - has_dual)
        make = partial(logistic, solver="liblinear")
        solvers = ["lbfgs", "newton-cg"] + ["newton-cholesky"] * (X.shape[1] < 1000)
        for solver in solvers * has_dual:
            other = partial(logistic, solver=solver, fit_intercept=False)
            yield partial(_fit_each_class, case, other, _with_ones(X), y)
    for dual in [False] * has_primal + [True] * has_dual:
        yield partial(_fit_estimator, partial(make, dual=dual, random_state=0), X, y)


_LIBLINEAR_SOLVERS = {
    ("hinge", "l2"): [3],
    ("squared_hinge", "l2"): [2, 1],
    ("squared_hinge", "l1"): [5],
    ("log_loss", "l2"): [0, 7],
    ("log_loss", "l1"): [6],
    ("epsilon_insensitive", "l2"): [13],
    ("squared_epsilon_insensitive", "l2"): [11, 12],
}


def _liblinear(case, X, y):
    from liblinear.liblinearutil import train

    X, y = sparse.csr_matrix(X), y.astype(float)  # its own input format, so not timed

    def fit(solver, tol):
        options = f"-q -B 1 -s {solver} -c {case.C} -p {EPSILON}" + f" -e {tol}" * bool(tol)
        model = train(y, X, options)
        n_outputs = model.nr_class if case.many_classes else 1
        weights = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, n_outputs)).T.copy()
        if case.many_classes:
            weights = weights[np.argsort(model.get_labels())]
        elif not case.is_regression and model.get_labels()[0] == 0:
            weights = -weights
        return weights[:, :-1], weights[:, -1]

    return [partial(fit, solver) for solver in _LIBLINEAR_SOLVERS[case.loss, case.penalty]]


def _rehline(case, X, y):
    from rehline import plqERM_Ridge

    losses = {
        "hinge": {"name": "svm"},
        "squared_hinge": {"name": "squared hinge"},
        "epsilon_insensitive": {"name": "svr", "epsilon": EPSILON},
    }
    if case.penalty == "l2" and case.loss in losses:
        make = partial(plqERM_Ridge, loss=losses[case.loss], C=case.C)
        yield partial(_fit_each_class, case, make, _with_ones(X), y)


def _skglm(case, X, y):
    from skglm import SparseLogisticRegression

    if (case.loss, case.penalty) == ("log_loss", "l1"):
        alpha, X = 1 / (case.C * len(y)), _with_ones(X)
        make = partial(SparseLogisticRegression, alpha=alpha, fit_intercept=False)
        by_columns = sparse.csc_matrix(X) if sparse.issparse(X) else np.asfortranarray(X)
        yield partial(_fit_each_class, case, make, by_columns, y)


LIBRARIES = {
    "sklearn": _scikit_learn,
    "liblinear": _liblinear,
    "rehline": _rehline,
    "skglm": _skglm,
}


def peers(case, X, y):
    """Return every installed solver that can take the case."""
    installed = [(name, find) for name, find in LIBRARIES.items() if find_spec(name)]
    return [Peer(name, fit) for name, find in installed for fit in find(case, X, y)]
