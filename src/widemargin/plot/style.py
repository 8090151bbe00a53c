"""What every picture shares: markers, frames, legends, and the user's text kept as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from widemargin.explain.display import GREY, INK

# Shapes tell classes apart as well as colours do.
MARKERS = "o", "s", "^", "D", "v", "P", "*"
DASHES = 0, (4, 3)

_LEGEND: dict[str, Any] = {
    "fontsize": 9,
    "handlelength": 1.7,
    "columnspacing": 1.3,
    "handletextpad": 0.5,
}


def marker(position: int) -> str:
    return "X" if position < 0 else MARKERS[position % len(MARKERS)]


def tint(shade: str, strength: float) -> tuple[float, ...]:
    """Return a colour mixed with white."""
    return tuple(1 - strength * (1 - part) for part in to_rgb(shade))


def make_axes(ax: Any, count: int = 1, ratio: float = 0.62) -> list[Axes]:
    """Return the given Axes, or those of a new figure, each about `ratio` as high as wide."""
    if ax is None:
        from matplotlib import pyplot  # which picks a back end, so only when it is needed

        n_columns = count if count <= 4 else 3
        n_rows = -(-count // n_columns)
        width = 5.7 if count == 1 else 3.5 if count == 2 else 3.1  # in inches, without the labels
        size = (width + 0.7) * n_columns, (min(ratio * width, 4.2) + 0.75) * n_rows + 0.35
        figure = pyplot.figure(figsize=size, layout="constrained")
        return [figure.add_subplot(n_rows, n_columns, at + 1) for at in range(count)]
    axes = list(np.ravel(ax))
    if len(axes) != count:
        raise ValueError(f"This picture has {count} panel(s), but ax has {len(axes)}.")
    return axes


def frame(ax: Axes, x_name: str = "", y_name: str = "", title: str = "") -> None:
    """Name the axes. A dollar sign in a name starts no formula."""
    ax.set_xlabel(x_name, color=INK, parse_math=False)
    ax.set_ylabel(y_name, color=INK, parse_math=False)
    set_title(ax, title)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(title, fontsize=10, color=INK, parse_math=False)


def add_legend(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Put a legend under the picture if the figure makes room for that, and otherwise in it."""
    figure = ax.get_figure(root=True)
    if not entries or figure is None:
        return
    place: dict[str, Any] = {"loc": "best", "framealpha": 0.85, "edgecolor": "none"}
    if isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine):
        below = offset_copy(ax.transAxes, figure, y=-32, units="points")
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        inches = ax.get_position(original=True).width * figure.get_figwidth()
        place |= {"frameon": False, "ncols": _count_columns(entries, inches)}
    handles = [handle for handle, _ in entries]
    _write(ax.legend(handles, ["-"] * len(entries), **place, **_LEGEND), entries)


def share_legend(axes: Sequence[Axes], entries: Sequence[tuple[Any, str]]) -> None:
    """Give several panels one legend."""
    figure = axes[0].figure
    root = axes[0].get_figure(root=True)
    if (
        root is None
        or len(axes) == 1
        or len(figure.axes) > len(axes)
        or not root.get_constrained_layout()
    ):
        return add_legend(axes[-1], entries)
    handles = [handle for handle, _ in entries]
    n_columns = _count_columns(entries, root.get_figwidth())
    place: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "ncols": n_columns}
    return _write(figure.legend(handles, ["-"] * len(entries), **place, **_LEGEND), entries)


def _count_columns(entries: Sequence[tuple[Any, str]], inches: float) -> int:
    """Return the most columns that fit, with rows of even length."""
    widths = np.array([0.45 + 0.068 * len(name) for _, name in entries])
    for n_rows in range(1, len(entries)):
        columns = np.array_split(widths, -(-len(entries) // n_rows))
        if sum(column.max() for column in columns) <= inches:
            return len(columns)
    return 1


def _write(legend: Legend, entries: Sequence[tuple[Any, str]]) -> None:
    """Names are set afterwards, as Matplotlib gives a meaning to "_" and "$" in them."""
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, parse_math=False, color=INK)
