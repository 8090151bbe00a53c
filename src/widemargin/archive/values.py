"""A model as a tree of JSON values and a list of arrays, and back.

None, booleans, finite numbers, strings and lists stand for themselves. Anything else is an
object whose "type" says what it is.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from widemargin.archive.allowed import HOMES, UNSAVED_PREFIXES, class_named, is_allowed
from widemargin.arrays import Array

ARRAY_KINDS = "biufU"
_SPARSE = {kind.__name__: kind for kind in (sparse.csr_array, sparse.csr_matrix)}
_SPARSE_PARTS = "data", "indices", "indptr"


class Encoder:
    """Collects the arrays of the values that it encodes."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._parameters: dict[type, list[str]] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value, for an error."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) is list:
            return [self.encode(item, where) for item in value]
        if type(value) in (tuple, range):
            return {"type": "tuple", "items": self.encode(list(value), where)}
        if type(value) in (dict, Bunch):
            items = self.encode(list(map(list, value.items())), where)
            return {"type": "dict" if type(value) is dict else "bunch", "items": items}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if hasattr(value, "to_numpy"):  # a parameter taken from a data frame, such as landmarks
            return self._array(np.asarray(value), where)
        if sparse.issparse(value):
            kind = "csr_matrix" if sparse.isspmatrix(value) else "csr_array"
            parts = {
                name: self._array(getattr(value.tocsr(), name), where) for name in _SPARSE_PARTS
            }
            return {"type": kind, "shape": self.encode(list(value.shape), where), **parts}
        if isinstance(value, np.random.RandomState):
            return {"type": "random_state", "state": self.encode(value.get_state(), where)}
        if is_allowed(type(value)):
            return self._object(value, where)
        raise TypeError(
            f"{where} cannot be saved: a model file holds only data, and not a "
            f"{type(value).__name__}. If predictions do not need it, set it to None first. "
            "Otherwise use pickle, which runs code as it loads."
        )

    def _array(self, array: Array, where: str) -> dict[str, Any]:
        if isinstance(array, np.ma.MaskedArray):
            data, mask = (
                self._array(part, where) for part in (array.data, np.ma.getmaskarray(array))
            )
            return {"type": "masked_array", "data": data, "mask": mask}
        shape = list(array.shape)
        if array.dtype.kind not in ARRAY_KINDS:
            items = self.encode(list(array.astype(object).flat), where)
            return {"type": "object_array", "shape": shape, "items": items}
        self.arrays.append(array)
        return {"type": "array", "number": len(self.arrays) - 1, "shape": shape}

    def _object(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        if kind not in self._parameters:
            self._parameters[kind] = list(inspect.signature(kind).parameters)
        parameters = {name: getattr(value, name) for name in self._parameters[kind]}
        is_ours = kind.__module__.startswith("widemargin.")
        attributes = {
            name: each
            for name, each in sorted(getattr(value, "__dict__", {}).items())
            if name not in parameters
            and (name.endswith("_") or name.startswith("_"))
            and not name.startswith(UNSAVED_PREFIXES if is_ours else "_")
        }
        result: dict[str, Any] = {"type": kind.__name__}
        for title, values in ("parameters", parameters), ("attributes", attributes):
            result[title] = {n: self.encode(each, f"{where}.{n}") for n, each in values.items()}
        return result


def decode(node: Any, read_array: Callable[[int, tuple[int, ...]], Array]) -> Any:
    """Rebuild a value. A tree that is not as `Encoder` makes them raises any built-in error."""

    def walk(node: Any) -> Any:
        if isinstance(node, list):
            return [walk(item) for item in node]
        if not isinstance(node, dict):
            return node
        match kind := node["type"]:
            case "float":
                return float(node["value"])
            case "tuple":
                return tuple(walk(node["items"]))
            case "dict":
                return dict(walk(node["items"]))
            case "bunch":
                return Bunch(**dict(walk(node["items"])))
            case "array":
                return read_array(node["number"], tuple(node["shape"]))
            case "object_array":
                return np.fromiter(walk(node["items"]), object).reshape(node["shape"])
            case "masked_array":
                return np.ma.MaskedArray(walk(node["data"]), walk(node["mask"]))
            case "csr_array" | "csr_matrix":
                parts = tuple(walk(node[name]) for name in _SPARSE_PARTS)
                matrix = _SPARSE[kind](parts, shape=tuple(node["shape"]))
                matrix.check_format(full_check=True)  # compiled code trusts the indices
                matrix.sum_duplicates()
                return matrix
            case "random_state":
                generator = np.random.RandomState()
                name, key, position, *rest = walk(node["state"])
                generator.set_state((name, key, position % (len(key) + 1), *rest))
                return generator
        if kind not in HOMES:
            raise UnknownTypeError(kind)
        # Through the constructor, so that a parameter added since then gets its default.
        built = class_named(kind)(**{n: walk(each) for n, each in node["parameters"].items()})
        for name, each in node["attributes"].items():
            if hasattr(type(built), name) or name.startswith("__"):
                raise ValueError(f"{kind} has no fitted attribute {name!r}")
            vars(built)[name] = walk(each)
        return built

    return walk(node)


class UnknownTypeError(Exception):
    """The file names a class that is not allowed."""
