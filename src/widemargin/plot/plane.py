"""The line or plane that a picture shows, and the model's scores all over it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from widemargin.arrays import Array, Matrix, Samples, Vector
from widemargin.explain.problems import Problems

_FINE, _COARSEST = 240, 12  # points along each side
_WORK = 3e9  # multiply-adds
_VALUES_AT_ONCE = 2**22
_LARGEST_SCORE = 1e15  # a class without rows scores -1e30


@dataclass(frozen=True)
class Plane:
    points: Matrix  # each row's one or two coordinates
    names: list[str]
    to_features: Callable[[Matrix], Samples]
    # Rows in the user's form, where the coordinates are their columns.
    to_rows: Callable[[Matrix], Any] | None = None
    note: str = ""
    is_exact: bool = True  # each row is drawn where the model has that row's score
    is_projected: bool = False
    landmarks: Matrix | None = None

    def window(self) -> Matrix:
        """Return the least and greatest value to show on each axis."""
        points = self.points if self.landmarks is None else np.vstack([self.points, self.landmarks])
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        border = np.where(high > low, 0.08 * (high - low), 1.0)
        return np.column_stack([low - border, high + border])

    def true_ratio(self) -> float | None:
        """Return height over width if the axes are of like size. Right angles then look right."""
        sizes = np.ptp(self.window(), axis=1)
        is_alike = len(sizes) == 2 and not self.note and 0.6 < sizes[0] / sizes[1] < 2
        return float(sizes[1] / sizes[0]) if is_alike else None

    def ratio(self) -> float:
        """Return the height over width that suits the picture."""
        return self.true_ratio() or (0.5 if len(self.names) == 1 else 0.75)

    def survey(self, problems: Problems) -> tuple[list[Vector], Array]:
        """Return the ticks of a fine grid, and its scores as [y, x, problem] or [x, problem].

        A costly model is scored on a coarser grid, with splines in between.
        """
        window, n_features = self.window(), problems.svm.n_features_in_
        n_fine = 2 * _FINE if len(window) == 1 else _FINE // (1 + (len(problems.widths) > 50))
        n_vectors = 0 if problems.vectors is None else len(problems.vectors.ids)
        affordable = (_WORK / ((n_vectors + 100) * (n_features + 20))) ** (1 / len(window))
        n_coarse = int(np.clip(affordable, _COARSEST, n_fine))
        if self.is_projected and problems.weights is not None:
            n_coarse = 4  # which gives a spline all that there is to know
        coarse, fine = ([np.linspace(a, b, n) for a, b in window] for n in (n_coarse, n_fine))
        places = grid_points(coarse)
        pieces = np.array_split(
            places, min(len(places), 1 + places.size * n_features // _VALUES_AT_ONCE)
        )
        scores = np.concatenate([problems.scores(self.to_features(piece)) for piece in pieces])
        scores = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE).reshape(*[n_coarse] * len(window), -1)
        if n_coarse < n_fine:
            for axis, (old, new) in enumerate(zip(coarse[::-1], fine[::-1], strict=True)):
                scores = make_interp_spline(old, scores, axis=axis)(new)
        return fine, scores


def grid_points(ticks: list[Vector]) -> Matrix:
    return np.column_stack([each.ravel() for each in np.meshgrid(*ticks)])
