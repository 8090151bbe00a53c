"""How the rows are spread about the margin."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from widemargin.arrays import Vector
from widemargin.explain.display import GREY, INK, colour, short
from widemargin.explain.fitted import Fitted
from widemargin.explain.problems import Problems
from widemargin.explain.rows import assess, by_name
from widemargin.plot import style
from widemargin.plot.style import DASHES

_MEASURES = {
    "classification": ("margin", "margin y f(x)"),
    "regression": ("residual", "residual: the target less the prediction"),
    "outliers": ("score", "score f(x)"),
}
ROLE_COLOURS = {
    **dict.fromkeys(["outside margin", "inside tube", "inlier"], colour(0)),
    **dict.fromkeys(["on margin", "on tube", "on boundary"], INK),
    **dict.fromkeys(["inside margin", "outside tube"], colour(4)),
    **dict.fromkeys(["misclassified", "outlier"], "#B23A00"),
}


def margins(model: Any, X: Any, y: Any = None, *, bins: int = 40, ax: Axes | None = None) -> Axes:
    """Draw a histogram of the rows' margins, coloured by role; for regression, of the residuals.

    Parameters
    ----------
    model : fitted estimator, or a dict or list of them
        Several are drawn as outlines.
    X, y
        Rows and their targets, as for `explain.margins`.
    bins : int, default=40
        About how many bars. The two at the ends also hold any rows that lie far beyond them.
    ax : Axes, default=None
        Where to draw. None is a new figure.

    Returns
    -------
    ax : Axes

    Examples
    --------
    >>> from widemargin import SVC, datasets, plot
    >>> X, y = datasets.separable_line()
    >>> ax = plot.margins(SVC(kernel="linear").fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['on margin (2)', 'outside margin (8)']
    """
    several = by_name(model)
    models = {name: Fitted.of(each) for name, each in (several or {"": model}).items()}
    tables = {name: assess(each, each.read(X, y)).table for name, each in models.items()}
    if len({each.problems.task for each in models.values()}) > 1:
        raise ValueError("The models must be of one kind: all classifiers, or all regressors.")
    [ax] = style.make_axes(ax, ratio=0.5)
    draw_histogram(ax, next(iter(models.values())).problems, tables, bins)
    return ax


def draw_histogram(
    ax: Axes, problems: Problems, tables: dict[Any, pd.DataFrame], bins: int
) -> None:
    """`problems` gives the margin or tube that is marked."""
    column, x_name = _MEASURES[problems.task]
    marks = {"margin": [1.0], "residual": [-problems.epsilon, problems.epsilon], "score": []}[
        column
    ]
    edges = _edges(np.concatenate([table[column] for table in tables.values()]), marks, bins)

    def count(values: pd.Series) -> Vector:
        return np.asarray(np.histogram(values.dropna().clip(edges[0], edges[-1]), edges)[0], float)

    entries: list[tuple[Any, str]] = []
    for at, (name, table) in enumerate(tables.items()):
        if len(tables) > 1:
            outline = ax.stairs(count(table[column]), edges, color=colour(at), lw=1.6, gid="rows")
            entries.append((outline, short(name)))
            continue
        below = np.zeros(len(edges) - 1)
        for role, values in reversed(list(table.groupby("role", observed=True)[column])):
            if role.startswith("on "):  # rounding would split these rows between two bars
                inward = -np.sign(values) if column == "residual" else 1
                values = values + inward * (edges[1] - edges[0]) / 2
            counts, shade = count(values), ROLE_COLOURS[role]
            ax.bar(
                edges[:-1], counts, 0.92 * np.diff(edges), below, align="edge", fc=shade, gid=role
            )
            entries.append((Patch(fc=shade), f"{role} ({len(values):,})"))
            below = below + counts
        ax.set_ylim(0, 1.05 * max(below.max(), 1))
    ax.axvline(0, color=INK, lw=1.2, gid="boundary")
    for mark in marks:
        ax.axvline(mark, color=GREY, lw=1, ls=DASHES, gid="margin")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.frame(ax, x_name, "rows")
    style.add_legend(ax, entries)


def _edges(values: Vector, marks: list[float], bins: int) -> Vector:
    """Return even bins, with edges at zero and at the marks if they are not too close."""
    values = np.concatenate([values[np.isfinite(values)], marks, [0.0]])
    low, high = np.quantile(values, [0.005, 0.995])
    low, high = (
        max(values.min(), low - (high - low) / 4),
        min(values.max(), high + (high - low) / 4),
    )
    low, high = min(low, 0.0, *marks), max(high, 0.0, *marks)
    width, unit = (high - low) / bins or 1.0, max(marks, default=0.0)
    width = unit / round(unit / width) if unit > width else width
    return np.asarray(width * np.arange(np.floor(low / width) - 1, np.floor(high / width) + 2))
