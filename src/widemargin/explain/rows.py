"""Where each row lies: its score, margin, loss and role."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.explain import losses
from widemargin.explain.alphas import find_alphas
from widemargin.explain.fitted import Fitted, Rows
from widemargin.explain.problems import Problems
from widemargin.tables.names import distinct_names

# From the easiest row to the hardest.
ROLES = {
    "classification": ("outside margin", "on margin", "inside margin", "misclassified"),
    "regression": ("inside tube", "on tube", "outside tube"),
    "outliers": ("inlier", "on boundary", "outlier"),
}


class Assessment(NamedTuple):
    """The table of `margins` without the alphas, and what else the same scores show."""

    table: pd.DataFrame
    sides: Indices  # each row's class; for regression, the side of the tube that it touches
    problem: Indices
    predicted: Array  # a class's position, or a number
    scores: Matrix  # one column for each class, or just one


def margins(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    problem: int | str | None = None,
) -> pd.DataFrame:
    """Return a table of where each row lies with respect to the margin or tube.

    Parameters
    ----------
    model : fitted estimator, or a dict or list of them
        With several, the columns have two levels: the model's name, and the measure.
    X : array-like, sparse matrix or DataFrame
        Rows in the form that the model was fitted to. They need not be the training rows.
    y : array-like of shape (n_samples,), default=None
        Their targets. Not needed for a OneClassSVM, nor for a TableSVM whose target is in X.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights that `fit` was given. Only a linear model's alphas need them.
    problem : int or str, default=None
        With more than two classes: one binary problem, by its position or a name such as
        "cat vs dog". Only its rows are returned. None takes, for each row, the problem in
        which its margin is least.

    Returns
    -------
    table : DataFrame
        It has the index of X. For a classifier, the columns are:

        - "label", "predicted" and, with more than two classes, "problem".
        - "score": f(x), and "sigmoid": 1 / (1 + exp(-f(x))).
        - "margin": y f(x), where y is -1 or 1.
        - "distance": to the boundary, y f(x) / |w|. It is negative on the wrong side.
        - "loss": the model's own, and "slack": max(0, 1 - y f(x)). Neither is weighted.
        - "alpha": the row's dual variable, or NaN if the model cannot tell.
        - "support": whether alpha is above zero in any problem.
        - "role": "outside margin", "on margin", "inside margin" or "misclassified".

        A regressor has "target", "score", "residual", "loss", "slack", "alpha", "support" and
        "role": "inside tube", "on tube" or "outside tube". A OneClassSVM has "score",
        "distance" and the same last five, with the roles "inlier", "on boundary" and "outlier".

    Examples
    --------
    >>> from widemargin import SVC, explain
    >>> X, y = [[1], [6], [10], [14]], ["no", "no", "yes", "yes"]
    >>> table = explain.margins(SVC(kernel="linear").fit(X, y), X, y)
    >>> table[["score", "margin", "distance", "alpha", "role"]]
       score  margin  distance  alpha            role
    0   -3.5     3.5       7.0  0.000  outside margin
    1   -1.0     1.0       2.0  0.125       on margin
    2    1.0     1.0       2.0  0.125       on margin
    3    3.0     3.0       6.0  0.000  outside margin
    """
    if (several := by_name(model)) is not None:
        options = {"sample_weight": sample_weight, "problem": problem}
        tables = {name: margins(each, X, y, **options) for name, each in several.items()}
        return pd.concat(tables, axis=1)
    fitted = Fitted.of(model)
    chosen = None if problem is None else fitted.problems.find(problem)
    return tabulate(fitted, fitted.read(X, y, sample_weight), chosen)


def by_name(models: Any) -> dict[Any, Any] | None:
    """Return several models under their names, or None if this is one model."""
    if not isinstance(models, Mapping | list | tuple):
        return None
    if not models:
        raise ValueError("There are no models to compare.")
    if isinstance(models, Mapping):
        return dict(models)
    svms = [Fitted.of(each).problems.svm for each in models]
    names = distinct_names(getattr(svm, "loss", type(svm).__name__) for svm in svms)
    return dict(zip(names, models, strict=True))


def tabulate(fitted: Fitted, rows: Rows, problem: int | None = None) -> pd.DataFrame:
    """Return the table of `margins`."""
    assessment = assess(fitted, rows, problem)
    table = with_alphas(fitted, rows, assessment)
    return table if problem is None else table[table["score"].notna().to_numpy()]


def with_alphas(fitted: Fitted, rows: Rows, assessment: Assessment) -> pd.DataFrame:
    table = assessment.table.drop(columns="role")
    alphas = find_alphas(fitted.problems, rows, assessment.sides)
    if alphas is None:
        table["alpha"], table["support"] = np.nan, False
    else:
        is_support = alphas.sum(axis=1) > 0
        if fitted.problems.vectors is None and fitted.problems.loss not in losses.NEVER_FLAT:
            # The linear solver may leave dust in the alphas of rows that cost nothing.
            is_support &= assessment.table["role"].cat.codes.to_numpy() > 0
        table["alpha"] = alphas[np.arange(len(table)), assessment.problem] * is_support
        table["support"] = is_support
    table["role"] = assessment.table["role"].array
    return table


def assess(fitted: Fitted, rows: Rows, problem: int | None = None) -> Assessment:
    problems = fitted.problems
    if problems.classes is not None:
        return _assess_classes(problems, rows, fitted.labels(rows.y), problem)
    scores = problems.scores(rows.features)
    score, tolerance = scores[:, 0], problems.tolerance
    zeros = sides = np.zeros(len(score), np.intp)
    if rows.y is None:
        columns, excess = {"score": score, "distance": _distance(score, problems.widths)}, -score
        roles = np.where(excess > 0, 2, excess >= -tolerance)
    else:
        columns = {"target": rows.y, "score": score, "residual": rows.y - score}
        excess = np.abs(columns["residual"]) - problems.epsilon
        tolerance *= problems.unit(rows.y)
        roles = (excess >= -tolerance) * 1 + (excess > tolerance)
        sides = (np.sign(columns["residual"]) * (excess > -problems.epsilon / 2)).astype(np.intp)
    slack = np.maximum(excess, 0.0)
    columns |= {"loss": losses.of_slack(problems.loss, slack), "slack": slack}
    columns["role"] = pd.Categorical.from_codes(roles, ROLES[problems.task])
    return Assessment(pd.DataFrame(columns, rows.index), sides, zeros, score, scores)


def _assess_classes(
    problems: Problems, rows: Rows, labels: Indices, problem: int | None
) -> Assessment:
    assert problems.classes is not None
    parts = []
    for batch, scores in problems.in_batches(rows.features):
        own, (predicted, class_scores) = labels[batch], problems.standings(scores)
        chosen, margin = problems.tightest(scores, own)
        if problem is not None:
            chosen[:] = problem
            signs = problems.signs[:, [problem]].toarray()[own, 0]
            margin = np.where(signs == 0, np.nan, signs * scores[:, problem])
        margin[own < 0] = np.nan  # a class that the model does not know
        score = np.where(np.isnan(margin), np.nan, scores[np.arange(len(own)), chosen])
        parts.append((chosen, score, margin, predicted, class_scores))
    chosen, score, margin, predicted, class_scores = map(np.concatenate, zip(*parts, strict=True))

    has_one = len(problems.names) == 1
    columns: dict[str, Any] = {"label": rows.y, "predicted": problems.classes[predicted]}
    if not has_one:
        columns["problem"] = np.array(problems.names, object)[chosen]
    with np.errstate(invalid="ignore"):
        loss = losses.OF_MARGIN[problems.loss](margin)
    columns |= {"score": score, "sigmoid": expit(score), "margin": margin}
    columns |= {"distance": _distance(margin, problems.widths[chosen]), "loss": loss}
    is_wrong = predicted != labels if problem is None or has_one else margin <= 0
    roles = (margin <= 1 + problems.tolerance) * 1 + (margin < 1 - problems.tolerance)
    columns["slack"] = losses.hinge(margin)
    columns["role"] = pd.Categorical.from_codes(np.where(is_wrong, 3, roles), ROLES[problems.task])
    class_scores = class_scores[:, 1:] if has_one else class_scores
    return Assessment(pd.DataFrame(columns, rows.index), labels, chosen, predicted, class_scores)


def _distance(margin: Vector, widths: Vector) -> Vector:
    with np.errstate(invalid="ignore"):  # a constant score has no boundary
        return margin * widths / 2
