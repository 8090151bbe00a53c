"""Pictures of fitted models, in Matplotlib.

Each function draws on `ax`, or on a new figure, and returns the Axes; `descent` returns an
animation. The parts of a picture are named by their `gid`.
"""

from widemargin.plot.animation import descent
from widemargin.plot.curves import losses
from widemargin.plot.histogram import margins
from widemargin.plot.panels import boundary, kernels
from widemargin.plot.search_map import search

__all__ = ["boundary", "descent", "kernels", "losses", "margins", "search"]
