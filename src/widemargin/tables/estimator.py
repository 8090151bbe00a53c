"""TableSVM."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Array, Mask, Matrix, Samples
from widemargin.cluster.collections import is_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.estimators.validation import CONSTRAINTS
from widemargin.kernels.functions import KERNEL_NAMES
from widemargin.tables.columns import Column, Kind, choose_columns
from widemargin.tables.matrix import as_table, in_matrix_order, part_names, to_matrix
from widemargin.tables.names import Names, find_columns
from widemargin.tables.partitions import fit_partitions
from widemargin.tables.scores import evaluate, trivial_prediction
from widemargin.tables.search import Procedure
from widemargin.tables.target import Target, target_column

LEAST_ROWS = 6
_OVERRIDES: dict[str, Kind] = {
    "number": "number",
    "category": "category",
    "text": "text",
    "drop": "unused",
}


def _may_classify(model: "TableSVM") -> bool:
    return getattr(model, "task_", model.task) != "regression"


class TableSVM(BaseEstimator):
    """A tuned SVM from a raw table of numbers, categories, dates and text, with blanks and ids.

    It treats each column by its kind, picks a kernel, and tunes it with all scaling inside the
    folds. That procedure is scored on rows that it never saw. Then all the rows are fitted.

    Parameters
    ----------
    target : str or int, default=None
        The column to predict, unless `fit` is given y. Columns are named in any letter case, or
        by position from 1.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" classifies labels, and whole numbers with at most ten values.
    drop, text, category, number : list of str or int, default=()
        Columns to leave out, or to treat as free text, as categories or as numbers.
    metric : str or scorer, default=None
        What tuning maximises: "accuracy" (the default), "balanced_accuracy", "auc", "f1",
        "precision", "recall", "mcc" or "log_loss"; "r2" (the default), "mae" or "rmse"; or any
        scikit-learn scorer. With two classes, F1, precision and recall are the rarer one's.
    class_weight : "balanced" or dict, default=None
        As in SVC.
    kernel : {"auto", "linear", "rbf", "poly", "sigmoid", "laplacian"}, default="auto"
        "auto" is linear for text and for very wide tables, and otherwise RBF.
    C, gamma : float, default=None
        Values to use rather than to tune. They apply to the scaled features.
    landmarks : int or "auto", default="auto"
        A number fits a `LandmarkSVC` or `LandmarkSVR` with that many, tuned on a sample. 0 is the
        exact model. "auto" is 1,000 if an exact fit would be too slow, or a Dask frame is large.
    max_time : float, default=None
        Seconds for tuning and fitting. If they run out, the best so far is kept, with a warning.
    n_jobs : int, default=None
        The number of threads. None is every core. The result does not depend on it.
    verbose : bool, default=False
        Whether to show progress.
    random_state : int, default=0
        Shuffles the folds.

    Attributes
    ----------
    task_ : str
        "classification" or "regression".
    target_ : Target
        The target's `name`, its `classes`, and the `reason` for the task.
    classes_ : ndarray
        The labels, each in its commonest spelling. Only for classification.
    columns_ : list of Column
        Each column's `name`, `kind` and `treatment`.
    estimator_ : estimator
        The SVM, fitted to `transform(X)` of all the rows that have a target.
    kernel_, kernel_reason_ : str
        Its kernel, and why.
    landmarks_reason_ : str or None
        Why it has landmarks, if it has.
    best_params_, best_score_, cv_results_
        The result of tuning, as in SVCCV, without the timings.
    scores_ : dict
        What `evaluate` would return, on rows that neither tuning nor fitting saw.
    baseline_ : label or float
        The trivial prediction: the commonest class, or the mean.
    n_rows_, n_unlabelled_, n_copies_ : int
        The rows fitted; those left out for want of a target; those that repeat another.
    header_ : list of str
        The training table's names in order, with the target's.
    missing_ : list of str
        The `missing` that the table was read with. It applies to new tables too.
    n_features_in_ : int
        The number of columns, without the target.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import TableSVM
    >>> table = load_iris(as_frame=True).frame
    >>> model = TableSVM("target").fit(table)
    >>> model.task_, model.columns_[0].treatment, model.scores_["accuracy"] > 0.9
    ('classification', 'number, scaled', True)
    >>> model.predict(table.iloc[[0, 60, 140]])
    array([0, 1, 2])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{name: CONSTRAINTS[name] for name in ("class_weight", "max_time", "n_jobs", "verbose")},
        **{name: [Iterable, Integral, None] for name in _OVERRIDES},
        "target": [str, Integral, None],
        "task": [StrOptions({"auto", "classification", "regression"})],
        "metric": [str, callable, None],
        "kernel": [StrOptions({"auto", *KERNEL_NAMES})],
        "C": [Interval(Real, 0, None, closed="neither"), None],
        "gamma": [Interval(Real, 0, None, closed="neither"), StrOptions({"scale", "auto"}), None],
        "landmarks": [Interval(Integral, 0, None, closed="left"), StrOptions({"auto"})],
        "random_state": [Interval(Integral, 0, 2**32, closed="left")],
    }

    def __init__(
        self,
        target: str | int | None = None,
        *,
        task: str = "auto",
        drop: Names = (),
        text: Names = (),
        category: Names = (),
        number: Names = (),
        metric: Any = None,
        class_weight: dict[Any, float] | str | None = None,
        kernel: str = "auto",
        C: float | None = None,
        gamma: float | str | None = None,
        landmarks: int | str = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: int = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        task = getattr(self, "task_", self.task)
        if task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        if task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose, tune, test and fit a model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
            The table. A Dask frame, which must hold the target, stays on its workers but for a
            sample.
        y : array-like of shape (n_samples,) or str, default=None
            The targets, or their column's name, if `target` does not give it.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._validate_params()
        if is_dask(X):
            if not isinstance(y, str | None) or not hasattr(X, "columns"):
                raise ValueError("Give a Dask data frame that holds the target, and name that.")
            return self._fit_partitions(X.to_delayed(), y)
        table = as_table(X)
        header, n_given = list(table.columns), len(table)
        target, columns, table, y = self._learn_columns(table, y)
        procedure = Procedure(self, columns, target, to_matrix(table, columns, ()), y)
        result = procedure.run(self.max_time or math.inf)

        self.target_, self.task_, self.columns_, self.header_ = target, target.task, columns, header
        self.scaler_, self.estimator_, self.scores_ = result.scaler, result.model, result.scores
        search = result.search
        self.kernel_, self.kernel_reason_ = search.kernel, procedure.kernel_reason
        self.landmarks_reason_ = (
            procedure.landmarks_reason if hasattr(result.model, "landmarks_") else None
        )
        self.best_params_, self.best_score_ = search.best_params_, search.best_score_
        self.cv_results_ = {n: v for n, v in search.cv_results_.items() if not n.endswith("_time")}
        self.baseline_ = trivial_prediction(y, has_classes=target.classes is not None)
        self.n_rows_, self.n_unlabelled_ = len(y), n_given - len(y)
        self.n_copies_, self.n_features_in_ = procedure.n_copies, len(columns)
        self.missing_ = list(getattr(X, "attrs", {}).get("missing", ()))
        self.feature_names_in_ = np.array(table.columns, object)
        return self

    def _learn_columns(self, table: Any, y: Any) -> tuple[Target, list[Column], Any, Array]:
        """Also return the inputs and the targets of the rows that have one."""
        header, column = list(table.columns), target_column(table, y, self.target)
        chosen = {
            name: kind
            for option, kind in _OVERRIDES.items()
            for name in find_columns(getattr(self, option), header)
        }
        if chosen.pop(column.name, None):
            raise ValueError(f"{column.name!r} is the target, so it cannot be dropped or encoded.")
        target = Target.learn(column, self.task)
        y, is_known = target.read(column)
        table = table.drop(columns=column.name, errors="ignore")
        if not is_known.all():
            table, y = table[is_known], y[is_known]
        if len(y) < LEAST_ROWS:
            raise ValueError(
                f"{len(y)} rows are too few to tune and test a model. Give {LEAST_ROWS} or more."
            )
        columns = choose_columns(table, chosen)
        if not any(each.is_used for each in columns):
            reasons = "".join(f" {each.name!r} is {each.treatment}." for each in columns[:3])
            raise ValueError(f"no column is left to predict {target.name!r} from.{reasons}")
        return target, columns, table, y

    def _fit_partitions(self, pieces: list[Any], target: str | None = None) -> Self:
        self._validate_params()
        if self.landmarks == 0:
            raise ValueError(
                "An exact model needs every row on one machine. Give `landmarks=1000`."
            )
        self.__dict__.update(
            fit_partitions(clone(self).set_params(target=target or self.target), pieces)
        )
        return self

    @property
    def classes_(self) -> Array:
        if self.target_.classes is None:
            raise AttributeError("A regression has no classes_.")
        return self.target_.classes

    def transform(self, X: Any) -> Samples:
        """Return the features that `estimator_` reads. Columns are matched by name."""
        check_is_fitted(self)
        return self.scaler_.transform(to_matrix(as_table(X), self.columns_, self.missing_))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column of `transform`, such as "Age" or "Sex = male"."""
        check_is_fitted(self)
        return np.array([n for c in in_matrix_order(self.columns_) for n in part_names(c)], object)

    def targets(self, X: Any, y: Any = None) -> tuple[Array, Mask]:
        """Return X's target column (or y) as `estimator_` spells it, and which rows have one."""
        check_is_fitted(self)
        return self.target_.read(target_column(as_table(X), y, self.target_.name))

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return each row's label or number. X needs only the columns that are used."""
        features = self.transform(X)
        return np.asarray(self.estimator_.predict(features))

    @available_if(_may_classify)
    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Return each row's scores, as `SVC.decision_function` does."""
        features = self.transform(X)
        return np.asarray(self.estimator_.decision_function(features))

    @available_if(_may_classify)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Matrix:
        """Return the probability of each of `classes_`. The predicted class has the largest."""
        features = self.transform(X)
        return np.asarray(self.estimator_.predict_proba(features))

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """Score the rows that have a target, beside the trivial baseline.

        Returns
        -------
        scores : dict
            "rows", and "baseline", which has the same scores for `baseline_`. For regression,
            "r2", "mae" and "rmse". Otherwise "accuracy", "balanced_accuracy", "auc", "classes"
            (each one's "label", "rows" and "recall") and "confusion" (a row for each of those).
            A score that the rows leave undefined is None.
        """
        features = self.transform(X)
        return evaluate(self, [(features, target_column(as_table(X), y, self.target_.name))])

    def score(self, X: Any, y: Any = None) -> float:
        """Return the accuracy, or for regression R²."""
        scores = self.evaluate(X, y)
        score = scores["r2" if self.task_ == "regression" else "accuracy"]
        return math.nan if score is None else float(score)
