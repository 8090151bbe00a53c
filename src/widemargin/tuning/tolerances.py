"""How far a fold is solved: until its score is settled to well within a thousandth.

A held-out row's score is typically off by a tenth of the tolerance, in either direction. So the
more rows are held out, the less that matters.
"""

from typing import NamedTuple

_USUAL, _LOOSEST, _ROUGH = 1e-3, 0.03, 0.1  # of the margin, or of the targets' spread
# Labels flip one whole row at a time, so they need more rows than a smooth error does.
_MANY_LABELS, _LABEL_POWER = 1800, 1.5
_MANY_TARGETS, _TARGET_POWER = 100, 0.8


class Tolerances(NamedTuple):
    """For the points that are reported, and for the search's rough stages."""

    full: float
    rough: float


def choose_tolerances(
    tol: float, *, n_held_out: float, target_spread: float | None, solver_unit: float
) -> Tolerances:
    """Return values for the solver's `tol`. A smaller one than usual tightens `full` too."""
    if target_spread is None:
        slack, unit = (n_held_out / _MANY_LABELS) ** _LABEL_POWER, 1.0
    else:
        slack, unit = (n_held_out / _MANY_TARGETS) ** _TARGET_POWER, target_spread / solver_unit
    share = min(_USUAL * max(slack, 1.0), _LOOSEST) * min(tol / _USUAL, 1.0)
    return Tolerances(max(tol, share * unit), max(tol, _ROUGH * unit))
