"""A fitted model's dual objective, recomputed in float64 without any of our code."""

from itertools import combinations

import numpy as np
from peers import scale_gamma
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

EPSILON = 0.1  # every library's default


def dual_objective(case, model, X, y):
    """Return the objective, summed over the binary problems. Higher is better."""
    settings = {"gamma": case.parameters.get("gamma") or scale_gamma(X), "degree": 3, "coef0": 0}
    metric = case.parameters.get("kernel", "rbf")

    def half_norm(rows, b):
        vectors, total = X[rows], 0.0
        for start in range(0, len(rows), 2000):
            part = slice(start, start + 2000)
            kernel = pairwise_kernels(
                vectors[part], vectors, metric, filter_params=True, **settings
            )
            total += b[part] @ kernel @ b
        return total / 2

    support, dual_coef = np.asarray(model.support_), model.dual_coef_
    dual_coef = np.asarray(dual_coef.toarray() if sparse.issparse(dual_coef) else dual_coef, float)
    if case.estimator == "OneClassSVM":
        return -half_norm(support, dual_coef[0])
    if case.estimator in ("SVR", "NuSVR"):
        b, epsilon = dual_coef[0], EPSILON if case.estimator == "SVR" else 0
        return y[support] @ b - epsilon * np.abs(b).sum() - half_norm(support, b)

    total = 0.0
    for rows, b, n_rows in _pairs(support, dual_coef, y):
        if case.estimator == "NuSVC":  # undo the division by the margin
            total -= half_norm(rows, b * case.parameters["nu"] * n_rows / np.abs(b).sum())
        else:
            total += np.abs(b).sum() - half_norm(rows, b)
    return total


def _pairs(support, dual_coef, y):
    """Yield each pair's support rows, their coefficients, and the pair's number of rows."""
    labels = y[support]
    classes = labels[np.sort(np.unique(labels, return_index=True)[1])]  # in the model's order
    for (i, first), (j, second) in combinations(enumerate(classes), 2):
        b = np.abs(dual_coef[j - 1]) * (labels == first) - np.abs(dual_coef[i]) * (labels == second)
        yield support[b != 0], b[b != 0], np.isin(y, (first, second)).sum()
