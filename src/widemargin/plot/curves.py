"""The losses as curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from widemargin.explain.display import GREY, INK, PALE, colour
from widemargin.explain.losses import OF_MARGIN
from widemargin.plot import style
from widemargin.plot.style import DASHES

_LOOKS = {
    "hinge": ("hinge", colour(0)),
    "squared_hinge": ("squared hinge", colour(2)),
    "log_loss": ("log", colour(1)),
    "squared_error": ("squared", colour(3)),
    "modified_huber": ("modified Huber", colour(4)),
    "zero_one": ("0-1", INK),
}


def losses(
    names: str | Sequence[str] = (
        "hinge",
        "squared_hinge",
        "log_loss",
        "squared_error",
        "zero_one",
    ),
    *,
    against: str = "margin",
    ax: Axes | None = None,
) -> Axes:
    """Draw what a row costs under each loss, exactly as `LinearClassifier` counts it.

    Parameters
    ----------
    names : list of str, default=all but "modified_huber"
        Of "hinge", "squared_hinge", "log_loss", "squared_error", "modified_huber", "zero_one".
    against : {"margin", "score"}, default="margin"
        The margin y f(x); or the score f(x), with a curve for each of the two labels.
    ax : Axes, default=None
        Where to draw. None is a new figure.

    Returns
    -------
    ax : Axes

    Examples
    --------
    >>> from widemargin import plot
    >>> plot.losses(["hinge", "log_loss"], against="score").get_xlabel()
    'score f(x)'
    """
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in _LOOKS]:
        raise ValueError(f"There is no loss {unknown[0]!r}. Choose from {list(_LOOKS)}.")
    if against not in ("margin", "score"):
        raise ValueError(f'against must be "margin" or "score", not {against!r}.')
    [ax] = style.make_axes(ax, ratio=0.5)
    x = np.sort(np.append(np.linspace(-3, 3, 241), [-1e-9, 1e-9]))  # the 0-1 loss jumps at zero
    labels: dict[int, Any] = {1: "-"} if against == "margin" else {1: "-", -1: DASHES}
    entries = []
    for name in names:
        title, shade = _LOOKS[name]
        width = 2.6 if name == "hinge" else 1.6
        for label, dashes in labels.items():
            ax.plot(x, OF_MARGIN[name](label * x), color=shade, lw=width, ls=dashes, gid=name)
        entries.append((Line2D([], [], color=shade, lw=width), title))
    if against == "score":
        entries += [(Line2D([], [], color=GREY, ls=ls), f"if y = {y}") for y, ls in labels.items()]
    for place in {0, *labels}:
        ax.axvline(place, color=PALE, lw=1, zorder=0)
    ax.set(xlim=(-3, 3), ylim=(-0.12, 4), yticks=range(5))
    style.frame(ax, "margin y f(x)" if against == "margin" else "score f(x)", "loss")
    style.add_legend(ax, entries)
    return ax
