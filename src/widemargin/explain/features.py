"""Which features matter."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.inspection import permutation_importance
from sklearn.metrics import check_scoring
from sklearn.utils import check_array

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.explain.fitted import Fitted, Rows, sample
from widemargin.tables.matrix import in_matrix_order, part_names


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    method: str = "auto",
    scoring: Any = None,
    n_repeats: int = 5,
    max_rows: int = 2000,
    max_features: int = 1000,
    random_state: int = 0,
) -> pd.DataFrame:
    """Rank the features: by their weights if the model is linear, and otherwise by shuffling.

    Parameters
    ----------
    model : fitted estimator
        Any of widemargin's, or a Pipeline or search that ends in one.
    X, y : default=None
        Rows and their targets, best held out. Weights need neither, but given X they are
        measured against each feature's spread, so that its unit does not matter.
    method : {"auto", "weights", "permutation"}, default="auto"
        "permutation" is scikit-learn's `permutation_importance`. It shuffles the columns of X
        or, if X is text or a sparse matrix, the features that the SVM reads.
    scoring : str or scorer, default=None
        What shuffling is to harm. None is accuracy or R²; for a OneClassSVM, the share of
        verdicts that stay the same.
    n_repeats : int, default=5
        How many times each column is shuffled.
    max_rows : int, default=2000
        Shuffling uses a random sample of this many rows.
    max_features : int, default=1000
        Of more columns than this, those that are most often nonzero are shuffled.
    random_state : int, default=0
        Seeds the sample and the shuffles.

    Returns
    -------
    table : DataFrame
        A row for each feature, the most important first. By weights, "importance" is |weight|,
        times the feature's standard deviation if X is given; it is followed by "weight", or by
        a column for each binary problem, over which it is the root mean square. By permutation,
        it is the mean fall in the score, and is followed by its "std".
        `table.attrs["method"]` says which.

    Examples
    --------
    >>> from widemargin import LinearSVC, explain
    >>> model = LinearSVC("l1", "hinge").fit([[1, 3], [6, 2], [10, 2], [14, 3]], [0, 0, 1, 1])
    >>> explain.importance(model)  # doctest: +NORMALIZE_WHITESPACE
             importance  weight
    feature
    x0              0.5     0.5
    x1              0.0     0.0
    """
    if method not in ("auto", "weights", "permutation"):
        raise ValueError(f'method must be "auto", "weights" or "permutation", not {method!r}.')
    fitted = Fitted.of(model)
    is_linear = fitted.problems.weights is not None
    if method == "weights" and not is_linear:
        raise ValueError('Only a linear model has weights. Use method="permutation".')
    if is_linear and method != "permutation":
        return by_weights(fitted, None if X is None else fitted.transform(X))
    if X is None:
        raise ValueError("Permutation importance shuffles rows, so it needs X and y.")
    rows = fitted.read(X, y)
    rows = rows.take(sample(len(rows.index), max_rows, random_state))
    return by_permutation(fitted, rows, scoring, n_repeats, max_features, random_state)


def by_weights(fitted: Fitted, features: Samples | None) -> pd.DataFrame:
    weights, problems = fitted.problems.weights, fitted.problems.names
    weights = np.asarray(weights.toarray() if sparse.issparse(weights) else weights).T
    table = pd.DataFrame(weights, columns=problems if len(problems) > 1 else ["weight"])
    sizes = np.sqrt(np.square(weights).mean(axis=1))
    table.insert(0, "importance", sizes if features is None else sizes * _spreads(features))
    return _ranked(table, fitted.feature_names(), "weights")


def _spreads(features: Samples) -> Vector:
    features = check_array(features, accept_sparse="csr", dtype=np.float64)
    if not sparse.issparse(features):
        return np.asarray(features.std(axis=0))
    variances = features.power(2).mean(axis=0) - np.square(features.mean(axis=0))
    return np.asarray(np.sqrt(np.maximum(variances, 0.0))).ravel()


def by_permutation(
    fitted: Fitted, rows: Rows, scoring: Any, n_repeats: int, max_features: int, seed: int = 0
) -> pd.DataFrame:
    svm = fitted.problems.svm
    is_table = len(np.shape(rows.X)) == 2 and not sparse.issparse(rows.X)
    shuffles_input = is_table and not fitted.table and bool(fitted.steps)
    if not shuffles_input and not has_columns(fitted):
        raise ValueError("A precomputed kernel, or one on objects, has no features to rank.")
    source = rows.X if shuffles_input else rows.features
    source = source if hasattr(source, "shape") else np.asarray(source)
    names, owners = _groups(fitted, source, shuffles_input)
    tried = np.arange(len(names))
    if len(names) > max_features:
        counts = np.bincount(owners, np.asarray((source != 0).sum(axis=0)).ravel())
        tried = np.sort(np.argsort(-counts, kind="stable")[:max_features])
    y = svm.predict(rows.features) if rows.y is None else rows.y
    scorer = _scorer(fitted, scoring)

    # scikit-learn shuffles a table of row numbers, and each moves a group of columns with it.
    # That serves sparse matrices, and the several features that a category or a text becomes.
    def score(estimator: Any, orders: Indices, y: Any) -> float:
        shuffled = source
        for at in np.flatnonzero((orders != places).any(axis=0)):
            shuffled = _moved(source, owners == tried[at], orders[:, at])
        return scorer(estimator, fitted.transform(shuffled) if shuffles_input else shuffled, y)

    places = np.arange(len(y), dtype=np.int32)[:, np.newaxis]
    found = permutation_importance(
        svm, np.tile(places, len(tried)), y, scoring=score, n_repeats=n_repeats, random_state=seed
    )
    table = pd.DataFrame({"importance": found.importances_mean, "std": found.importances_std})
    return _ranked(table, [names[at] for at in tried], "permutation")


def has_columns(fitted: Fitted) -> bool:
    """Whether the SVM reads rows of numbers that are features."""
    svm = fitted.problems.svm
    return getattr(svm, "kernel", None) != "precomputed" and hasattr(svm, "n_features_in_")


def _groups(fitted: Fitted, source: Any, is_input: bool) -> tuple[list[str], Indices]:
    """Return the names of what is shuffled, and which of them each column belongs to."""
    if fitted.table:
        columns = in_matrix_order(fitted.table.columns_)
        sizes = [len(part_names(column)) for column in columns]
        return [column.name for column in columns], np.repeat(np.arange(len(sizes)), sizes)
    numbered = [f"x{at}" for at in range(source.shape[1])]
    names = getattr(source, "columns", numbered) if is_input else fitted.feature_names()
    return list(map(str, names)), np.arange(source.shape[1])


def _scorer(fitted: Fitted, scoring: Any) -> Callable[[Any, Any, Any], float]:
    if scoring is None and fitted.problems.task != "regression":
        return lambda svm, features, y: float(np.mean(svm.predict(features) == y))
    return check_scoring(fitted.problems.svm, scoring)  # type: ignore[no-any-return]


def _moved(source: Any, is_moved: Matrix, order: Indices) -> Any:
    """Return a copy in which some columns have their rows in another order."""
    if sparse.issparse(source):
        moving = source @ sparse.diags_array(is_moved * 1.0)
        return source - moving + moving[order]
    if not isinstance(source, pd.DataFrame):
        return np.where(is_moved, np.asarray(source)[order], source)
    moved = source.copy()
    for at in np.flatnonzero(is_moved).tolist():
        moved.isetitem(at, source.iloc[:, at].array[order])
    return moved


def _ranked(table: pd.DataFrame, names: list[str], method: str) -> pd.DataFrame:
    table = table.set_axis(pd.Index(names, name="feature"))
    table = table.sort_values("importance", ascending=False, kind="stable")
    table.attrs["method"] = method
    return table
