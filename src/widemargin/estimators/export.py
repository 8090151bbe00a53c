"""From our fitted models to scikit-learn's."""

import copy
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import _num_samples, check_is_fitted

from widemargin.estimators.base import KernelMachine
from widemargin.estimators.classifier_base import wants_probabilities
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.linear.base import LinearMachine
from widemargin.estimators.linear.classifier import LinearClassifier
from widemargin.estimators.linear.svc import LinearSVC
from widemargin.estimators.linear.svr import LinearSVR
from widemargin.estimators.outliers import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR

_COUNTERPARTS = {
    SVC: svm.SVC,
    NuSVC: svm.NuSVC,
    SVR: svm.SVR,
    NuSVR: svm.NuSVR,
    OneClassSVM: svm.OneClassSVM,
    LinearSVC: svm.LinearSVC,
    LinearSVR: svm.LinearSVR,
    LinearClassifier: SGDClassifier,
}
_SAME_ATTRIBUTES = (
    *("classes_", "class_weight_", "n_features_in_", "feature_names_in_", "offset_"),
    *("fit_status_", "n_iter_", "shape_fit_", "support_", "intercept_", "_gamma"),
)


def to_sklearn(model: BaseEstimator) -> BaseEstimator:
    """Return the fitted scikit-learn estimator with the same scores and predictions.

    Nothing is trained. Use it for tools that know scikit-learn's classes, such as skl2onnx.

    Parameters
    ----------
    model : fitted estimator
        One of our exact kernel or linear estimators, or a Pipeline or search that ends in one.

    Returns
    -------
    estimator : fitted estimator
        Its counterpart from `sklearn.svm`, which has no `predict_proba`: scikit-learn
        cannot hold our calibration. A LinearClassifier's is an SGDClassifier.

    Examples
    --------
    >>> from widemargin import SVC, to_sklearn
    >>> theirs = to_sklearn(SVC().fit([[0], [1], [4], [5]], [0, 0, 1, 1]))
    >>> type(theirs).__module__, theirs.predict([[0.5], [4.5]])
    ('sklearn.svm._classes', array([0, 1]))
    """
    if hasattr(model, "cv"):
        check_is_fitted(model)
        model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        return Pipeline(
            **{**model.get_params(deep=False), "steps": [*earlier, (name, to_sklearn(last))]}
        )
    kind = next((theirs for ours, theirs in _COUNTERPARTS.items() if isinstance(model, ours)), None)
    if kind is None:
        raise TypeError(
            f"to_sklearn has no counterpart for {type(model).__name__}. It takes widemargin's "
            f"{', '.join(ours.__name__ for ours in _COUNTERPARTS)}, or a Pipeline or search of one."
        )
    check_is_fitted(model)
    result = kind()
    export = _export_linear if isinstance(model, LinearMachine) else _export_kernel
    export(result, model)
    return result


def _copy_attributes(result: Any, model: Any) -> None:
    for name in _SAME_ATTRIBUTES:
        if hasattr(model, name):
            setattr(result, name, copy.copy(getattr(model, name)))


def _export_linear(result: Any, model: Any) -> None:
    # None is a choice that scikit-learn lacks, for `intercept_scaling` and `alpha`.
    for name in result.get_params().keys() & model.get_params().keys() - {"learning_rate"}:
        if (value := getattr(model, name)) is not None or name == "penalty":
            setattr(result, name, value)
    _copy_attributes(result, model)
    result.coef_ = model.coef_.copy()


def _export_kernel(result: Any, model: Any) -> None:
    if is_classifier(model) and len(model.classes_) > 2 and model._multi_class == "ovr":
        raise ValueError(
            f"scikit-learn's {type(result).__name__} holds only one-against-one models. "
            'Fit with multi_class="ovo".'
        )
    if wants_probabilities(model):
        warnings.warn(
            "The scikit-learn model has the same scores and labels, but no predict_proba. "
            "For probabilities there, wrap it in CalibratedClassifierCV(FrozenEstimator(...)).",
            stacklevel=3,
        )
    shared = result.get_params().keys() - {"probability"}
    result.set_params(**{name: getattr(model, name) for name in shared})
    if getattr(result, "decision_function_shape", None) == "ovo":
        if result.break_ties and len(model.classes_) > 2:
            warnings.warn(
                'scikit-learn cannot break ties with decision_function_shape="ovo", so tied '
                'votes will go to the first class. Set the shape to "ovr" to keep every label.',
                stacklevel=3,
            )
        result.break_ties = False
    _copy_attributes(result, model)
    _set_libsvm_state(result, model)


def _set_libsvm_state(result: Any, model: KernelMachine) -> None:
    """Set the attributes that scikit-learn hands to LIBSVM when it predicts."""
    vectors = model.support_vectors_.copy()
    dual_coef: Any = model._dense_dual_coef().copy()
    if model.kernel == "laplacian" or callable(model.kernel):
        samples, columns = model._references or (vectors, np.arange(vectors.shape[0]))
        if model.kernel == "laplacian":
            result.kernel = partial(laplacian_kernel, gamma=model._gamma)
        result._BaseLibSVM__Xfit, result.shape_fit_ = samples, (_num_samples(samples),)
        result.support_, vectors = columns.astype(np.int32), np.empty((0, 0))
    result._sparse = sparse.issparse(vectors)
    if result._sparse:
        # LIBSVM reads 32-bit indices, and every coefficient, stored zeros included.
        vectors.indices, vectors.indptr = sparse.safely_cast_index_arrays(vectors, np.int32)
        stored = type(vectors)(np.ones_like(dual_coef))
        stored.data = dual_coef.ravel()
        dual_coef = stored
    result.support_vectors_, result.dual_coef_ = vectors, dual_coef

    # LIBSVM's own sign for two classes is the opposite of the public one.
    sign = -1 if len(getattr(model, "classes_", ())) == 2 else 1
    result._dual_coef_, result._intercept_ = sign * dual_coef, sign * result.intercept_
    result._n_support = np.resize(model.n_support_, max(2, len(model.n_support_)))
    result._probA, result._probB = np.empty(0), np.empty(0)
    result._effective_probability = False
