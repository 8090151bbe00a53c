"""The page's pictures, as SVG in data URLs. Their size does not grow with the rows."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from widemargin.explain.display import INK, colour
from widemargin.explain.features import has_columns
from widemargin.explain.fitted import Fitted, Rows, sample
from widemargin.explain.rows import Assessment
from widemargin.plot import style
from widemargin.plot.histogram import draw_histogram
from widemargin.plot.scene import Scene
from widemargin.plot.search_map import draw_search
from widemargin.plot.views import choose_plane

MOST_POINTS = 800
_INCHES = 4.9
# Text stays text, so the browser's fonts supply whatever script the labels are in.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "widemargin", "font.size": 10}


def draw_figures(fitted: Fitted, rows: Rows, assessment: Assessment) -> dict[str, str]:
    shown, table = sample(len(rows.index), MOST_POINTS), assessment.table

    def boundary(ax: Axes) -> None:
        some = rows.take(shown)
        style.add_legend(ax, Scene(ax, fitted, some, choose_plane(fitted, some)).draw())

    figures = {"margins": _picture(lambda ax: draw_histogram(ax, fitted.problems, {"": table}, 36))}
    if has_columns(fitted):
        figures["boundary"] = _picture(boundary)
    if fitted.problems.task == "regression":
        figures["residuals"] = _picture(lambda ax: _draw_residuals(ax, table.iloc[shown]), 3.2)
    if fitted.search is not None and len(fitted.search.cv_results_["params"]) > 1:
        figures["search"] = _picture(lambda ax: draw_search(ax, fitted.search))
    return figures


def _draw_residuals(ax: Axes, table: pd.DataFrame) -> None:
    ax.axhline(0, color=INK, lw=1)
    ax.scatter(table["score"], table["residual"], 12, colour(0), alpha=0.6, lw=0)
    style.frame(ax, "prediction", "residual")


def _picture(draw: Callable[[Axes], Any], height: float = 4.4) -> str:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure((_INCHES, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
