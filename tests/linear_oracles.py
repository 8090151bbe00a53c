"""Independent truth for linear models: objectives in NumPy, and a general convex solver."""

import cvxpy as cp
import numpy as np
from oracles import dense

LOSSES = ("hinge", "squared_hinge", "log_loss", "modified_huber", "squared_error")
PENALTIES = ("l2", "l1", "elasticnet", None)


def _losses(model, y, scores):
    margins, misses = cp.multiply(y, scores), cp.abs(y - scores) - getattr(model, "epsilon", 0)
    return {
        "hinge": lambda: cp.pos(1 - margins),
        "squared_hinge": lambda: cp.square(cp.pos(1 - margins)),
        "log_loss": lambda: cp.logistic(-margins),
        "modified_huber": lambda: cp.huber(cp.pos(1 - margins), 2),
        "squared_error": lambda: cp.square(1 - margins) / 2,
        "epsilon_insensitive": lambda: cp.pos(misses),
        "squared_epsilon_insensitive": lambda: cp.square(cp.pos(misses)),
    }[model.loss]()


def _expression(model, X, y, weights, coef, intercept):
    """The objective of a regressor, or of a classifier of two classes, in the convention of C."""
    y = np.asarray(y)
    if not hasattr(model, "epsilon"):
        y = np.where(y == np.unique(y)[1], 1.0, -1.0)
    weights = np.ones(len(y)) if weights is None else weights
    penalised = coef
    if model.intercept_scaling:
        penalised = cp.hstack([coef, intercept / model.intercept_scaling])
    kind = getattr(model, "penalty", "l2")
    share = model.l1_ratio if kind == "elasticnet" else float(kind == "l1")
    penalty = share * cp.norm1(penalised) + (1 - share) * cp.sum_squares(penalised) / 2
    losses = _losses(model, y, X @ coef + intercept * model.fit_intercept)
    return (model.C or 1.0) * weights @ losses + (kind is not None) * penalty


def objective(model, X, y, weights=None):
    coef, intercept = (
        cp.Constant(dense(model.coef_).ravel()),
        cp.Constant(np.ravel(model.intercept_)),
    )
    return float(_expression(model, X, y, weights, coef, intercept).value)


def optimum(model, X, y, weights=None):
    """The least objective, as found by Clarabel. It is evaluated, so it is truly reached."""
    coef, intercept = cp.Variable(X.shape[1]), cp.Variable(1)
    expression = _expression(model, X, y, weights, coef, intercept)
    cp.Problem(cp.Minimize(expression)).solve(cp.CLARABEL)
    return float(expression.value)


def joint_objectives(model, X, y):
    """Crammer and Singer's objective at the model, and at Clarabel's optimum."""
    own = (y[:, np.newaxis] == model.classes_).astype(float)

    def expression(coef, intercept):
        scores = X @ coef + np.ones((len(y), 1)) @ intercept * model.fit_intercept
        losses = cp.max(scores + 1 - own, axis=1) - cp.sum(cp.multiply(own, scores), axis=1)
        held = cp.sum_squares(intercept / model.intercept_scaling) if model.intercept_scaling else 0
        return model.C * cp.sum(losses) + (cp.sum_squares(coef) + held) / 2

    best = expression(cp.Variable(model.coef_.T.shape), cp.Variable((1, len(model.classes_))))
    cp.Problem(cp.Minimize(best)).solve(cp.CLARABEL)
    ours = expression(cp.Constant(model.coef_.T), cp.Constant(model.intercept_[np.newaxis]))
    return float(ours.value), float(best.value)


def assert_at_optimum(model, X, y, weights=None, rtol=1e-5):
    """The model is as good as the oracle's, and its certificate is true."""
    [solution] = model.solutions_
    ours, best = objective(model, X, y, weights), optimum(model, X, y, weights)
    assert solution.status == "optimal"
    assert ours <= best * (1 + rtol) + 1e-9
    assert np.isclose(solution.primal_objective, ours, rtol=1e-9, atol=1e-9)
    assert not solution.dual_objective > best * (1 + 1e-9) + 1e-12  # NaN with no penalty
    assert np.isnan(solution.duality_gap) == (getattr(model, "penalty", "l2") is None)
