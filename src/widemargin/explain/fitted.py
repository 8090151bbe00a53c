"""A user's model taken apart: the steps that make features, and the SVM that reads them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, column_or_1d
from sklearn.utils.validation import _num_samples, check_consistent_length, check_is_fitted

from widemargin.arrays import Array, Indices, Matrix, Samples
from widemargin.explain.problems import KernelProblems, Problems, read_problems
from widemargin.tables.estimator import TableSVM
from widemargin.tables.matrix import as_table


class Rows(NamedTuple):
    """Rows as the user gave them, and as the SVM reads them."""

    X: Any
    features: Samples
    y: Array | None
    index: pd.Index
    sample_weight: Array | None = None

    def take(self, positions: Indices) -> "Rows":
        X, features, y, _, weights = (
            None if part is None or part is self.index else _safe_indexing(part, positions)
            for part in self
        )
        return Rows(X, features, y, self.index[positions], weights)


def sample(n_rows: int, at_most: int, seed: int = 0) -> Indices:
    """Return the positions of all the rows, or of a random few, in order."""
    if n_rows <= at_most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, at_most, replace=False))


@dataclass(frozen=True)
class Fitted:
    steps: tuple[Any, ...]
    problems: Problems
    search: Any = None  # whatever has `cv_results_` and `best_params_`

    @classmethod
    def of(cls, model: Any) -> "Fitted":
        steps, search = [], None
        while True:
            if isinstance(model, FrozenEstimator):
                model = model.estimator
            elif isinstance(model, Pipeline):
                steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
                model = model.steps[-1][1]
            elif isinstance(model, TableSVM):
                check_is_fitted(model)
                steps, search, model = [*steps, model], model, model.estimator_
            elif hasattr(model, "cv") and hasattr(model, "scoring"):
                check_is_fitted(model)
                if not hasattr(model, "best_estimator_"):
                    raise TypeError(f"This {type(model).__name__} has no best_estimator_.")
                search, model = model, model.best_estimator_
            else:
                return cls(tuple(steps), read_problems(model), search)

    def with_svm(self, svm: Any) -> "Fitted":
        return replace(self, problems=read_problems(svm))

    @property
    def table(self) -> TableSVM | None:
        return self.steps[0] if self.steps and isinstance(self.steps[0], TableSVM) else None

    @property
    def input_names(self) -> Array | None:
        """The names of the columns that the model was fitted to, if they had any."""
        return getattr((*self.steps, self.problems.svm)[0], "feature_names_in_", None)

    def landmarks(self) -> Matrix | None:
        """Return the model's landmarks as rows of X, if it has any and the way back is known."""
        chain = [*self.steps, self.problems.svm]
        at = next((at for at, step in enumerate(chain) if hasattr(step, "landmarks_")), None)
        if at is None or not all(hasattr(step, "inverse_transform") for step in chain[:at]):
            return None
        points = chain[at].landmarks_
        points = points.toarray() if sparse.issparse(points) else points
        for step in reversed(chain[:at]):
            points = step.inverse_transform(points)
        return np.asarray(points)

    def transform(self, X: Any) -> Samples:
        for step in self.steps:
            X = step.transform(X)
        return X.tocsr() if sparse.issparse(X) else X

    def read(self, X: Any, y: Any = None, sample_weight: Any = None) -> Rows:
        """A table's rows that have no target are left out."""
        if isinstance(y, str) and self.table is None:
            raise ValueError(f"y must hold the targets, not a column's name: pass X[{y!r}].")
        if y is None and self.table is None and self.problems.task != "outliers":
            raise ValueError("y is needed: a margin is measured from each row's true target.")
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        X = as_table(X) if self.table else X.tocsr() if sparse.issparse(X) else X
        index = pd.RangeIndex(_num_samples(X)) if index is None else index
        if not len(index):
            raise ValueError("X has no rows.")
        weights = None if sample_weight is None else column_or_1d(sample_weight)
        is_known = np.ones(len(index), bool)
        if self.table:
            y, is_known = self.table.targets(X, y)
        elif self.problems.task == "regression":
            y = column_or_1d(y, dtype=np.float64)
        else:
            y = None if self.problems.task == "outliers" else column_or_1d(y)
        check_consistent_length(X, y, weights)
        if not is_known.any():
            raise ValueError("no row has a value for the target.")
        rows = Rows(X, self.transform(X), y, index, weights)
        if self.problems.task == "regression" and isinstance(self.problems, KernelProblems):
            self.problems.find_tube(rows.features, y)
        return rows if is_known.all() else rows.take(np.flatnonzero(is_known))

    def labels(self, y: Any) -> Indices:
        """Return each label's position among the classes. Only a table may have others: -1."""
        classes = self.problems.classes
        assert classes is not None
        codes, found = pd.factorize(y, use_na_sentinel=False)
        places = {label: at for at, label in enumerate(classes.tolist())}
        positions = np.array([places.get(label, -1) for label in found.tolist()], np.intp)
        if positions.min() < 0 and not self.table:
            raise ValueError(
                f"y has the label {found.tolist()[positions.argmin()]!r}, but the model's classes "
                f"are {classes.tolist()[:20]}."
            )
        return np.asarray(positions[codes])

    def feature_names(self) -> list[str]:
        """Return the names of the columns that the SVM reads."""
        names = self.input_names
        for step in self.steps:
            try:
                names = step.get_feature_names_out(names)
            except (AttributeError, ValueError):  # a step need not name what it makes
                names = None
        n_features = self.problems.svm.n_features_in_
        if names is None or len(names) != n_features:
            return [f"x{at}" for at in range(n_features)]
        return list(map(str, names))
