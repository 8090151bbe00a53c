"""A table in partitions on a cluster: tuned on a sample, and fitted where its rows are."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from widemargin.arrays import Indices, Mask
from widemargin.compute.fingerprints import fingerprint_all
from widemargin.compute.sampling import spread_rows
from widemargin.estimators.linear.svc import LinearSVC
from widemargin.estimators.linear.svr import LinearSVR
from widemargin.estimators.tuned.walkers import seconds_left
from widemargin.tables.columns import Column
from widemargin.tables.folds import find_copies
from widemargin.tables.large import USUAL_LANDMARKS, with_landmarks
from widemargin.tables.matrix import as_table, to_matrix
from widemargin.tables.scaling import Scaler
from widemargin.tables.scores import evaluate
from widemargin.tables.target import target_column

# Rows that come to the client: to learn the columns and tune, and to test. A fifth at most are
# held out.
_TUNED_ROWS, _TESTED_ROWS, _LEAST_THINNING = 20_000, 50_000, 5
_ROWS_A_RARE_CLASS = 5  # from each partition, if the sample lacks the class
_TUNING_SHARE = 0.4  # of the time


class _Holdout(NamedTuple):
    """Holds out one row in every `thinning`: by its inputs, so that its copies go with it."""

    thinning: float
    columns: Sequence[Column]
    missing: Sequence[str]
    # In a table of a few coarse columns rows agree by chance, as new rows will. Each goes alone.
    is_coarse: bool = False

    @classmethod
    def suiting(cls, sample: pd.DataFrame, columns: Sequence[Column], n_rows: int) -> "_Holdout":
        missing = sample.attrs.get("missing", ())
        X = to_matrix(sample, columns, missing)
        n_groups = find_copies(X, Scaler.of(columns)).max() + 1
        is_coarse = n_groups > 2 * len(np.unique(fingerprint_all(X)))
        return cls(max(_LEAST_THINNING, n_rows / _TESTED_ROWS), columns, missing, is_coarse)

    def mask(self, table: pd.DataFrame, places: Indices) -> Mask:
        """`places` are the rows' positions in the whole table."""
        X = places[:, np.newaxis] + 1.0 if self.is_coarse else None
        X = to_matrix(table, self.columns, self.missing) if X is None else X
        return np.asarray(fingerprint_all(X) > 2.0**64 * (1 - 1 / self.thinning))


def fit_partitions(model: Any, pieces: Sequence[Any]) -> dict[str, Any]:
    """Return the fitted attributes of a TableSVM, from delayed data frames that hold its target."""
    import dask

    deadline = time.monotonic() + (model.max_time or math.inf)
    pieces = dask.persist(*pieces)
    lengths = np.array(dask.compute(*map(dask.delayed(len), pieces)))
    n_rows, firsts = int(lengths.sum()), np.cumsum(lengths) - lengths

    def on_each(function: Any, *arguments: Any) -> list[Any]:
        shared = dask.delayed(arguments, traverse=False)
        task = dask.delayed(lambda table, first, shared: function(as_table(table), first, *shared))
        return [
            task(pieces[at], int(firsts[at]), shared) for at in np.flatnonzero(lengths).tolist()
        ]

    if not n_rows:
        raise ValueError("the table has a header but no rows.")
    if n_rows <= _TUNED_ROWS and model.landmarks == "auto":  # the sample would be all of it
        return _fitted(clone(model).fit(_joined(dask.compute(*pieces))))
    tables, places = zip(
        *dask.compute(*on_each(_sample, max(1.0, n_rows / _TUNED_ROWS))), strict=True
    )
    sample, limit = _joined(tables), model.max_time and _TUNING_SHARE * model.max_time
    small = clone(model).set_params(landmarks=0, max_time=limit)
    target, columns, *_ = small._learn_columns(sample, None)
    holdout = _Holdout.suiting(sample, columns, n_rows)
    sample = sample[~holdout.mask(sample, np.concatenate(places))]
    if target.classes is not None:
        target = small._learn_columns(sample, None)[0]
        sample = _joined([sample, *dask.compute(*on_each(_rare_rows, target))])
    small.fit(sample)

    large = _large_model(small, model.landmarks)
    parts = dask.persist(*on_each(_features, small, holdout))
    X, y, is_trained = _as_arrays(parts, len(small.get_feature_names_out()))
    seconds = seconds_left(deadline)
    small.estimator_ = large.set_params(max_time=seconds and seconds / 2).fit(X, y, is_trained)
    held = _joined(dask.compute(*(part[3] for part in parts)))
    small.scores_ = evaluate(small, [(small.transform(held), held[small.target_.name])])
    del small.scores_["unlabelled_rows"]
    if "probability" in large.get_params():
        large.set_params(probability=True)
    large.set_params(max_time=seconds_left(deadline), warm_start=True).fit(X, y)
    large.set_params(max_time=None, warm_start=False, verbose=False)

    small.n_rows_ = sum(dask.compute(*(dask.delayed(len)(part[1]) for part in parts)))
    small.n_unlabelled_, small.n_copies_ = n_rows - small.n_rows_, 0
    small.landmarks_reason_ = "the rows stay on the cluster" if small.kernel_ != "linear" else None
    return _fitted(small)


