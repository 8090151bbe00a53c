"""Compiles Python functions for the GPU with numba-cuda, and launches them with CuPy.

A launch through numba-cuda's own dispatcher costs more than most of these programs take.
"""

import threading
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import Any, TypeVar, cast

import cupy
import numpy as np
from cuda.core import Program as Assembler
from cuda.core import ProgramOptions
from numba import cuda, typeof, types

from widemargin.compute.jit import remembered
from widemargin.cuda.channel import Channel, Pointer

Factory = TypeVar("Factory", bound=Callable[..., "Program"])

_compiling = threading.Lock()
_ENTRY = "widemargin"


def _load_array_support() -> None:
    """numba-cuda 0.30 looks up `np.row_stack` as it loads this part, and NumPy 2.5 has none."""
    is_missing = not hasattr(np, "row_stack")
    if is_missing:
        vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
    try:
        import_module("numba.cuda.np.arrayobj")
    finally:
        if is_missing:
            del vars(np)["row_stack"]


def _type_of(argument: Any) -> Any:
    if isinstance(argument, Pointer):
        return types.CPointer(typeof(argument.dtype.type(0)))
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([_type_of(each) for each in argument], type(argument))
    return typeof(argument)


def _flatten(arguments: tuple[Any, ...], values: list[Any]) -> list[Any]:
    """List the arguments as Numba passes them: each field of a tuple on its own."""
    for argument in arguments:
        if type(argument) is Pointer:
            values.append(argument.address)
        elif isinstance(argument, tuple):
            _flatten(argument, values)
        else:
            values.append(argument)
    return values


def assemble(
    function: Callable[..., None], signature: tuple[Any, ...], bounds: tuple[int, int], chip: str
) -> bytes:
    """Return machine code for a compute capability such as "90"."""
    _load_array_support()
    ptx, _ = cuda.compile(
        function,
        signature,
        device=False,
        abi="numba",
        cc=divmod(int(chip), 10),
        launch_bounds=bounds,
    )
    mangled = ptx.split(".entry ", 1)[1].split("(", 1)[0]
    # The driver could do this step, but it refuses PTX from a toolkit that is newer than itself.
    assembler = Assembler(ptx.replace(mangled, _ENTRY), "ptx", ProgramOptions(arch=f"sm_{chip}"))
    return bytes(assembler.compile("cubin").code)


def once(factory: Factory) -> Factory:
    """Make each program only once. Unlike `cache` itself, this keeps the signature."""
    return cast(Factory, cache(factory))


class Program:
    """A GPU function, compiled at its first launch. Later arguments must have the same types.

    `variant` tells apart the functions that one closure makes. `n_resident` is how many
    blocks of `n_threads` must fit on one multiprocessor, which limits their registers.
    """

    def __init__(
        self, function: Callable[..., None], n_threads: int, n_resident: int = 1, variant: str = ""
    ) -> None:
        self._function, self._bounds, self._variant = function, (n_threads, n_resident), variant
        self._loaded: dict[int, Any] = {}

    def launch(
        self, channel: Channel, grid: tuple[int, ...], *arguments: Any, n_threads: int = 0
    ) -> None:
        entry = self._loaded.get(channel.device.id) or self._load(channel.device, arguments)
        block = (n_threads or self._bounds[0],)
        entry(grid, block, tuple(_flatten(arguments, [])), stream=channel.stream)

    def _load(self, device: Any, arguments: tuple[Any, ...]) -> Any:
        with _compiling:
            if device.id not in self._loaded:
                signature, chip = tuple(map(_type_of, arguments)), device.compute_capability
                tools = version("numba-cuda"), cupy.cuda.runtime.runtimeGetVersion()
                key = f"{self._variant} {signature} {chip} {tools}"
                build = partial(assemble, self._function, signature, self._bounds, chip)
                module = cupy.cuda.Module()
                module.load(remembered(self._function, key, build))
                self._loaded[device.id] = module.get_function(_ENTRY)
            return self._loaded[device.id]
