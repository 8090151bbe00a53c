"""Stores whole columns of a kernel whose values cost more to compute than to read back.

Every support vector's column is needed on every row at least once, so computing whole
columns wastes little. Columns stay until the problem ends: the solver goes through them
again and again, and evicting any would only lose the ones that it needs next.

Sums run in the same order whether or not a column is stored, so the size of the cache
cannot change the model.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from widemargin.arrays import Array, Indices, Precision, Vector
from widemargin.compute.threads import Workers, split
from widemargin.kernels.blocks import add_part, copy_part, empty_block
from widemargin.kernels.seam import BoundRows, Kernel

# With more rows than this, a cache of the usual size holds too few columns to matter.
MOST_CACHED_ROWS = 30_000
_ENTRIES_AT_ONCE = 2**23
_SPARE_ROWS = 8  # the tile writes whole groups of columns


class WritableRows(BoundRows, Protocol):
    """Rows that can also give the kernel values themselves."""

    def write(self, columns: Indices, block: Array) -> None:
        """Write K[columns, rows] into a matrix from `empty_block` with a few spare rows."""


class WritableKernel(Kernel, Protocol):
    """A kernel that can be cached."""

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> WritableRows: ...


class CachedKernel:
    """A kernel that keeps the columns that it has computed in one precision."""

    def __init__(self, kernel: WritableKernel, precision: Precision, n_bytes: float) -> None:
        self._kernel, self._precision = kernel, precision
        self.n_rows, self.entry_cost = kernel.n_rows, kernel.entry_cost
        self.is_semidefinite = kernel.is_semidefinite
        self._capacity = int(min(self.n_rows, n_bytes / np.dtype(precision).itemsize / self.n_rows))
        self._n_at_once = min(self.n_rows, _ENTRIES_AT_ONCE // self.n_rows)
        self.store = empty_block(self._capacity + _SPARE_ROWS, self.n_rows, precision)
        self._slots, self._n_stored = np.full(self.n_rows, -1), 0
        self._all_rows: WritableRows | None = None

    def subset(self, rows: Indices) -> Kernel:
        return self._kernel.subset(rows)

    def cached(self, n_bytes: float) -> Kernel:
        return self

    def noise(self, precision: Precision) -> Vector:
        return self._kernel.noise(precision)

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        if precision is not self._precision:
            return self._kernel.block(rows, precision, workers)
        bound = self._kernel.bind(rows, precision, workers, keep_bytes=np.inf)
        block = empty_block(len(rows), len(rows), precision)
        for part, slots, spare in self.load(rows, rows, bound, workers):
            copy_part(self.store, slots, rows, block[part], workers, spare)
        return block

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> BoundRows:
        if precision is not self._precision:
            return self._kernel.bind(rows, precision, workers, keep_bytes=keep_bytes)
        bound = self._kernel.bind(rows, precision, workers, keep_bytes=np.inf)
        return _CachedRows(self, rows, bound, workers)

    def load(
        self, columns: Indices, rows: Indices, bound: WritableRows, workers: Workers
    ) -> Iterator[tuple[slice, Indices, Array | None]]:
        """Yield parts of `columns`, and the rows of the store that hold them on `rows`.

        Those that do not fit are computed into a spare matrix, as `copy_part` reads it.
        """
        for part in split(len(columns), 1, at_most=self._n_at_once):
            if part.start:
                workers.check()
            self._admit(columns[part], workers)
            slots = self._slots[columns[part]]
            missing, spare = np.flatnonzero(slots < 0), None
            if len(missing):
                spare = empty_block(len(missing) + _SPARE_ROWS, len(rows), self._precision)
                bound.write(columns[part][missing], spare)
                slots[missing] = ~np.arange(len(missing))
            yield part, slots, spare

    def _admit(self, columns: Indices, workers: Workers) -> None:
        added = np.unique(columns[self._slots[columns] < 0])[: self._capacity - self._n_stored]
        if not len(added):
            return
        if self._all_rows is None:
            untimed = workers.until(np.inf)  # `load` watches the clock
            everything = np.arange(self.n_rows)
            self._all_rows = self._kernel.bind(
                everything, self._precision, untimed, keep_bytes=np.inf
            )
        self._all_rows.write(added, self.store[self._n_stored :])
        self._slots[added] = self._n_stored + np.arange(len(added))
        self._n_stored += len(added)


class _CachedRows:
    def __init__(
        self, cache: CachedKernel, rows: Indices, bound: WritableRows, workers: Workers
    ) -> None:
        self._cache, self._rows, self._bound, self._workers = cache, rows, bound, workers

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        cache, sums = self._cache, np.zeros(len(self._rows))
        for part, slots, spare in cache.load(columns, self._rows, self._bound, self._workers):
            add_part(cache.store, slots, self._rows, weights[part], sums, self._workers, spare)
        return sums
