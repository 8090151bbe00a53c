"""Class pairs whose whole kernel matrix is too large to store, taken a few classes at a time.

A group's matrix is computed once for several Cs, whose results then wait their turn.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, Precision
from widemargin.compute.threads import Workers
from widemargin.kernels.seam import Kernel
from widemargin.tuning.problems import Advance, Problem, Problems
from widemargin.tuning.stored import StoredProblems

# Classes are joined in blocks of up to this many rows. A group is the pairs between two blocks.
BLOCK_ROWS = 1280


class _Group(NamedTuple):
    members: list[int]  # its problems, among all the pairs
    rows: Indices
    stored: StoredProblems


def _find_blocks(labels: Indices) -> Indices:
    """Return each row's block."""
    blocks, n_rows = [0], 0
    for count in np.bincount(labels):
        is_full = n_rows + count > BLOCK_ROWS
        blocks.append(blocks[-1] + is_full)
        n_rows = count if is_full else n_rows + count
    return np.array(blocks[1:])[labels]


class PairGroups:
    """All of a fold's pairs, on the kernel of its training rows."""

    def __init__(
        self, kernel: Kernel, problems: Problems, precision: Precision, tol: float
    ) -> None:
        blocks, by_blocks = _find_blocks(problems.labels), defaultdict(list)
        for index, (rows, _) in enumerate(problems.each):
            by_blocks[blocks[rows].min(), blocks[rows].max()].append(index)
        self._groups = []
        for (first, second), members in by_blocks.items():
            is_inside = (blocks == first) | (blocks == second)
            rows, positions = np.flatnonzero(is_inside), np.cumsum(is_inside) - 1
            own = [problems.each[index] for index in members]
            moved = [Problem(positions[problem.rows], problem.formulate) for problem in own]
            stored = StoredProblems(
                kernel.subset(rows), Problems(moved, problems.labels[rows]), precision, tol
            )
            self._groups.append(_Group(members, rows, stored))
        self._waiting: deque[Advance] = deque()

    @property
    def moving(self) -> list[int]:
        """The problems that a larger C would change."""
        later = [index for each in self._waiting for index in (*each.models, *each.unsolved)]
        return later + [group.members[at] for group in self._groups for at in group.stored.moving]

    def advance(self, Cs: Sequence[float], workers: Workers) -> Advance:
        """Solve the moving problems at the first C. The others must be asked for next."""
        if not self._waiting:
            self._waiting.extend(Advance(0, {}, {}) for _ in Cs)
            for group in self._groups:
                self._look_ahead(group, Cs, workers)
        return self._waiting.popleft()

    def _look_ahead(self, group: _Group, Cs: Sequence[float], workers: Workers) -> None:
        members, rows, stored = group
        for turn, C in enumerate(Cs):
            if not (moving := stored.moving):
                break
            own, whole = stored.advance([C], workers), self._waiting[turn]
            self._waiting[turn] = whole._replace(n_steps=whole.n_steps + own.n_steps)
            whole.unsolved.update({members[at]: start for at, start in own.unsolved.items()})
            for at in set(moving).difference(own.unsolved):
                model = stored.model(at)
                whole.models[members[at]] = model._replace(support=rows[model.support])
        stored.forget_matrix()
