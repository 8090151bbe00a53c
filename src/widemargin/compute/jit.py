"""The one way in which this package compiles code.

Compiled functions are serial, release the GIL and allocate nothing: callers pass in
every buffer. That keeps reference counting out of the loops and compilation short.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _digest_of_compiled_sources() -> str:
    digest = hashlib.sha256(f"boundscheck={config.BOUNDSCHECK}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"numba" in source or b"compute.jit" in source:
            digest.update(source)
    return digest.hexdigest()


_SOURCE_DIGEST = _digest_of_compiled_sources()


class _CacheFiles(IndexDataCacheFile):
    """Names each file of machine code after its signature.

    Numba numbers them, and two processes that compile at once can pick the same number.
    """

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index({**self._load_index(), key: name})


class _PackageCache(FunctionCache):
    """A disk cache that expires when any compiled source changes.

    Numba's own watches only the defining file, so it would keep an old inlined helper.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, _SOURCE_DIGEST)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own first imports all that it can compile: a sixth of a short process's time.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk must not fail a fit
            super().save_overload(sig, data)


def compiled(function: Function, *, fastmath: frozenset[str] = frozenset()) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    dispatcher = njit(nogil=True, fastmath=set(fastmath), no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        dispatcher._cache = _PackageCache(function)
    return cast(Function, dispatcher)


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, and let sums be reordered so that they vectorise."""
    return compiled(function, fastmath=frozenset({"reassoc", "contract", "nsz"}))


def inlined(function: Function) -> Function:
    """Mark a helper that compiled functions call. It is merged into each of them."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def method(name: str) -> Callable[..., Any]:
    """Return a function that calls the method `name` of its first argument, a NamedTuple.

    This is how compiled code varies its behaviour. Unlike jitclasses and function
    arguments, NamedTuple types reload from the disk cache.
    """

    def call(record: Any, *arguments: Any) -> Any:
        return getattr(record, name)(*arguments)

    @overload(call, strict=False, jit_options={"forceinline": True, **_OPTIONS})
    def _resolve(record: Any, *arguments: Any) -> Any:
        return getattr(record.instance_class, name)

    return call
