"""Time and peak memory of one call, and a description of the machine."""

import ctypes
import gc
import platform
import re
import time
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib

_STATUS = Path("/proc/self/status")


def _megabytes(name):
    return int(re.search(rf"{name}:\s+(\d+)", _STATUS.read_text())[1]) / 1024


def release_memory():
    """Hand freed memory back to the system, or reusing it would hide the next peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def measure(function, *arguments):
    """Return the call's seconds, and its peak megabytes above the start (on Linux; else NaN)."""
    gc.collect()
    time.sleep(0.05)  # lets the last library's threads stop spinning
    if _STATUS.exists():
        _STATUS.with_name("clear_refs").write_text("5")  # resets the high-water mark
        before = _megabytes("VmRSS")
    start = time.perf_counter()
    function(*arguments)
    seconds = time.perf_counter() - start
    return seconds, _megabytes("VmHWM") - before if _STATUS.exists() else float("nan")


def best_time(call, seconds=0.02):
    """Return the least time of a call that is repeated for some seconds, and thrice if short."""
    times = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 5 * seconds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def describe_machine():
    processor, info = platform.processor(), Path("/proc/cpuinfo")
    if info.exists() and (name := re.search(r"model name\s*: (.*)", info.read_text())):
        processor = name[1]
    versions = []
    for name in ("widemargin", "numba", "scikit-learn", "scikit-learn-intelex", "libsvm-official"):
        try:
            versions.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            continue
    note = "" if "Intel" in processor else " (intelex is tuned for Intel's processors)"
    return f"{processor}, {joblib.cpu_count()} cores{note}. {', '.join(versions)}."
