"""The step that is fitted inside each fold: imputing, scaling, and weighing words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize

from widemargin.arrays import Matrix, Samples, Vector
from widemargin.tables.columns import Column
from widemargin.tables.matrix import of_kind, part_names

# One wild cell, such as a -9999, should neither shrink its column nor dominate a distance.
_TRIMMED_SHARE, _LARGEST_SCORE = 0.005, 10.0
_WIDEST_DENSE = 200


class Scaler(TransformerMixin, BaseEstimator):
    """Turns the matrix of `to_matrix` into features.

    Parameters
    ----------
    is_cyclic : tuple of bool
        For each number, whether it is a sine or cosine, which needs no scaling.
    n_levels : int
        The number of indicators of categories.
    n_words : tuple of int
        The size of each text's vocabulary.
    """

    def __init__(
        self, is_cyclic: tuple[bool, ...], n_levels: int, n_words: tuple[int, ...]
    ) -> None:
        self.is_cyclic, self.n_levels, self.n_words = is_cyclic, n_levels, n_words

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Scaler":
        is_cyclic = tuple(
            0 < at <= 2 * len(column.parts)
            for column in of_kind(columns, "number", "date")
            for at in range(len(part_names(column)))
        )
        n_levels = sum(len(part_names(column)) for column in of_kind(columns, "category"))
        return cls(is_cyclic, n_levels, tuple(len(c.parts) for c in of_kind(columns, "text")))

    @property
    def dense_width(self) -> int:
        """A bound on the number of values that a row takes up in dense arrays."""
        return max(len(self.is_cyclic), min(int(self.n_features_in_), _WIDEST_DENSE))

    def split(self, X: Samples) -> tuple[Matrix, sparse.csr_array]:
        """Return the numbers, and the sparse blocks."""
        if not sparse.issparse(X):
            return X, sparse.csr_array((len(X), 0))
        return X[:, : len(self.is_cyclic)].toarray(), X[:, len(self.is_cyclic) :]

    def fit(self, X: Samples, y: object = None) -> Self:
        numbers, rest = self.split(X)
        self.n_features_in_ = X.shape[1]
        self.centres_, self.scales_ = _locate(numbers)
        self.scales_[np.array(self.is_cyclic, bool)] = 1.0

        n_rows = np.bincount(rest.indices, minlength=rest.shape[1])
        largest = np.ones(rest.shape[1])
        np.maximum.at(largest, rest.indices, np.abs(rest.data))
        self.weights_ = 1 / largest  # sparse numbers are shrunk to [-1, 1], and never stretched
        levels = slice(self.n_levels)
        words = slice(self.n_levels, self.n_levels + sum(self.n_words))
        self.weights_[levels] = n_rows[levels] > 1
        self.weights_[words] = (n_rows[words] > 1) * (
            1 + np.log((1 + X.shape[0]) / (1 + n_rows[words]))
        )
        return self

    def transform(self, X: Samples) -> Samples:
        numbers, rest = self.split(X)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = np.nan_to_num((numbers - self.centres_) / self.scales_, copy=False)
        scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=scores)
        if not rest.shape[1]:
            return scores
        edges = np.cumsum([0, self.n_levels, *self.n_words]).tolist()
        blocks = [sparse.csr_array(scores)]
        for at, (start, stop) in enumerate(pairwise([*edges, rest.shape[1]])):
            block, is_text = rest[:, start:stop].copy(), 0 < at <= len(self.n_words)
            values = 1 + np.log(block.data) if is_text else block.data
            block.data = values * self.weights_[start + block.indices]
            blocks.append(normalize(block) if is_text else block)
        features = sparse.hstack(blocks, "csr")
        if features.shape[1] <= _WIDEST_DENSE:
            return features.toarray()
        features.eliminate_zeros()
        return sparse.csr_array(features)


def _locate(numbers: Matrix) -> tuple[Vector, Vector]:
    """Return each column's median, and a standard deviation that outliers do not inflate."""
    ordered = np.sort(numbers, axis=0)  # NaN goes last
    counts, columns = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(numbers.shape[1])
    trimmed = np.where(counts < 50, 0, np.ceil(_TRIMMED_SHARE * counts)).astype(np.intp)
    ranks = 0 * counts, trimmed, (counts - 1) // 2, counts // 2, counts - 1 - trimmed, counts - 1
    least, low, below, above, high, greatest = np.nan_to_num(ordered[np.array(ranks), columns])
    centres = below / 2 + above / 2
    with np.errstate(over="ignore", invalid="ignore"):
        is_flag = ~((ordered > least) & (ordered < greatest)).any(axis=0)
        deviations = np.nan_to_num(ordered.clip(low, high, out=ordered) - centres, copy=False)
        spreads = deviations.std(axis=0)
        # A column of two values counts as a category does, however rare one of them is.
        spreads = np.where(is_flag | ~(spreads > 0), greatest - least, spreads)
    return centres, np.where(spreads > 0, spreads, np.inf)
