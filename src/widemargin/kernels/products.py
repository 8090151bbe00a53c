"""Runs the tile over many rows and columns: in pieces that fit the caches, on all threads."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Matrix, Precision, Vector
from widemargin.compute.rows import Rows
from widemargin.compute.simd import ITEM_BYTES, aligned_empty, lanes_of, round_up
from widemargin.compute.threads import Workers, split
from widemargin.kernels.blocks import empty_block
from widemargin.kernels.functions import Recipe
from widemargin.kernels.layout import Layout
from widemargin.kernels.packing import Packed, Postings, invert, pack
from widemargin.kernels.tile import STRIP, TILE_COLUMNS, Mixture, Scratch, mix, sweep

# Less work than this, in multiply-adds, ends before a second thread would wake.
_LEAST_SHARED_WORK = 1e7
# Together these bound one compiled call to about ten milliseconds.
_PIECE_ROWS, _PIECE_WORK = 4096, 2**18
_CHUNK_COLUMNS, _CHUNK_WORK = 168 * STRIP, 2**21
# Rare features, and sums for several outputs, go through buffers that should stay in cache.
_BUFFERED_ROWS, BUFFERED_COLUMNS = 256, 16 * STRIP

_NO_SUMS = np.empty(0)
_NO_WEIGHTS = {precision: np.empty(0, precision) for precision in (np.float32, np.float64)}
_NO_BLOCK = {precision: np.empty((0, 0), precision) for precision in (np.float32, np.float64)}

_this_thread = threading.local()


def _zeros(size: int, precision: Precision) -> Array:
    """Borrow this thread's buffer of zeros. It must be left as it was found."""
    buffer = getattr(_this_thread, "zeros", None)
    if buffer is None or len(buffer) < size:
        buffer = aligned_empty(size, np.float64)
        buffer[:] = 0
        _this_thread.zeros = buffer
    return buffer.view(precision)[:size]


class Chunk(NamedTuple):
    """Some packed columns with their weights: a vector, or a Mixture for several outputs."""

    columns: Packed
    postings: Postings
    weights: Array | Mixture


class Tiler(NamedTuple):
    """A kernel's recipe, applied to one layout in one precision."""

    layout: Layout
    recipe: Recipe
    precision: Precision

    def pack_rows(self, X: Rows, rows: Indices) -> Packed:
        return pack(X, rows, *self, lanes_of(self.precision))

    def pack_columns(
        self, X: Rows, columns: Indices, weights: Vector | sparse.csr_array | None
    ) -> list[Chunk]:
        """Pack columns for one output, for several (a sparse matrix), or for a block (None).

        The chunks do not depend on the threads, and so neither does the order of any sum.
        """
        size = min(_CHUNK_COLUMNS, round_up(int(_CHUNK_WORK / self.layout.entry_cost) + 1, STRIP))
        if self.layout.n_rare or isinstance(weights, sparse.csr_array):
            size = min(size, BUFFERED_COLUMNS)
        parts = [slice(start, start + size) for start in range(0, len(columns), size)]
        if len(parts) == 1 or weights is None:
            return [self.pack_chunk(X, columns[part], weights) for part in parts]
        return [self.pack_chunk(X, columns[part], weights[part]) for part in parts]

    def pack_chunk(
        self, X: Rows, columns: Indices, weights: Vector | sparse.csr_array | None = None
    ) -> Chunk:
        packed = pack(X, columns, *self, TILE_COLUMNS)
        return Chunk(packed, invert(packed, self.layout), self._pack_weights(weights))

    def _pack_weights(self, weights: Vector | sparse.csr_array | None) -> Array | Mixture:
        if weights is None:
            return _NO_WEIGHTS[self.precision]
        if isinstance(weights, np.ndarray):
            padded = np.zeros(round_up(len(weights), TILE_COLUMNS), self.precision)
            padded[: len(weights)] = weights
            return padded
        entries = weights.tocsc().tocoo()
        columns, outputs = entries.row.astype(np.intp), entries.col.astype(np.intp)
        return Mixture(columns, outputs, entries.data.astype(self.precision))

    def pieces(self, n_rows: int, n_threads: int, at_most: int) -> list[slice]:
        """Cut rows into tasks. Each row's result is the same however they are cut."""
        at_most = min(at_most, max(_BUFFERED_ROWS, int(_PIECE_WORK / self.layout.entry_cost)))
        return split(n_rows, n_threads, at_most=at_most, multiple=lanes_of(self.precision))

    def enlist(self, workers: Workers, n_entries: int) -> Workers:
        """Return as many of the workers as pay on so many kernel values."""
        work = n_entries * self.layout.entry_cost * (2 if self.precision is np.float64 else 1)
        return workers.enlist(work / _LEAST_SHARED_WORK)

    def add(self, rows: Packed, chunk: Chunk, sums: Vector) -> None:
        """Add K[rows, chunk] @ weights to `sums`."""
        self._sweep(rows, chunk, chunk.weights, sums, _NO_BLOCK[self.precision], 0)

    def write(self, rows: Packed, chunk: Chunk, block: Array, start: int) -> None:
        """Write K[chunk, rows] into block[:, start:]."""
        self._sweep(rows, chunk, _NO_WEIGHTS[self.precision], _NO_SUMS, block, start)

    def _sweep(self, rows: Packed, chunk: Chunk, *destination: Any) -> None:
        width = lanes_of(self.precision)
        n_table = self.layout.n_common * width
        n_rare_sums = len(chunk.columns.offsets) * width if self.layout.n_rare else 0
        zeros = _zeros(n_table + n_rare_sums, self.precision)
        scratch = Scratch(zeros[:n_table], zeros[n_table:])
        sweep(self.recipe.form, rows, chunk.columns, chunk.postings, scratch, *destination)


