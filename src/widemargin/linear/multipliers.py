"""Minimises a loss with a kink from sums alone: the proximal method of multipliers.

Each round rounds off the kink around the last dual variables, and minimises that by Newton's
method. The rounding need not vanish, so the steps stay within reach of conjugate gradients.
"""

from widemargin.linear.certificate import rows_gap
from widemargin.linear.losses import Piecewise
from widemargin.linear.newton import Newton
from widemargin.linear.problem import Point
from widemargin.linear.run import Run

# The rounding narrows by this factor after a round that took few steps.
_NARROWING, _FEW_STEPS = 2, 8
_NARROWEST = 1e-6  # as a share of the first width
# A round ends once the gap is under this many times the rows' own part, or after so many steps.
_ROUGH, _MOST_STEPS = 2, 30
_ROUNDING = 1e-14  # a step that promises a smaller share of the objective is noise
_PATIENCE = 10  # rounds that do not lower the gap by a tenth


def minimise_by_multipliers(newton: Newton, width: float, tol: float, run: Run) -> Point:
    """The terms of `newton` hold the first dual variables."""
    loss, narrowest = newton.problem.loss, _NARROWEST * width
    assert isinstance(loss, Piecewise)
    best, n_idle = None, 0
    while best is None or (best.gap > tol and n_idle < _PATIENCE):
        newton.terms.anchor(width)
        n_steps = _one_round(newton, loss._replace(softness=width), tol)
        point = newton.certify()
        run.show(point.gap)
        n_idle = 0 if best is None or point.gap < 0.9 * best.gap else n_idle + 1
        if best is None or point.gap < best.gap:
            best = point._replace(duals=point.duals.copy())
        if n_steps < _FEW_STEPS:
            width = max(width / _NARROWING, narrowest)
    return best


def _one_round(newton: Newton, model: Piecewise, tol: float) -> int:
    """Step until most of the gap is the rows' own, which only a new anchor removes."""
    point = newton.expand(model)
    for n_steps in range(_MOST_STEPS):
        own = rows_gap(newton.terms, newton.weights, newton.expansion)
        if point.gap <= tol or (n_steps and point.primal - point.dual < _ROUGH * own):
            break
        promise, length = newton.propose(), newton.advance()
        point = newton.expand(model)
        if not length or promise < _ROUNDING * point.primal:
            break
    return n_steps
