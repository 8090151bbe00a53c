"""What one fit leaves for a warm start of the next, whose rows may differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from widemargin.arrays import Array
from widemargin.dual.start import Checkpoint
from widemargin.kernels.functions import KernelFunction
from widemargin.training.batch import Solved, Task


@dataclass(frozen=True)
class Memory:
    """A checkpoint for each task, with the content keys of its rows."""

    function: KernelFunction | None  # None if the kernel is the user's, and may have changed
    keys: list[Array]
    checkpoints: list[Checkpoint]

    @classmethod
    def of(
        cls, function: KernelFunction | None, keys: Array, results: Sequence[Solved]
    ) -> "Memory":
        checkpoints = [optimum.checkpoint for _, optimum in results]
        return cls(function, [keys[rows] for rows, _ in results], checkpoints)

    def recall(
        self, function: KernelFunction | None, keys: Array, tasks: Sequence[Task]
    ) -> list[Task]:
        """Give each task its earlier solution, on the rows that it still has."""
        if len(tasks) != len(self.checkpoints):
            return list(tasks)
        resumed = []
        for task, old_keys, earlier in zip(tasks, self.keys, self.checkpoints, strict=True):
            checkpoint = None
            if len(old_keys):
                checkpoint = earlier.rearranged(_find(keys[task.rows], old_keys))
                if function is None or function != self.function:
                    checkpoint = replace(checkpoint, field_error=math.inf)
            is_useful = checkpoint is not None and checkpoint.coefficients.any()
            resumed.append(task._replace(checkpoint=checkpoint if is_useful else None))
        return resumed


def _find(wanted: Array, keys: Array) -> Array:
    """Return the position of each wanted key, or -1."""
    order = np.argsort(keys, kind="stable")  # quick, as they are usually sorted already
    positions = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
    return np.where(keys[positions] == wanted, positions, -1)
