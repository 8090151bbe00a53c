"""Generated data of any shape, in each form that users hold it in."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

INPUTS = ("float64", "float32", "fortran", "frame", "sparse")
_HIDDEN_FEATURES = 5
_WORDS_A_ROW = 50


@lru_cache(maxsize=2)
def _generate(n_rows, n_features, is_sparse):
    """Return X, and the few hidden features that the targets depend on."""
    rng = np.random.default_rng(n_features)
    mixing = rng.standard_normal((n_features, _HIDDEN_FEATURES))
    if is_sparse and n_features > _WORDS_A_ROW:  # like text: a few words are very common
        words = (n_features ** rng.random((n_rows, _WORDS_A_ROW)) - 1).astype(np.int32)
        starts = np.arange(0, words.size + 1, _WORDS_A_ROW, dtype=np.int32)
        values = rng.random(words.size) / _WORDS_A_ROW**0.5
        X = sparse.csr_matrix((values, words.ravel(), starts), (n_rows, n_features))
        X.sum_duplicates()
    else:
        X = rng.standard_normal((n_rows, _HIDDEN_FEATURES)) @ mixing.T / _HIDDEN_FEATURES**0.5
        X += rng.standard_normal(X.shape, np.float32)
        X = sparse.csr_matrix(X * (rng.random(X.shape) < 0.6)) if is_sparse else X
    hidden = X @ mixing
    hidden = (hidden - hidden.mean(axis=0)) / hidden.std(axis=0)
    return X, hidden + 0.1 * rng.standard_normal(hidden.shape)


def generate(n_rows, n_features, form="float64", n_classes=0):
    """Return X and y, which is a number for each row if there are no classes."""
    X, hidden = _generate(n_rows, n_features, form == "sparse")
    y = hidden[:, 0] + 0.5 * np.sin(2 * hidden[:, 1])
    if n_classes:
        angles = np.arctan2(y, hidden[:, 2])
        y = np.argsort(np.argsort(angles)) * n_classes // n_rows
    if form == "frame":
        return pd.DataFrame(X, columns=[f"x{at}" for at in range(n_features)]), pd.Series(y)
    if form == "fortran":
        return np.asfortranarray(X), y
    return X.astype(np.float32) if form == "float32" else X, y


def first(values, count):
    """Return the first rows, in the same form."""
    if values is None or count >= values.shape[0]:
        return values
    if hasattr(values, "iloc"):
        return values.iloc[:count].copy()
    return values[:count].copy("K") if isinstance(values, np.ndarray) else values[:count]
