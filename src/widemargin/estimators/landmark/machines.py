"""LandmarkSVC and LandmarkSVR."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from widemargin.estimators.classifier_base import PARAMETERS, KernelClassifier, wants_probabilities
from widemargin.estimators.kernel_validation import constraints
from widemargin.estimators.landmark.base import LandmarkMachine
from widemargin.estimators.landmark.parameters import MACHINE_CONSTRAINTS, with_landmark_docs
from widemargin.estimators.partitioned import read_training
from widemargin.estimators.regressors import KernelRegressor
from widemargin.landmarks.calibration import calibrate
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.training import Fitted, Training


def _constraints(*own: str) -> dict[str, list[Any]]:
    rules = constraints(*own) | MACHINE_CONSTRAINTS
    return {name: rule for name, rule in rules.items() if name != "shrinking"}


@with_landmark_docs
class LandmarkSVC(LandmarkMachine, KernelClassifier):
    """Support vector classifier whose cost is chosen: it is linear in the rows.

    It solves `SVC`'s problem among the functions that the landmarks span. With every row as a
    landmark, that is `SVC`'s model. A prediction costs one kernel value for each landmark.

    Parameters
    ----------
    {landmarks}
    {selection}
    C : float, default=1.0
        The cost of each unit by which a sample misses the margin.
    kernel : {"rbf", "laplacian", "poly", "linear"}, default="rbf"
        As in `SVC`.
    {kernel_parameters}
    probability : bool, default=False
        Whether to calibrate `predict_proba` on held-out scores. It changes no label.
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives each the same total.
    multi_class : {"ovo", "ovr"}, default="ovo"
        Whether to train one problem for each pair of classes, or one for each class. They
        all share the landmarks.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` gives a score for each class, or for each pair.
    break_ties : bool, default=True
        Whether tied votes go to the class with the higher score, or to the first class.
    {solver_parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_weight_ : ndarray of shape (n_classes,)
        The weight of each class.
    {machine_attributes}
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from widemargin import LandmarkSVC
    >>> X, y = make_circles(20_000, noise=0.05, factor=0.5, random_state=0)
    >>> model = LandmarkSVC(landmarks=10).fit(X, y)
    >>> model.landmarks_.shape, model.predict([[0, 0], [1, 1]]), model.solutions_[0].status
    ((10, 2), array([1, 0]), 'optimal')
    """

    _parameter_constraints = _constraints(*PARAMETERS)

    def __init__(
        self,
        landmarks: Any = 1000,
        *,
        selection: str = "boundary",
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: str | float = "scale",
        sigma: float | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        probability: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        max_time: float | None = None,
        warm_start: bool = False,
        verbose: bool | int = False,
    ) -> None:
        self._set_parameters(locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            rows, classes, totals = read_training(self, X, y, sample_weight)
            assert classes is not None
            # Thrice each, or scikit-learn warns that most labels differ.
            self._learn_classes(classes.repeat(3), np.outer(totals, [1, 0, 0]).ravel())
            lesson = Lesson(self.C * self.class_weight_, totals, self._scheme)
            self._fit_lesson(rows, lesson, workers)
        return self

    def _keep_fitted(self, training: Training, fitted: Fitted) -> None:
        super()._keep_fitted(training, fitted)
        self._calibration = calibrate(training, fitted) if wants_probabilities(self) else None


@with_landmark_docs
class LandmarkSVR(LandmarkMachine, KernelRegressor):
    """Support vector regression whose cost is chosen: it is linear in the rows.

    It solves `SVR`'s problem among the functions that the landmarks span. With every row as a
    landmark, that is `SVR`'s model. A prediction costs one kernel value for each landmark.

    Parameters
    ----------
    {landmarks}
    {selection}
    C : float, default=1.0
        The cost of each unit by which a target lies outside the tube.
    epsilon : float, default=0.1
        The half-width of the tube, within which errors cost nothing.
    kernel : {"rbf", "laplacian", "poly", "linear"}, default="rbf"
        As in `SVR`.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    {machine_attributes}
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import LandmarkSVR
    >>> X = np.linspace(0, 6, 20_000)[:, np.newaxis]
    >>> model = LandmarkSVR(landmarks=10, epsilon=0.01).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2], [3 * np.pi / 2]]).round(1)
    array([ 1., -1.])
    """

    _parameter_constraints = _constraints("epsilon")

    def __init__(
        self,
        landmarks: Any = 1000,
        *,
        selection: str = "boundary",
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: str = "rbf",
        gamma: str | float = "scale",
        sigma: float | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        max_time: float | None = None,
        warm_start: bool = False,
        verbose: bool | int = False,
    ) -> None:
        self._set_parameters(locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k is the same as k copies of the sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as workers:
            rows, _, totals = read_training(self, X, y, sample_weight)
            lesson = Lesson(np.array([float(self.C)]), totals, epsilon=float(self.epsilon))
            self._fit_lesson(rows, lesson, workers)
        return self
