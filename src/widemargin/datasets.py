"""Small generated data sets for learning from. Each returns (X, y); two classes are -1 and 1.

Examples
--------
>>> from widemargin import SVC, datasets
>>> SVC(kernel="linear").fit(*datasets.separable_line()).support_vectors_.ravel()
array([ 6., 10.])
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from widemargin.arrays import Array, Matrix

__all__ = [
    "imbalanced",
    "moons",
    "overlapping_line",
    "overlapping_plane",
    "rings",
    "separable_line",
    "separable_plane",
    "three_classes",
    "wave",
]

Data: TypeAlias = tuple[Matrix, Array]


def separable_line() -> Data:
    """Ten points on a line. The widest margin runs from 6 to 10, so the score is x / 2 - 4."""
    return _line([1, 2, 3, 5, 6], [10, 11, 13, 14, 15])


def overlapping_line() -> Data:
    """The separable line, and a point of each class that has strayed past 8."""
    return _line([1, 2, 3, 5, 6, 9], [7, 10, 11, 13, 14, 15])


def separable_plane(n_samples: int = 40, *, random_state: int = 0) -> Data:
    """Two clouds with a clear street between them, whatever their size."""
    X, y = _clouds(_halves(n_samples), [(-1.0, -0.8), (1.0, 0.8)], 0.7, random_state)
    y, across = 2 * y - 1, np.array([0.8, 0.6])
    shortfall = np.maximum(0.0, 0.4 - y * (X @ across))
    return X + np.outer(2 * y * shortfall, across), y


def overlapping_plane(n_samples: int = 60, *, random_state: int = 0) -> Data:
    """Two clouds that overlap."""
    X, y = _clouds(_halves(n_samples), [(-1.0, -0.8), (1.0, 0.8)], 0.95, random_state)
    return X, 2 * y - 1


def imbalanced(n_samples: int = 200, *, random_state: int = 0) -> Data:
    """Two clouds that overlap. One row in ten is of class 1."""
    sizes = [n_samples - n_samples // 10, n_samples // 10]
    X, y = _clouds(sizes, [(-0.6, -0.5), (0.9, 0.8)], 0.9, random_state)
    return X, 2 * y - 1


def three_classes(n_samples: int = 90, *, random_state: int = 0) -> Data:
    """Three clouds, labelled "a", "b" and "c"."""
    sizes = [len(part) for part in np.array_split(np.arange(n_samples), 3)]
    X, y = _clouds(sizes, [(-1.9, -1.0), (1.9, -1.0), (0.0, 1.9)], 0.8, random_state)
    return X, np.array(["a", "b", "c"])[y]


def moons(n_samples: int = 100, *, random_state: int = 0) -> Data:
    """Two interlocking arcs."""
    X, y = make_moons(n_samples, noise=0.15, random_state=random_state)
    return 1.5 * (X - [0.5, 0.25]), 2 * y - 1


def rings(n_samples: int = 100, *, random_state: int = 0) -> Data:
    """One class inside a ring of the other."""
    X, y = make_circles(n_samples, noise=0.1, factor=0.4, random_state=random_state)
    return 2 * X, 2 * y - 1


def wave(n_samples: int = 60, *, random_state: int = 0) -> Data:
    """A sine with noise, for regression."""
    rng = np.random.default_rng(random_state)
    x = np.sort(rng.uniform(0, 2 * np.pi, n_samples))
    return x[:, np.newaxis], np.sin(x) + rng.normal(0, 0.2, n_samples)


def _line(negative: Sequence[float], positive: Sequence[float]) -> Data:
    x = np.array([*negative, *positive], np.float64)
    return x[:, np.newaxis], np.repeat([-1, 1], [len(negative), len(positive)])


def _halves(n_samples: int) -> list[int]:
    return [n_samples - n_samples // 2, n_samples // 2]


def _clouds(sizes: list[int], centres: list[tuple[float, float]], spread: float, seed: int) -> Data:
    X, y = make_blobs(sizes, centers=centres, cluster_std=spread, random_state=seed)
    return X, y
