"""Puts the sheets together."""

import io
from numbers import Integral, Real
from typing import Any

import numpy as np
from xlsxwriter import Workbook

from widemargin.estimators.classifiers import SVC
from widemargin.explain.display import colour
from widemargin.files import FileError, PathLike, check_output, replacing
from widemargin.tables.names import Names
from widemargin.workbook import charts
from widemargin.workbook.data import DataSheet
from widemargin.workbook.formulas import Formula, call
from widemargin.workbook.lesson import MOST_STEPS, Lesson, choose_rate, read_lesson
from widemargin.workbook.losses import LOSSES
from widemargin.workbook.overview import EXACT, LOGISTIC, SVM, Model, Overview
from widemargin.workbook.scatter import Points, boundary_chart
from widemargin.workbook.sheet import Sheet
from widemargin.workbook.steps import Path, write_steps

_MOST_CHARTED_WEIGHTS = 6


def write_workbook(
    X: Any,
    y: Any,
    *,
    path: PathLike,
    C: float = 1.0,
    learning_rate: float | None = None,
    steps: int = 100,
    standardise: bool = True,
    positive: Any = None,
    keep: Names = (),
    drop: Names = (),
    sample: int | None = None,
) -> list[str]:
    """Write an Excel file in which a linear SVM trains by live formulas, with no macros.

    Logistic regression trains beside it, and the exact solution is there with its alphas. The
    steps are those of `LinearClassifier(solver="subgradient")`.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_columns)
        At most 2,000 rows, whose numbers, dates and categories make at most 20 features. Ids and
        free text are left out.
    y : array-like of shape (n_samples,) or str
        The labels, or their column's name.
    path : str or path
        The .xlsx file to write.
    C : float, default=1.0
        The cost of each unit of loss.
    learning_rate : float, default=None
        None is a round number with which both descents do well.
    steps : int, default=100
        The number of steps, at most 1,000.
    standardise : bool, default=True
        Whether each feature is given mean 0 and standard deviation 1.
    positive : label, default=None
        The class of y = 1, against all the others. None is the second of two.
    keep, drop : list of str or int, default=()
        The only columns to use, or those to leave out; by name or by position from 1.
    sample : int, default=None
        Use a random sample of this many rows.

    Returns
    -------
    left_out : list of str
        The columns that the workbook cannot use, each with the reason.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widemargin import datasets
    >>> from widemargin.workbook import write_workbook
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_workbook(*datasets.overlapping_plane(), path=pathlib.Path(folder, "svm.xlsx"))
    []
    """
    _check_options(path, C, learning_rate, steps, sample)
    lesson = read_lesson(X, y, positive=positive, keep=keep, drop=drop, sample=sample)
    book = Workbook(content := io.BytesIO(), {"in_memory": True})
    try:
        with np.errstate(all="ignore"):  # both branches of each IF are computed
            _fill(book, lesson, float(C), learning_rate, int(steps), standardise)
    except OverflowError:
        raise ValueError(
            "The descent diverges past the largest number that a cell can hold. Lower the learning "
            "rate, or leave it out."
        ) from None
    book.close()
    with replacing(path) as file:
        file.write(content.getvalue())
    return lesson.left_out


def _check_options(path: PathLike, C: Any, rate: Any, steps: Any, sample: Any) -> None:
    check_output(path)
    if not str(path).lower().endswith(".xlsx"):
        raise FileError.at(path, "Excel opens a workbook only if its name ends in .xlsx.")
    for name, value in ("C", C), ("The learning rate", 1 if rate is None else rate):
        if not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise ValueError(f"{name} must be a positive number, not {value!r}.")
    if not (isinstance(steps, Integral) and 1 <= int(steps) <= MOST_STEPS):
        raise ValueError(f"A workbook holds 1 to {MOST_STEPS:,} steps, not {steps!r}.")
    if sample is not None and not (isinstance(sample, Integral) and int(sample) >= 2):
        raise ValueError(f"A sample is a number of rows, 2 or more; not {sample!r}.")


def _fill(book: Any, lesson: Lesson, C: float, rate: float | None, steps: int, scale: bool) -> None:
    overview = Overview(Sheet(book, "Overview"), lesson, C, scale)
    data = DataSheet(Sheet(book, "Data"), lesson, overview.classes, overview.is_scaled)
    X = data.features.value
    schedule, shown = overview.write_schedule(rate or choose_rate(X, lesson.signs, C, steps), steps)
    paths, models = {}, {}
    for key, loss, add in zip(
        (SVM, LOGISTIC), LOSSES, (data.add_svm, data.add_logistic), strict=True
    ):
        sheet = Sheet(book, f"{loss.model} steps")
        paths[key] = write_steps(sheet, loss, schedule, data, overview.weight_names)
        at_step = [call("INDEX", each, shown + 1) for each in paths[key].weights]
        weights = overview.write_weights(key, at_step)
        models[key] = Model(weights, add(weights))

    exact, alphas = SVC(kernel="linear", C=C, tol=1e-6).fit(X, lesson.signs), np.zeros(len(X))
    alphas[exact.support_] = np.abs(exact.dual_coef_[0])
    alpha = data.add_alphas(alphas)
    sums = [call("SUMPRODUCT", alpha * data.y * x) for x in data.x]
    weights = overview.write_weights(EXACT, [*sums, exact.intercept_[0]])
    models[EXACT] = Model(weights, data.add_exact(weights))
    overview.write_results(models)
    optimum, is_stale = overview.write_check(alpha, data.y)

    points = Points(Sheet(book, "Chart points"))
    exact_name = points.add_name(call("IF", is_stale, "SVM, exact (out of date)", "SVM, exact"))
    overview.show(
        boundary_chart(points, overview, data, models, exact_name),
        _objective_chart(points, paths, optimum, exact_name),
        _loss_chart(book, models),
        _weight_chart(book, paths[SVM], overview.weight_titles),
    )


def _objective_chart(
    points: Points, paths: dict[int, Path], optimum: Formula, name: Formula
) -> Any:
    last = paths[SVM].steps.value[-1]
    chart = charts.new_chart(points.sheet.book, "The objective", "step", "C * loss + penalty", last)
    level = points.add("Optimum", [(0, optimum), (last, optimum)])
    charts.line(chart, name, *level, charts.SHADES[EXACT], 4.0)
    for key, title in (LOGISTIC, "logistic"), (SVM, "SVM"):
        charts.line(chart, title, paths[key].steps, paths[key].objectives, charts.SHADES[key])
    return chart


def _loss_chart(book: Any, models: dict[int, Model]) -> Any:
    chart = charts.new_chart(book, "What each row costs", "y f(x)", "loss")
    for key, title, shape in (LOGISTIC, "log loss", "diamond"), (SVM, "hinge loss", "circle"):
        _, margins, losses = models[key].verdicts
        charts.dots(chart, title, margins, losses, charts.SHADES[key], 5, shape)
    return chart


def _weight_chart(book: Any, path: Path, names: list[Formula]) -> Any:
    order = np.argsort([-abs(each.value[-1]) for each in path.weights], kind="stable")
    title = (
        "The SVM's largest weights" if len(order) > _MOST_CHARTED_WEIGHTS else "The SVM's weights"
    )
    chart = charts.new_chart(book, title, "step", "weight", path.steps.value[-1])
    for rank, at in enumerate(sorted(order[:_MOST_CHARTED_WEIGHTS])):
        charts.line(chart, names[at], path.steps, path.weights[at], colour(rank))
    return chart
