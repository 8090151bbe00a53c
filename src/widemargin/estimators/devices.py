"""From an estimator's `device` parameter to where its kernel values are computed."""

from typing import Any

from scipy import sparse

from widemargin.arrays import Indices, Samples
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.cuda.availability import find_obstacle, require_gpu
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KERNEL_NAMES, KernelFunction
from widemargin.kernels.seam import Expansion, Kernel
from widemargin.kernels.tiled import TiledKernel


def on_host(values: Any) -> Any:
    """Return a CuPy array or sparse matrix as NumPy's or SciPy's, and anything else as it is."""
    return values.get() if type(values).__module__.startswith("cupy") else values


def wants_gpu(model: Any) -> bool:
    return getattr(model, "device", "cpu") == "cuda"


def check_device(model: Any) -> None:
    """Raise unless the model can be fitted where it asks to be."""
    if not wants_gpu(model):
        return
    if callable(model.kernel) or model.kernel == "precomputed":
        raise ValueError(
            f'device="cuda" computes the kernels {", ".join(KERNEL_NAMES)}. The values of a '
            'precomputed or callable kernel are read on the CPU: use device="cpu".'
        )
    require_gpu()


def _is_for_gpu(model: Any, function: KernelFunction) -> bool:
    """The CPU solves the linear kernel without kernel values, which leaves a GPU nothing to do."""
    return wants_gpu(model) and function.name != "linear"


def named_kernel(
    model: Any, function: KernelFunction, X: Samples, samples: Indices, workers: Workers
) -> Kernel:
    """Return the kernel matrix of X[samples], on the model's device."""
    if not _is_for_gpu(model, function):
        return TiledKernel(function, as_rows(X), samples, workers)
    from widemargin.cuda.kernel import CudaKernel

    return CudaKernel(function, as_rows(X), samples, workers)


def named_expansion(
    model: Any, function: KernelFunction, weights: sparse.csr_array, workers: Workers
) -> Expansion:
    """Return the sums over a model's support vectors. Without a GPU, the CPU computes them."""
    if not _is_for_gpu(model, function) or find_obstacle():
        return TiledExpansion(function, model.support_vectors_, weights, workers)
    from widemargin.cuda.expansion import CudaExpansion

    return CudaExpansion(function, model.support_vectors_, weights, workers)
