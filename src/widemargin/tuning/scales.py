"""The units in which gamma, C and epsilon are of the order of one."""

import math

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, manhattan_distances
from sklearn.utils.extmath import row_norms

from widemargin.arrays import Samples, Vector
from widemargin.compute.threads import Workers
from widemargin.kernels.seam import Kernel

SAMPLE_ROWS = 128  # enough for a median that is then rounded to a power of two
_EXTREME = 1e250  # leaves a ladder room within float64


def _typical(sizes: Vector) -> float:
    """Return the median of the sizes that are not zero, or one if that is of no use."""
    sizes = sizes[sizes > 0]
    median = float(np.median(sizes)) if len(sizes) else 1.0
    return median if 1 / _EXTREME < median < _EXTREME else 1.0


def gamma_unit(kernel_name: str, sample: Samples) -> float:
    """Return the gamma at which the kernel's argument is typically one."""
    sample = sample.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if kernel_name not in ("rbf", "laplacian"):
            return 1 / _typical(row_norms(sample, squared=True))
        if not sparse.issparse(sample):
            sample -= np.median(sample, axis=0)  # or a large offset would drown the distances
        if kernel_name == "rbf":
            return 1 / _typical(euclidean_distances(sample, squared=True))
        return 1 / _typical(manhattan_distances(sample))


def kernel_spread(kernel: Kernel) -> float:
    """Return half the typical squared distance between rows, in the kernel's feature space.

    Multiplying a kernel by a number is the same as multiplying C by it.
    """
    size = kernel.n_rows
    block = kernel.block(np.arange(size), np.float64, Workers())[:size, :size]
    with np.errstate(over="ignore", invalid="ignore"):
        return _typical(np.abs(np.add.outer(block.diagonal(), block.diagonal()) / 2 - block))


def target_spread(targets: Vector, weights: Vector) -> float:
    """Return the mean distance of the targets from their mean."""
    centre = np.average(targets, weights=weights)
    spread = float(np.average(np.abs(targets - centre), weights=weights))
    return spread if np.ptp(targets) and math.isfinite(spread) else 1.0
