"""Lines chosen by hand, drawn over a model's picture, each with its margin."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from widemargin.arrays import Vector
from widemargin.explain.display import colour, short
from widemargin.explain.fitted import Fitted
from widemargin.plot.plane import Plane, grid_points
from widemargin.plot.regions import Entries, draw_lines, level_lines
from widemargin.plot.style import DASHES

_FIRST_COLOUR = 3  # past those of two classes and of the score
_TICKS = 100


def draw_overlay(ax: Axes, plane: Plane, lines: Any) -> Entries:
    named = (
        lines if isinstance(lines, Mapping) else {f"line {n}": e for n, e in enumerate(lines, 1)}
    )
    ticks = [np.linspace(*ends, _TICKS) for ends in (ax.get_xlim(), ax.get_ylim())]
    places = grid_points(ticks)[:, : len(plane.names)]
    entries = []
    for at, (name, line) in enumerate(named.items(), _FIRST_COLOUR):
        scores, width = _score(line, plane, places)
        heights, shade = scores.reshape(_TICKS, _TICKS), colour(at)
        edges = level_lines(ticks, heights, -1.0) + level_lines(ticks, heights, 1.0)
        draw_lines(ax, edges, "line margin", color=shade, linewidth=1, linestyle=DASHES)
        ax.contourf(*ticks, heights, [-1, 1], colors=[shade], alpha=0.16, zorder=1.5)
        drawn = draw_lines(ax, level_lines(ticks, heights, 0.0), "line", color=shade, linewidth=1.8)
        entries += [(handle, f"{short(name)}: margin {width:.3g}") for handle, _ in drawn]
    return entries


def _score(line: Any, plane: Plane, places: Any) -> tuple[Vector, float]:
    """Return a line's scores at the places, and the width of its margin."""
    if hasattr(line, "fit"):
        fitted = Fitted.of(line)
        if plane.to_rows is None or len(fitted.problems.widths) > 1:
            raise ValueError(
                "A model in `lines` must have two classes, and the axes must be columns of X: "
                "name them with `features`."
            )
        rows = plane.to_rows(places)
        rows = np.asarray(rows) if fitted.input_names is None else rows
        return fitted.problems.scores(fitted.transform(rows))[:, 0], fitted.problems.widths[0]
    if not (
        isinstance(line, tuple | list) and len(line) == 2 and np.size(line[0]) == places.shape[1]
    ):
        raise ValueError(
            f"Each of `lines` is a model, or (weights, intercept) with {places.shape[1]} "
            f"weight(s), one for each axis; got {line!r}."
        )
    weights = np.ravel(line[0]).astype(np.float64)
    return places @ weights + line[1], 2 / float(
        np.linalg.norm(weights)
    ) if weights.any() else np.inf
