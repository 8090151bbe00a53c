"""From an estimator's `kernel` parameter to the objects behind the seam."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import _num_samples

from widemargin.arrays import Indices, Samples
from widemargin.compute.rows import as_rows, variance
from widemargin.compute.threads import Workers, count_threads
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KERNEL_NAMES, KernelFunction
from widemargin.kernels.linear import LinearExpansion
from widemargin.kernels.seam import Expansion, Kernel
from widemargin.kernels.stored import (
    CallableSource,
    MatrixSource,
    StoredExpansion,
    StoredKernel,
    call_kernel,
    take,
)
from widemargin.kernels.tile import TILE_COLUMNS
from widemargin.kernels.tiled import TiledKernel
from widemargin.training.distinct import DistinctRows

# Up to this many training samples, a callable is given all of them at prediction, as in
# scikit-learn. Beyond it, the model keeps and compares with only the support vectors.
_FEW_SAMPLES = 256


def is_named(kernel: Any) -> bool:
    """Whether we compute the kernel's values, rather than the user."""
    return isinstance(kernel, str) and kernel in KERNEL_NAMES


def resolve_gamma(
    model: Any, X: Samples, distinct: DistinctRows, workers: Workers | None = None
) -> float:
    """Return gamma as a number. "scale" counts a row of weight k as k rows."""
    if not is_named(model.kernel):
        return 0.0
    if not isinstance(model.gamma, str):
        return float(model.gamma)
    if model.gamma == "auto" or model.kernel == "linear":
        return float(1 / X.shape[1])
    spread = variance(as_rows(X), distinct.samples, distinct.weights, workers)
    if not math.isfinite(spread):
        raise KernelOverflowError
    return float(1 / (X.shape[1] * spread)) if spread else 1.0


def kernel_function(model: Any) -> KernelFunction | None:
    """Return the named kernel of a model whose gamma is resolved."""
    if not is_named(model.kernel):
        return None
    return KernelFunction(model.kernel, model._gamma, int(model.degree), float(model.coef0))


def training_kernel(
    model: Any, X: Samples, samples: Indices, workers: Workers | None = None
) -> Kernel:
    """Return the kernel matrix of X[samples]."""
    if function := kernel_function(model):
        return TiledKernel(function, as_rows(X), samples, workers)
    if not callable(model.kernel):
        return StoredKernel.probing(MatrixSource(X), samples)
    if 8 * _num_samples(X) ** 2 <= model.cache_size * 2**20:
        return StoredKernel.probing(MatrixSource(call_kernel(model.kernel, X, X)), samples)
    return StoredKernel.probing(CallableSource(model.kernel, X), samples)


def reference_samples(X: Samples, support: Indices) -> tuple[Samples, Indices]:
    """Return the samples that a callable compares new ones with, and which are support."""
    if _num_samples(X) <= _FEW_SAMPLES or not len(support):
        return take(X, np.arange(min(_num_samples(X), _FEW_SAMPLES))), support
    return take(X, support), np.arange(len(support))


def expansion(model: Any, weights: sparse.csr_array) -> Expansion:
    """Return a fitted model's scores, less the intercepts, as a function of new samples."""
    function = kernel_function(model)
    n_vectors = weights.shape[0]
    # Up to one tile's width of support vectors costs no more than their sum would.
    if function and (not n_vectors or (function.name == "linear" and n_vectors > TILE_COLUMNS)):
        return LinearExpansion(model.support_vectors_, weights)
    if function:
        workers = Workers(count_threads(model.n_jobs))
        return TiledExpansion(function, model.support_vectors_, weights, workers)
    if not callable(model.kernel):
        return StoredExpansion(np.asarray, model.support_, weights)
    samples, columns = model._references
    return StoredExpansion(partial(call_kernel, model.kernel, right=samples), columns, weights)
