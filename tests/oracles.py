"""Independent truth for the tests: plain float64 NumPy that shares no code with the package."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

KERNELS = ("linear", "poly", "rbf", "sigmoid", "laplacian")


def dense(matrix):
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)


def kernel_matrix(name, X, Z, gamma, degree=3, coef0=0.0):
    X, Z = dense(X), dense(Z)
    if name in ("rbf", "laplacian"):  # from differences, which is accurate on raw columns too
        return np.exp(-gamma * cdist(X, Z, "sqeuclidean" if name == "rbf" else "cityblock"))
    if name == "linear":
        return X @ Z.T
    inner = gamma * (X @ Z.T) + coef0
    return inner**degree if name == "poly" else np.tanh(inner)


def model_kernel(model, X, Z):
    return kernel_matrix(model.kernel, X, Z, model._gamma, model.degree, model.coef0)


def scores(model, X):
    """The score of a model with one problem."""
    kernel = model_kernel(model, X, model.support_vectors_)
    return kernel @ dense(model.dual_coef_)[0] + model.intercept_[0]


def binary_problems(model, y):
    """Yield the rows, their signs, every sample's coefficient and the intercept of each problem."""
    classes, y = model.classes_, np.asarray(y)
    table = np.zeros((model.dual_coef_.shape[0], len(y)))
    table[:, model.support_] = dense(model.dual_coef_)
    if len(classes) == 2 or getattr(model, "multi_class", "ovo") == "ovr":
        for b, label, intercept in zip(
            table, classes[-len(table) :], model.intercept_, strict=True
        ):
            yield np.arange(len(y)), np.where(y == label, 1, -1), b, intercept
        return
    pairs = combinations(range(len(classes)), 2)
    for (i, j), intercept in zip(pairs, model.intercept_, strict=True):
        first, second = y == classes[i], y == classes[j]
        rows = np.flatnonzero(first | second)
        yield (
            rows,
            np.where(first[rows], 1, -1),
            table[j - 1] * first + table[i] * second,
            intercept,
        )


def _field(model, X, rows, b):
    support = np.flatnonzero(b)
    return model_kernel(model, X[rows], X[support]) @ b[support]


def _violation(residuals, b, lower, upper):
    """Check feasibility, and return the most by which a variable would like to move."""
    dust = 1e-9 * np.abs(b).max()
    assert np.all((lower - dust <= b) & (b <= upper + dust))
    can_rise, can_fall = b < upper * (1 - 1e-9), b > lower * (1 - 1e-9)
    return max(residuals[can_rise].max(initial=0), -residuals[can_fall].min(initial=0))


def violation(model, X, y=None, weights=None):
    """Return the worst violation of a fitted model's optimality conditions, on any row."""
    weights = np.ones(X.shape[0]) if weights is None else np.asarray(weights, float)
    if hasattr(model, "classes_"):
        weights = weights * model.class_weight_[np.searchsorted(model.classes_, y)]
        problems = binary_problems(model, y)
        return max(_classifier_violation(model, X, weights, *problem) for problem in problems)
    b = np.zeros(len(weights))
    b[model.support_] = dense(model.dual_coef_)[0]
    fitted = _field(model, X, np.arange(len(b)), b) + model.intercept_[0]
    if y is None:
        assert np.isclose(b.sum(), model.nu * weights.sum(), rtol=1e-9, atol=0)
        return _violation(-fitted, b, 0 * weights, weights)
    assert abs(b.sum()) <= 1e-9 * np.abs(b).sum()
    costs, residuals = model.C * weights, y - fitted
    epsilon = getattr(model, "epsilon", None)
    if epsilon is None:  # NuSVR: the tube that fits best, if it used all of its budget
        inside = np.abs(residuals)[np.abs(b) < costs * (1 - 1e-9)].max(initial=0)
        outside = np.abs(residuals)[b != 0].min(initial=inside)
        is_spent = np.abs(b).sum() > model.nu * costs.sum() * (1 - 1e-9)
        assert np.abs(b).sum() <= model.nu * costs.sum() * (1 + 1e-9)
        epsilon = (inside + outside) / 2 if is_spent else 0.0
    return max(
        _violation(residuals - epsilon, np.maximum(b, 0), 0 * weights, costs),
        _violation(residuals + epsilon, np.minimum(b, 0), -costs, 0 * weights),
    )


def _classifier_violation(model, X, weights, rows, signs, b, intercept):
    residuals = signs - _field(model, X, rows, b) - intercept
    b, weights = b[rows], weights[rows]
    assert abs(b.sum()) <= 1e-9 * np.abs(b).sum()
    # A nu-SVC is the C-SVC whose C makes the coefficients add up as nu says.
    C = model.C if hasattr(model, "C") else np.abs(b).sum() / (model.nu * weights.sum())
    costs = np.where(weights > 0, C, 0) * weights
    return _violation(residuals, b, np.where(signs > 0, 0, -costs), np.where(signs > 0, costs, 0))


def dual_objective(model, X, y):
    """The dual objective of a C-SVC, ours or scikit-learn's, summed over its problems."""
    return sum(
        np.abs(b).sum() - b[rows] @ _field(model, X, rows, b) / 2
        for rows, _, b, _ in binary_problems(model, y)
    )


def assert_optimal(model, X, y=None, weights=None):
    assert {solution.status for solution in model.solutions_} <= {"optimal", "stationary"}
    assert violation(model, X, y, weights) <= model.tol