def _fitted(model: Any) -> dict[str, Any]:
    return {name: each for name, each in vars(model).items() if name.endswith("_")}


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([each for each in tables if len(each)] or tables[:1], ignore_index=True)
    table.attrs = tables[0].attrs
    return table


def _sample(table: pd.DataFrame, first: int, thinning: float) -> tuple[pd.DataFrame, Indices]:
    rows = spread_rows(first, len(table), thinning)
    return table.iloc[rows], first + rows


def _rare_rows(table: pd.DataFrame, first: int, target: Any) -> pd.DataFrame:
    labels, is_known = target.read(target_column(table, None, target.name))
    rows = np.flatnonzero(is_known & ~pd.Index(labels).isin(target.classes))
    return table.iloc[rows].groupby(labels[rows].astype(str)).head(_ROWS_A_RARE_CLASS)


def _features(table: pd.DataFrame, first: int, model: Any, holdout: _Holdout) -> tuple[Any, ...]:
    """Return the labelled rows' features and targets, which of them train, and rows to test on."""
    y, is_known = model.targets(table)
    is_held = holdout.mask(table, first + np.arange(len(table)))
    # One row with very many copies must not swamp the client.
    tested = table[is_held].head(_LEAST_THINNING + int(2 * len(table) / holdout.thinning))
    return model.transform(table)[is_known], y[is_known], 1.0 - is_held[is_known], tested


def _as_arrays(parts: Sequence[Any], n_features: int) -> list[Any]:
    import dask.array as da

    shapes = (math.nan, n_features), (math.nan,), (math.nan,)
    return [
        da.concatenate([da.from_delayed(part[at], shape, float) for part in parts])
        for at, shape in enumerate(shapes)
    ]


def _large_model(small: Any, landmarks: int | str) -> Any:
    exact, n_features = small.estimator_, len(small.get_feature_names_out())
    count = USUAL_LANDMARKS if landmarks == "auto" else landmarks
    if exact.kernel != "linear" or n_features <= USUAL_LANDMARKS:
        # The axes span every linear model.
        large = with_landmarks(exact, np.eye(n_features) if exact.kernel == "linear" else count)
        if small.task_ == "classification":
            large.set_params(probability=False)  # until the last fit
        return large.set_params(verbose=small.verbose)
    shared = {"C": exact.C, "n_jobs": exact.n_jobs, "verbose": small.verbose}
    # On so many features, a loss without a kink takes far fewer rounds.
    if small.task_ == "classification":
        return LinearSVC(class_weight=exact.class_weight, **shared)
    return LinearSVR(loss="squared_epsilon_insensitive", epsilon=exact.epsilon, **shared)
