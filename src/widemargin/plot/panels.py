"""The boundary of one model, or of several side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import type_of_target

from widemargin.estimators.classifiers import SVC
from widemargin.estimators.outliers import OneClassSVM
from widemargin.estimators.regressors import SVR
from widemargin.explain.display import short
from widemargin.explain.fitted import Fitted, sample
from widemargin.explain.rows import by_name
from widemargin.plot import style
from widemargin.plot.overlay import draw_overlay
from widemargin.plot.scene import Scene
from widemargin.plot.views import choose_plane


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    at: Mapping[Any, Any] | None = None,
    lines: Any = (),
    slack: bool = True,
    rings: bool = True,
    max_points: int = 1500,
    ax: Any = None,
) -> Any:
    """Draw a model's regions and margins, or its tube, with the rows and their slack.

    One or two features are drawn as they are. More are projected onto the directions in which
    the scores change, unless `features` asks for a slice. The title says which; in either case
    the model is the one given, and crosses mark the rows that it gets wrong.

    Parameters
    ----------
    model : fitted estimator, or a dict or list of them
        Several are drawn side by side, under their names.
    X, y
        Rows and their targets, as for `explain.margins`. Support vectors among them are ringed.
    features : one or two names or positions, default=None
        The columns of X to slice along.
    at : dict, default=None
        The values of other columns on the slice. The rest are at their median or commonest.
    lines : list or dict, default=()
        More boundaries to draw, each with its margin: (weights, intercept) with a weight for
        each axis, or a fitted model of two classes.
    slack : bool, default=True
        Whether to join each row that misses its margin to it, if there are at most 60.
    rings : bool, default=True
        Whether to ring the support vectors.
    max_points : int, default=1500
        Of more rows than this, a random sample is drawn.
    ax : Axes, or one for each model, default=None
        Where to draw. None is a new figure.

    Returns
    -------
    ax : Axes, or an array of them

    Examples
    --------
    >>> from widemargin import SVC, datasets, plot
    >>> X, y = datasets.separable_line()
    >>> ax = plot.boundary(SVC(kernel="linear").fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['-1', '1', 'boundary', 'margin', 'score', 'support vector']
    """
    several = by_name(model)
    scenes = []
    for each in [model] if several is None else several.values():
        fitted = Fitted.of(each)
        rows = fitted.read(X, y)
        if len(rows.index) > max_points:
            rows = rows.take(sample(len(rows.index), max_points))
        scenes.append((fitted, rows, choose_plane(fitted, rows, features, at)))
    axes = style.make_axes(ax, len(scenes), scenes[0][2].ratio())
    legend: dict[tuple[str, int], Any] = {}
    for panel, name, (fitted, rows, plane) in zip(axes, several or [None], scenes, strict=True):
        entries = Scene(panel, fitted, rows, plane).draw(slack=slack, rings=rings)
        entries += draw_overlay(panel, plane, lines) if len(lines) else []
        names = [text for _, text in entries]  # a class may be called "margin"
        legend |= {(text, names[:n].count(text)): look for n, (look, text) in enumerate(entries)}
        if several is not None:
            style.set_title(panel, f"{short(name, 48)}\n{plane.note}".strip())
    style.share_legend(axes, [(look, text) for (text, _), look in legend.items()])
    return axes[0] if several is None else np.array(axes)


def kernels(
    X: Any,
    y: Any = None,
    kernels: Sequence[Any] = ("linear", "poly", "rbf"),
    *,
    model: Any = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Fit one model with each kernel, and draw their boundaries side by side.

    Parameters
    ----------
    X, y
        The training rows and their targets.
    kernels : list, default=("linear", "poly", "rbf")
        Each is a name, a callable, or a dict of parameters such as {"gamma": 10}.
    model : estimator or Pipeline, default=None
        Copies of it are fitted. None is SVC, SVR or OneClassSVM, as suits y, with coef0=1.
    ax : one Axes for each kernel, default=None
        Where to draw. None is a new figure.
    **options
        For `boundary`.

    Returns
    -------
    axes : array of Axes

    Examples
    --------
    >>> from widemargin import datasets, plot
    >>> axes = plot.kernels(*datasets.rings(), ["linear", {"kernel": "poly", "degree": 2}])
    >>> [ax.get_title() for ax in axes]
    ['linear', 'poly, degree = 2']
    """
    if model is None:
        kind = OneClassSVM if y is None else SVR if type_of_target(y) == "continuous" else SVC
        model = kind(coef0=1.0)  # without which a polynomial has terms of one degree only
    models = {}
    for each in [kernels] if isinstance(kernels, str) else kernels:
        settings = dict(each) if isinstance(each, Mapping) else {"kernel": each}
        copy = clone(model)
        (copy[-1] if isinstance(copy, Pipeline) else copy).set_params(**settings)
        words = [
            getattr(value, "__name__", str(value)) if name == "kernel" else f"{name} = {value}"
            for name, value in settings.items()
        ]
        models[", ".join(words)] = copy.fit(X, y)
    return boundary(models, X, y, ax=ax, **options)
