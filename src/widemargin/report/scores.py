"""The scores beside the baseline, the confusion between classes, and the certificate."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Indices
from widemargin.explain.display import short
from widemargin.explain.fitted import Fitted, Rows
from widemargin.explain.problems import LandmarkProblems, Problems
from widemargin.explain.rows import Assessment
from widemargin.report.wording import number, numbers
from widemargin.tables.scores import Outcome, summarise
from widemargin.tables.target import MOST_CLASSES

_SCORES = {
    "accuracy": ("Accuracy", "{:.1%}"),
    "balanced_accuracy": ("Mean recall", "{:.1%}"),
    "auc": ("AUC", "{:.3f}"),
    "r2": ("R²", "{:z.3f}"),
    "mae": ("Mean absolute error", None),
    "rmse": ("Root mean squared error", None),
}
_MOST_CLASSES_SHOWN, _MOST_LISTED = 12, 10


def score_sections(
    fitted: Fitted, rows: Rows, assessment: Assessment, *, is_training_data: bool
) -> dict[str, Any]:
    """Return the page's "scores", with its "baseline", and for classes its "confusion"."""
    table, classes, n_rows = fitted.table, fitted.problems.classes, len(rows.index)
    if rows.y is None:
        return {}
    labels, truth = None, rows.y
    if classes is None:
        trivial = table.baseline_ if table else float(truth.mean())
        baseline = f"the mean, {number(trivial)}"
    else:
        labels, truth = _with_new_labels(classes.tolist(), rows, assessment.sides)
        trivial = labels.index(table.baseline_) if table else np.bincount(truth).argmax()
        baseline = f"“{short(labels[trivial])}”"
    outcome = Outcome(truth, assessment.predicted, np.full(n_rows, trivial), assessment.scores)
    found = summarise([outcome], labels)
    columns = {"Model": found, "Baseline": found["baseline"]}
    if table and is_training_data:  # then the scores that count are those from its training
        found, labels = table.scores_, None if classes is None else classes.tolist()
        columns = {"Held out": found, "Baseline": found["baseline"], "These rows": columns["Model"]}
    elif table:
        columns["Held out in training"] = table.scores_
    lines = [
        (title, _shown([each[key] for each in columns.values()], layout))
        for key, (title, layout) in _SCORES.items()
        if key in found
    ]
    sections = {"scores": {"headings": list(columns), "lines": lines, "baseline": baseline}}
    sections["scores"]["held_out"] = table and f"{table.scores_['rows']:,}"
    return sections if labels is None else sections | {"confusion": _confusion(found, labels)}


def _shown(values: list[float | None], layout: str | None) -> list[str]:
    if layout is None:
        return numbers(values)
    return ["-" if value is None else layout.format(value) for value in values]


def _with_new_labels(
    labels: list[Any], rows: Rows, positions: Indices
) -> tuple[list[Any], Indices]:
    """Give the labels that the model never saw positions after its own."""
    assert rows.y is not None
    is_new, positions = positions < 0, positions.copy()
    codes, new = pd.factorize(rows.y[is_new])
    if len(new) > MOST_CLASSES:
        raise ValueError("the target holds other things than the model's classes.")
    positions[is_new] = len(labels) + codes
    return [*labels, *new.tolist()], positions


def _confusion(scores: dict[str, Any], labels: list[Any]) -> dict[str, Any]:
    """Return the whole matrix or, with many classes, its largest mistakes."""
    counts, names = np.array(scores["confusion"]), [short(label, 60) for label in labels]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if len(labels) <= _MOST_CLASSES_SHOWN:
        lines = [
            (name, list(zip(row.tolist(), share.tolist(), strict=True)), each["recall"])
            for name, row, share, each in zip(names, counts, shares, scores["classes"], strict=True)
        ]
        return {"predicted": names[: counts.shape[1]], "lines": lines}
    np.fill_diagonal(counts, 0)
    worst = np.unravel_index(np.argsort(-counts, None, "stable")[:_MOST_LISTED], counts.shape)
    mistakes = [
        (names[true], names[said], int(counts[true, said]), shares[true, said])
        for true, said in zip(*worst, strict=True)
        if counts[true, said]
    ]
    return {"mistakes": mistakes, "n_classes": len(labels)}


def certificate(problems: Problems) -> dict[str, Any]:
    """Return each problem's bounds on its optimum; of many, those that are least certain."""
    solutions = problems.svm.solutions_
    is_joint = len(solutions) != len(problems.names)
    names = ["all classes at once"] * len(solutions) if is_joint else problems.names
    gaps = [each.duality_gap / (abs(each.primal_objective) or 1.0) for each in solutions]
    order = sorted(range(len(gaps)), key=lambda at: (solutions[at].status == "optimal", -gaps[at]))
    lines = [
        {
            "name": short(names[at], 70),
            "status": solutions[at].status,
            "dual": _objective(solutions[at].dual_objective),
            "primal": _objective(solutions[at].primal_objective),
            "gap": _share(gaps[at]),
            "margin": "-" if is_joint else number(problems.widths[at]),
        }
        for at in (order[:_MOST_LISTED] if len(order) > _MOST_LISTED else sorted(order))
    ]
    statuses = Counter(each.status for each in solutions)
    found = {"lines": lines, "statuses": statuses, "n_problems": len(solutions)}
    return found | {"has_landmarks": isinstance(problems, LandmarkProblems)}


def _objective(value: float) -> str:
    return f"{value:z#,.7g}".removesuffix(".") if np.isfinite(value) else "unknown"


def _share(gap: float) -> str:
    if not np.isfinite(gap):
        return "unknown"
    return "< 0.0001%" if gap < 1e-6 else f"{100 * gap:.2g}%" if gap < 0.1 else f"{gap:.0%}"
