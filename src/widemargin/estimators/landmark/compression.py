"""compress."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch
from sklearn.utils._param_validation import Interval, validate_params
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Indices, Matrix, Samples, Vector
from widemargin.cluster.collections import is_dask
from widemargin.compute.blas import serial_blas
from widemargin.compute.stacking import stack_rows
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.base import KernelMachine
from widemargin.estimators.kernel_choice import kernel_function
from widemargin.estimators.landmark.machines import LandmarkSVC, LandmarkSVR
from widemargin.estimators.validation import check_matrix
from widemargin.landmarks.reduction import Reduced, reduce_vectors
from widemargin.landmarks.similarities import kernel_matrix

_MOST_VECTORS = 5000  # memory grows as their square: this takes about 5 GB
# Rows of X that are scored, and of those, fitted for each vector and in all.
_SCORED_ROWS, _FITTED_ROWS, _LEAST_FITTED, _MOST_FITTED = 100_000, 50, 10_000, 30_000
_MOST_SCORES = 2**24
_HELD_OUT_SHARE = 0.2
_FAR_CHANCE = 0.03  # that a row far from the boundary is fitted, against one on it
_COPIED = (
    *("classes_", "class_weight_", "_multi_class", "_calibration"),
    *("n_features_in_", "feature_names_in_"),
)


@validate_params(
    {"n_vectors": [Interval(Integral, 1, _MOST_VECTORS, closed="both")]},
    prefer_skip_nested_validation=True,
)
def compress(model: Any, X: Any, n_vectors: int = 500) -> Any:
    """Return a model that gives nearly the same scores from fewer vectors, and so sooner.

    The vectors are chosen among the support vectors, and with "rbf" then moved. Their
    coefficients are fitted to the model's own scores of X, most closely near the boundary.

    Parameters
    ----------
    model : fitted estimator
        A kernel model with a named kernel, or a Pipeline, search or TableSVM that ends in one.
        It is not changed.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Samples like those to be predicted, such as the training samples. No labels are needed.
    n_vectors : int, default=500
        The most vectors to keep, up to 5,000.

    Returns
    -------
    compressed : fitted estimator
        A LandmarkSVC, LandmarkSVR or OneClassSVM, within any Pipeline or TableSVM. Its
        `compression_` holds `n_vectors`, `n_vectors_before`, and what was measured on `n_rows`
        rows of X that the fit did not see: `score_error` (the root mean square),
        `max_score_error`, and `agreement` (the share of equal labels; None for regression).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from widemargin import SVC, compress
    >>> X, y = make_moons(5000, noise=0.3, random_state=0)
    >>> report = compress(SVC().fit(X, y), X, n_vectors=20).compression_
    >>> report.n_vectors_before > 1000, report.n_vectors, report.agreement > 0.99
    (True, 20, True)
    """
    if is_dask(X):
        raise TypeError("compress needs only a sample of the rows. Compute one, and pass that.")
    check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return compress(model.best_estimator_, X, n_vectors)
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        inner = compress(last, model[:-1].transform(X) if earlier else X, n_vectors)
        result = Pipeline(**{**model.get_params(deep=False), "steps": [*earlier, (name, inner)]})
    elif hasattr(model, "estimator_") and hasattr(model, "columns_"):
        result = copy.copy(model)
        inner = result.estimator_ = compress(model.estimator_, model.transform(X), n_vectors)
    else:
        with serial_blas():
            return _compress(model, X, int(n_vectors))
    result.compression_ = inner.compression_
    return result


def _compress(model: Any, X: Any, count: int) -> Any:
    if not isinstance(model, KernelMachine):
        raise TypeError(f"compress takes one of our kernel models, not {type(model).__name__}.")
    if not (function := kernel_function(model)):
        raise ValueError(
            "compress needs a named kernel: a precomputed or callable one has no vectors to keep."
        )
    X, workers = check_matrix(model, X, reset=False), Workers(count_threads(model.n_jobs))
    most = min(_SCORED_ROWS, max(_LEAST_FITTED, _MOST_SCORES // len(model.intercept_)))
    order = np.random.default_rng(0).permutation(X.shape[0])[:most]
    held, seen = np.split(order, [max(1, int(_HELD_OUT_SHARE * len(order)))])
    vectors, weights = model.support_vectors_, model._weights()
    n_before, n_problems = weights.shape
    if not n_before:
        zeros = np.zeros((1, n_problems))
        reduced = Reduced(np.zeros((1, X.shape[1])), np.zeros(1, np.intp), zeros, zeros[0])
    elif n_before <= count:
        reduced = Reduced(
            vectors.copy(), np.arange(n_before), weights.toarray(), np.zeros(n_problems)
        )
    elif function.name == "linear" and n_problems <= count:  # they add up to one for each problem
        sums = weights.T @ vectors
        sums = sums.toarray() if sparse.issparse(sums) else sums
        reduced = Reduced(sums, np.arange(n_problems), np.eye(n_problems), np.zeros(n_problems))
    else:
        reduced = reduce_vectors(
            function, vectors, *_lesson(model, X, seen, count, workers), count, workers
        )
    result = _rebuild(model, reduced)
    result.compression_ = _measure(model, result, X[held], workers)
    return result


def _lesson(
    model: Any, X: Samples, rows: Indices, count: int, workers: Workers
) -> tuple[Samples, Matrix]:
    """Return the rows to fit, in random order, and their scores less the intercepts."""
    size = int(np.clip(_FITTED_ROWS * count, _LEAST_FITTED, _MOST_FITTED))
    rng = np.random.default_rng(0)
    X, vectors = X[rows], model.support_vectors_
    if len(rows) < size:  # the support vectors make up for a small X
        extra = vectors[rng.permutation(vectors.shape[0])[: size - len(rows)]]
        X = stack_rows([X, extra])
    sums = model._expansion().evaluate(X, workers)
    chances = _chances(model, sums + model.intercept_)
    drawn = rng.permutation(np.argsort(rng.random(len(sums)) / chances)[:size])
    return X[drawn], sums[drawn]


def _chances(model: Any, scores: Matrix) -> Vector:
    if not is_classifier(model):
        return np.ones(len(scores))
    return np.asarray(_FAR_CHANCE + np.exp(-2 * np.minimum(model._choose(scores)[1], 10) ** 2))


def _rebuild(model: Any, reduced: Reduced) -> Any:
    vectors, coef = reduced.vectors, np.ascontiguousarray(reduced.coefficients.T)
    if is_classifier(model) or is_regressor(model):
        kind = LandmarkSVC if is_classifier(model) else LandmarkSVR
        shared = set(kind._get_param_names()) - {"landmarks", "max_iter"}
        parameters = {name: each for name, each in model.get_params().items() if name in shared}
        result = kind(vectors.shape[0], **parameters)
        result.__dict__.update(
            {n: copy.copy(each) for n, each in vars(model).items() if n in _COPIED}
        )
        result.landmarks_, result.landmark_coef_, result.gamma_ = vectors, coef, model._gamma
        result.n_iter_ = 0
    else:
        result = copy.copy(model)
        vars(result).pop("_memory", None)
        result.support_vectors_, result.support_ = vectors, model.support_[reduced.origins]
        result.dual_coef_ = type(vectors)(coef) if sparse.issparse(vectors) else coef
        result.n_support_ = np.array([vectors.shape[0]], np.int32)
    result.intercept_, result.solutions_ = model.intercept_ + reduced.shifts, []
    function = kernel_function(model)
    assert function is not None
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = (coef @ kernel_matrix(function, vectors, vectors) * coef).sum(axis=1)
        result.margin_ = 2 / np.sqrt(squares)
    return result


def _measure(model: Any, result: Any, X: Samples, workers: Workers) -> Bunch:
    before, after = (each._scores(X, workers) for each in (model, result))
    agreement = None
    if not is_regressor(model):
        labels = (
            model._choose(each)[0] if is_classifier(model) else each >= 0
            for each in (before, after)
        )
        agreement = float(np.mean(np.equal(*labels)))
    return Bunch(
        n_vectors=result.support_vectors_.shape[0],
        n_vectors_before=model.support_vectors_.shape[0],
        n_rows=len(before),
        score_error=float(np.sqrt(np.mean((after - before) ** 2))),
        max_score_error=float(np.abs(after - before).max()),
        agreement=agreement,
    )
