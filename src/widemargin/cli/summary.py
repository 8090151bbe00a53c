"""What `train` and `evaluate` print."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from widemargin import TableSVM
from widemargin.cli.messages import printable

_SCORES = {
    "accuracy": ("Accuracy", "{:.1%}"),
    "balanced_accuracy": ("Mean recall", "{:.1%}"),
    "auc": ("AUC", "{:.3f}"),
    "r2": ("R2", "{:z.3f}"),
    "mae": ("MAE", None),
    "rmse": ("RMSE", None),
}
_MOST_LISTED = 60
_OTHER_TASK = {"classification": "regression", "regression": "classification"}


def training_summary(model: TableSVM) -> dict[str, Any]:
    scores = dict(model.scores_)
    return {
        "task": model.task_,
        "task_reason": model.target_.reason,
        "target": model.target_.name,
        "rows": model.n_rows_,
        "unlabelled_rows": model.n_unlabelled_,
        "repeated_rows": model.n_copies_,
        "held_out_rows": scores.pop("rows"),
        **scores,
        "kernel": model.kernel_,
        "kernel_reason": model.kernel_reason_,
        "landmarks": _count_landmarks(model),
        "landmarks_reason": model.landmarks_reason_,
        "parameters": model.best_params_,
        "columns": [
            {"name": column.name, "kind": column.kind, "treatment": column.treatment}
            for column in model.columns_
        ],
    }


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary))


def _print_line(title: str, text: str) -> None:
    Console().print(Text.assemble((title, "bold"), printable(text)), soft_wrap=True)


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], align: Any) -> None:
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="underline")
    for at, heading in enumerate(headings):
        table.add_column(Text(printable(heading)), justify=align if at else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    # In a file or a pipe, each row stays on one line.
    (console if console.is_terminal else Console(width=1000)).print("", table)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def print_training(model: TableSVM, name: str, notes: Sequence[str]) -> None:
    how = f" ({'; '.join(notes)})" if notes else ""
    _print_line("Data: ", f"{name}, {model.n_rows_ + model.n_unlabelled_:,} rows{how}")
    if model.n_unlabelled_:
        _print_line("", f"  Left out: {model.n_unlabelled_:,} without a target.")
    if model.n_copies_:
        _print_line(
            "", f"  {model.n_copies_:,} rows repeat the inputs of another, and share its fold."
        )
    task, target = model.task_, model.target_
    guess = f", as {target.reason}. --task {_OTHER_TASK[task]} overrides this."
    if task == "classification" and (len(model.classes_) == 2 or "labels" in target.reason):
        guess = f", which has {len(model.classes_)} classes."
    elif target.reason == "as asked":
        guess = ", as asked."
    _print_line("Task: ", f"{task} of {target.name!r}{guess}")
    _print_table(["Column", "Treatment"], _treatments(model), "left")

    values = ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.6g')}"
        for name, value in model.best_params_.items()
    )
    print()
    _print_line("Model: ", f"{model.kernel_} kernel, {values}{_count_vectors(model)}")
    if model.kernel_reason_ != "as asked":
        _print_line("", f"  Chosen because {model.kernel_reason_}.")
    if model.landmarks_reason_ not in (None, "as asked"):
        _print_line("", f"  It uses landmarks because {model.landmarks_reason_}. See --landmarks.")
    print()
    title = f"Scores on {model.scores_['rows']:,} held-out rows, which tuning and fitting never saw"
    print_scores(model, model.scores_, title)
    for advice in _advise(model):
        print()
        _print_line("Note: ", advice)


def _count_landmarks(model: TableSVM) -> int | None:
    return model.estimator_.landmarks_.shape[0] if model.landmarks_reason_ else None


def _count_vectors(model: TableSVM) -> str:
    if count := _count_landmarks(model):
        return f"; {count:,} landmarks"
    support = getattr(model.estimator_, "support_", None)
    return "" if support is None else f"; {len(support):,} support vectors"


def _treatments(model: TableSVM) -> list[tuple[str, str]]:
    """In a wide table, columns that are treated alike share a line."""
    columns = model.columns_
    if len(columns) <= _MOST_LISTED:
        return [(column.name, column.treatment) for column in columns]
    counts = Counter(column.treatment for column in columns)
    rows: dict[str, tuple[str, str]] = {}
    for column in columns:
        count = counts[treatment := column.treatment]
        if count <= 5:
            rows[column.name] = column.name, treatment
        else:
            rows.setdefault(treatment, (f"{column.name} and {count - 1:,} more", treatment))
    return list(rows.values())


def print_scores(model: TableSVM, scores: dict[str, Any], title: str) -> None:
    def show(value: float | None, layout: str | None) -> str:
        if value is None:
            return "-"
        return layout.format(value) if layout else _amount(value)

    _print_line(title, "")
    trivial = "the mean" if model.task_ == "regression" else repr(model.baseline_)
    rows = [
        (label, show(scores[key], layout), show(scores["baseline"][key], layout))
        for key, (label, layout) in _SCORES.items()
        if key in scores
    ]
    _print_table(["Score", "Model", f"Baseline (always {trivial})"], rows, "right")
    if "classes" in scores:
        recalls = [
            (each["label"], f"{each['rows']:,}", show(each["recall"], "{:.1%}"))
            for each in scores["classes"]
        ]
        _print_table(["Class", "Rows", "Recall"], recalls, "right")


def _advise(model: TableSVM) -> list[str]:
    scores, advice = model.scores_, []
    key = "r2" if model.task_ == "regression" else "balanced_accuracy"
    if scores[key] is not None and scores[key] <= scores["baseline"][key] + 0.02:
        advice.append("The model is hardly better than the baseline.")
    if model.task_ == "classification" and model.class_weight is None:
        tested = [each for each in scores["classes"] if each["rows"]]
        worst = min(tested, key=lambda each: each["recall"])
        if worst["recall"] < 0.5 and 2 * worst["rows"] < max(each["rows"] for each in tested):
            advice.append(
                f"Most rows of the rare class {worst['label']!r} are missed. To catch more, add "
                "--class-weight balanced --metric balanced_accuracy."
            )
    return advice
