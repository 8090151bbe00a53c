"""Dask arrays and data frames: how they are told from other input, and gathered if small."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

# An exact fit of a million rows takes minutes to hours, and the time grows as their square.
MOST_GATHERED_ROWS, MOST_GATHERED_VALUES = 2_000_000, 2**28


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def gathered(value: Any) -> Any:
    """Return a collection's contents, and anything else as it is."""
    return value.compute() if is_dask(value) else value


def gathers_dask(fit: Method) -> Method:
    """Let a `fit` that needs all the rows in one place take collections that are small enough."""

    @wraps(fit)
    def wrapper(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if is_dask(X):
            _check_size(X, type(self).__name__)
        options = {name: gathered(each) for name, each in options.items()}
        return fit(self, gathered(X), *map(gathered, arguments), **options)

    return cast(Method, wrapper)


def _check_size(X: Any, name: str) -> None:
    n_rows = gathered(X.shape[0])
    if n_rows != n_rows:  # an array whose chunks are of unknown size
        n_rows = X.copy().compute_chunk_sizes().shape[0]
    n_columns = X.shape[1] if X.ndim > 1 else 1
    if n_rows > MOST_GATHERED_ROWS or n_rows * n_columns > MOST_GATHERED_VALUES:
        raise ValueError(
            f"{name} needs every row on one machine, and this Dask collection is too large to "
            f"gather: {n_rows:,} rows of {n_columns:,} columns, where the limits are "
            f"{MOST_GATHERED_ROWS:,} rows and {MOST_GATHERED_VALUES:,} values. Use LandmarkSVC or "
            "LandmarkSVR, which leave the rows on the workers. Or pass X.compute()."
        )
