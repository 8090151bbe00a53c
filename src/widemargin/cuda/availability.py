"""Whether this process can use a GPU, and if not, why."""

from importlib import import_module

from widemargin.extras import needs_extra


def require_gpu() -> None:
    """Raise unless a GPU can be used."""
    with needs_extra("cuda", 'cupy-cuda13x "numba-cuda[cu13]"'):
        cupy = import_module("cupy")
        import_module("numba_cuda")  # without it, `numba.cuda` is Numba's own, older back end
    try:
        cupy.cuda.runtime.memGetInfo()  # unlike a count of the devices, this has to reach one
    except RuntimeError as error:
        raise RuntimeError(
            f'device="cuda" found no usable NVIDIA GPU ({error}). Check the driver and '
            "CUDA_VISIBLE_DEVICES; a process that was forked after using CUDA cannot use it "
            'either. Or use device="cpu".'
        ) from None


def find_obstacle() -> str | None:
    """Return what keeps this process from using a GPU, or None if nothing does."""
    try:
        require_gpu()
    except (ImportError, RuntimeError) as error:
        return str(error)
    return None
