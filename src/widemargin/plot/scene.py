"""One model and its rows on one Axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from widemargin.arrays import Array, Indices, Mask, Matrix, Vector
from widemargin.explain import losses
from widemargin.explain.display import GREY, INK, colour, short, titled
from widemargin.explain.fitted import Fitted, Rows
from widemargin.explain.rows import assess, with_alphas
from widemargin.plot import style
from widemargin.plot.plane import Plane
from widemargin.plot.regions import Entries, draw_lines, draw_regions, level_lines, nearest_on
from widemargin.plot.style import DASHES

_MOST_SLACKS, _MOST_BOLD_RINGS, _MOST_NAMED_CLASSES = 60, 60, 30
_MOST_LANDMARKS = 100
_UNDER_ROWS = 2.5  # marks are drawn beneath the rows, so that a crowd of them hides no colour


class Scene:
    def __init__(self, ax: Axes, fitted: Fitted, rows: Rows, plane: Plane) -> None:
        self.ax, self.problems, self.plane = ax, fitted.problems, plane
        assessment = assess(fitted, rows)
        self.table: pd.DataFrame = with_alphas(fitted, rows, assessment)
        self.labels: Indices = assessment.sides
        self.roles: Indices = self.table["role"].cat.codes.to_numpy()
        self.ticks, self.scores = plane.survey(fitted.problems)
        inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
        self.size = float(np.clip(66 * min(inches, 5) / np.sqrt(len(self.table)), 7, 36))
        self.target = short(titled(fitted.table.target_.name)) if fitted.table else "target"

    def draw(self, *, slack: bool = True, rings: bool = True) -> Entries:
        """Return the legend's entries."""
        is_flat, is_regression = len(self.ticks) == 1, self.problems.task == "regression"
        self.ax.set_xlim(*self.ticks[0][[0, -1]])
        if is_regression:
            places, y_name, entries = self._draw_tube() if is_flat else self._draw_surface()
        else:
            places, y_name, entries = self._draw_line() if is_flat else self._draw_plane()
        style.frame(self.ax, self.plane.names[0], y_name, self.plane.note)
        entries = self._draw_points(places) + entries
        entries += self._draw_rings(places) if rings else []
        entries += self._draw_landmarks()
        has_margins = is_flat if is_regression else self.problems.classes is not None
        if slack and has_margins and self.plane.is_exact and self.scores.shape[-1] == 1:
            entries += self._draw_slack(places)
        return entries

    def _draw_plane(self) -> tuple[Matrix, str, Entries]:
        entries = draw_regions(self.ax, self.problems, self.ticks, self.scores)
        self._set_window()
        return self.plane.points, self.plane.names[1], entries

    def _set_window(self) -> None:
        self.ax.set_ylim(*self.ticks[1][[0, -1]])
        self.ax.set_aspect("equal" if self.plane.true_ratio() else "auto")

    def _draw_line(self) -> tuple[Matrix, str, Entries]:
        """Two classes sit at -1 and 1, under the score's curve. More have a level each."""
        classes, [x], scores = self.problems.classes, self.ticks, self.scores
        if classes is None:
            heights, ends = self.table["score"].to_numpy(), _padded(scores)
        elif len(classes) == 2:
            heights, ends = 2.0 * self.labels - 1, np.array([-3.2, 3.2])
        else:
            heights, ends = 1.0 * self.labels, np.array([-0.7, len(classes) - 0.3])
            names = list(map(short, classes.tolist()))
            self.ax.set_yticks(range(len(classes)), names, parse_math=False)
        entries = draw_regions(self.ax, self.problems, [x, ends], np.stack([scores, scores]))
        if has_curve := scores.shape[1] == 1:
            curve = [np.column_stack([x, scores[:, 0]])]
            entries += draw_lines(self.ax, curve, "score", color=colour(2), linewidth=1.8)
        self.ax.set_ylim(*ends)
        return np.column_stack([self.plane.points, heights]), "score" * has_curve, entries

    def _draw_tube(self) -> tuple[Matrix, str, Entries]:
        [x], fit, targets = self.ticks, self.scores[:, 0], self.table["target"].to_numpy()
        entries = draw_lines(self.ax, [np.column_stack([x, fit])], "fit", color=INK, linewidth=1.4)
        if epsilon := self.problems.epsilon:
            shade = style.tint(colour(0), 0.15)
            self.ax.fill_between(x, fit - epsilon, fit + epsilon, color=shade, lw=0, zorder=1)
            edges = [np.column_stack([x, fit + side * epsilon]) for side in (-1, 1)]
            draw_lines(self.ax, edges, "tube", color=GREY, linewidth=1, linestyle=DASHES)
            entries.append((Patch(fc=shade, ec=GREY, ls="--"), f"tube, ±{epsilon:.3g}"))
        fitted = self.table["score"].to_numpy()
        self.ax.set_ylim(*_padded(np.r_[targets, fitted - epsilon, fitted + epsilon]))
        return np.column_stack([self.plane.points, targets]), self.target, entries

    def _draw_surface(self) -> tuple[Matrix, str, Entries]:
        """The prediction is the background, and each point has its target's colour."""
        targets = self.table["target"].to_numpy()
        colours: dict[str, Any] = {
            "cmap": "viridis",
            "norm": Normalize(targets.min(), targets.max()),
        }
        extent = (*self.ticks[0][[0, -1]], *self.ticks[1][[0, -1]])
        surface = self.ax.imshow(
            self.scores[..., 0], origin="lower", extent=extent, gid="fit", **colours
        )
        self._scatter(
            self.plane.points, c=targets, ec="white", lw=0.6, zorder=3, gid="rows", **colours
        )
        bar = self.ax.figure.colorbar(surface, cax=self.ax.inset_axes((1.03, 0, 0.04, 1)))
        bar.set_label(self.target, parse_math=False)
        self._set_window()
        return self.plane.points, self.plane.names[1], []

    def _scatter(self, places: Matrix, growth: float = 1.0, **look: Any) -> None:
        self.ax.scatter(places[:, 0], places[:, 1], growth * self.size, **look)

    def _draw_points(self, places: Matrix) -> Entries:
        classes = self.problems.classes
        if classes is not None:
            names = [*map(short, classes.tolist()), "another class"]
            groups = [(at, self.labels == at, names[at]) for at in np.unique(self.labels).tolist()]
        elif self.problems.task == "outliers":
            groups = [(0, self.roles < 2, "inlier"), (1, self.roles == 2, "outlier")]
        else:
            groups = [(0, self.roles >= 0, "rows")] * (len(self.ticks) == 1)
        entries: Entries = []
        # The commonest go underneath.
        ranks = np.argsort(np.argsort([-group[1].sum() for group in groups]))
        for rank, (at, is_member, name) in zip(ranks, groups, strict=True):
            look: dict[str, Any] = {"color": colour(at), "marker": style.marker(at)}
            depth = 3 + rank / len(groups)
            self._scatter(places[is_member], ec="white", lw=0.4, zorder=depth, gid="rows", **look)
            entries.append((Line2D([], [], ls="", **look), name))
        entries = entries if 1 < len(entries) <= _MOST_NAMED_CLASSES else []
        if not self.plane.is_exact and (is_wrong := self.roles == 3).any():
            look = {"c": INK, "marker": "x", "lw": 0.7, "zorder": _UNDER_ROWS + 0.1}
            self._scatter(places[is_wrong], 3.2, gid="misclassified", **look)
            entries.append((Line2D([], [], ls="", color=INK, marker="x"), "misclassified"))
        return entries

    def _draw_rings(self, places: Matrix) -> Entries:
        if self.problems.loss in losses.NEVER_FLAT:
            return []
        is_ringed: Mask = self.table["support"].to_numpy()
        name = "support vector"
        if self.table["alpha"].isna().all():
            is_ringed = self.roles > 0
            name = "on or outside the tube" if "target" in self.table else "on or inside the margin"
        if not is_ringed.any():
            return []
        # A crowd of rings is drawn faintly.
        ink, line = (INK, 0.9) if is_ringed.sum() <= _MOST_BOLD_RINGS else (GREY, 0.45)
        look: dict[str, Any] = {"fc": "none", "ec": ink, "lw": line, "zorder": _UNDER_ROWS}
        self._scatter(places[is_ringed], 3.6, gid="support vectors", **look)
        return [(Line2D([], [], ls="", marker="o", ms=9, mfc="none", mec=ink), name)]

    def _draw_landmarks(self) -> Entries:
        places = self.plane.landmarks
        if places is None or len(places) > _MOST_LANDMARKS:
            return []
        look: dict[str, Any] = {"ls": "", "marker": "*", "ms": 11, "mfc": "white", "mec": INK}
        # With one feature, they stand along the foot of the picture.
        is_flat = len(self.ticks) == 1
        heights = np.full(len(places), 0.04) if is_flat else places[:, 1]
        frame = self.ax.get_xaxis_transform() if is_flat else self.ax.transData
        self.ax.plot(places[:, 0], heights, transform=frame, zorder=5, gid="landmarks", **look)
        return [(Line2D([], [], **look), "landmark")]

    def _draw_slack(self, places: Matrix) -> Entries:
        """Join each row that misses its margin to it."""
        is_short = (self.roles >= 2) & np.isfinite(
            places.sum(axis=1) + self.table["slack"].to_numpy()
        )
        if self.problems.loss in losses.NEVER_FLAT or not 0 < is_short.sum() <= _MOST_SLACKS:
            return []
        starts, sides = places[is_short], self.labels[is_short]
        ends = starts.copy()
        if len(self.ticks) == 1:
            ends[:, 1] = self.table["score"][is_short] + self.problems.epsilon * sides
        else:
            units = np.ones(2) if self.ax.get_aspect() == 1 else np.ptp(self.ticks, axis=1)
            for label in 0, 1:
                if lines := level_lines(self.ticks, self.scores[..., 0], 2 * label - 1):
                    ends[sides == label] = nearest_on(lines, starts[sides == label], units)
        segments = list(np.stack([starts, ends], axis=1)[(starts != ends).any(axis=1)])
        return draw_lines(
            self.ax, segments, "slack", color=INK, linewidth=1, linestyle=(0, (1, 1.3))
        )


def _padded(values: Array) -> Vector:
    border = 0.1 * np.ptp(values) or 1.0
    return np.array([values.min() - border, values.max() + border])
