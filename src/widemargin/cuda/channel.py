"""Memory on the GPU, and each thread's queue of work for it."""

import threading
from typing import Any, NamedTuple, Self

import cupy
import numpy as np

from widemargin.arrays import Array

_this_thread = threading.local()


class Pointer(NamedTuple):
    """Values that GPU code can reach. They last as long as `owner`."""

    address: int
    dtype: "np.dtype[Any]"
    owner: Any

    def after(self, count: int) -> "Pointer":
        return Pointer(self.address + count * self.dtype.itemsize, self.dtype, self.owner)


def current_device() -> int:
    """Return the GPU that CuPy has been told to use in this thread."""
    return int(cupy.cuda.runtime.getDevice())


class Channel:
    """A `with` block that queues work on this thread's stream, and ends by waiting for it.

    Its memory is held until then, so none is reused while the GPU may still be at it.
    """

    def __init__(self, device: int) -> None:
        self.device = cupy.cuda.Device(device)
        self._held: list[Any] = []

    def __enter__(self) -> Self:
        self.device.__enter__()
        streams = vars(_this_thread).setdefault("streams", {})
        if self.device.id not in streams:
            streams[self.device.id] = cupy.cuda.Stream(non_blocking=True)
        self.stream = streams[self.device.id].__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            self.stream.synchronize()
        finally:
            self.stream.__exit__(*failure)
            self.device.__exit__(*failure)

    def allocate(self, size: int, dtype: Any) -> Pointer:
        """Return memory on the GPU, from CuPy's pool."""
        dtype = np.dtype(dtype)
        try:
            memory = cupy.cuda.alloc(size * dtype.itemsize)
        except MemoryError as error:
            free, total = self.device.mem_info
            raise MemoryError(
                f'device="cuda" ran out of GPU memory: it needs another '
                f"{size * dtype.itemsize / 2**20:,.0f} MB, and {free / 2**20:,.0f} of "
                f"{total / 2**20:,.0f} MB are free ({error}) The GPU holds 12 bytes for each "
                'value of X, zeros included. Use fewer rows or features, or device="cpu".'
            ) from None
        self._held.append(memory)
        return Pointer(memory.ptr, dtype, memory)

    def shared(self, size: int, dtype: Any) -> tuple[Array, Pointer]:
        """Return an array in pinned host memory, which GPU code can read or write in one pass."""
        dtype = np.dtype(dtype)
        memory = cupy.cuda.alloc_pinned_memory(max(size, 1) * dtype.itemsize)
        self._held.append(memory)
        return np.frombuffer(memory, dtype, size), Pointer(memory.ptr, dtype, memory)

    def copy(self, source: Pointer, target: Pointer, size: int) -> None:
        """Queue a copy between any two kinds of memory."""
        runtime, n_bytes = cupy.cuda.runtime, size * source.dtype.itemsize
        runtime.memcpyAsync(
            target.address, source.address, n_bytes, runtime.memcpyDefault, self.stream.ptr
        )

    def send(self, values: Array, target: Pointer | None = None) -> Pointer:
        """Queue a copy of a vector to the GPU, into new memory unless a target is given."""
        staged, source = self.shared(len(values), values.dtype)
        staged[:] = values
        target = target or self.allocate(len(values), values.dtype)
        self.copy(source, target, len(values))
        return target
