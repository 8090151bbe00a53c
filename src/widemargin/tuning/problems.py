"""A fold's problems, which are the same for every C and gamma."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.dual.problem import DualProblem
from widemargin.dual.selection import Variables
from widemargin.dual.start import Checkpoint
from widemargin.tuning.held_out import Model


class Problem(NamedTuple):
    """A problem on some of the training rows, at any C.

    At a finite C it has one group with a total of zero, and bounds in proportion to C.
    """

    rows: Indices
    formulate: Callable[[float], DualProblem]


class Advance(NamedTuple):
    """What became of the problems at one C."""

    n_steps: int
    unsolved: dict[int, Checkpoint | None]  # those that need the whole solver
    models: dict[int, Model]  # those that were solved, unless their holder will score them


class EndToEnd(NamedTuple):
    """All the problems' variables at C=1. Problem p has those from edges[p] to edges[p + 1]."""

    edges: Indices
    owners: Indices  # each variable's problem
    places: Indices  # its row's place in the order
    own_rows: Indices  # its row within its problem
    linear: Vector
    lower: Vector
    upper: Vector
    score_unit: float

    def sum(self, values: Array) -> Vector:
        """Sum over each problem's variables."""
        return np.add.reduceat(values, self.edges[:-1], dtype=np.float64)

    def checkpoint(self, problem: int, now: Variables, level: float, error: float) -> Checkpoint:
        """Return where one problem stands, in terms of its own rows."""
        own = slice(*self.edges[problem : problem + 2])
        rows = self.own_rows[own]
        capacity, field = np.empty((2, rows.max() + 1))
        capacity[rows] = now.upper[own] - now.lower[own]
        field[rows] = self.linear[own] - now.scores[own]
        coefficients = np.bincount(rows, now.coefficients[own]).astype(np.float64)
        return Checkpoint(coefficients, capacity, np.array([level]), field, float(error))


class Problems:
    """The problems, and the class of each training row if they are pairs, or else zeros."""

    def __init__(self, each: Sequence[Problem], labels: Indices) -> None:
        self.each, self.labels = each, labels
        self.order = np.argsort(labels, kind="stable")  # puts each problem's rows in a few runs

    @cached_property
    def end_to_end(self) -> EndToEnd:
        posed = [formulate(1.0) for _, formulate in self.each]
        sizes = [len(problem.rows) for problem in posed]
        owners = np.repeat(np.arange(len(posed)), sizes)
        rows = [own.rows[problem.rows] for own, problem in zip(self.each, posed, strict=True)]
        places = np.argsort(self.order)[np.concatenate(rows)]
        in_runs = np.arange(len(places))
        if len(posed) > 1:
            in_runs = np.argsort(owners * len(self.order) + places)
        own_rows, linear, lower, upper = (
            np.concatenate([getattr(problem, name) for problem in posed])[in_runs]
            for name in ("rows", "linear", "lower", "upper")
        )
        edges, unit = np.cumsum([0, *sizes]), posed[0].score_unit
        return EndToEnd(edges, owners, places[in_runs], own_rows, linear, lower, upper, unit)
