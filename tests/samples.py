"""Small generated data sets."""

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

LINE = np.arange(6.0)[:, np.newaxis], np.array([0, 0, 0, 1, 1, 1])


def classes(n_samples, n_classes=2, n_features=8, seed=0, **options):
    return make_classification(
        n_samples,
        n_features,
        n_informative=min(6, n_features),
        n_redundant=0,
        n_classes=n_classes,
        random_state=seed,
        **options,
    )


def curve(n_samples, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_samples, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + 0.2 * rng.standard_normal(n_samples)


def words(n_samples, n_features=3000, seed=0):
    """Text-like rows: a few dense features, some common ones and many rare ones."""
    rng = np.random.default_rng(seed)
    density = np.minimum(1, 8 / np.arange(1, n_features + 1))
    X = (rng.random((n_samples, n_features)) < density) * rng.random((n_samples, n_features)) / 4
    score = X @ rng.standard_normal(n_features)
    return sparse.csr_array(X), (score > np.median(score)).astype(int)


def problem_for(estimator, n_samples, seed=0):
    """Return (X, y) of the kind that the estimator fits; y is None for outlier detection."""
    kind = estimator.__sklearn_tags__().estimator_type
    if kind == "classifier":
        return classes(n_samples, seed=seed)
    X, y = curve(n_samples, seed)
    return X, y if kind == "regressor" else None
