"""`widemargin warmup`: small fits that between them compile what ordinary use needs.

Code is compiled for each type of input, loss and kernel, and some only for larger problems.
"""

import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

from widemargin import SVC, SVCCV, LandmarkSVC, LinearClassifier, LinearSVC, LinearSVR, NuSVR
from widemargin.arrays import Samples
from widemargin.cli.messages import say


class Shape(NamedTuple):
    n_rows: int
    n_features: int
    density: float = 1.0


_SMALL, _MEDIUM, _LONG = Shape(60, 4), Shape(700, 120), Shape(5000, 8)
_SPARSE, _WIDE = Shape(700, 300, 0.03), Shape(700, 3000, 0.01)
# The types of the values, and of a sparse matrix's indices; None for an array.
_USUAL = ("float64", None), ("float32", None), ("float64", "int32"), ("float32", "int32")
# Tables of whole numbers, counts of words, and what load_svmlight_file returns.
_ALL = *_USUAL, ("int64", None), ("int64", "int32"), ("float64", "int64")


class Trial(NamedTuple):
    model: Any
    shape: Shape
    n_classes: int = 2
    types: Sequence[tuple[str, str | None]] = _USUAL


def _trials() -> Iterator[Trial]:
    for shape in _SMALL, _MEDIUM, _SPARSE, _WIDE:
        yield Trial(SVC(), shape, types=_ALL)
        yield Trial(SVC(kernel="linear"), shape)
    for shape in _SMALL, _MEDIUM:
        for kernel in "poly", "sigmoid", "laplacian":
            yield Trial(SVC(kernel=kernel), shape, types=_USUAL[:1])
        yield Trial(SVC(C=1e4, gamma=1e-3, probability=True), shape, 3, _USUAL[:1])
    yield Trial(SVC(), _LONG)
    yield Trial(NuSVR(), _MEDIUM)
    yield Trial(LandmarkSVC(50), _LONG, 3, _USUAL[:2])
    yield Trial(NuSVR(kernel="linear"), _SPARSE)
    yield Trial(SVC(kernel="precomputed"), Shape(300, 300), types=_USUAL[:2])
    for shape in _SMALL, _MEDIUM, _SPARSE:
        for kernel in "rbf", "linear":
            yield Trial(SVCCV([0.01, 1], ["scale"], kernel=kernel, cv=2), shape, 3)
    yield Trial(SVCCV(3, 2, cv=3), Shape(1500, 20), 3, _USUAL[:1])
    for shape in _SMALL, _LONG, _SPARSE, _WIDE:
        yield Trial(LinearSVC(), shape, types=_ALL)
        yield Trial(LinearSVC(), shape, 3)
        yield Trial(LinearSVC(penalty="l1"), shape)
        yield Trial(LinearClassifier(), shape, 3)
        yield Trial(LinearClassifier(loss="log_loss"), shape)
        yield Trial(LinearSVR(), shape)


def _typed(X: sparse.csr_array, values: str, indices: str | None) -> Samples:
    X = (X * 4).rint().astype(values) if values == "int64" else X.astype(values)
    if indices is None:
        return X.toarray()
    return sparse.csr_array((X.data, X.indices.astype(indices), X.indptr.astype(indices)), X.shape)


def _run(trial: Trial) -> None:
    rng, (n_rows, n_features, density) = np.random.default_rng(0), trial.shape
    X = sparse.random_array(
        (n_rows, n_features), density=density, rng=rng, data_sampler=rng.standard_normal
    )
    X = X.tocsr()[[0, *range(n_rows - 1)]]  # copies of a row have code of their own
    if getattr(trial.model, "kernel", None) == "precomputed":
        X = X @ X.T / n_features
    y = (X @ rng.standard_normal(n_features)).argsort().argsort() * trial.n_classes // n_rows
    for types in trial.types:
        trial.model.fit(typed := _typed(X, *types), y)
        for method in "predict", "decision_function", "predict_proba":
            if hasattr(trial.model, method):
                getattr(trial.model, method)(typed)
                getattr(trial.model, method)(typed[:1])


def run_warmup() -> None:
    began = time.monotonic()
    with warnings.catch_warnings(action="ignore"):  # these fits need not be good ones
        for trial in tqdm(list(_trials()), disable=not sys.stderr.isatty(), leave=False):
            _run(trial)
    say(f"The compiled code is ready, after {time.monotonic() - began:.0f} s.")
