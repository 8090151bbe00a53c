"""A training file, posed to our estimators as LIBSVM would pose it to its solver."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Indices, Mask, Samples, Vector
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.outliers import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.files import FileError, PathLike
from widemargin.libsvm.data import WIDTH, read_data, select, used_features
from widemargin.libsvm.flags import SVM_TYPES, Parameters
from widemargin.libsvm.model import Model, has_classes, kernel_columns, kernel_name
from widemargin.solution import Solution

_ESTIMATORS = dict(zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))


class Problem:
    """The rows of a file, as `X` and `y` for an estimator. Classes are numbered as in `label`."""

    def __init__(self, path: PathLike, parameters: Parameters) -> None:
        self.path, self.rows = path, read_data(path)
        self.label: Vector | None = None
        self.y: Any = self.rows.labels
        features = used_features(self.rows.X)
        self._largest_index = max(1, int(features[-1]))
        if has_classes(parameters.svm_type):
            self._number_classes(parameters)
        self._vectors = self.rows.X
        if parameters.kernel_type == "precomputed":
            self._vectors = self._serial_numbers()
            self.X: Samples = kernel_columns(self.rows.X, self._vectors.data)
        else:
            self.X = select(self.rows.X, features)

    def _refuse(self, is_wrong: Mask, problem: str) -> None:
        if is_wrong.any():
            raise FileError.at(self.path, problem, self.rows.lines[is_wrong.argmax()])

    def _number_classes(self, parameters: Parameters) -> None:
        self._refuse(
            (self.y != np.floor(self.y)) | (np.abs(self.y) > WIDTH),
            "a class label must be a whole number within 2^31. For regression, add -s 3.",
        )
        classes, first_rows, codes = np.unique(self.y, return_index=True, return_inverse=True)
        order = np.array([1, 0]) if classes.tolist() == [-1, 1] else np.argsort(first_rows)
        self.label, self.y = classes[order] + 0.0, np.argsort(order)[codes]  # no "-0"
        if len(classes) == 1:
            warnings.warn("The training data has only one class.", stacklevel=1)
        for label in sorted(parameters.weights.keys() - set(classes.tolist())):
            warnings.warn(f"-w{label} names a class that the data lacks.", stacklevel=1)

    def _serial_numbers(self) -> sparse.csr_array:
        serials = select(self.rows.X, np.zeros(1, np.intp)).toarray()[:, 0]
        self._refuse(
            (serials < 1) | (serials > self._largest_index) | (serials != np.floor(serials)),
            "with -t 4, the label must be followed by 0:N, where N is the row's serial "
            f"number, from 1 to {self._largest_index}.",
        )
        column = np.zeros(len(serials), np.int32)
        return sparse.csr_array((serials, (np.arange(len(serials)), column)), (len(serials), WIDTH))

    def settings(self, parameters: Parameters) -> dict[str, Any]:
        """Return the parameters under our estimators' names. Each takes those that it has."""
        weights = None
        if parameters.svm_type == "c_svc" and self.label is not None:
            labels = enumerate(self.label.tolist())
            weights = {code: parameters.weights.get(label, 1.0) for code, label in labels}
        names = "C", "nu", "epsilon", "degree", "coef0", "tol", "cache_size", "shrinking"
        return {name: getattr(parameters, name) for name in names} | {
            "kernel": kernel_name(parameters.kernel_type),
            "gamma": parameters.gamma or 1 / self._largest_index,
            "class_weight": weights,
            "break_ties": False,
        }

    def fit(
        self, parameters: Parameters, held_out: Indices | None = None
    ) -> tuple[Model, list[Solution]]:
        """Train on all the rows but those held out."""
        weights = np.ones(len(self.y))
        if held_out is not None:
            weights[held_out] = 0.0
        settings = self.settings(parameters)
        fields = {name: settings[name] for name in ("degree", "gamma", "coef0")}
        fields |= {"svm_type": parameters.svm_type, "kernel_type": parameters.kernel_type}
        if self.label is not None and len(present := np.unique(self.y[weights > 0])) == 1:
            return Model(**fields, **self._walkover(len(self.label), present[0])), []
        estimator = _ESTIMATORS[parameters.svm_type]()
        estimator.set_params(**{n: settings[n] for n in settings.keys() & estimator.get_params()})
        try:
            estimator.fit(self.X, self.y, weights)
        except ValueError as error:
            raise FileError.at(self.path, self._explain(error, parameters)) from None
        sign = -1.0 if self.label is not None and len(self.label) == 2 else 1.0
        dual_coef = estimator.dual_coef_
        model = Model(
            **fields,
            rho=-sign * estimator.intercept_ + 0.0,
            coefficients=sign * sparse.csr_array(dual_coef).toarray().T + 0.0,
            vectors=self._vectors[estimator.support_],
            label=self.label,
            nr_sv=None if self.label is None else estimator.n_support_,
        )
        return model, estimator.solutions_

    def _explain(self, error: ValueError, parameters: Parameters) -> str:
        """An estimator would name our numbers for the classes, and advise its own options."""
        if parameters.svm_type != "nu_svc" or "infeasible" not in str(error):
            return str(error)
        counts = np.bincount(self.y)
        limit = np.floor(2e4 * counts.min() / (counts.min() + counts.max())) / 1e4
        return (
            f"the specified nu is infeasible: classes of {counts.min()} and {counts.max()} rows "
            f"allow at most -n {limit:g}, and a little less in cross-validation."
        )

    def _walkover(self, n_classes: int, winner: int) -> dict[str, Any]:
        """Return the fields of a model that always predicts one class."""
        first, second = np.triu_indices(n_classes, 1)
        return {
            "rho": (second == winner) * 1.0 - (first == winner),
            "coefficients": np.empty((0, n_classes - 1)),
            "vectors": self._vectors[:0],
            "label": self.label,
            "nr_sv": np.zeros(n_classes, np.intp),
        }

    def folds(self, n_folds: int) -> Iterator[Indices]:
        """Yield the rows that each fold holds out: shuffled, and stratified by any classes."""
        if len(self.y) < 2:
            raise FileError.at(self.path, "cross-validation needs two rows or more.")
        order = np.random.RandomState(0).permutation(len(self.y))  # its stream never changes
        if self.label is not None:
            order = order[np.argsort(self.y[order], kind="stable")]
        for fold in range(min(n_folds, len(order))):
            yield np.sort(order[fold::n_folds])
