"""Holds BLAS to one thread while ours are at work.

Its idle threads spin and take our cores, and its sums depend on how many there are.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so the last fit to end lifts it.
_lock, _n_holders = threading.Lock(), 0
_limit: Any = None


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _hand_back() -> None:
    """threadpoolctl ignores other threads until the one that last set a limit leaves a block."""
    with _libraries().limit():
        pass


@contextmanager
def serial_blas() -> Iterator[None]:
    global _limit, _n_holders
    with _lock:
        if not _n_holders:
            _limit = _libraries().limit(limits=1)
            _hand_back()
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.restore_original_limits()
                _hand_back()
