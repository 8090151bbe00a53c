"""A report on the rows of a file, which is read as `evaluate` reads it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widemargin.compute.stacking import stack_rows
from widemargin.explain.fitted import Fitted, Rows
from widemargin.files import FileError, PathLike
from widemargin.report.page import write_page
from widemargin.tables.columns import TYPES
from widemargin.tables.conventions import Type
from widemargin.tables.estimator import TableSVM
from widemargin.tables.names import match_names
from widemargin.tables.streaming import FileForModel


def write_file_report(
    model: TableSVM, data: PathLike, path: PathLike, reading: dict[str, Any]
) -> None:
    """`reading` holds options of `read_table`."""
    rows = _LabelledFile(model, data, **reading).rows()
    write_page(Fitted.of(model), rows, path, source=Path(data).name)


class _LabelledFile(FileForModel):
    def rows(self) -> Rows:
        """Return the rows that have a target, numbered from 1 as `predict` numbers them."""
        model, target = self._model, self._find_target("a report needs")
        kinds = {each.name: TYPES[each.kind] for each in model.columns_ if each.is_used}
        shown: dict[str, Type] = {}
        if any(each.kind not in ("sparse", "id", "unused") for each in model.columns_):
            shown = dict.fromkeys(self._find_ids(), "verbatim")
            shown |= {self._inputs[name]: kind for name, kind in kinds.items()}
        own: Type = "number" if model.task_ == "regression" else "label"
        matrices, tables = zip(*self.chunks(shown | {target: own}), strict=True)
        features, table = stack_rows(matrices), pd.concat(tables, ignore_index=True)
        y, is_known = model.target_.read(table.pop(target))
        if not is_known.any():
            raise FileError.at(self._path, f"no row has a value for the target {target!r}.")
        if own == "label":
            self._check_labels(pd.unique(y[is_known]).tolist())
        names = match_names([each.name for each in model.columns_], list(table.columns))
        table = table.rename(columns={theirs: ours for ours, theirs in names.items()})
        rows = Rows(table if shown else features, features, y, table.index + 1)
        return rows if is_known.all() else rows.take(np.flatnonzero(is_known))
