"""The parameters that all the landmark estimators share: the kernel, and the landmarks."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from widemargin.arrays import Samples
from widemargin.compute.threads import Workers
from widemargin.estimators.kernel_validation import constraints
from widemargin.estimators.templates import filled_from
from widemargin.estimators.validation import check_matrix
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.functions import KernelFunction
from widemargin.landmarks.choice import at_random, by_kmeans, near_boundary
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.sample import value_variance
from widemargin.training.partitions import Dataset

_KERNEL_RULES = constraints("random_state")
SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    **{
        name: _KERNEL_RULES[name] for name in ("degree", "gamma", "coef0", "n_jobs", "random_state")
    },
    "landmarks": [Interval(Integral, 1, None, closed="left"), "array-like", "sparse matrix"],
    "sigma": [None, Interval(Real, 0, None, closed="neither")],
}
MACHINE_CONSTRAINTS: dict[str, list[Any]] = {
    **_KERNEL_RULES,
    **SHARED_CONSTRAINTS,
    "selection": [StrOptions({"boundary", "random", "kmeans"})],
    "kernel": [StrOptions({"rbf", "laplacian", "poly", "linear"})],
    "C": [Interval(Real, 0, None, closed="neither")],
}

with_landmark_docs = filled_from(
    {
        "landmarks": """landmarks : int or array of shape (n_landmarks, n_features), default=1000
        How many landmarks to find, or the points themselves. If X has no more distinct rows
        than that, they all are landmarks.""",
        "selection": """selection : {"boundary", "random", "kmeans"}, default="boundary"
        How landmarks are found. "boundary" fits an exact model to a sample, and takes the
        rows that best reproduce it near the boundary. "kmeans" takes the centres of a
        sample's clusters. Given points ignore it.""",
        "kernel_parameters": """gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient, as in `SVC`.
    sigma : float, default=None
        The width of "rbf", in place of `gamma`: exp(-|x - z|^2 / (2 sigma^2)).
    degree : int, default=3
        The degree of the "poly" kernel.
    coef0 : float, default=0.0
        The constant term of the kernels that have one.
    random_state : int, RandomState or None, default=None
        Varies the sample in which landmarks are found. None is the same as 0.
    n_jobs : int, default=None
        The number of threads. None and -1 are all the cores that this process may use.
        The result does not depend on it.""",
        "solver_parameters": """tol : float, default=1e-3
        The fit is optimal once the duality gap is under `tol / 10` of the objective. If the
        rows are few beside the landmarks, it is `SVC`'s tolerance instead.
    cache_size : float, default=200
        Megabytes of kernel values that each process may keep. The others are recomputed.
    max_iter : int, default=-1
        The most Newton steps for each problem, or -1 for no limit.
    max_time : float, default=None
        Seconds after which the best model so far is kept, with a ConvergenceWarning.
    warm_start : bool, default=False
        Whether to start from the last fit: after a stop, or with other parameters or rows.
    verbose : bool or int, default=False
        Whether to show a progress bar with the remaining gap.""",
        "machine_attributes": """landmark_coef_ : ndarray of shape (n_problems, n_landmarks)
        Each problem's score is K(x, landmarks_) @ landmark_coef_[problem] + intercept_[problem].
    intercept_ : ndarray of shape (n_problems,)
        The constant term of each score.
    margin_ : ndarray of shape (n_problems,)
        The width 2 / |w| of each problem's margin, in the kernel's feature space.
    solutions_ : list of Solution
        For each problem: its status, and its objectives and duality gap within the span.
    n_iter_ : int
        The most steps that a problem took.""",
        "attributes": """landmarks_ : ndarray or CSR matrix of shape (n_landmarks, n_features)
        The landmarks.
    gamma_ : float
        The kernel's coefficient, as a number.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.""",
    }
)


def resolve_gamma(model: Any, rows: Dataset, workers: Workers) -> float:
    """Return gamma as a number."""
    if model.sigma is not None:
        if model.kernel != "rbf":
            raise ValueError(f'sigma is the width of kernel="rbf". Give {model.kernel!r} a gamma.')
        if model.gamma != "scale":
            raise ValueError(
                f"Give gamma or sigma, not both: got gamma={model.gamma!r} and "
                f"sigma={model.sigma}. They set the same thing, with gamma = 1 / (2 sigma^2)."
            )
        gamma = 0.5 / float(model.sigma) / float(model.sigma)
    elif not isinstance(model.gamma, str):
        gamma = float(model.gamma)
    elif model.gamma == "auto" or model.kernel == "linear":
        gamma = 1 / rows.n_features
    else:
        spread = value_variance(rows, workers)
        gamma = 1 / (rows.n_features * spread) if spread else 1.0
        gamma = gamma if math.isfinite(spread) else math.inf
    if not math.isfinite(gamma):
        raise KernelOverflowError
    return gamma


def fitted_function(model: Any) -> KernelFunction:
    return KernelFunction(model.kernel, model.gamma_, int(model.degree), float(model.coef0))


def find_landmarks(
    model: Any, rows: Dataset, workers: Workers, lesson: Lesson | None = None
) -> Samples:
    """Return the model's own copy of the landmarks, in float64. Its gamma must be known."""
    if not isinstance(model.landmarks, Integral):
        return _given_landmarks(model)
    state, count = model.random_state, int(model.landmarks)
    seed = int(state or 0) if isinstance(state, Integral | None) else _seed_from(state)
    if model.selection == "boundary":
        assert lesson is not None
        found = near_boundary(rows, count, seed, workers, fitted_function(model), lesson)
    else:
        choose = at_random if model.selection == "random" else by_kmeans
        found = choose(rows, count, seed, workers.until(math.inf))
    return found.astype(np.float64)


def _seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def _given_landmarks(model: Any) -> Samples:
    given = model.landmarks
    if hasattr(given, "columns") and hasattr(model, "feature_names_in_"):
        check_matrix(model, given, reset=False)  # they must be the same columns
    points = check_array(
        given, "csr", dtype=np.float64, order="C", copy=True, input_name="landmarks"
    )
    if points.shape[1] != model.n_features_in_:
        raise ValueError(
            f"The landmarks have {points.shape[1]} features, but X has {model.n_features_in_}."
        )
    if not isinstance(points, np.ndarray):
        points.check_format(full_check=True)  # compiled code trusts the indices
        points.sum_duplicates()
    return points


def check_landmarks(model: Any) -> None:
    """Compiled code trusts the sizes."""
    if model.landmarks_.shape[1:] != (model.n_features_in_,) or not model.landmarks_.shape[0]:
        raise ValueError(f"The internal representation of {type(model).__name__} was altered")
