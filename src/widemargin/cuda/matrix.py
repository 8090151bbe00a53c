"""Rows that stay on the GPU, and the launches of the tile over them."""

import math
from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Indices, Matrix, Vector
from widemargin.compute.rows import Rows
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers, split
from widemargin.cuda.channel import Channel, Pointer
from widemargin.cuda.tile import (
    ADD_SHARES,
    FEATURE_MULTIPLE,
    N_THREADS,
    Mixture,
    Side,
    mix_program,
    sweep_program,
    tile_side,
)
from widemargin.kernels.packing import pack
from widemargin.kernels.products import Tiler

_VALUES_AT_ONCE = 2**19  # on their way to the GPU, for each thread
# In multiply-adds. It keeps a launch short enough for Ctrl-C, and for a GPU that drives a screen.
_LAUNCH_WORK = {np.float32: 2.0**39, np.float64: 2.0**35}
# Columns are shared out until there are about this many blocks, so that the GPU stays full.
_WANTED_BLOCKS = 4096
_STORED_ENTRIES, _MOST_MIXED_SAMPLES = 2**26, 2**16


class Stored(NamedTuple):
    """A block of kernel values on the GPU."""

    values: Pointer
    stride: int


def require_room(n_rows: int, n_features: int, device: int) -> None:
    """Raise unless the GPU can hold a matrix in both precisions. CuPy's pool keeps the room."""
    with Channel(device) as channel:
        for precision in np.float64, np.float32:
            channel.allocate(n_rows * round_up(n_features, FEATURE_MULTIPLE), precision)


class DeviceMatrix:
    """Room on the GPU for some rows, prepared by one recipe. Every feature is dense there."""

    def __init__(self, tiler: Tiler, n_rows: int, device: int) -> None:
        self.tiler, self.device, self._side = tiler, device, tile_side(tiler.precision)
        self.width = round_up(len(tiler.layout.centre), FEATURE_MULTIPLE)
        with Channel(device) as channel:
            self._values = channel.allocate(n_rows * self.width, tiler.precision)
            self._offsets = channel.allocate(n_rows, tiler.precision)
        form = tiler.recipe.form
        fields: Any = (each if isinstance(each, int) else tiler.precision(each) for each in form)
        self._form = type(form)(*fields)
        self._sweep = sweep_program(type(form), tiler.precision)
        self._nothing = Pointer(0, np.dtype(np.float64), None)

    def load(self, X: Rows, rows: Indices, workers: Workers) -> None:
        """Fill the matrix with X[rows], from the top."""

        def send(piece: slice) -> None:
            packed, count = pack(X, rows[piece], *self.tiler, 1), piece.stop - piece.start
            with Channel(self.device) as channel:
                staged, source = channel.shared(count * self.width, self.tiler.precision)
                table = staged.reshape(count, self.width)
                table[:, : X.n_features] = packed.dense.reshape(count, X.n_features)
                table[:, X.n_features :] = 0
                channel.copy(source, self._values.after(piece.start * self.width), len(staged))
                channel.send(packed.offsets, self._offsets.after(piece.start))

        workers.map(send, split(len(rows), 1, at_most=1 + _VALUES_AT_ONCE // self.width))

    def select(self, channel: Channel, rows: Indices) -> Side:
        """Return some of the rows, as the tile takes them."""
        return Side(
            self._values, self._offsets, channel.send(rows.astype(np.intp, copy=False)), len(rows)
        )

    def _pieces(self, rows: Side, n_columns: int, at_most: float = math.inf) -> list[slice]:
        row_work = n_columns * self.tiler.layout.entry_cost
        at_most = min(at_most, _LAUNCH_WORK[self.tiler.precision] / row_work)
        return split(rows.size, 1, at_most=int(at_most) + 1, multiple=self._side)

    def multiply(
        self, channel: Channel, rows: Side, columns: Side, weights: Pointer, workers: Workers
    ) -> Vector:
        """Return K[rows, columns] @ weights. It is complete when the channel closes."""
        sums, target = channel.shared(rows.size, np.float64)
        for piece in self._pieces(rows, columns.size):
            if piece.start:
                channel.stream.synchronize()
                workers.check()
            part, nowhere = _cut(rows, piece), self._values
            n_tiles = math.ceil(part.size / self._side)
            span = round_up(math.ceil(columns.size * n_tiles / _WANTED_BLOCKS), self._side)
            n_shares = math.ceil(columns.size / span)
            if not piece.start:  # no later piece needs more
                shares = channel.allocate((_WANTED_BLOCKS + n_tiles) * self._side, np.float64)
            operands = self._form, part, columns, self.width, span, weights
            self._sweep.launch(channel, (n_tiles, n_shares), *operands, shares, nowhere, 0)
            grid = (math.ceil(part.size / N_THREADS),)
            ADD_SHARES.launch(channel, grid, shares, n_shares, part.size, target.after(piece.start))
        return sums

    def reserve(self, channel: Channel, n_rows: int, n_columns: int) -> Stored:
        """Return room for a block of whole tiles."""
        stride = round_up(n_columns, 512)
        size = round_up(n_rows, self._side) * stride
        return Stored(channel.allocate(size, self.tiler.precision), stride)

    def write(self, channel: Channel, rows: Side, columns: Side, block: Stored) -> None:
        """Write K[rows, columns] into the corner of the block."""
        grid = math.ceil(rows.size / self._side), math.ceil(columns.size / self._side)
        operands = self._form, rows, columns, self.width, self._side
        self._sweep.launch(channel, grid, *operands, self._nothing, self._nothing, *block)

    def mix(
        self, channel: Channel, samples: Side, vectors: Side, mixture: Mixture, n_outputs: int
    ) -> Matrix:
        """Return K[samples, vectors] @ weights, for a matrix of weights."""
        at_most = min(_MOST_MIXED_SAMPLES, _STORED_ENTRIES / vectors.size)
        pieces = self._pieces(samples, vectors.size, at_most)
        block = self.reserve(channel, vectors.size, pieces[0].stop)
        staged, target = channel.shared(n_outputs * pieces[0].stop, np.float64)
        sums = np.empty((n_outputs, samples.size))
        for piece in pieces:
            part = _cut(samples, piece)
            self.write(channel, vectors, part, block)
            grid = n_outputs, math.ceil(part.size / N_THREADS)
            mix_program(self.tiler.precision).launch(
                channel, grid, *block, part.size, mixture, target
            )
            channel.stream.synchronize()
            sums[:, piece] = staged[: n_outputs * part.size].reshape(n_outputs, -1)
        return sums.T


def _cut(rows: Side, piece: slice) -> Side:
    indices = rows.indices.after(piece.start)
    return Side(rows.values, rows.offsets, indices, piece.stop - piece.start)
