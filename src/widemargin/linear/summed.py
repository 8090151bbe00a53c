"""Terms whose rows lie in parts, here or on other machines, and are seen only through sums."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.compute.threads import Workers
from widemargin.linear.certificate import certify
from widemargin.linear.cholesky import Cholesky
from widemargin.linear.design import Design
from widemargin.linear.interior import Walk, follow_barrier
from widemargin.linear.losses import Loss, Piecewise
from widemargin.linear.newton import MOST_FACTORED_WEIGHTS, Newton
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem, Point
from widemargin.linear.run import Run
from widemargin.linear.terms import Expansion, Terms


class Parts(Protocol):
    """Calls a method of every Part."""

    is_remote: bool  # if so, each total is a round trip

    def tell(self, method: str, *arguments: Any) -> None:
        """Call it for its effect, which may wait until the next total."""

    def total(self, method: str, *arguments: Any) -> Any:
        """Return the sum of its answers. Tuples are added entry by entry."""

    def totals(self, *calls: tuple[Any, ...]) -> Any:
        """Return the totals of several (method, *arguments), in one round trip."""


class _Outline(NamedTuple):
    """What Newton's method asks of a design without going through the terms."""

    n_rows: int
    n_weights: int
    workers: Workers
    squares: Callable[[Vector], Vector]


class _Curvature(NamedTuple):
    times: Callable[[Vector], Vector]
    diagonal: Callable[[], Vector]


class SummedTerms(Terms):
    """The terms of the rows that are near a kink, within a sample of all the rows."""

    has_costly_rows = False  # if so, the Hessian is factored however large it is

    def __init__(
        self, parts: Parts, n_weights: int, loss: Loss, penalty: Penalty, workers: Workers
    ) -> None:
        self._parts = parts
        n_rows, total_cost, self.pass_cost = parts.total("measure")
        outline = _Outline(n_rows, n_weights, workers, lambda _: parts.total("squares"))
        self.problem = LinearProblem(
            cast(Design, outline), np.empty(0), np.array([total_cost]), loss, penalty
        )
        self.n_rows: int = n_rows
        self.n_near: int = n_rows
        self.is_factored = self.has_costly_rows or n_weights <= MOST_FACTORED_WEIGHTS
        self._fetched: tuple[Loss, Matrix] | None = None  # a Hessian that came with an expansion

    def inward(self, weights: Vector) -> Vector:
        """Return the weights as the parts take them."""
        return weights

    def outward(self, force: Vector) -> Vector:
        """Return the parts' force as one on our weights."""
        return force

    def factor(self, lower: Matrix, ridge: Vector) -> Cholesky:
        """Factor a Hessian of the parts', plus a diagonal."""
        return Cholesky(lower, ridge)

    def newton(self, weights: Vector, run: Run) -> Newton:
        return Newton(self, weights, run)

    def sample(self, thinning: float, weights: Vector) -> None:
        """Start on one row in every `thinning`."""
        self.n_near, cost = self._parts.total("sample", thinning, self.inward(weights))
        outline = cast(_Outline, self.problem.design)._replace(n_rows=max(self.n_near, 1))
        self.problem = replace(
            self.problem,
            design=cast(Design, outline),
            costs=np.array([cost]),
            force=0.0,
            constant=0.0,
        )

    def aim_sample(self, step: Vector) -> None:
        self._parts.tell("aim_sample", self.inward(step))

    def sample_losses(self, model: Loss, length: float) -> list[float]:
        """See `Part.sample_losses`."""
        return list(self._parts.total("sample_losses", model, length))

    def screen(self, length: float, radius: float, *, keeps: bool = False) -> None:
        """See `Part.screen`."""
        self.n_near, constant, change = self._parts.total("screen", length, radius, keeps)
        force = self.problem.force + self.outward(change)
        self.problem = replace(self.problem, force=force, constant=constant)

    def interior_point(self, weights: Vector, width: float, tol: float, run: Run) -> Point:
        """Solve for the near rows by the interior point method, and certify the result."""
        parts, problem = self._parts, self.problem
        parts.tell("begin_walk", self.inward(weights), problem.total_cost / problem.design.n_rows)
        walk = cast(Walk, _SummedWalk(parts, self))
        weights = follow_barrier(walk, problem, weights, width, tol, run)
        if problem.penalty.l1:
            weights = np.where(parts.total("find_zeros", len(weights)), 0.0, weights)
        return certify(
            self, weights, self._expansion(parts.total("end_walk", self.inward(weights)))
        )

    @property
    def duals(self) -> Vector:
        return np.empty(0)  # they stay with their rows

    def anchor(self, softness: float) -> None:
        self._parts.tell("near", "anchor", softness)

    def _expansion(self, sums: tuple[Any, ...]) -> Expansion:
        found, self._fetched = Expansion(*sums), None
        return found._replace(force=self.outward(found.force) + self.problem.force)

    def expand(self, model: Loss) -> Expansion:
        if not (self._parts.is_remote and self.is_factored):
            return self._expansion(self._parts.total("near", "expand", model))
        # The Hessian is nearly always asked for next.
        sums, hessian = self._parts.totals(("near", "expand", model), ("near", "hessian", model))
        expansion, self._fetched = self._expansion(sums), (model, hessian)
        return expansion

    def _shrink_side(self, sign: float, share: float) -> Expansion:
        if self._fetched:  # which took the place of the dual variables
            self._parts.tell("near", "expand", self._fetched[0])
        return self._expansion(self._parts.total("near", "_shrink_side", sign, share))

    def hessian(self, model: Loss) -> Matrix:
        if self._fetched and self._fetched[0] == model:
            return self._fetched[1]
        return np.asarray(self._parts.total("near", "hessian", model))

    def curvature(self, model: Loss) -> Any:
        diagonal = self._parts.total("prepare_curvature", model)
        return _Curvature(
            lambda vector: self._parts.total("curvature_times", vector), diagonal.copy
        )

    def drift(self, model: Piecewise) -> Vector:
        return self.outward(self._parts.total("near", "drift", model))

    def aim(self, step: Vector) -> None:
        self._parts.tell("near", "aim", self.inward(step))

    def look(self, model: Loss, length: float) -> Vector:
        return np.asarray(self._parts.total("near", "look", model, length))

    def advance(self, length: float) -> None:
        self._parts.tell("near", "advance", length)


class _SummedWalk(NamedTuple):
    """The parts' walks as one."""

    parts: Parts
    terms: SummedTerms

    def centre(self, width: float) -> float:
        return float(self.parts.total("walk", "centre", width))

    def prepare(self) -> tuple[float, float, Vector]:
        gap, loss, force = self.parts.total("walk", "prepare")
        return gap, loss, self.terms.outward(force)

    def factor(self) -> Cholesky:
        lower = self.parts.total("walk", "gram")
        return self.terms.factor(lower, self.terms.problem.penalty.strengths(len(lower))[1])

    def push(self, centring: float, is_corrector: bool) -> Vector:
        return self.terms.outward(self.parts.total("walk", "push", centring, is_corrector))

    def move(self, step: Vector) -> tuple[float, ...]:
        return tuple(map(float, self.parts.total("move_walk", self.terms.inward(step))))

    def advance(self, length: float) -> None:
        self.parts.tell("walk", "advance", length)
