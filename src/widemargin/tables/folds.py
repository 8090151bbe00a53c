"""Folds of a table, in which the copies of a row stay together."""

import numpy as np
import pandas as pd

from widemargin.arrays import Array, Indices, Samples
from widemargin.compute.fingerprints import fingerprint_all
from widemargin.tables.scaling import Scaler
from widemargin.tuning.splits import Split, deal_folds, target_bands

N_FOLDS = 5


def find_copies(X: Samples, scaler: Scaler) -> Indices:
    """Number the rows, giving the same number to copies of one row.

    Rows that agree by chance, as they must in a table of a few coarse columns, are not copies:
    new rows will agree with them just as often.
    """
    n_rows = X.shape[0]
    groups = pd.factorize(fingerprint_all(X))[0]
    numbers, rest = scaler.split(X)
    if rest.shape[1] > scaler.n_levels or groups.max() == n_rows - 1:  # text never does
        return np.asarray(groups)
    log_chance = rest @ np.log(np.maximum(rest.sum(axis=0), 1) / n_rows)
    for values in numbers.T:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(codes) / n_rows)[codes]
    is_expected = log_chance + np.log(n_rows) > 0
    return np.asarray(pd.factorize(np.where(is_expected, n_rows + np.arange(n_rows), groups))[0])


def make_folds(y: Array, groups: Indices, seed: int, *, has_classes: bool) -> list[Split]:
    """Return shuffled, stratified folds. The only row of a class is never held out."""
    may_leave, n_folds = np.ones(len(y)), N_FOLDS
    if has_classes:
        _, strata, counts = np.unique(y, return_inverse=True, return_counts=True)
        may_leave = (counts[strata] > 1).astype(np.float64)
        n_folds = int(np.clip(np.sort(counts)[-2], 2, N_FOLDS))  # each should hold two classes
    else:
        n_folds = int(np.clip(len(y) // 2, 2, N_FOLDS))  # R² needs two rows
        strata = target_bands(y, may_leave, n_folds)
    splits = []
    if may_leave.any():
        splits = deal_folds(groups, strata, may_leave, n_folds, np.random.RandomState(seed))
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if len(splits) < 2:
        raise ValueError("there are too few rows of each class to tune and test a model. Add rows.")
    return splits
