"""A sample of the distinct rows that depends on their content alone.

It is the same however the rows are ordered, repeated or cut into partitions.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Samples, Vector
from widemargin.compute.fingerprints import fingerprint
from widemargin.compute.rows import as_rows, variance
from widemargin.compute.threads import Workers
from widemargin.linear.design import Design
from widemargin.training.distinct import DistinctRows
from widemargin.training.partitions import Dataset, Partition
from widemargin.training.summed import Moments


class Lottery(NamedTuple):
    """Gives each row a rank. The lowest are drawn."""

    seed: int
    rates: Vector | None = None  # how likely each class's rows are, against the others'

    def ranks(self, X: Samples, targets: Array, rows: Indices, workers: Workers) -> Vector:
        keys = fingerprint(as_rows(X), rows, workers)
        own = targets[rows].astype(np.float64)[:, np.newaxis]
        keys += np.uint64(3) * fingerprint(as_rows(own), np.arange(len(rows)), workers)
        offset, factor = np.random.default_rng(self.seed).integers(2**64, size=2, dtype=np.uint64)
        ranks: Vector = ((keys + offset) * (factor | np.uint64(1))).astype(np.float64)
        return ranks if self.rates is None else np.asarray(ranks / self.rates[targets[rows]])


@dataclass(frozen=True)
class Sample:
    """Up to `size` distinct rows, in order of rank, each with the weight of all its copies."""

    X: Samples
    targets: Array
    weights: Vector
    ranks: Vector
    size: int

    def __len__(self) -> int:
        return len(self.ranks)

    def merged(self) -> "Sample":
        targets = self.targets.astype(np.float64)
        distinct = DistinctRows(as_rows(self.X), targets, self.weights, Workers())
        order = np.argsort(self.ranks[distinct.samples], kind="stable")[: self.size]
        rows = distinct.samples[order]
        found = self.X[rows], self.targets[rows], distinct.weights[order], self.ranks[rows]
        return Sample(*found, self.size)

    def __add__(self, other: "Sample") -> "Sample":
        is_sparse = sparse.issparse(self.X) or sparse.issparse(other.X)
        X = sparse.vstack([self.X, other.X], "csr") if is_sparse else np.vstack([self.X, other.X])
        ours, theirs = ((each.targets, each.weights, each.ranks) for each in (self, other))
        targets, weights, ranks = map(np.concatenate, zip(ours, theirs, strict=True))
        return Sample(X, targets, weights, ranks, self.size).merged()


def draw(rows: Dataset, size: int, lottery: Lottery, workers: Workers) -> Sample:
    """Return that many distinct rows, or all that there are."""
    sample: Sample = rows.total(partial(_draw, size, lottery), workers)
    return sample


def _draw(size: int, lottery: Lottery, partition: Partition, workers: Workers) -> Sample:
    X, targets, is_counted = partition.X, partition.targets, partition.weights > 0
    if lottery.rates is not None:
        is_counted &= (lottery.rates > 0)[targets]
    rows = np.flatnonzero(is_counted)
    ranks = lottery.ranks(X, targets, rows, workers)
    count = size
    while count < len(rows):  # copies share a rank
        lowest = np.unique(np.partition(ranks, count)[:count])
        if len(lowest) >= size:
            is_drawn = ranks <= lowest[size - 1]
            rows, ranks = rows[is_drawn], ranks[is_drawn]
            break
        count *= 4
    drawn = Sample(X[rows], targets[rows], partition.weights[rows], ranks, size)
    return drawn.merged() if len(rows) else drawn


def value_variance(rows: Dataset, workers: Workers) -> float:
    """Return the variance of all the values in X, each row counted by its weight."""
    return float(rows.total(_value_moments, workers).variance)


def _value_moments(partition: Partition, workers: Workers) -> Moments:
    X, counted = as_rows(partition.X), np.flatnonzero(partition.weights)
    if not len(counted):
        return Moments()
    weight = float(partition.weights.sum()) * X.n_features
    mean = float(Design(X, 0.0, workers).combine(partition.weights).sum()) / weight
    return Moments(weight, mean, weight * variance(X, counted, partition.weights[counted], workers))
