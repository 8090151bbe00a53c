"""Whatever the shape, scale, weights and parameters, the certificate is true."""

import numpy as np
import pytest
from linear_oracles import LOSSES, PENALTIES, objective, optimum
from scipy import sparse

from widemargin import LinearClassifier, LinearSVR


def random_problem(seed, most_rows=400, most_features=60):
    rng = np.random.default_rng(seed)
    n_rows, n_features = (int(most ** rng.uniform(0.3, 1)) for most in (most_rows, most_features))
    X = rng.standard_normal((n_rows, n_features))
    if rng.random() < 0.3:  # correlated columns
        X += 5 * rng.standard_normal((n_rows, 1))
    X *= rng.random(X.shape) < rng.choice([1, 1, 0.3, 0.03])
    X = X.round() if rng.random() < 0.3 else X
    y = X @ rng.standard_normal(n_features) + rng.choice([0.01, 1, 10]) * rng.normal(size=n_rows)
    if rng.random() < 0.3:  # duplicates, which may disagree
        X = X[rng.integers(n_rows // 2, size=n_rows)]
    if rng.random() < 0.4:  # raw columns
        X = (X + rng.choice([0, 30], n_features)) * 10 ** rng.uniform(-2, 3, n_features)
    X = X.astype(rng.choice([np.float32, np.float64]))
    X = sparse.csr_array(X) if rng.random() < 0.4 else X
    weights = rng.choice([0, 1, 1, 0.01, 20], n_rows) if rng.random() < 0.4 else np.ones(n_rows)
    weights[[y.argmin(), y.argmax()]] = 1
    intercept = [{}, {}, {"intercept_scaling": 1.0}, {"fit_intercept": False}][rng.integers(4)]
    shared = {"C": 10 ** rng.uniform(-3, 3), **intercept}
    if rng.random() < 0.25:
        loss = str(rng.choice(["epsilon_insensitive", "squared_epsilon_insensitive"]))
        return LinearSVR(loss=loss, epsilon=rng.choice([0, 0.1, 2]), **shared), X, y, weights
    loss, penalty = LOSSES[max(rng.integers(-2, 5), 0)], PENALTIES[max(rng.integers(-1, 3), 0)]
    labels = y > np.quantile(y, rng.uniform(0.05, 0.95))
    return LinearClassifier(loss, penalty, **shared), X, labels, weights


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # its point is still a bound
@pytest.mark.parametrize("seed", [*range(60), 601, 671, 815])
def test_the_bounds_enclose_what_a_convex_solver_reaches(seed):
    model, X, y, weights = random_problem(seed)
    [solution] = model.fit(X, y, weights).solutions_
    X = X.astype(np.float64)
    ours, theirs = objective(model, X, y, weights), optimum(model, X, y, weights)
    assert solution.status == "optimal"
    assert solution.primal_objective == pytest.approx(ours, rel=1e-7, abs=1e-10)
    assert solution.dual_objective <= theirs * (1 + 1e-8) + 1e-10
    assert ours <= theirs * (1 + 1e-5) + 1e-10
