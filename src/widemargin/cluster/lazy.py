"""Prediction on a Dask collection: lazily, one partition at a time."""

import copy
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np
from scipy import sparse

from widemargin.arrays import Array
from widemargin.cluster.collections import Method, is_dask
from widemargin.compute.tasks import one_thread


def lazy_on_dask(method: Method) -> Method:
    """Make a method that answers row by row return a Dask array, if it is given a collection."""

    @wraps(method)
    def wrapper(self: Any, X: Any) -> Any:
        return _by_partition(self, method.__name__, X) if is_dask(X) else method(self, X)

    return cast(Method, wrapper)


def _by_partition(model: Any, name: str, X: Any) -> Any:
    from dask import delayed

    nothing = _answer_to_nothing(getattr(model, name), X)
    # A later fit replaces the model's attributes, and must not change these answers.
    arguments = delayed(copy.copy(model), traverse=False), name, nothing.shape, nothing.dtype
    if not hasattr(X, "chunks"):
        return X.map_partitions(_answer, *arguments, meta=nothing)
    X = X.rechunk({1: -1})
    chunks = X.chunks[:1] + tuple((size,) for size in nothing.shape[1:])
    dropped = [1] if nothing.ndim == 1 else []
    return X.map_blocks(
        _answer, *arguments, chunks=chunks, drop_axis=dropped, dtype=nothing.dtype, meta=nothing
    )


def _answer_to_nothing(method: Callable[[Any], Any], X: Any) -> Array:
    """Learn the answer's type and width from a made-up row. Wrong columns are refused here."""
    if hasattr(X, "chunks"):
        row = np.zeros((1, *X.shape[1:]), X.dtype)
    else:
        row = X._meta_nonempty.iloc[:1]
    with warnings.catch_warnings(action="ignore"):
        return _dense(method(row))[:0]


def _answer(partition: Any, model: Any, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
    if not partition.shape[0]:
        return np.empty(shape, dtype)
    with one_thread():  # Dask already runs a partition on each core
        return _dense(getattr(model, name)(partition))


def _dense(answer: Any) -> Array:
    return np.asarray(answer.toarray() if sparse.issparse(answer) else answer)
