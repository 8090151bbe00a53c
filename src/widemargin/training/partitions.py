"""Training rows as partitions, which may lie on other machines. Only sums over them are seen."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from widemargin.arrays import Array, Samples, Vector
from widemargin.cluster.sums import add
from widemargin.compute.threads import Workers
from widemargin.linear.summed import Parts


@dataclass(frozen=True)
class Partition:
    """A run of validated rows."""

    X: Samples
    targets: Array  # numbers, or positions among the classes
    weights: Vector
    first: int = 0  # its place among all the rows

    def __len__(self) -> int:
        return len(self.weights)


class Dataset(Protocol):
    """Runs functions of (partition, workers) where the partitions are."""

    n_rows: int
    n_features: int

    def total(self, function: Callable[..., Any], workers: Workers) -> Any:
        """Return the sum of function(partition, workers)."""

    def open(self, make: Callable[..., Any], workers: Workers) -> Parts:
        """Keep make(partition, workers, share) beside each partition.

        `share` is its part of the rows that one process holds.
        """


class LocalDataset:
    """Partitions in this process."""

    def __init__(self, partitions: Sequence[Partition]) -> None:
        self.partitions = partitions
        self.n_rows, self.n_features = sum(map(len, partitions)), partitions[0].X.shape[1]

    def total(self, function: Callable[..., Any], workers: Workers) -> Any:
        return reduce(add, (function(each, workers) for each in self.partitions))

    def open(self, make: Callable[..., Any], workers: Workers) -> "_LocalParts":
        return _LocalParts(
            [make(each, workers, len(each) / self.n_rows) for each in self.partitions]
        )


class _LocalParts:
    is_remote = False

    def __init__(self, parts: list[Any]) -> None:
        self._parts = parts

    def tell(self, method: str, *arguments: Any) -> None:
        for part in self._parts:
            getattr(part, method)(*arguments)

    def total(self, method: str, *arguments: Any) -> Any:
        return reduce(add, map(operator.methodcaller(method, *arguments), self._parts))

    def totals(self, *calls: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(self.total(*call) for call in calls)
