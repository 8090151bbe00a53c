"""Cuts X, y and the weights at the same rows."""

import math
from typing import Any

import numpy as np

from widemargin.cluster.collections import is_dask


def aligned_pieces(X: Any, *columns: Any) -> list[tuple[Any, ...]]:
    """Return, for each partition of X, delayed objects for it and for each column or None."""
    if hasattr(X, "chunks"):
        if X.ndim != 2:
            raise ValueError(f"Expected a 2D Dask array, got {X.ndim}D. Try X.reshape(-1, 1).")
        X = X.rechunk({1: -1})
    pieces = _pieces(X)
    cut = [[None] * len(pieces) if each is None else _cut_like(X, each) for each in columns]
    return list(zip(pieces, *cut, strict=True))


def _pieces(collection: Any) -> list[Any]:
    pieces = collection.to_delayed()
    return list(pieces.ravel() if hasattr(collection, "chunks") else pieces)


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    lengths: Any = collection.chunks[0] if hasattr(collection, "chunks") else (math.nan,)
    return None if math.isnan(sum(lengths)) else tuple(lengths)


def _lengths(collection: Any) -> tuple[int, ...]:
    import dask

    counts = [dask.delayed(len)(piece) for piece in _pieces(collection)]
    return _known_lengths(collection) or tuple(dask.compute(*counts))


def _cut_like(X: Any, column: Any) -> list[Any]:
    import dask.array

    if is_dask(column):
        known = _known_lengths(X), _known_lengths(column)
        pieces = _pieces(column)
        # Columns of one frame are cut alike. Counting their rows would read the data twice.
        if len(pieces) == X.npartitions and (known[0] == known[1] or known == (None, None)):
            return pieces
        if not hasattr(column, "chunks"):
            column = column.to_dask_array(lengths=True)
        column = column if _known_lengths(column) else column.copy().compute_chunk_sizes()
    else:
        column = dask.array.from_array(np.asarray(column), chunks=-1, name=False)
    lengths = _lengths(X)
    if column.shape[0] != sum(lengths):
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"[{sum(lengths)}, {column.shape[0]}]"
        )
    ends = np.cumsum(lengths)
    return [
        _pieces(column[end - length : end].rechunk(-1))[0]
        for end, length in zip(ends, lengths, strict=True)
    ]
