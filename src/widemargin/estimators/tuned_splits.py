"""From a search's `cv` parameter to its folds."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state

from widemargin.arrays import Array, Samples, Vector
from widemargin.compute.fingerprints import fingerprint
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.tuning.splits import Split, deal_folds, target_bands


def splitter_for_groups(cv: Any, random_state: Any, *, has_classes: bool) -> Any:
    """Return the splitter that `groups` go to."""
    if cv is not None and not isinstance(cv, Integral):
        return cv
    kind = StratifiedGroupKFold if has_classes else GroupKFold
    return kind(cv or 5, shuffle=True, random_state=random_state)


def make_splits(
    search: Any,
    X: Samples,
    targets: Array,
    classes: Array | None,
    weights: Vector,
    metadata: dict[str, Any],
) -> list[Split]:
    """Return each fold's rows. With `classes`, the targets are positions among them."""
    cv, has_classes = 5 if search.cv is None else search.cv, classes is not None
    if isinstance(cv, Integral):
        n_folds = int(cv)
        _check_enough_rows(n_folds, targets[weights > 0], classes)
        if metadata.get("groups") is None:
            strata = targets if has_classes else target_bands(targets, weights, n_folds)
            rng = check_random_state(search.random_state)
            return deal_folds(_content_keys(X), strata, weights, n_folds, rng)
    y = targets if classes is None else classes[targets]
    splitter = splitter_for_groups(cv, search.random_state, has_classes=has_classes)
    splitter = check_cv(splitter, y, classifier=has_classes)
    rows = np.arange(len(y))  # indexing it turns masks and lists into positions
    splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, **metadata)]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError(
            "cv must give at least one split, each with rows to train on and rows to test. "
            "A generator is used up by one fit: pass a list or a splitter."
        )
    return splits


def _check_enough_rows(n_folds: int, targets: Array, classes: Array | None) -> None:
    if n_folds < 2:
        raise ValueError(f"cv={n_folds} leaves nothing to test on. Use cv=2 or more.")
    if len(targets) < n_folds:
        raise ValueError(
            f"cv={n_folds} needs at least {n_folds} rows with weight, but n_samples="
            f"{len(targets)}. Lower cv, or add rows."
        )
    if classes is None:
        return
    counts = np.bincount(targets)
    rarest = int(np.where(counts, counts, len(targets) + 1).argmin())
    if (count := counts[rarest]) < n_folds:
        remedy = f"Lower cv to {count}, or add" if count > 1 else "Add"
        raise ValueError(
            f"Class {classes.tolist()[rarest]!r} has fewer rows than folds: {count}, for "
            f"cv={n_folds}. {remedy} rows of that class, merge it with another, or leave it out."
        )


def _content_keys(X: Samples) -> Array:
    """Return a key for each row, which is the same for its copies."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64 if X.dtype.kind == "b" else None)
        X.check_format(full_check=True)  # compiled code trusts the indices
    elif not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.char in "fdbhilqBH"):
        return _table_keys(X)
    return fingerprint(as_rows(X), np.arange(X.shape[0]), Workers())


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
