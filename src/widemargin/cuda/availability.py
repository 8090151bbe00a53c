"""Whether this process can use a GPU, and if not, why."""

from importlib import import_module
from importlib.util import find_spec

_INSTALL = 'Install the extra from widemargin\'s folder: pip install ".[cuda]".'


def find_obstacle() -> str | None:
    """Return what keeps this process from using a GPU, or None if nothing does."""
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        return f"needs CuPy and numba-cuda, but CuPy cannot be imported ({error}). {_INSTALL}"
    # Without it, `numba.cuda` is an older back end that Numba itself ships.
    if find_spec("numba_cuda") is None:
        return f"needs CuPy and numba-cuda, but numba-cuda is not installed. {_INSTALL}"
    try:
        cupy.cuda.runtime.memGetInfo()  # unlike a count of the devices, this has to reach one
    except RuntimeError as error:
        return (
            f"found no usable NVIDIA GPU ({error}). Check the driver and CUDA_VISIBLE_DEVICES; "
            "a process that was forked after using CUDA cannot use it either."
        )
    return None


def require_gpu() -> None:
    """Raise unless a GPU can be used."""
    if obstacle := find_obstacle():
        raise RuntimeError(f'device="cuda" {obstacle} Or use device="cpu".')
