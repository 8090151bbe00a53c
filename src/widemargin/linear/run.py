"""The limits that all the methods working on one problem share."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from widemargin.arrays import Vector
from widemargin.solution import Status


class LimitError(Exception):
    """The steps or the time are used up."""

    def __init__(self, status: Status) -> None:
        self.status = status


@dataclass
class Run:
    """Counts steps, and remembers each method's latest weights in case it is stopped."""

    max_iter: float
    deadline: float  # on the clock of time.monotonic
    report: Callable[[float], None] | None = None  # called with the relative duality gap
    n_iter: float = 0.0
    latest: dict[str, Callable[[], Vector]] = field(default_factory=dict)

    def record(self, method: str, weights: Vector) -> None:
        self.n_iter += 1
        self.latest[method] = weights.copy

    def check(self) -> None:
        """Raise unless there may be another step. The clock never stops the first."""
        if self.n_iter >= self.max_iter:
            raise LimitError("max_iter")
        if self.n_iter and time.monotonic() > self.deadline:
            raise LimitError("max_time")

    def show(self, gap: float) -> None:
        if self.report:
            self.report(min(gap, 1.0))