class TiledRows:
    """Rows of X that multiply packed columns, and stay packed if memory allows."""

    def __init__(
        self, tiler: Tiler, X: Rows, rows: Indices, workers: Workers, keep_bytes: float = 0
    ) -> None:
        self._tiler, self._X, self._rows, self._workers = tiler, X, rows, workers
        size = len(rows) * tiler.layout.entry_cost * ITEM_BYTES[tiler.precision]
        self._keeps = size <= keep_bytes
        self._packed: dict[int, Packed] = {}
        self._n_cuts = workers.n_threads

    def multiply(self, chunks: list[Chunk], n_outputs: int = 1) -> Matrix:
        """Return the weighted sums of kernel values, with one row for each output."""
        tiler, n_rows = self._tiler, len(self._rows)
        sums = np.zeros((n_outputs, round_up(n_rows, lanes_of(tiler.precision))))

        def add(rows: Packed, start: int, chunk: Chunk, top: int) -> None:
            if isinstance(chunk.weights, Mixture):
                block = empty_block(len(chunk.columns.offsets), len(rows.offsets), tiler.precision)
                tiler.write(rows, chunk, block, 0)
                mix(block, len(rows.offsets), chunk.weights, sums, start)
            else:
                tiler.add(rows, chunk, sums[0, start:])

        self._visit(chunks, add, _BUFFERED_ROWS if n_outputs > 1 else _PIECE_ROWS)
        return sums[:, :n_rows]

    def write(self, chunks: list[Chunk], block: Array) -> None:
        """Write K[chunks, rows] into the corner of `block`."""

        def fill(rows: Packed, start: int, chunk: Chunk, top: int) -> None:
            self._tiler.write(rows, chunk, block[top:], start)

        self._visit(chunks, fill, _PIECE_ROWS)

    def _visit(
        self, chunks: list[Chunk], action: Callable[[Packed, int, Chunk, int], None], at_most: int
    ) -> None:
        """Call action(rows, first row, chunk, first column) for each piece and each chunk."""
        if not chunks:
            return
        tiler, n_rows, chunk_size = self._tiler, len(self._rows), len(chunks[0].columns.offsets)
        workers = tiler.enlist(self._workers, n_rows * chunk_size * len(chunks))

        def run(piece: slice) -> None:
            rows = self._packed.get(piece.start) or tiler.pack_rows(self._X, self._rows[piece])
            if self._keeps:
                self._packed[piece.start] = rows
            for index, chunk in enumerate(chunks):
                if index or piece.start:
                    workers.check()
                action(rows, piece.start, chunk, index * chunk_size)

        # Kept rows must be cut the same way each time, however large the job is.
        n_threads = self._n_cuts if self._keeps else workers.n_threads
        workers.map(run, tiler.pieces(n_rows, n_threads, at_most))
