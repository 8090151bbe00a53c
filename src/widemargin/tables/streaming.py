"""A file read for a fitted TableSVM, a piece at a time, with its columns named as the model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from widemargin.files import FileError, PathLike
from widemargin.tables.columns import TYPES
from widemargin.tables.conventions import Type
from widemargin.tables.estimator import TableSVM
from widemargin.tables.formats import LIBSVM_LABEL
from widemargin.tables.matrix import find_inputs
from widemargin.tables.names import is_id_name, match_names, numbered, suggest
from widemargin.tables.reading import TableReader
from widemargin.tables.scores import evaluate

_VALUES_AT_ONCE = 2**23


class FileForModel:
    """Takes the options of `read_table`."""

    def __init__(self, model: TableSVM, path: PathLike, **options: Any) -> None:
        self._model, self._path = model, path
        options["missing"] = [*model.missing_, *options.get("missing", ())]
        if options.get("header") is None and model.header_ == numbered(len(model.header_)):
            options["header"] = False
        self._reader = TableReader(path, **options, expected=model.header_)
        source = self._reader.source
        # The file's name for each of its columns, by the name that the column goes by.
        self._names = {name: name for name in source.names}
        if not source.has_header:
            self._names = self._by_position([n for n in source.names if n not in source.spare])
        try:
            self._inputs = find_inputs(model.columns_, list(self._names), lenient=False)
        except ValueError as error:
            raise FileError.at(path, str(error)) from None

    def _by_position(self, names: list[str]) -> dict[str, str]:
        model = self._model
        without_target = [column.name for column in model.columns_]
        for header in model.header_, without_target:
            if len(header) == len(names):
                return dict(zip(header, names, strict=True))
        raise FileError.at(
            self._path,
            f"there are {len(names)} columns and no header, but the model was trained on "
            f"{len(without_target)} and a target. Give the same columns, or name them in a header.",
        )

    def _chunks(self, others: dict[str, Type]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Yield the columns that the model uses, and these others."""
        kinds = {
            column.name: TYPES[column.kind] for column in self._model.columns_ if column.is_used
        }
        inputs = [self._names[name] for name in self._inputs.values()]
        rest = [self._names[name] for name in others]
        wanted = dict(zip(inputs + rest, [*kinds.values(), *others.values()], strict=True))
        # A row of a few bytes can have many features, and many classes' scores.
        width = self._model.scaler_.dense_width + len(getattr(self._model, "classes_", ()))
        step, is_empty = 1 + _VALUES_AT_ONCE // (1 + width), True
        for chunk in self._reader.chunks(wanted):
            for start in range(0, len(chunk), step):
                part, is_empty = (
                    chunk.iloc[start : start + step] if len(chunk) > step else chunk,
                    False,
                )
                yield (
                    part[inputs].set_axis(list(kinds), axis=1),
                    part[rest].set_axis(list(others), axis=1),
                )
        if is_empty:
            raise FileError.at(self._path, "the table has a header but no rows.")

    def predictions(self, *, probabilities: bool) -> Iterator[pd.DataFrame]:
        """Yield a row for each of the file's: its ids or else its number, and its prediction."""
        model, n_done = self._model, 0
        if probabilities and model.task_ == "regression":
            raise ValueError(
                "The model predicts a quantity, so it has no probabilities of classes."
            )
        known = match_names([c.name for c in model.columns_ if c.kind == "id"], list(self._names))
        taken = {
            *self._inputs.values(),
            *match_names([model.target_.name], list(self._names)).values(),
        }
        spare = {*self._reader.source.spare}
        ids = [
            name
            for name in self._names
            if name not in taken | spare and (name in known.values() or is_id_name(name))
        ]
        for table, given in self._chunks(dict.fromkeys(ids, "verbatim")):
            features = model.transform(table)
            columns = {} if ids else {"row": np.arange(len(table)) + n_done + 1}
            columns["prediction"] = model.estimator_.predict(features)
            if probabilities:
                names = [f"probability_{label}" for label in model.classes_.tolist()]
                columns |= dict(zip(names, model.estimator_.predict_proba(features).T, strict=True))
            n_done += len(table)
            yield pd.concat([given.reset_index(drop=True), pd.DataFrame(columns)], axis=1)

    def evaluate(self) -> dict[str, Any]:
        """Return what `TableSVM.evaluate` would for the whole file."""
        target, names = self._model.target_.name, list(self._names)
        is_libsvm = self._reader.format == "libsvm"
        name = LIBSVM_LABEL if is_libsvm else match_names([target], names).get(target)
        if name is None:
            problem = f"scores need the true values, but there is no column {target!r}."
            spare = [each for each in names if each not in self._inputs.values()]
            raise FileError.at(self._path, f"{problem} {suggest(target, spare or names)}")
        kind: Type = "number" if self._model.task_ == "regression" else "label"
        return evaluate(self._model, ((X, y[name]) for X, y in self._chunks({name: kind})))
