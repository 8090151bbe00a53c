"""The named kernels on a GPU, behind the seam."""

import math

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Precision, Vector
from widemargin.compute.rows import Rows
from widemargin.compute.simd import round_up
from widemargin.compute.threads import Workers
from widemargin.cuda import smo
from widemargin.cuda.channel import Channel, current_device
from widemargin.cuda.matrix import DeviceMatrix, Stored, require_room
from widemargin.cuda.tile import Side
from widemargin.dual.selection import Variables
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import choose_layout
from widemargin.kernels.named import NamedKernel
from widemargin.kernels.seam import BoundRows, Kernel, RemoteKernel

_WARP = 32
# About how many times less a kernel value costs the GPU than it costs one core.
_SPEEDUP = 100


class CudaKernel(NamedKernel, RemoteKernel):
    """The kernel matrix of X[rows], with a copy of X on the GPU in each precision."""

    first_working_set = 1024
    # SMO occupies one multiprocessor, so problems overlap well until they queue for the GIL.
    most_abreast = 4

    def __init__(self, function: KernelFunction, X: Rows, rows: Indices, workers: Workers) -> None:
        n_samples = X.n_rows
        everything, device = np.arange(n_samples), current_device()
        require_room(n_samples, X.n_features, device)  # before any pass over the values
        layout = choose_layout(X, rows, function, all_dense=True)
        super().__init__(function, layout, X, rows, workers)
        self.entry_cost /= _SPEEDUP
        self.matrices = {
            precision: DeviceMatrix(tiler, n_samples, device)
            for precision, tiler in self.tilers.items()
        }
        for matrix in self.matrices.values():
            matrix.load(X, everything, workers)

    def cached(self, n_bytes: float) -> Kernel:
        return self

    def block(self, rows: Indices, precision: Precision, workers: Workers) -> Array:
        return self.remote_block(rows, precision).to_host()

    def remote_block(self, rows: Indices, precision: Precision) -> "CudaBlock":
        return CudaBlock(self.matrices[precision], self.rows[rows])

    def bind(
        self, rows: Indices, precision: Precision, workers: Workers, *, keep_bytes: float = 0
    ) -> BoundRows:
        return _CudaRows(self.matrices[precision], self.rows, rows, workers)


class _CudaRows:
    def __init__(
        self, matrix: DeviceMatrix, places: Indices, rows: Indices, workers: Workers
    ) -> None:
        self._matrix, self._places, self._rows, self._workers = matrix, places, rows, workers
        self._side: Side | None = None

    def accumulate(self, columns: Indices, weights: Vector) -> Vector:
        matrix = self._matrix
        if not (len(self._rows) and len(columns)):
            return np.zeros(len(self._rows))
        with Channel(matrix.device) as channel:
            self._side = self._side or matrix.select(channel, self._places[self._rows])
            chosen = matrix.select(channel, self._places[columns])
            sent = channel.send(weights.astype(np.float64, copy=False))
            return matrix.multiply(channel, self._side, chosen, sent, self._workers)


class CudaBlock:
    """A working set's kernel values, which are computed on the GPU and stay there."""

    def __init__(self, matrix: DeviceMatrix, rows: Indices) -> None:
        self.dtype = np.dtype(matrix.tiler.precision)
        self._matrix, self._rows = matrix, rows
        self._stored: Stored | None = None

    def _values(self, channel: Channel) -> Stored:
        """Compute the values on first use, which saves one wait for the GPU."""
        if self._stored is None:
            matrix, size = self._matrix, len(self._rows)
            rows, block = matrix.select(channel, self._rows), matrix.reserve(channel, size, size)
            matrix.write(channel, rows, rows, block)
            self._stored = block
        return self._stored

    def to_host(self) -> Array:
        size = len(self._rows)
        with Channel(self._matrix.device) as channel:
            values, stride = self._values(channel)
            block, target = channel.shared(size * stride, self.dtype)
            channel.copy(values, target, len(block))
        return block.reshape(size, stride)[:, :size]

    def run_smo(
        self, variables: Variables, extremes: Matrix, gap: float, goal: float, max_steps: int
    ) -> int:
        coefficients, scores, lower, upper, edges = variables
        size = len(scores)
        if size > smo.MOST_VARIABLES:
            raise ValueError(f"SMO on the GPU takes at most {smo.MOST_VARIABLES} variables.")
        levels = [lowest if lowest < math.inf else highest for highest, lowest in extremes.tolist()]
        with Channel(self._matrix.device) as channel:
            block = self._values(channel)
            state, shared = channel.shared(3 * size, np.float64)
            np.concatenate([coefficients, scores, lower + upper], out=state)
            remote = channel.allocate(len(state), np.float64)
            channel.copy(shared, remote, len(state))
            smo.smo_program(self._matrix.tiler.precision, smo.OWN_VARIABLES).launch(
                channel,
                (1,),
                *(*block, remote, size, int(edges[1]), (levels[0], levels[-1])),
                *(float(gap), float(goal), int(max_steps)),
                n_threads=round_up(math.ceil(size / smo.OWN_VARIABLES), _WARP),
            )
            channel.copy(remote, shared, 2 * size + 1)
        coefficients[:], scores[:] = state[:size], state[size : 2 * size]
        return int(state[2 * size])
