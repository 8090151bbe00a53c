"""Kernel estimators and awkward data for them, each drawn from a seed."""

import numpy as np
from oracles import KERNELS
from scipy import sparse

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM


def _samples(rng, n_samples):
    n_features = rng.choice([1, 2, 7, 40, 150])
    X = rng.standard_normal((n_samples, n_features))
    signal = X[:, 0] + X[:, -1] ** 2 + rng.choice([0, 0.3, 3]) * rng.standard_normal(n_samples)
    if rng.random() < 0.3:  # few distinct values, which gives ties
        X = X.round()
    if rng.random() < 0.3:
        X *= rng.random(X.shape) < rng.choice([0.02, 0.3])
    if rng.random() < 0.3:  # raw columns
        X = X * 10 ** rng.uniform(-2, 2, n_features) + rng.choice([0, 1e3]) * (X != 0)
    if rng.random() < 0.1:
        X[rng.integers(n_samples), 0] = 1e6
    if rng.random() < 0.3:  # duplicates, whose targets may disagree
        X = X[rng.integers(rng.choice([3, n_samples]), size=n_samples)]
    return X * rng.choice([1e-4, 1, 1, 1e3]), signal


def _weights(rng, n_samples):
    kinds = np.ones(n_samples), rng.integers(4, size=n_samples), 10 ** rng.uniform(-3, 2, n_samples)
    weights = kinds[rng.integers(len(kinds))].astype(float)
    weights[:6] = np.maximum(weights[:6], 1)  # every class keeps some
    return weights


def draw(seed, sizes):
    """Return an unfitted model, X, y and sample weights."""
    rng = np.random.default_rng(seed)
    n_samples, kind = rng.choice(sizes), rng.choice([SVC, SVC, NuSVC, SVR, NuSVR, OneClassSVM])
    (X, signal), kernel = _samples(rng, n_samples), str(rng.choice(KERNELS))
    choices = {
        "C": 10 ** rng.uniform(-3, 3),
        "nu": rng.choice([0.01, 0.2, 0.5, 0.9]),
        "epsilon": rng.choice([0, 0.1, 10]),
        "gamma": "scale" if rng.random() < 0.5 else 10 ** rng.uniform(-3, 1) / (X.var() or 1),
        "degree": rng.integers(1, 5),
        "coef0": rng.choice([0.0, 1.0]),
        "tol": rng.choice([1e-1, 1e-3, 1e-3, 1e-6]),
        "shrinking": rng.random() < 0.8,
        "class_weight": rng.choice([None, "balanced"]),
        "multi_class": rng.choice(["ovo", "ovr"]),
    }
    model = kind(kernel=kernel)
    model.set_params(**{name: value for name, value in choices.items() if hasattr(model, name)})
    y = None if kind is OneClassSVM else signal * rng.choice([1e-3, 1, 1, 100])
    if kind in (SVC, NuSVC):
        n_classes = rng.choice([2, 2, 3, 6])
        y = signal.argsort().argsort() * n_classes // n_samples
        y[:6] = np.arange(6) % n_classes
    return model, sparse.csr_array(X) if rng.random() < 0.3 else X, y, _weights(rng, n_samples)
