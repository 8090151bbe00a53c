"""The flags of LIBSVM's tools. Each is a letter or a word, followed by its values."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNEL_TYPES = ("linear", "polynomial", "rbf", "sigmoid", "precomputed")


@dataclass(frozen=True)
class Value:
    """What a flag takes: a description, and a reader that raises ValueError for anything else."""

    description: str
    read: Callable[[str], Any] = str


# A flag's name among the results, and the values that follow it.
Flag: TypeAlias = tuple[str, *tuple[Value, ...]]


def number(description: str, is_valid: Callable[[float], bool], kind: type = float) -> Value:
    def read(word: str) -> Any:
        value = float(word)
        if not (math.isfinite(value) and kind(value) == value and is_valid(value)):
            raise ValueError
        return kind(value)

    return Value(description, read)


def _choice(names: Sequence[str]) -> Value:
    position = number(f"0 to {len(names) - 1}", lambda value: 0 <= value < len(names), int)
    return Value(position.description, lambda word: names[position.read(word)])


FILE = Value("a file's name")
NUMBER = number("a number", math.isfinite)
SWITCH = number("0 or 1", lambda value: value in (0, 1), bool)
_POSITIVE = number("a positive number", lambda value: value > 0)
_NOT_NEGATIVE = number("a number that is not negative", lambda value: value >= 0)

TRAINING: dict[str, Flag] = {
    "-s": ("svm_type", _choice(SVM_TYPES)),
    "-t": ("kernel_type", _choice(KERNEL_TYPES)),
    "-d": ("degree", number("a whole number from 0", lambda value: 0 <= value < 2**31, int)),
    "-g": ("gamma", _NOT_NEGATIVE),
    "-r": ("coef0", NUMBER),
    "-c": ("C", _POSITIVE),
    "-n": ("nu", number("a number above 0, up to 1", lambda value: 0 < value <= 1)),
    "-p": ("epsilon", _NOT_NEGATIVE),
    "-m": ("cache_size", _POSITIVE),
    "-e": ("tol", _POSITIVE),
    "-h": ("shrinking", SWITCH),
    "-b": ("probability", SWITCH),
    "-w": ("weights", _NOT_NEGATIVE),
    "-v": ("n_folds", number("a whole number from 2", lambda value: value >= 2, int)),
    "-q": ("quiet",),
}


@dataclass(frozen=True)
class Parameters:
    """The settings of svm-train, with its defaults."""

    svm_type: str = "c_svc"
    kernel_type: str = "rbf"
    degree: int = 3
    gamma: float = 0.0  # stands for 1 / the largest index
    coef0: float = 0.0
    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1
    cache_size: float = 100.0
    tol: float = 1e-3
    shrinking: bool = True
    probability: bool = False
    weights: dict[int, float] = field(default_factory=dict)
    n_folds: int = 0
    quiet: bool = False


def parse(
    words: Sequence[str], flags: Mapping[str, Flag], files: str
) -> tuple[dict[str, Any], list[str]]:
    """Return the value of each flag given, and the files. `files` names them, as in "A [B]"."""
    found: dict[str, Any] = {}
    names, rest = [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            names.append(word)
            continue
        label = re.fullmatch(r"-w([+-]?\d+)", word)
        flag = flags.get("-w" if label else word)
        if flag is None or word == "-w":
            known = " ".join(flags).replace("-w", "-wLABEL")
            raise ValueError(f"There is no flag {word}. The flags are {known}; see --help.")
        name, *kinds = flag
        values = [_read(word, kind, next(rest, None)) for kind in kinds]
        if label:  # repeats multiply, as in LIBSVM
            weights = found.setdefault(name, {})
            weights[int(label[1])] = weights.get(int(label[1]), 1.0) * values[0]
        else:
            found[name] = values[0] if len(values) == 1 else tuple(values) or True
    if not len(files.split()) - files.count("[") <= len(names) <= len(files.split()):
        given = " ".join(names) or "none"
        raise ValueError(f"Name the files {files}. You gave {given}; see --help.")
    return found, names


def _read(flag: str, kind: Value, word: str | None) -> Any:
    if word is None:
        raise ValueError(f"{flag} must be followed by {kind.description}.")
    try:
        return kind.read(word)
    except ValueError:
        raise ValueError(f"{flag} takes {kind.description}, not {word!r}.") from None
