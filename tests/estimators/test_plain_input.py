"""Input that skips scikit-learn's checks must come out as it would from them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils import check_array

from widemargin import SVC, LinearSVC
from widemargin.compute.storage import in_row_order, is_canonical
from widemargin.compute.threads import Workers
from widemargin.estimators.labels import encode_classes
from widemargin.estimators.plain import DTYPES
from widemargin.estimators.validation import check_matrix

VALUES = np.arange(12).reshape(4, 3)
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


@pytest.mark.parametrize(
    "X",
    [
        *(VALUES.astype(dtype) for dtype in (float, np.float32, np.float16, bool, ">f8", "u8")),
        *(VALUES.tolist(), VALUES.astype(str).tolist(), VALUES[::-1, ::2], VALUES.T),
        *(FRAME, FRAME.astype(np.float32), FRAME.astype({"a": bool}), FRAME.astype({"b": "Int64"})),
        FRAME.astype({"a": np.int8, "b": np.float32, "c": bool}),
        np.full((2, 2), 1e308),
    ],
)
def test_arrays_are_scikit_learns(X):
    with np.errstate(over="ignore"):
        ours, theirs = check_matrix(SVC(), X, reset=True), check_array(X, dtype=DTYPES)
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert ours.flags.c_contiguous


@pytest.mark.parametrize("kind", [SVC, LinearSVC])
def test_features_are_still_checked(kind):
    named, unnamed = (kind().fit(X, [0, 0, 1, 1]) for X in (FRAME, VALUES))
    with pytest.raises(ValueError, match="same order"):
        named.predict(FRAME[["b", "a", "c"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        named.predict(VALUES)
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        unnamed.predict(FRAME)
    with pytest.raises(ValueError, match="has 2 features"):
        unnamed.predict([[1, 2]])
    with pytest.raises(ValueError, match="contains NaN"):
        unnamed.predict([[1, 2, np.nan]])
    assert not hasattr(named.fit(VALUES, [0, 0, 1, 1]), "feature_names_in_")


@pytest.mark.parametrize("shape", [(40_000, 3), (700, 900), (2, 30_000)])
def test_row_order(shape):
    X = np.asfortranarray(np.random.default_rng(0).random(shape))
    copy = in_row_order(X, Workers(2))
    assert copy.flags.c_contiguous
    np.testing.assert_array_equal(copy, X)


def test_canonical_form_is_judged_by_the_arrays():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(400):
        X = sparse.csr_array(1.0 * (rng.random((4, 3)) < 0.4))
        damaged = X.indices if X.nnz and rng.random() < 0.6 else X.indptr
        damaged[rng.integers(len(damaged))] += rng.integers(-2, 3)
        rows = [
            X.indices[start:end].tolist()
            for start, end in zip(X.indptr, X.indptr[1:], strict=False)
        ]
        is_framed = X.indptr[0] == 0 and X.indptr[-1] == len(X.data) and min(np.diff(X.indptr)) >= 0
        verdicts.append(is_framed and all(row == sorted({0, 1, 2} & set(row)) for row in rows))
        assert is_canonical(X) == verdicts[-1]
    assert 0.2 < np.mean(verdicts) < 0.8


@pytest.mark.parametrize(
    "y", [[3, -1, 3], [2.0, 0.0, 2.0], [True, False], ["b", "a"], [0, 2**40], [1e10, 0.0]]
)
def test_classes_are_numpys(y):
    y = np.array(y * 20)
    for ours, theirs in zip(encode_classes(y), np.unique(y, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_targets_that_are_no_classes():
    with pytest.raises(ValueError, match="continuous"):
        encode_classes(np.array([0.5, 1.0, 1.0, 1.0]))
    with pytest.warns(UserWarning, match="could represent a regression problem"):
        encode_classes(np.arange(2000))
