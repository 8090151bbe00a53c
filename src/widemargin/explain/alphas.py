"""Each row's alpha: how hard it pushes on the boundary."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.extmath import row_norms

from widemargin.arrays import Indices, Samples, Vector
from widemargin.explain.fitted import Rows
from widemargin.explain.problems import KernelProblems, LinearProblems, Problems

# A transformer may round a row differently when it comes among other rows.
_ROUNDINGS = 256


def find_alphas(problems: Problems, rows: Rows, sides: Indices) -> sparse.csr_array | None:
    """Return a column for each problem, or None if the model cannot tell.

    `sides` is each row's class; for regression, the sign of its residual beyond the tube.
    """
    if isinstance(problems, KernelProblems):
        matches = match_vectors(problems, rows.features, sides)
        if matches is None:
            return None
        found = np.flatnonzero(matches >= 0)
        shape = len(matches), len(problems.vectors.ids)
        choice = sparse.csr_array((np.ones(len(found)), (found, matches[found])), shape)
        return choice @ abs(problems.vectors.coefficients)
    if not isinstance(problems, LinearProblems) or rows.y is None:
        return None
    if problems.classes is not None and set(sides.tolist()) != set(range(len(problems.classes))):
        return None
    alphas = problems.recover_alphas(rows.features, rows.y, rows.sample_weight)
    return None if alphas is None else sparse.csr_array(alphas)


def match_vectors(problems: KernelProblems, features: Samples, sides: Indices) -> Indices | None:
    """Return which support vector each row is, or -1. Rows are known by their content."""
    vectors, matches = problems.vectors, np.full(len(sides), -1)
    if not len(vectors.ids):
        return matches
    is_same_size = len(sides) == problems.svm.shape_fit_[0]
    in_place = matches.copy()
    if is_same_size:
        in_place[vectors.ids] = np.arange(len(vectors.ids))
    if vectors.points is None:
        return in_place if is_same_size and _have_the_norm(problems, features) else None

    features = check_array(features, accept_sparse="csr", dtype=[np.float64, np.float32])
    own_sides = np.zeros(len(vectors.ids)) if vectors.labels is None else vectors.labels
    if problems.task == "regression" and problems.epsilon > problems.tolerance:
        own_sides = np.sign(vectors.coefficients.sum(axis=1))
    elif problems.task == "regression":  # the two sides of the tube are one line
        sides = 0 * sides
    keys, own_keys = _keys(features, vectors.points)
    keys, own_keys = np.column_stack([keys, sides]), np.column_stack([own_keys, own_sides])
    reach = _ROUNDINGS * float(np.finfo(features.dtype).eps)
    checked = slice(-1 if vectors.labels is None else None)  # a stopped fit may be on either side
    if is_same_size and np.abs(keys[vectors.ids] - own_keys)[:, checked].max() <= reach:
        return in_place
    distinct, groups = np.unique(own_keys, axis=0, return_inverse=True)
    nearest = KDTree(distinct).query(keys, distance_upper_bound=reach, p=np.inf)[1]
    # The n-th copy of a row is the n-th copy among the support vectors.
    return np.asarray(_numbered(groups.ravel()).get_indexer(_numbered(nearest)))


def _keys(features: Samples, points: Samples) -> list[Samples]:
    """Return a few random sums of each row, of about unit size whatever the columns' scales."""
    sizes = row_norms(points.T) / np.sqrt(points.shape[0])
    directions = np.random.default_rng(0).standard_normal((len(sizes), 4))
    directions /= np.where(sizes > 0, sizes, 1.0)[:, np.newaxis] * np.sqrt(len(sizes))
    # Unlike BLAS, these give equal rows equal sums.
    return [
        each @ directions if sparse.issparse(each) else np.einsum("ij,jk", each, directions)
        for each in (features, points)
    ]


def _numbered(groups: Indices) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([groups, pd.Series(groups).groupby(groups).cumcount()])


def _have_the_norm(problems: KernelProblems, features: Samples) -> bool:
    """Whether the support vectors are in their places: then sum(b f(x)) is |w|^2."""
    vectors = problems.vectors
    sums = problems.scores(_safe_indexing(features, vectors.ids)) - problems.intercepts
    norms: Vector = vectors.coefficients.multiply(sums).sum(axis=0)
    return bool(np.allclose(norms, (2 / problems.widths) ** 2, rtol=1e-6))
