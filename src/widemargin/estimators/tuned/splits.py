"""From a search's `cv` parameter to its folds."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from widemargin.arrays import Array, Samples
from widemargin.compute.fingerprints import fingerprint_all
from widemargin.estimators.tuned.inputs import Inputs, splitter_for_groups
from widemargin.tuning.splits import Split, deal_folds, target_bands


def make_splits(cv: Any, random_state: Any, inputs: Inputs) -> list[Split]:
    """Return each fold's rows."""
    cv, has_classes = 5 if cv is None else cv, inputs.classes is not None
    X, targets, weights, metadata = inputs.X, inputs.targets, inputs.weights, inputs.for_splitter
    if isinstance(cv, Integral):
        n_folds = int(cv)
        _check_enough_rows(n_folds, inputs)
        if metadata.get("groups") is None:
            strata = targets if has_classes else target_bands(targets, weights, n_folds)
            rng = check_random_state(random_state)
            return deal_folds(_content_keys(X), strata, weights, n_folds, rng)
    splitter = splitter_for_groups(cv, random_state, has_classes=has_classes)
    pairs = check_cv(splitter, inputs.y, classifier=has_classes).split(X, inputs.y, **metadata)
    rows = np.arange(len(targets))  # indexing it turns masks and lists into positions
    splits = [(rows[train], rows[test]) for train, test in pairs]
    if not splits or not all(weights[train].any() and len(test) for train, test in splits):
        raise ValueError(
            "cv must give at least one split, each with rows to test on and rows with weight to "
            "train on. A generator is used up by one fit: pass a list or a splitter."
        )
    return splits


def _check_enough_rows(n_folds: int, inputs: Inputs) -> None:
    if n_folds < 2:
        raise ValueError(f"cv={n_folds} leaves nothing to test on. Use cv=2 or more.")
    targets, classes = inputs.targets[inputs.weights > 0], inputs.classes
    # scikit-learn expects any refusal of small input to give its size in these words.
    size = f"n_samples={len(targets)}"
    size += "".join(f", n_features={width}" for width in getattr(inputs.X, "shape", ())[1:2])
    if len(targets) < n_folds:
        raise ValueError(
            f"There are fewer rows than the cv={n_folds} folds ({size}). Lower cv, or add rows."
        )
    if classes is None:
        return
    counts = np.bincount(targets)
    rarest = int(np.where(counts, counts, len(targets) + 1).argmin())
    if (count := counts[rarest]) < n_folds:
        remedy = f"Lower cv to {count}, or add" if count > 1 else "Add"
        raise ValueError(
            f"Class {classes.tolist()[rarest]!r} has fewer rows than folds: {count}, for "
            f"cv={n_folds} ({size}). {remedy} rows of that class, merge it with another, or "
            "leave it out."
        )


def _content_keys(X: Samples) -> Array:
    """Return a key for each row, which is the same for its copies."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64 if X.dtype.kind == "b" else None)
        X.check_format(full_check=True)  # compiled code trusts the indices
    elif not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.char in "fdbhilqBH"):
        return _table_keys(X)
    return fingerprint_all(X)


def _table_keys(X: Any) -> Array:
    """Hash what only a preprocessor or a callable kernel can read: text, tables, objects."""
    import joblib
    import pandas as pd

    try:
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X, object))
        return np.asarray(pd.util.hash_pandas_object(table, index=False))
    except (TypeError, ValueError):  # cells that pandas cannot hash, or more than two dimensions
        rows = X.to_numpy() if hasattr(X, "to_numpy") else X
        return np.array([joblib.hash(row) for row in rows])
