"""What a model says all over a plane: regions, the boundary and the margin lines."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from widemargin.arrays import Array, Matrix, Vector
from widemargin.explain.display import GREY, INK, colour
from widemargin.explain.problems import Problems
from widemargin.plot.style import DASHES, tint
from widemargin.training.multiclass import REST

Entries = list[tuple[Any, str]]

_STREET, _SURE = 0.07, 0.18  # how strongly a class's region is tinted


def level_lines(ticks: list[Vector], heights: Matrix, level: float) -> list[Any]:
    return list(contour_generator(ticks[0], ticks[1], heights, line_type="Separate").lines(level))


def draw_lines(ax: Axes, lines: list[Any], gid: str, **style: Any) -> Entries:
    """Return the lines' entry in the legend, if there are any."""
    if not len(lines):
        return []
    ax.add_collection(LineCollection(lines, gid=gid, zorder=2, **style), autolim=False)
    return [(Line2D([], [], **style), gid)]


def draw_regions(ax: Axes, problems: Problems, ticks: list[Vector], scores: Array) -> Entries:
    """`scores` is [y, x, problem]. The street between the margins is paler."""
    if problems.classes is None:
        _fill(ax, ticks, scores[..., 0], 0.0, tint(colour(0), _SURE))
        return _draw_boundary(ax, level_lines(ticks, scores[..., 0], 0.0))
    shape, flat = scores.shape[:2], scores.reshape(-1, scores.shape[2])
    winners = problems.standings(flat)[0]
    tints = np.array([tint(colour(label), _STREET) for label in range(len(problems.classes))])
    extent = ticks[0][0], ticks[0][-1], ticks[1][0], ticks[1][-1]
    pixels = tints[winners].reshape(*shape, 3)
    ax.imshow(pixels, origin="lower", extent=extent, aspect="auto", gid="regions", zorder=0)

    is_against_rest = problems.scheme.splits[0].negative == REST
    leads = problems.scheme.standings(flat).leads
    borders, margins = [], []
    for label in np.unique(winners).tolist():
        least = leads[:, label]
        if is_against_rest:
            least = problems.tightest(flat, np.full(len(flat), label))[1]
        _fill(ax, ticks, least.reshape(shape), 1.0, tint(colour(label), _SURE))
        margins += level_lines(ticks, least.reshape(shape), 1.0)
        if label or len(problems.classes) > 2:
            borders += level_lines(ticks, leads[:, label].reshape(shape), 0.0)
    entries = _draw_boundary(ax, borders)
    return entries + draw_lines(ax, margins, "margin", color=GREY, linewidth=1, linestyle=DASHES)


def _draw_boundary(ax: Axes, lines: list[Any]) -> Entries:
    return draw_lines(ax, lines, "boundary", color=INK, linewidth=1.4)


def _fill(ax: Axes, ticks: list[Vector], heights: Matrix, level: float, shade: Any) -> None:
    if heights.max() > level:
        ax.contourf(*ticks, heights, [level, heights.max() + 1], colors=[shade], zorder=1)


def nearest_on(lines: list[Any], points: Matrix, units: Vector) -> Matrix:
    """Return the place on the lines that is nearest to each point, with axes in these units."""
    starts = np.concatenate([line[:-1] for line in lines]) / units
    spans = np.concatenate([np.diff(line, axis=0) for line in lines]) / units
    offsets = (points / units)[:, np.newaxis] - starts
    shares = (offsets * spans).sum(axis=2) / np.maximum(np.square(spans).sum(axis=1), 1e-300)
    moves = shares.clip(0, 1)[..., np.newaxis] * spans - offsets
    best = np.square(moves).sum(axis=2).argmin(axis=1)
    return np.asarray(points + moves[np.arange(len(points)), best] * units)
