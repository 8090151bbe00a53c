"""The scores that the solver's optima give to held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Indices, Matrix, Precision, Vector
from widemargin.compute.threads import Workers
from widemargin.kernels.products import TiledRows
from widemargin.kernels.seam import Kernel
from widemargin.kernels.tiled import TiledKernel

# Float32 will do if the tolerance is this many times its typical error.
_CLEAR_OF_NOISE = 10


class Model(NamedTuple):
    """f(x) = K(x, support) @ coefficients + intercept."""

    support: Indices
    coefficients: Vector
    intercept: float


def evaluate(
    models: Sequence[Model], kernel: Kernel, rows: Indices, tol: float, workers: Workers
) -> Matrix:
    """Return each model's scores on some rows of the kernel."""
    supports, coefficients, intercepts = zip(*models, strict=True)
    owners = np.repeat(np.arange(len(models)), [len(each) for each in supports])
    columns, values = np.concatenate(supports), np.concatenate(coefficients)
    with np.errstate(over="ignore"):
        squares = np.bincount(owners, np.square(kernel.noise(np.float32)[columns] * values), 1)
    is_clear = _CLEAR_OF_NOISE * np.sqrt(squares.max()) < tol
    precision: Precision = np.float32 if is_clear and len(columns) else np.float64

    if len(models) > 1 and isinstance(kernel, TiledKernel) and kernel.function.name != "linear":
        # Problems share support vectors, whose kernel values are then computed only once.
        shared, positions = np.unique(columns, return_inverse=True)
        weights = sparse.csr_array((values, (positions, owners)), (len(shared), len(models)))
        tiler = kernel.tilers[precision]
        chunks = tiler.pack_columns(kernel.X, kernel.rows[shared], weights)
        sums = TiledRows(tiler, kernel.X, kernel.rows[rows], workers).multiply(chunks, len(models))
    else:
        bound = kernel.bind(rows, precision, workers)
        sums = np.array([bound.accumulate(each.support, each.coefficients) for each in models])
    return np.asarray(sums + np.array(intercepts)[:, np.newaxis])
