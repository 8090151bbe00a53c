"""A table as one matrix. Each row is converted alone, so nothing here can leak between folds.

Numbers and dates come first, with NaN where they are missing. Then come the sparse blocks:
indicators of categories, counts of words, and columns that were sparse already.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from widemargin.arrays import Samples, Vector
from widemargin.tables.cells import MISSING, Cells
from widemargin.tables.columns import PERIODS, TYPES, Column, days, is_sparse, words
from widemargin.tables.conventions import Conventions
from widemargin.tables.formats import LIBSVM_FEATURE
from widemargin.tables.levels import match_levels
from widemargin.tables.names import distinct_names, list_names, match_names, numbered, suggest


def as_table(X: Any) -> pd.DataFrame:
    """Return X as a DataFrame with distinct names that are strings."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        names = distinct_names(map(str, X.columns))
        return X if names == X.columns.tolist() else X.set_axis(names, axis=1)
    if isinstance(X, dict):
        return as_table(pd.DataFrame(X))
    if np.ndim(X) != 2:
        raise ValueError("X must be a table, such as the DataFrame that read_table returns.")
    if hasattr(X, "columns"):  # another library's data frame
        return as_table({name: X[name].to_numpy() for name in X.columns})
    table = pd.DataFrame.sparse.from_spmatrix(X) if sparse.issparse(X) else pd.DataFrame(X)
    return table.set_axis(numbered(table.shape[1]), axis=1).infer_objects()


def of_kind(columns: Sequence[Column], *kinds: str) -> list[Column]:
    return [column for column in columns if column.kind in kinds]


def part_names(column: Column) -> list[str]:
    """Return the names of the features that a column becomes."""
    name, flag = column.name, [f"{column.name} is missing"] * bool(column.n_missing)
    if column.kind == "text":
        return [f"{name}: {word}" for word in column.parts]
    if column.kind == "category":
        return [f"{name} = {level}" for level in column.parts] + flag
    cycles = [f"{name}: {wave} of {cycle}" for cycle in column.parts for wave in ("sine", "cosine")]
    return [name, *cycles, *flag]


def in_matrix_order(columns: Sequence[Column]) -> list[Column]:
    groups = ("number", "date"), ("category",), ("text",), ("sparse",)
    return [column for kinds in groups for column in of_kind(columns, *kinds)]


def find_inputs(
    columns: Sequence[Column], names: Sequence[str], *, omits_zeros: bool = False
) -> dict[str, str]:
    """Return the table's name for each column that is used.

    LIBSVM's format, which is read as sparse columns, omits a feature that is always zero.
    """
    found = match_names([column.name for column in columns], names)
    used = [column for column in columns if column.is_used]
    absent = [
        column.name
        for column in used
        if column.name not in found
        and not (omits_zeros and (column.kind == "sparse" or LIBSVM_FEATURE.fullmatch(column.name)))
    ]
    if absent:
        hint = suggest(absent[0], names, found.values())
        raise ValueError(f"the model needs {list_names(absent)}, which the table lacks. {hint}")
    return {column.name: found[column.name] for column in used if column.name in found}


def to_matrix(table: pd.DataFrame, columns: Sequence[Column], missing: Sequence[str]) -> Samples:
    """Return an array if there are only numbers and dates, and otherwise a CSR matrix."""
    omits_zeros = any(map(is_sparse, table.dtypes))
    sources = find_inputs(columns, list(table.columns), omits_zeros=omits_zeros)
    plain = of_kind(columns, "number", "date", "category", "text")
    wanted = {column.name: TYPES[column.kind] for column in plain}
    given = {name: table[sources[name]].array if name in sources else 0 for name in wanted}
    typed = Conventions(missing=missing).convert_all(pd.DataFrame(given, table.index), wanted)

    vectors = [
        part for c in of_kind(plain, "number", "date") for part in _numbers(typed[c.name], c)
    ]
    numbers = np.column_stack(vectors) if vectors else np.empty((len(table), 0))
    blocks = [_indicators(Cells.of(typed[c.name]), c) for c in of_kind(plain, "category")]
    blocks += [_counts(Cells.of(typed[c.name]), c) for c in of_kind(plain, "text")]
    if names := [sources.get(column.name) for column in of_kind(columns, "sparse")]:
        blocks.append(_sparse_block(table, names))
    return sparse.hstack([sparse.csr_array(numbers), *blocks], "csr") if blocks else numbers


def _numbers(cells: pd.Series, column: Column) -> list[Vector]:
    values = days(cells) if column.kind == "date" else cells.to_numpy(np.float64)
    parts = [values]
    for cycle in column.parts:
        angle = 2 * np.pi * (values / PERIODS[cycle] % 1)
        parts += [np.sin(angle), np.cos(angle)]
    return parts + [np.isnan(values) * 1.0] * bool(column.n_missing)


def _indicators(cells: Cells, column: Column) -> sparse.csr_array:
    """A category that training never saw sets no indicator."""
    cells = cells.without(MISSING - {level.lower() for level in column.parts})
    blank = len(column.parts) if column.n_missing else -1
    levels = cells.spread(match_levels(cells, column.parts), blank)
    rows = np.flatnonzero(levels >= 0)
    shape = len(levels), len(column.parts) + bool(column.n_missing)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels[rows])), shape)


def _counts(cells: Cells, column: Column) -> sparse.csr_array:
    counter = CountVectorizer(analyzer=words, vocabulary=column.parts, dtype=np.float64)
    return sparse.csr_array(counter.transform([*cells.texts, ""]))[cells.codes]


def _sparse_block(table: pd.DataFrame, names: list[str | None]) -> sparse.csr_array:
    """A name of None stands for a column of zeros."""
    cells, rows, values = dict(table.items()), [], []
    zeros = pd.arrays.SparseArray(np.zeros(0), fill_value=0)
    for name in names:
        array = zeros if name is None else cells[name].array
        if not is_sparse(array.dtype):
            array = pd.arrays.SparseArray(
                Conventions().convert(cells[name], "number"), fill_value=0
            )
        rows.append(array.sp_index.indices)
        values.append(array.sp_values)
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.nan_to_num(np.concatenate(values, dtype=np.float64)), np.concatenate(rows), starts
    return sparse.csc_array(parts, (len(table), len(names))).tocsr()
