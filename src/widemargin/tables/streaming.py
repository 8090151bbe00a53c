"""A file read for a fitted TableSVM, a piece at a time, with its columns named as the model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Samples
from widemargin.files import FileError, PathLike
from widemargin.tables.columns import TYPES
from widemargin.tables.conventions import Type
from widemargin.tables.estimator import TableSVM
from widemargin.tables.formats import LIBSVM_LABEL
from widemargin.tables.libsvm_text import LibsvmText
from widemargin.tables.matrix import find_inputs, to_matrix
from widemargin.tables.names import is_id_name, list_names, match_names, numbered, suggest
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
            self._inputs = find_inputs(model.columns_, list(self._names))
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

    def chunks(self, others: dict[str, Type]) -> Iterator[tuple[Samples, pd.DataFrame]]:
        """Yield the features that the model's estimator reads, and these other columns."""
        scaler, is_empty = self._model.scaler_, True
        # A row of a few bytes can have many features, and many classes' scores.
        width = scaler.dense_width + len(getattr(self._model, "classes_", ()))
        step = 1 + _VALUES_AT_ONCE // (1 + width)
        for matrix, rest in self._matrices(others):
            is_empty = False
            for start in range(0, len(rest), step):
                yield (
                    scaler.transform(matrix[start : start + step]),
                    rest.iloc[start : start + step],
                )
        if is_empty:
            raise FileError.at(self._path, "the table has a header but no rows.")

    def _matrices(self, others: dict[str, Type]) -> Iterator[tuple[Samples, pd.DataFrame]]:
        used, source = [each for each in self._model.columns_ if each.is_used], self._reader.source
        if isinstance(source, LibsvmText) and all(each.kind == "sparse" for each in used):
            yield from source.matrices(list(self._inputs.values()))
            return
        inputs = [self._names[name] for name in self._inputs.values()]
        rest = [self._names[name] for name in others]
        types = [*(TYPES[each.kind] for each in used), *others.values()]
        for chunk in self._reader.chunks(dict(zip(inputs + rest, types, strict=True))):
            table = chunk[inputs].set_axis(list(self._inputs), axis=1)
            yield to_matrix(table, used, ()), chunk[rest].set_axis(list(others), axis=1)

    def _find_ids(self) -> list[str]:
        """Return the columns that are named as ids, and the first that training found to be one."""
        model, names = self._model, [n for n in self._names if n not in self._reader.source.spare]
        taken = {*self._inputs.values(), *match_names([model.target_.name], names).values()}
        found = match_names([each.name for each in model.columns_ if each.kind == "id"], names)
        first = [name for name in names if name in found.values()][:1]
        return [name for name in names if name in first or (is_id_name(name) and name not in taken)]

    def predictions(self, *, probabilities: bool) -> Iterator[pd.DataFrame]:
        """Yield a row for each of the file's: its ids or else its number, and its prediction."""
        model, n_done = self._model, 0
        if probabilities and model.task_ == "regression":
            raise ValueError(
                "The model predicts a quantity, so it has no probabilities of classes."
            )
        if probabilities and not hasattr(model.estimator_, "predict_proba"):
            raise ValueError("A wide linear model that a cluster trained has no probabilities.")
        ids = self._find_ids()
        for features, given in self.chunks(dict.fromkeys(ids, "verbatim")):
            columns = {} if ids else {"row": np.arange(len(given)) + n_done + 1}
            columns["prediction"] = model.estimator_.predict(features)
            if probabilities:
                names = [f"probability_{label}" for label in model.classes_.tolist()]
                columns |= dict(zip(names, model.estimator_.predict_proba(features).T, strict=True))
            n_done += len(given)
            yield pd.concat([given[ids].reset_index(drop=True), pd.DataFrame(columns)], axis=1)

    def evaluate(self) -> dict[str, Any]:
        """Return what `TableSVM.evaluate` would for the whole file."""
        name = self._find_target("scores need")
        kind: Type = "number" if self._model.task_ == "regression" else "label"
        scores = evaluate(self._model, ((X, y[name]) for X, y in self.chunks({name: kind})))
        if kind == "label":
            self._check_labels([each["label"] for each in scores["classes"] if each["rows"]])
        return scores

    def _find_target(self, who_needs: str) -> str:
        """Return the name that the target's column goes by."""
        target, names = self._model.target_.name, list(self._names)
        if isinstance(self._reader.source, LibsvmText):
            return LIBSVM_LABEL
        if found := match_names([target], names):
            return found[target]
        problem = f"{who_needs} the true values, but there is no column {target!r}."
        raise FileError.at(self._path, f"{problem} {suggest(target, names, self._inputs.values())}")

    def _check_labels(self, found: list[Any]) -> None:
        """Scores of 0% would hide that the file spells its classes in another way."""
        known = self._model.classes_.tolist()
        if set(known).isdisjoint(found):
            given, wanted = (list_names(list(map(str, each))) for each in (found, known))
            problem = f"the labels are {given}, but the model's are {wanted}. Spell them alike."
            raise FileError.at(self._path, problem)
