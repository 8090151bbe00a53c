"""The report on one optimisation problem."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Status: TypeAlias = Literal["optimal", "stationary", "max_iter", "max_time", "stalled"]


@dataclass(frozen=True)
class Solution:
    """How a problem ended, and how far from the optimum its model can be.

    Attributes
    ----------
    status : {"optimal", "stationary", "max_iter", "max_time", "stalled"}
        "optimal" means that the optimality conditions hold within `tol` on every row, in
        float64. "stationary" means the same for a kernel that is not positive
        semidefinite, where other such points may be better. A precomputed or callable
        kernel is taken to be semidefinite if a sample of its rows is. For the linear and
        landmark estimators, "optimal" means that the duality gap is within their `tol`.
    primal_objective : float
        An upper bound on the optimum. It is inf if the fit stopped before it was known.
    dual_objective : float
        A lower bound on the optimum. It is -inf if the fit stopped before it was known.
    duality_gap : float
        Their difference, or NaN if the kernel is not positive semidefinite.
    n_iter : int
        The number of pair updates or, for a linear or landmark model, of steps.
    """

    status: Status
    primal_objective: float
    dual_objective: float
    duality_gap: float
    n_iter: int


# Of a problem whose score is a constant that needs no solving, as when one side has no rows.
CONSTANT = Solution("optimal", 0.0, 0.0, 0.0, 0)
