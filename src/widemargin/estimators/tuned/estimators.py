"""SVCCV and SVRCV."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.metaestimators import available_if

from widemargin.arrays import Array, Matrix, Vector
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.estimators.classifier_base import has_probabilities
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.regressors import SVR
from widemargin.estimators.templates import filled_from
from widemargin.estimators.tuned.base import Search, search_constraints
from widemargin.kernels.stored import KernelCallable

Values: TypeAlias = int | float | str | Sequence[float | str] | Array

_PARTS = {
    "axes": """Cs : int or list of float, default=10
        The values of C, or how many to derive from the data. If every parameter has a list,
        every point is evaluated on every fold. Otherwise the search starts on a subsample,
        drops poor points early, and widens a derived range if the best point is on its edge.
    gammas : int or list of float, "scale" and "auto", default=7
        The same for gamma. Linear, precomputed and callable kernels ignore it.""",
    "search_parameters": """cv : int, splitter or iterable of splits, default=5
        A number gives folds that are shuffled and stratified, and that keep a row's copies
        together, or with `groups`, each group.
    scoring : str or callable, default=None
        A scikit-learn scorer or its name. None is accuracy, or R² for regression.
    preprocessor : transformer, default=None
        Fitted to the training rows of each fold, and to all the rows for the refit.
    random_state : int, RandomState or None, default=0
        Shuffles the folds, if `cv` is a number.
    verbose : bool or int, default=False
        Whether to show one progress bar for the whole search.
    max_time : float, default=None
        Seconds for the search and the refit. If they run out, the best point so far is
        refitted, with a ConvergenceWarning.
    n_jobs : int, default=None
        The number of threads. None and -1 are all the cores that this process may use.
        The result does not depend on it.
    cache_size : float, default=200
        Megabytes for kernel values, shared by all the threads.
    warm_start : bool, default=False
        Whether to start from the last fit: after a stop, or with more rows. A derived grid is
        searched from the last best point, and the refit starts from the last model.""",
    "attributes": """C_ : float
        The best C. Among equal scores the smallest C wins, and then the smallest gamma.
    gamma_ : float, str or None
        The best gamma, or None if the kernel has none.
    best_params_ : dict
        The best parameters by name.
    best_score_ : float
        Their mean score over the folds. It is an estimate if `max_time` came first.
    best_index_ : int
        Their position in `cv_results_`.
    best_estimator_ : estimator
        The model with those parameters, fitted to all the rows. With a preprocessor, it is a
        Pipeline of the steps "preprocessor" and "svm".
    cv_results_ : dict of arrays
        As in GridSearchCV, for every point of the grid. Scores are NaN where a point was not
        evaluated in full. "status" says why, and "estimated_test_score" fills in the mean
        for those that were tried on fewer rows or folds.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        Seconds that the refit took.
    scorer_ : callable
        The scorer.
    solutions_ : list of Solution
        The status and duality gap of each of the refitted model's problems.
    n_iter_ : ndarray or int
        The refitted model's `n_iter_`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.""",
}


@filled_from(_PARTS)
class SVCCV(ClassifierMixin, Search):
    """Support vector classifier that chooses C and gamma by cross-validation.

    Parameters
    ----------
    {axes}
    {search_parameters}
    probability : bool, default=False
        Whether the refitted model has `predict_proba`. The folds' models are calibrated only
        if the scorer needs that.
    kernel, degree, coef0, class_weight, multi_class, decision_function_shape, break_ties
        As in SVC.
    tol, shrinking, max_iter
        As in SVC, for each fit.

    Attributes
    ----------
    {attributes}
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import StandardScaler
    >>> from widemargin import SVCCV
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SVCCV(preprocessor=StandardScaler()).fit(X, y)
    >>> model.best_score_ > 0.97, model.predict(X[[0, 100, 170]])
    (True, array([0, 1, 2]))
    """

    _kind = SVC
    _parameter_constraints = search_constraints(SVC, "Cs", "gammas")
    score = Search.score

    def __init__(
        self,
        Cs: Values = 10,
        gammas: Values = 7,
        *,
        cv: Any = 5,
        scoring: Any = None,
        preprocessor: Any = None,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        probability: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = 0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _encode(self, y: Array, weights: Vector) -> tuple[Array, Array | None]:
        model = self._model()
        return model._learn_classes(y, weights), model.classes_

    @property
    def classes_(self) -> Array:
        return np.asarray(self._fitted.classes_)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Return the best model's scores of each sample, as `SVC.decision_function` does."""
        return np.asarray(self._fitted.decision_function(X))

    @available_if(has_probabilities)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Matrix:
        """Return the best model's probability of each class, as `SVC.predict_proba` does."""
        return np.asarray(self._fitted.predict_proba(X))

    @available_if(has_probabilities)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Matrix:
        """Return the logarithm of `predict_proba`."""
        return np.asarray(self._fitted.predict_log_proba(X))


@filled_from(_PARTS)
class SVRCV(RegressorMixin, Search):
    """Support vector regression that chooses C, gamma and epsilon by cross-validation.

    Derived values of C and epsilon follow the spread of the targets, which need no scaling.

    Parameters
    ----------
    {axes}
    epsilons : int or list of float, default=3
        The same for epsilon.
    {search_parameters}
    kernel, degree, coef0, tol, shrinking, max_iter
        As in SVR, for each fit.

    Attributes
    ----------
    {attributes}
    epsilon_ : float
        The best epsilon. Among equal scores, C and gamma, the largest wins.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVRCV
    >>> X = np.linspace(0, 6, 100)[:, np.newaxis]
    >>> model = SVRCV().fit(X, 1000 * np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(-1)
    array([1000.])
    """

    _kind = SVR
    _parameter_constraints = search_constraints(SVR, "Cs", "gammas", "epsilons")
    score = Search.score

    def __init__(
        self,
        Cs: Values = 10,
        gammas: Values = 7,
        epsilons: Values = 3,
        *,
        cv: Any = 5,
        scoring: Any = None,
        preprocessor: Any = None,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        random_state: Any = 0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _encode(self, y: Array, weights: Vector) -> tuple[Array, Array | None]:
        targets = y.astype(np.float64)
        assert_all_finite(targets, input_name="y")  # objects may have become NaN
        return targets, None
