"""How far the solver should go, and with what."""

from collections.abc import Callable
from dataclasses import dataclass

UNLIMITED = 2**62


def most_updates(max_iter: int) -> int:
    """Resolve an estimator's `max_iter`, where -1 is no limit."""
    return UNLIMITED if max_iter == -1 else min(int(max_iter), UNLIMITED)


@dataclass(frozen=True)
class Settings:
    """Options of one solve. `shrinking`, `cache_bytes` and `report` affect only its speed."""

    tol: float = 1e-3
    max_iter: int = UNLIMITED
    shrinking: bool = True
    cache_bytes: float = 200 * 2**20
    # A rough solution is checked neither in float64 nor, at the end, on every row.
    rough: bool = False
    # No float64 check where the gap stands clear of float32's typical error. For a search's folds.
    trusts_single: bool = False
    dual_only: bool = False  # keeps a linear kernel's problem from the linear engine
    report: Callable[[float], None] | None = None  # called with the gap, comparable to tol
