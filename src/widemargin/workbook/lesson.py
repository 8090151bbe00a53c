"""What a workbook is made from: two classes, a few columns of numbers, and the settings."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.arrays import Array, Matrix, Vector
from widemargin.estimators.linear.classifier import LinearClassifier
from widemargin.explain.display import short, titled
from widemargin.explain.fitted import sample as sample_rows
from widemargin.tables.cells import spell
from widemargin.tables.columns import Column, choose_columns
from widemargin.tables.matrix import as_table, part_names, to_matrix
from widemargin.tables.names import Names, find_columns, list_names
from widemargin.tables.target import Target, target_column
from widemargin.workbook.losses import LOSSES

# Every step's formulas read every cell of the data, once for each weight.
MOST_ROWS, MOST_FEATURES, MOST_STEPS = 2000, 20, 1000
DECAY = 0.02
_NEARLY = 0.01  # a slower descent is worth this share of the objective, as it is easier to follow
_MOST_LEVELS = 12
_EPOCH = 25569  # 1970-01-01, as a spreadsheet counts days


@dataclass(frozen=True)
class Feature:
    name: str
    values: Vector  # NaN is a blank
    is_date: bool = False


@dataclass(frozen=True)
class Lesson:
    target: str
    classes: tuple[str, str]  # those of y = -1 and y = 1
    signs: Vector
    row_numbers: Array
    features: list[Feature]
    left_out: list[str]


def read_lesson(
    X: Any, y: Any, *, positive: Any, keep: Names, drop: Names, sample: int | None
) -> Lesson:
    table = as_table(X)
    column = target_column(table, y, None)
    dropped = set(find_columns(drop, list(table.columns)))
    if column.name in dropped:
        raise ValueError(f"{column.name!r} is the target, so it cannot be dropped.")
    target = _learn_classes(column)
    labels, is_known = target.read(column)
    kept = np.flatnonzero(is_known)
    kept = kept[sample_rows(len(kept), sample or len(kept))]
    if len(kept) > MOST_ROWS:
        raise ValueError(
            f"a workbook holds at most {MOST_ROWS:,} rows, as each change recalculates them all; "
            f"there are {len(kept):,}. Take a random sample, as with `sample=500`."
        )
    classes, signs = _two_classes(target, labels[kept], positive)
    wanted = dict.fromkeys(find_columns(keep, list(table.columns)) or table.columns)
    table = table[[name for name in wanted if name != column.name and name not in dropped]].iloc[
        kept
    ]
    columns = choose_columns(table, {})
    features = _features(table, columns, getattr(X, "attrs", {}).get("missing", ()))
    left_out = [
        f"{short(titled(each.name))} ({why})" for each in columns if (why := _why_unused(each))
    ]
    if not features:
        reasons = f" Left out: {', '.join(left_out[:3])}." if left_out else ""
        raise ValueError(f"a workbook needs a column of numbers, dates or categories.{reasons}")
    return Lesson(titled(target.name), classes, signs, kept + 1, features, left_out)


def _learn_classes(column: pd.Series) -> Target:
    target = Target.learn(column, "auto")
    if target.classes is None:
        raise ValueError(
            f"a workbook separates two classes, but the target {target.name!r} is a quantity: "
            f"{target.reason}. Add a column of two labels, such as high and low."
        )
    return target


def _two_classes(target: Target, labels: Array, positive: Any) -> tuple[tuple[str, str], Vector]:
    assert target.classes is not None
    classes = target.classes.tolist()
    names = list(map(spell, classes))
    if positive is None and len(classes) > 2:
        raise ValueError(
            f"a workbook separates two classes, but {target.name!r} has {len(classes):,}: "
            f"{list_names(names)}. Set one against the rest, as with `positive={names[0]!r}`."
        )
    chosen = classes[1]
    if positive is not None:
        found, is_known = target.read(pd.Series([positive]))
        if not is_known[0] or (chosen := found.tolist()[0]) not in classes:
            raise ValueError(f"{target.name!r} has no class {positive!r}: {list_names(names)}.")
    signs = np.where(labels == chosen, 1.0, -1.0)
    if np.ptp(signs) == 0:
        raise ValueError("the sample holds only one class. Take a larger one.")
    name = names.pop(classes.index(chosen))
    return (names[0] if len(names) == 1 else f"not {name}", name), signs


def _why_unused(column: Column) -> str:
    if column.kind == "text":
        return "free text"
    if column.kind == "category" and len(column.parts) > _MOST_LEVELS:
        return f"over {_MOST_LEVELS} categories"
    return column.reason


def _chosen_parts(column: Column) -> list[int]:
    """A number or date stays one column. Each category gets one of 0 and 1, but two share it."""
    n_parts = len(part_names(column))
    return [0] if column.kind != "category" else [1] if n_parts == 2 else list(range(n_parts))


def _features(table: pd.DataFrame, columns: list[Column], missing: Any) -> list[Feature]:
    used = [(column, _chosen_parts(column)) for column in columns if not _why_unused(column)]
    if (n_features := sum(len(parts) for _, parts in used)) > MOST_FEATURES:
        some = ",".join(
            column.name for column, _ in sorted(used, key=lambda each: len(each[1]))[:2]
        )
        raise ValueError(
            f"a workbook holds at most {MOST_FEATURES} features, and the columns make "
            f"{n_features:,}. Choose some, as with `keep={some!r}`."
        )
    features = []
    for column, parts in used:
        matrix, is_date = to_matrix(table, [column], missing), column.kind == "date"
        matrix = (matrix.toarray() if sparse.issparse(matrix) else matrix) + _EPOCH * is_date
        names = part_names(replace(column, name=titled(column.name)))
        features += [Feature(names[at], matrix[:, at], is_date) for at in parts]
    return features


def choose_rate(X: Matrix, y: Vector, C: float, steps: int) -> float:
    """Return the least round rate with which both descents do about as well as with any."""
    safe = 1 / (C * (np.square(X).sum() + len(X)) + 1)
    decade = int(np.floor(np.log10(safe)))
    rates = [float(f"{digit}e{decade + up}") for up in range(4) for digit in (1, 2, 5)]

    def badness(rate: float) -> float:
        total = 0.0
        for loss in LOSSES:
            options: dict[str, Any] = {"learning_rate": rate, "decay": DECAY, "max_iter": steps}
            model = LinearClassifier(loss.name, C=C, solver="subgradient", **options)
            with warnings.catch_warnings(action="ignore"):
                objectives = model.fit(X, y).history_.objective
            if objectives.max() > 2 * objectives[0]:
                return np.inf
            total += np.log(objectives[len(objectives) // 2 :].mean())
        return total

    # Above 1, the penalty alone would flip the weights' signs.
    found = {rate: badness(rate) for rate in rates if rate < 1}
    return min(rate for rate, each in found.items() if each <= min(found.values()) + _NEARLY)
