"""The score at each point of a parameter search."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from widemargin.explain.display import GREY, INK, colour, short
from widemargin.explain.fitted import Fitted
from widemargin.plot import style
from widemargin.plot.regions import Entries

_UNTRIED = "#ECEEF1"
_MOST_TICKS = 5
_BEST: dict[str, Any] = {"marker": "*", "ms": 15, "mfc": "white", "mec": INK, "ls": ""}


def search(model: Any, *, parameters: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Draw a search's cross-validated score as a map of C by gamma, or a curve of one parameter.

    Over any other parameter, such as epsilon, each point shows its best score.

    Parameters
    ----------
    model : fitted estimator
        SVCCV, SVRCV, TableSVM or one of scikit-learn's searches; or a Pipeline that ends in one.
    parameters : one or two names, default=None
        The axes. None is C and gamma, or else whatever varies.
    ax : Axes, default=None
        Where to draw. None is a new figure.

    Returns
    -------
    ax : Axes

    Examples
    --------
    >>> from widemargin import SVCCV, datasets, plot
    >>> ax = plot.search(SVCCV(Cs=[0.1, 1, 10], gammas=[0.1, 1]).fit(*datasets.moons()))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('C', 'gamma')
    """
    found = model if hasattr(model, "cv_results_") else Fitted.of(model).search
    if found is None:
        raise ValueError(
            f"This {type(model).__name__} was not tuned, so it has no search to draw. Fit an "
            "SVCCV, SVRCV, TableSVM or GridSearchCV."
        )
    return draw_search(ax, found, parameters)


def draw_search(ax: Axes | None, found: Any, parameters: Sequence[str] | None = None) -> Axes:
    results = found.cv_results_
    points = pd.DataFrame([{k: _plain(v) for k, v in each.items()} for each in results["params"]])
    names = _choose_axes(points, parameters)
    metric = "score" if "mean_test_score" in results else getattr(found, "refit", None)
    if f"mean_test_{metric}" not in results:
        raise ValueError("The search has several scores. Name the deciding one as its `refit`.")
    means = np.asarray(results[f"mean_test_{metric}"], np.float64)
    scores = np.asarray(results.get("estimated_test_score", means), np.float64)
    is_scored = np.isfinite(scores) if np.isfinite(scores).any() else slice(None)
    levels = [_levels(points[name][is_scored]) for name in names]
    places = np.array(
        [
            pd.Index(each, object).get_indexer(points[name])
            for name, each in zip(names, levels, strict=True)
        ]
    )
    is_placed = (places >= 0).all(axis=0)
    best, finished = np.full((2, *map(len, levels)), np.nan)
    for table, given in (best, scores), (finished, means):
        np.fmax.at(
            table,
            tuple(places[:, is_placed]),
            np.where(np.isinf(given), np.nan, given)[is_placed],
        )

    [ax] = style.make_axes(ax)
    draw = _draw_map if len(names) == 2 else _draw_curve
    entries = draw(ax, best, np.isfinite(finished))
    for axis, each in zip((ax.xaxis, ax.yaxis), levels, strict=False):
        _label(axis, each)
    titles = [short(name.rpartition("__")[2]) for name in names]
    style.frame(ax, *[*titles, "cross-validated score"][:2])
    chosen = getattr(found, "best_params_", {})
    values = [_plain(chosen.get(name)) for name in names]
    if all(value in each for each, value in zip(levels, values, strict=True)):
        star = [each.index(value) for each, value in zip(levels, values, strict=True)]
        [mark] = ax.plot(*[*star, best[tuple(star)]][:2], gid="best", zorder=4, **_BEST)
        said = ", ".join(f"{a} = {_spell(b)}" for a, b in zip(titles, values, strict=True))
        entries.insert(0, (mark, f"chosen: {said}"))
    style.add_legend(ax, entries)
    return ax


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Real) else str(value)


def _spell(value: float | str) -> str:
    if isinstance(value, str):
        return short(value, 14)
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def _levels(column: pd.Series) -> list[Any]:
    return sorted(column.dropna().unique().tolist(), key=lambda each: (isinstance(each, str), each))


def _choose_axes(points: pd.DataFrame, wanted: Sequence[str] | None) -> list[str]:
    by_last_name = {name.rpartition("__")[2]: name for name in points.columns}
    if wanted is None:
        usual = [by_last_name[name] for name in ("C", "gamma") if name in by_last_name]
        names = list(dict.fromkeys([*usual, *points.columns]))
        varied = [name for name in names if points[name].nunique() > 1]
        return varied[:2] or names[:1]
    names = [by_last_name.get(name, name) for name in np.atleast_1d(wanted).tolist()]
    if len(names) not in (1, 2) or not set(names) <= set(points.columns):
        raise ValueError(f"parameters must be one or two of {list(points.columns)}, not {wanted}.")
    return names


def _label(axis: Axis, levels: list[Any]) -> None:
    room = _MOST_TICKS * (1 if axis is axis.axes.xaxis else 2)
    shown = range(0, len(levels), -(-len(levels) // room))
    axis.set_ticks(shown, [_spell(levels[at]) for at in shown], parse_math=False)


def _draw_map(ax: Axes, scores: Any, is_finished: Any) -> Entries:
    known = scores[np.isfinite(scores)]
    # Hopeless corners would use up the colours, so the worst quarter shares one.
    floor = np.quantile(known, 0.25) if len(known) > 12 else None
    floor = None if floor is None or floor in (known.min(), known.max()) else floor
    colours = colormaps["viridis"].with_extremes(bad=_UNTRIED)
    edges = [np.arange(size + 1) - 0.5 for size in scores.shape]
    mesh = ax.pcolormesh(
        *edges, scores.T, cmap=colours, vmin=floor, ec="white", lw=0.5, gid="scores"
    )
    bar = ax.figure.colorbar(mesh, ax=ax, extend="neither" if floor is None else "min", pad=0.03)
    bar.set_label("cross-validated score", color=INK)
    bar.ax.tick_params(labelsize=9, color=GREY)
    bar.ax.spines[:].set_visible(False)
    entries: Entries = []
    if is_finished.sum() < len(known):
        dots = ax.plot(*is_finished.nonzero(), "o", ms=4, color=INK, gid="finished")
        entries.append((dots[0], "all folds; the rest are estimates"))
    return entries + [(Patch(fc=_UNTRIED), "not tried")] * (len(known) < scores.size)


def _draw_curve(ax: Axes, scores: Any, is_finished: Any) -> Entries:
    tried = np.flatnonzero(np.isfinite(scores))
    ax.plot(tried, scores[tried], "o-", color=colour(0), mfc="white", gid="scores")
    dots = ax.plot(np.flatnonzero(is_finished), scores[is_finished], "o", color=colour(0))
    ax.margins(0.08)
    hollow = Line2D([], [], ls="", marker="o", color=colour(0), mfc="white")
    return [(dots[0], "all folds"), (hollow, "estimate")] if is_finished.sum() < len(tried) else []
