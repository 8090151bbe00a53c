"""Whether a stage's kernel matrices are stored, and how many of its chains run at once."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.dual.precision import SMALL_PROBLEM
from widemargin.kernels.seam import Kernel
from widemargin.tuning.pair_groups import BLOCK_ROWS
from widemargin.tuning.path import Storage
from widemargin.tuning.trials import Stage

# Storing pays for problems of up to this many rows, or of more if a value costs this much.
_MOST_ROWS, _MOST_PAIR_ROWS, _COSTLY_VALUE = 2000, 1400, 100
# Held-out rows are stored against every training row, though only support vectors need that.
_MOST_VALUES = 6e6  # for each problem
# Many Cs pay for any matrix, if enough of those fit to keep some threads busy.
_LONG_PATH, _LEAST_FITTING = 4, 3
# A variable's memory: with its problem, state and waiting results, or only as a checkpoint.
_VARIABLE_BYTES, _CHECKPOINT_BYTES = 150, 50
_MOST_KEPT_VARIABLES = 2**16  # in each open fold
# The solver's blocks, without and with the columns that pass through its cache.
_SOLVER_BYTES, _CACHING_SOLVER_BYTES = 20 * 2**20, 80 * 2**20
# With fewer rows, one label that the tolerance flips moves the accuracy by about a thousandth.
# Such a matrix is small enough for float64, and its problems are solved this much further.
_FEW_ROWS, _POLISH = 1200, 0.03
# With less work, time is mostly Python's, which threads fight over: in values of a stored
# matrix, or in multiply-adds of one problem's kernel matrix.
_LEAST_STORED_ABREAST, _LEAST_COST_ABREAST = 3e5, 2e7


class Plan(NamedTuple):
    """How a stage's chains are run."""

    most_abreast: float
    stores: Literal["whole", "groups"] | None = None
    keeps_problems: bool = False  # from one gamma to the next


@dataclass(frozen=True)
class Budget:
    """The size of the largest fold, and the memory that there is.

    What is stored does not depend on the threads, or the scores might too.
    """

    n_training: int
    n_held_out: int
    n_problems: int
    class_shares: Vector  # of the rows, if the problems are pairs; otherwise just a one
    entry_cost: float
    cache_bytes: float
    has_labels: bool
    n_Cs: int = 1  # that every chain is sure to walk

    @property
    def _is_small(self) -> bool:
        return self.n_training + self.n_held_out < _FEW_ROWS

    def plan(self, stage: Stage) -> Plan:
        """Store as much of each kernel matrix as pays and fits."""
        n_rows, n_classes = stage.n_rows or self.n_training, len(self.class_shares)
        largest = n_rows * np.sort(self.class_shares)[-2:].sum()
        is_costly = self.entry_cost >= _COSTLY_VALUE
        pays = is_costly or largest <= (_MOST_PAIR_ROWS if n_classes > 1 else _MOST_ROWS)
        room = self.cache_bytes / (stage.n_folds if stage.is_rough else 1)  # they advance together
        n_variables = n_rows * (n_classes - 1 or self.n_problems)

        n_values = n_rows * (n_rows + self.n_held_out)
        n_fitting = room // (
            _VARIABLE_BYTES * n_variables + n_values * (8 if self._is_small else 4)
        )
        is_modest = is_costly or n_values <= _MOST_VALUES * self.n_problems
        is_reused = self.n_Cs >= _LONG_PATH and n_fitting >= _LEAST_FITTING
        if is_reused or (pays and n_fitting and is_modest):
            most_abreast = n_fitting if n_values > _LEAST_STORED_ABREAST else 1
            return Plan(most_abreast, "whole", keeps_problems=n_variables <= _MOST_KEPT_VARIABLES)

        n_fitting = room // (_VARIABLE_BYTES * n_variables + 4 * max(largest, 2 * BLOCK_ROWS) ** 2)
        if pays and n_fitting and n_classes > 1 and not self._is_small:
            return Plan(n_fitting, "groups")

        if (n_rows * min(1, 2 / n_classes)) ** 2 * self.entry_cost < _LEAST_COST_ABREAST:
            return Plan(1)
        n_bytes = _CACHING_SOLVER_BYTES if is_costly else _SOLVER_BYTES
        return Plan(max(2, room // (n_bytes + _CHECKPOINT_BYTES * n_variables)))

    def storage(self, stage: Stage, kernel: Kernel, tol: float) -> Storage | None:
        """Return how to store a fold's kernel, unless no precision both suits it and fits."""
        if not (stores := self.plan(stage).stores):
            return None
        if self._is_small and self.has_labels and not stage.is_rough:
            return Storage(np.float64, _POLISH * tol)
        if self.n_training > SMALL_PROBLEM and np.isfinite(kernel.noise(np.float32)).all():
            return Storage(np.float32, tol, is_whole=stores == "whole")
        return Storage(np.float64, tol) if self._is_small else None
