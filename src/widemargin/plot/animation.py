"""A fit, step by step."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from widemargin.explain.display import GREY, colour
from widemargin.explain.fitted import Fitted, Rows, sample
from widemargin.explain.problems import KernelProblems, read_problems
from widemargin.explain.replay import replay, spaced
from widemargin.plot import style
from widemargin.plot.scene import Scene
from widemargin.plot.views import choose_plane

_MOST_TRACED_STEPS, _MOST_POINTS = 150, 1000
_FRAME_MILLISECONDS = 200
_EVEN_STEPS = 10  # a long fit's later steps are on a logarithmic scale


class Descent(FuncAnimation):
    """An animation that plays in a notebook, and that `save("name.gif")` writes with Pillow.

    Attributes
    ----------
    figure : Figure
        Until it is played, it shows the last step.
    steps : list of int
        The step that each frame shows.
    """

    def __init__(self, figure: Any, show: Any, steps: list[int]) -> None:
        super().__init__(figure, show, steps, init_func=list, interval=_FRAME_MILLISECONDS)
        self.figure, self.steps = figure, steps
        self._draw_was_started = True  # it is of use as a still, so dropping it needs no warning

    def save(self, filename: Any, writer: Any = None, *args: Any, **options: Any) -> None:
        if writer is None and os.fspath(filename).lower().endswith(".gif"):
            writer = "pillow"
        super().save(filename, writer, *args, **options)

    def _repr_html_(self) -> str:
        from matplotlib import pyplot

        page = self.to_jshtml(default_mode="once")
        pyplot.close(self.figure)  # or the notebook would show a still as well
        return page


def descent(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    features: Any = None,
    max_frames: int = 30,
    ax: Any = None,
) -> Descent:
    """Animate a fit: the margin at each step, beside the objective or every row's alpha.

    `LinearClassifier(solver="subgradient")` is drawn from its `history_`. Any other model's fit
    is replayed, on at most 1,000 rows. A kernel model's steps are SMO's: each moves two alphas,
    and a row is a support vector while its alpha is above zero. Where SMO crawls, the solver
    takes a Newton step, which moves many.

    Parameters
    ----------
    model : fitted estimator
        It is not changed.
    X, y, sample_weight
        What it was fitted to.
    features : one or two names or positions, default=None
        As for `boundary`.
    max_frames : int, default=30
        Of more steps than this, the later ones are shown further apart.
    ax : Axes or a pair of them, default=None
        Where to draw. With one, there is only the boundary. None is a new figure.

    Returns
    -------
    animation : Descent
        A Matplotlib animation.

    Examples
    --------
    >>> from widemargin import LinearClassifier, datasets, plot
    >>> X, y = datasets.separable_plane()
    >>> model = LinearClassifier(solver="subgradient", max_iter=3).fit(X, y)
    >>> plot.descent(model, X, y).steps
    [0, 1, 2, 3]
    """
    fitted = Fitted.of(model)
    rows = fitted.read(X, y, sample_weight)
    shown = rows.take(sample(len(rows.index), _MOST_POINTS))
    plane = choose_plane(fitted, shown, features)
    models = replay(fitted.problems.svm, rows, max(_MOST_TRACED_STEPS, max_frames))
    steps = np.array(list(models))[spaced(0, len(models) - 1, max_frames)].tolist()
    stage, *others = axes = style.make_axes(ax, 1 if isinstance(ax, Axes) else 2, plane.ratio())
    if plane.is_projected:  # along the last model's scores, which the earlier ones do not share
        plane = replace(
            plane, is_exact=False, note="", names=[f"final {plane.names[0]}", *plane.names[1:]]
        )
    cursors = [
        _draw_trace(each, fitted, rows, models).axvline(0, color=GREY, lw=1) for each in others
    ]

    def show(step: int) -> Any:
        stage.clear()
        now = fitted.with_svm(models[step])
        entries = Scene(stage, now, shown, plane).draw(slack=False)
        facts = [f"Step {step:,}"]
        if len(widths := now.problems.widths) == 1 and np.isfinite(widths[0]):
            facts += [f"margin {widths[0]:.3g}"] * (now.problems.task == "classification")
        if isinstance(now.problems, KernelProblems):
            facts.append(f"{len(now.problems.vectors.ids)} support vectors")
        style.set_title(stage, f"{', '.join(facts)}\n{plane.note}".strip())
        for cursor in cursors:
            cursor.set_xdata([step, step])
        return entries

    entries = show(steps[-1])
    if others and len(stage.figure.axes) == 2:
        style.share_legend(axes, entries)
    figure = stage.get_figure(root=True)
    if ax is None and figure is not None:  # settle the layout once, so that no frame jumps
        stage.set_anchor("N")  # or the layout may leave its title no room
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
    return Descent(figure, show, steps)


def _draw_trace(ax: Axes, fitted: Fitted, rows: Rows, models: dict[int, Any]) -> Axes:
    problems, steps = fitted.problems, list(models)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if steps[-1] > 5 * _EVEN_STEPS:  # most happens early
        ax.set_xscale("symlog", linthresh=_EVEN_STEPS)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set_xticks([0, 5, *np.outer(10 ** np.arange(1, 7), [1, 3]).ravel()])
        ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlim(0, 1.05 * steps[-1] or 1)
    if isinstance(problems, KernelProblems):
        alphas = np.zeros((len(steps), len(rows.index)))
        for now, svm in zip(alphas, models.values(), strict=True):
            if (vectors := read_problems(svm).vectors) and len(vectors.ids):
                now[vectors.ids] = abs(vectors.coefficients).max(axis=1).toarray().ravel()
        labels = (
            np.zeros(len(rows.index), int) if problems.classes is None else fitted.labels(rows.y)
        )
        for row in np.flatnonzero(alphas.any(axis=0)).tolist():
            look: dict[str, Any] = {"color": colour(labels[row]), "lw": 1.1, "alpha": 0.8}
            ax.step(steps, alphas[:, row], where="post", gid=f"alpha {row}", **look)
        style.frame(ax, "SMO step", "each row's alpha")
        return ax
    if (history := getattr(problems.svm, "history_", None)) is not None:
        objectives = history.objective.reshape(len(history.objective), -1).sum(axis=1)
        steps = list(range(len(objectives)))
    else:
        objectives = [sum(s.primal_objective for s in svm.solutions_) for svm in models.values()]
    ax.plot(steps, objectives, color=colour(0), lw=1.8, gid="objective")
    ax.set_ylim(bottom=0)
    style.frame(ax, "step", "objective")
    return ax
