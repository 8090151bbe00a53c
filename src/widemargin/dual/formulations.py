"""Each kind of SVM as a DualProblem. b is y * alpha, and weights only set the bounds."""

from dataclasses import replace

import numpy as np

from widemargin.arrays import Mask, Vector
from widemargin.dual.problem import DualProblem

# A nu-SVC that needs larger coefficients than this has, in effect, no margin.
_LARGEST_NU_COEFFICIENT = 1e6


def soft_margin(positive: Mask, costs: Vector) -> DualProblem:
    """Separate two classes, paying a row's cost for each unit by which it misses the margin.

    maximise  y'b - b'Kb / 2   where  sum(b) = 0,  0 <= y b <= cost
    """
    return DualProblem(
        rows=np.arange(len(costs)),
        linear=np.where(positive, 1.0, -1.0),
        lower=np.where(positive, 0.0, -costs),
        upper=np.where(positive, costs, 0.0),
        edges=np.array([0, len(costs)]),
        totals=np.zeros(1),
    )


def _nearest_hulls(positive: Mask, weights: Vector, mass: float, limit: float) -> DualProblem:
    """Find the nearest points of the two classes' convex hulls, reduced by the weights.

    minimise  b'Kb / 2   where  y b sums to `mass` in each class,  0 <= y b <= weight
    """
    rows = np.argsort(~positive, kind="stable")
    return DualProblem(
        rows=rows,
        linear=np.zeros(len(rows)),
        lower=np.where(positive, 0.0, -weights)[rows],
        upper=np.where(positive, weights, 0.0)[rows],
        edges=np.array([0, np.count_nonzero(positive), len(rows)]),
        totals=np.array([mass, -mass]),
        coefficient_limit=limit,
    )


def hard_margin(positive: Mask) -> DualProblem:
    """Separate two classes without error.

    With C = inf the usual dual is unbounded if they overlap; the hulls then simply meet.
    """
    return _nearest_hulls(positive, np.full(len(positive), 2.0), 1.0, np.inf)


def nu_margin(positive: Mask, weights: Vector, nu: float) -> DualProblem:
    """Separate two classes with at most a share nu of the weight inside the margin."""
    wanted = nu * weights.sum() / 2
    # Class weights, or a fold that lacks some rows, can put nu past its limit. The lighter
    # class then has all its rows inside the margin, which grows at its expense.
    mass = min(wanted, weights[positive].sum(), weights[~positive].sum())
    problem = _nearest_hulls(positive, weights, mass, _LARGEST_NU_COEFFICIENT)
    return replace(problem, stretch=float(wanted / mass))


def _tube(targets: Vector, costs: Vector, epsilon: float, totals: list[float]) -> DualProblem:
    """Give each row two variables: one pulls the fit up, the other down."""
    zeros, n_rows = np.zeros_like(costs), len(costs)
    return DualProblem(
        rows=np.tile(np.arange(n_rows), 2),
        linear=np.concatenate([targets - epsilon, targets + epsilon]),
        lower=np.concatenate([zeros, -costs]),
        upper=np.concatenate([costs, zeros]),
        edges=np.arange(len(totals) + 1) * (2 * n_rows // len(totals)),
        totals=np.array(totals),
        score_unit=min(1.0, float(np.ptp(targets))) or 1.0,
    )


def epsilon_regression(targets: Vector, costs: Vector, epsilon: float) -> DualProblem:
    """Fit a tube of half-width epsilon.

    maximise  (y - epsilon)'b_up + (y + epsilon)'b_down - b'Kb / 2
    where     b = b_up + b_down,  sum(b) = 0,  0 <= b_up <= cost,  -cost <= b_down <= 0
    """
    return _tube(targets, costs, epsilon, [0.0])


def nu_regression(targets: Vector, costs: Vector, nu: float) -> DualProblem:
    """Fit a tube that leaves at most a share nu of the weight outside.

    maximise  y'b - b'Kb / 2   where  sum(b_up) = -sum(b_down) = nu * sum(cost) / 2
    """
    mass = nu * costs.sum() / 2
    return _tube(targets, costs, 0.0, [mass, -mass])


def one_class(weights: Vector, nu: float) -> DualProblem:
    """Enclose the rows, leaving at most a share nu of the weight outside.

    minimise  b'Kb / 2   where  sum(b) = nu * sum(weight),  0 <= b <= weight
    """
    mass = nu * weights.sum()
    return DualProblem(
        rows=np.arange(len(weights)),
        linear=np.zeros_like(weights),
        lower=np.zeros_like(weights),
        upper=weights,
        edges=np.array([0, len(weights)]),
        totals=np.array([mass]),
        score_unit=min(1.0, mass),
    )
