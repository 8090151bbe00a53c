"""The column to predict: its task, and its classes."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from widemargin.arrays import Array, Mask, Vector
from widemargin.tables.cells import Cells, spell
from widemargin.tables.conventions import CellError, Conventions
from widemargin.tables.levels import find_levels, match_levels
from widemargin.tables.names import find_column, match_names

Task: TypeAlias = Literal["classification", "regression"]

MOST_CLASSES = 1000
_FEW_VALUES = 10


@dataclass(frozen=True)
class Target:
    """What is predicted, and why it is taken so. `classes` is None for regression."""

    name: str
    task: Task
    reason: str
    classes: Array | None = None

    @classmethod
    def learn(cls, column: pd.Series, task: str) -> "Target":
        name, reason = str(column.name), "as asked"
        if task == "auto":
            task, reason = _guess(column)
        if task == "regression":
            target = cls(name, "regression", reason)
            values, is_known = target.read(column)
            n_distinct = len(np.unique(values[is_known]))
        else:
            target = cls(name, "classification", reason, classes := _find_classes(column))
            n_distinct = len(classes)
            if n_distinct > min(MOST_CLASSES, max(_FEW_VALUES, column.count() / 2)):
                raise ValueError(
                    f"the target {name!r} has {n_distinct:,} different values in "
                    f"{column.count():,} rows, too many to be classes. Is it the right column?"
                )
        if n_distinct < 2:
            found = "only one class or value" if n_distinct else "no values"
            raise ValueError(f"the target {name!r} has {found}, so there is nothing to learn.")
        return target

    def read(self, column: pd.Series) -> tuple[Array, Mask]:
        """Return numbers, or labels spelt as in `classes`; and which rows have one.

        A label that is not among the classes stays as it is, as text.
        """
        if self.classes is None:
            values = Conventions().convert(column, "number").to_numpy(np.float64)
            return values, ~np.isnan(values)
        names = [spell(label) for label in self.classes.tolist()]
        cells = Cells.of(column).without_missing(known=names)
        places, labels = match_levels(cells, names), self.classes
        if (places < 0).any():
            labels = np.array(
                [*labels.tolist(), *np.array(cells.texts)[places < 0].tolist()], object
            )
            places[places < 0] = np.arange(len(names), len(labels))
        return labels[cells.spread(places, 0)], cells.codes >= 0


def target_column(table: pd.DataFrame, y: Any, name: str | int | None) -> pd.Series:
    """Return the targets. They have a column's name only if they are that column."""
    if isinstance(wanted := name if y is None else y, str | int | np.integer):
        return table[find_column(str(wanted), list(table.columns))]
    if y is None:
        raise ValueError("Name the column to predict, as in `target='price'`, or pass y.")
    column = pd.Series(y) if np.ndim(y) == 1 else pd.DataFrame(y).squeeze(axis=1)
    if column.ndim > 1:
        raise ValueError(f"y must be one column, but it has {column.shape[1]}.")
    if len(column) != len(table):
        raise ValueError(f"y has {len(column)} values, but the table has {len(table)} rows.")
    own = None if name is None else match_names([str(name)], list(table.columns)).get(str(name))
    column = column.set_axis(table.index).rename(own or str(name or column.name or "target"))
    while name is None and column.name in table and not table[column.name].equals(column):
        column.name += "_"
    return column


def _guess(column: pd.Series) -> tuple[Task, str]:
    try:
        typed = Conventions().convert(column)
    except CellError as error:
        if column.nunique() > _FEW_VALUES:
            raise ValueError(
                f"{error.cause}. Correct it, or give `task='classification'`."
            ) from None
        typed = column
    if types.is_datetime64_any_dtype(typed):
        raise ValueError(
            f"the target {column.name!r} holds dates. Predict a number of days instead."
        )
    if not types.is_any_real_numeric_dtype(typed):
        return "classification", "its values are labels"
    values, counts = np.unique(typed.dropna().to_numpy(np.float64), return_counts=True)
    if len(values) <= 2:
        return "classification", "it has two values"
    if np.all(values % 1 == 0) and 2 * len(values) <= counts.sum():
        if len(values) <= _FEW_VALUES:
            return "classification", f"it has only {len(values)} values, all whole numbers"
        if _number_classes(values, counts):
            return "classification", f"it looks like the numbers of {len(values)} classes"
    return "regression", f"it has {len(values):,} different numbers"


def _number_classes(values: Vector, counts: Array) -> bool:
    """Whether these run from 0 or 1, all about as common. A count or a score would tail off."""
    is_run = values[0] in (0, 1) and np.ptp(values) == len(values) - 1 and len(values) <= 50
    return bool(is_run and counts.min() >= max(10, counts.max() / 2))


def _find_classes(column: pd.Series) -> Array:
    """Whole numbers and booleans keep their type. Any other label is text."""
    values: Any = column.dropna().astype(object).infer_objects().to_numpy()
    if values.dtype.kind in "biu":
        return np.asarray(np.unique(values))
    if values.dtype.kind == "f" and np.all(np.abs(values) < 2**53) and not np.any(values % 1):
        return np.unique(values.astype(np.int64))
    return np.array(sorted(find_levels(Cells.of(column).without_missing())), str)
