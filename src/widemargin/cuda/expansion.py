"""Prediction on a GPU. The choice of precision, and its error bound, are the CPU's."""

import numpy as np
from scipy import sparse

from widemargin.arrays import Matrix, Precision, Samples
from widemargin.compute.rows import Rows, as_rows
from widemargin.compute.threads import Workers, split
from widemargin.cuda.channel import Channel
from widemargin.cuda.kernel import CudaKernel
from widemargin.cuda.matrix import DeviceMatrix
from widemargin.cuda.tile import Mixture
from widemargin.kernels.expansion import KernelExpansion
from widemargin.kernels.functions import KernelFunction

_VALUES_AT_ONCE = 2**25  # of the samples, on the GPU


class CudaExpansion(KernelExpansion):
    """Weighted sums over support vectors that stay on the GPU."""

    def __init__(
        self,
        function: KernelFunction,
        vectors: Samples,
        weights: sparse.csr_array,
        workers: Workers,
    ) -> None:
        kernel = CudaKernel(function, as_rows(vectors), np.arange(vectors.shape[0]), workers)
        super().__init__(kernel, weights)
        self._matrices, by_output = kernel.matrices, weights.tocsc()
        with Channel(kernel.matrices[np.float64].device) as channel:
            self._vectors = {
                precision: matrix.select(channel, kernel.rows)
                for precision, matrix in kernel.matrices.items()
            }
            if weights.shape[1] == 1:
                self._column = channel.send(weights.toarray()[:, 0].astype(np.float64))
            else:
                self._mixture = Mixture(
                    channel.send(by_output.indptr.astype(np.intp)),
                    channel.send(by_output.indices.astype(np.intp)),
                    channel.send(by_output.data.astype(np.float64)),
                )

    def _multiply(self, X: Rows, n_samples: int, precision: Precision, workers: Workers) -> Matrix:
        known, vectors = self._matrices[precision], self._vectors[precision]
        n_outputs = self._weights.shape[1]
        sums = np.empty((n_samples, n_outputs), order="F")
        for piece in split(n_samples, 1, at_most=1 + _VALUES_AT_ONCE // known.width):
            rows = np.arange(piece.start, piece.stop)
            new = DeviceMatrix(known.tiler, len(rows), known.device)
            new.load(X, rows, workers)
            with Channel(new.device) as channel:
                samples = new.select(channel, rows - piece.start)
                if n_outputs == 1:
                    part = new.multiply(channel, samples, vectors, self._column, workers)[:, None]
                else:
                    part = new.mix(channel, samples, vectors, self._mixture, n_outputs)
            sums[piece] = part
        return sums
