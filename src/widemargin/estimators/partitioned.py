"""From the arguments of `fit`, plain or Dask's, to validated partitions and their classes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.arrays import Array, Vector
from widemargin.cluster.alignment import aligned_pieces
from widemargin.cluster.collections import gathered, is_dask
from widemargin.cluster.shards import Shards
from widemargin.estimators.labels import encode_classes
from widemargin.estimators.validation import (
    check_matrix,
    check_numeric_targets,
    check_targets,
    check_weights,
)
from widemargin.training.partitions import Dataset, LocalDataset, Partition


class Training(NamedTuple):
    """The rows. For a classifier, their targets are positions among the classes."""

    rows: Dataset
    classes: Array | None
    totals: Vector  # the weight of each class, or else of all the rows


class _Tally(NamedTuple):
    """What the client learns of one partition."""

    n_rows: int
    classes: Array
    totals: Vector


def read_training(model: BaseEstimator, X: Any, y: Any, sample_weight: Any) -> Training:
    """Validate the input where it lies, and set the model's `n_features_in_` and names."""
    if is_dask(X):
        return _read_collections(model, X, y, sample_weight)
    X = check_matrix(model, X, reset=True)
    targets, weights = _check_y(model, gathered(y), X), check_weights(gathered(sample_weight), X)
    classes, totals = None, np.array([weights.sum()])
    if is_classifier(model):
        classes, labels = encode_classes(targets)
        totals = np.bincount(labels, weights).astype(np.float64)
        targets = labels.astype(np.min_scalar_type(len(classes)))
    return Training(LocalDataset([Partition(X, targets, weights)]), classes, totals)


def _check_y(model: BaseEstimator, y: Any, X: Any) -> Array:
    if not model.__sklearn_tags__().target_tags.required:
        return np.zeros(X.shape[0], np.uint8)
    return (check_targets if is_classifier(model) else check_numeric_targets)(model, y, X)


def _read_collections(model: BaseEstimator, X: Any, y: Any, sample_weight: Any) -> Training:
    import dask
    from distributed import get_client

    pieces = aligned_pieces(X, y, sample_weight)
    header = np.empty((0, X.shape[1])) if hasattr(X, "chunks") else X._meta
    validate_data(model, header, reset=True, skip_check_array=True)
    reader = _Reader(type(model))
    partitions = [dask.delayed(reader.read)(*each) for each in pieces]
    tallies = [dask.delayed(reader.tally)(each) for each in partitions]
    try:
        client = get_client()
    except ValueError:  # Dask's own threads do the reading, and the partitions stay here
        client, (partitions, tallies) = None, dask.compute(partitions, tallies)
    else:
        futures = client.compute([*partitions, *tallies])
        partitions, tallies = futures[: len(pieces)], client.gather(futures[len(pieces) :])

    lengths = np.array([tally.n_rows for tally in tallies])
    filled, firsts = np.flatnonzero(lengths), np.cumsum(lengths) - lengths
    if not len(filled):
        raise ValueError(f"Found a Dask collection with 0 samples; {reader.name} needs some.")
    classes, totals = _merge([tallies[at] for at in filled], is_classifier(model))
    partitions, firsts = [partitions[at] for at in filled], firsts[filled]
    if client is None:
        return Training(_assemble(classes, firsts, partitions), classes, totals)
    sizes = lengths[filled].tolist(), model.n_features_in_
    shards = Shards(client, partitions, lambda at: partial(_assemble, classes, firsts[at]), *sizes)
    return Training(shards, classes, totals)


@dataclass(frozen=True)
class _Reader:
    """Runs beside a partition."""

    kind: Any

    @property
    def name(self) -> str:
        return str(self.kind.__name__)

    def read(self, X: Any, y: Any, sample_weight: Any) -> Partition | None:
        if not X.shape[0] and (y is None or not len(y)):
            return None
        model = self.kind(**({"n_jobs": 1} if "n_jobs" in self.kind._get_param_names() else {}))
        X = check_matrix(model, X, reset=True)
        targets = _check_y(model, y, X)
        # All of one partition's weights may be zero, so they are checked with a one beside them.
        given = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight)
        padded = np.append(given, 1.0)
        return Partition(X, targets, check_weights(padded, np.empty(len(targets) + 1))[:-1])

    def tally(self, partition: Partition | None) -> _Tally:
        if partition is None or not is_classifier(self.kind()):
            total = partition.weights.sum() if partition else 0.0
            return _Tally(len(partition or ()), np.empty(0), np.array([total]))
        import pandas as pd

        labels, classes = pd.factorize(partition.targets)  # which hashes, where NumPy would sort
        check_classification_targets(classes.repeat(3))  # or it warns that they all differ
        totals = np.bincount(labels, partition.weights).astype(np.float64)
        return _Tally(len(partition), classes, totals)


def _merge(tallies: list[_Tally], has_classes: bool) -> tuple[Array | None, Vector]:
    totals = np.concatenate([tally.totals for tally in tallies])
    check_weights(totals, totals)
    if not has_classes:
        return None, totals.sum(keepdims=True)
    classes, labels = encode_classes(np.concatenate([each.classes for each in tallies]).repeat(3))
    return classes, np.bincount(labels[::3], totals).astype(np.float64)


def _assemble(classes: Array | None, firsts: Array, partitions: list[Partition]) -> LocalDataset:
    def encoded(y: Array) -> Array:
        if classes is None:
            return y
        return classes.searchsorted(y).astype(np.min_scalar_type(len(classes)))

    return LocalDataset(
        [
            Partition(each.X, encoded(each.targets), each.weights, int(first))
            for each, first in zip(partitions, firsts, strict=True)
        ]
    )
