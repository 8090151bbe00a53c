"""What SVCCV and SVRCV share: a search, a refit, and predictions from the refitted model."""

import copy
import math
import time
import warnings
from collections import Counter
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils._metadata_requests import _raise_for_params, _routing_enabled
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, process_routing
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Array, Vector
from widemargin.cluster.collections import gathers_dask
from widemargin.cluster.lazy import lazy_on_dask
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.fitting import Machine
from widemargin.estimators.kernel_validation import constraints
from widemargin.estimators.tuned.inputs import Inputs, check_axis, read_inputs, router_of
from widemargin.estimators.tuned.scoring import find_scorer
from widemargin.estimators.tuned.splits import make_splits
from widemargin.estimators.tuned.study import FoldStudy
from widemargin.estimators.tuned.walkers import seconds_left, with_preprocessor
from widemargin.solution import Solution
from widemargin.training.progress import share_bar
from widemargin.tuning.chains import Runner
from widemargin.tuning.results import tabulate
from widemargin.tuning.search import search

_REFIT_SHARE = 0.2  # of max_time, at the least
_SEARCH_PROGRESS = 0.95  # of the bar; the rest is the refit


def search_constraints(model: Any, *axes: str) -> dict[str, list[Any]]:
    """Return the constraints on a search's own parameters, and on those of its model."""
    left_out = ("C", "gamma", "epsilon")
    shared = constraints("random_state") | model._parameter_constraints
    return {
        **{name: rule for name, rule in shared.items() if name not in left_out},
        **{name: ["array-like", range, Real, str] for name in axes},
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
        "preprocessor": [HasMethods(["fit", "fit_transform", "transform"]), None],
    }


class Search(MetaEstimatorMixin, Machine):
    """Base of the estimators that choose their own parameters."""

    best_params_: dict[str, Any]
    _kind: ClassVar[type[BaseEstimator]]  # of model
    __metadata_request__fit: ClassVar = {"groups": UNUSED}  # the splitter asks for them

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._model()).input_tags
        if hasattr(self.preprocessor, "__sklearn_tags__"):
            tags.input_tags.sparse = get_tags(self.preprocessor).input_tags.sparse
        return tags

    def _model(self) -> Any:
        """Return the model to tune, with every parameter that it shares with the search."""
        shared = set(self._kind._get_param_names()) - {"verbose", "random_state"}
        return self._kind(**{name: value for name, value in vars(self).items() if name in shared})

    def _encode(self, y: Array, weights: Vector) -> tuple[Array, Array | None]:
        """Return the targets as numbers, and the classes if there are any."""
        raise NotImplementedError

    @gathers_dask
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Search for the best parameters, and fit a model with them to all the samples.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, or whatever `preprocessor` takes.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for the fits, and for the scorer and the preprocessor if they take any.
        groups : array-like of shape (n_samples,), default=None
            For the splitter. If `cv` is a number, each group stays in one fold.
        **params : dict
            With metadata routing enabled: for the splitter, scorer and preprocessor.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._validate_params()
        _raise_for_params(params, self, "fit")
        began, limit = time.monotonic(), math.inf if self.max_time is None else self.max_time
        workers = Workers(count_threads(self.n_jobs), began + (1 - _REFIT_SHARE) * limit)
        axes = [check_axis(self, name) for name in ("C", "gamma", "epsilon")]
        inputs = read_inputs(self, X, y, sample_weight, groups, params)
        splits = make_splits(self.cv, self.random_state, inputs)
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        with share_bar(type(self).__name__, shown=bool(self.verbose)) as advance:
            study = FoldStudy(inputs, splits)
            grid, first_Cs = study.derive_grid(*axes)
            runner = Runner(study, grid, workers, lambda share: advance(_SEARCH_PROGRESS * share))
            if grid.is_listed:
                runner.complete(grid.covering(set()), 1.0)
            else:
                hint = grid.nearest(self.best_params_) if is_warm else None
                search(runner, study.shape, first_Cs, hint)
            results, best = tabulate(grid, runner.trials, len(splits))
            _report(runner, results["estimated_test_score"][best], self.max_time)
            del study, runner  # the refit needs their memory

            searched = time.monotonic()
            deadline = max(began + limit, searched + _REFIT_SHARE * limit)
            model = copy.copy(self._svm) if is_warm else self._kind()
            model.set_params(**inputs.model.get_params() | results["params"][best])
            self.best_estimator_ = _refit(inputs, model, deadline)
            advance(1.0)

        self.refit_time_ = time.monotonic() - searched
        self.cv_results_, self.best_index_, self.n_splits_ = results, best, len(splits)
        self.best_params_ = dict(results["params"][best])
        self.best_score_ = float(results["estimated_test_score"][best])
        self.C_, self.gamma_ = self.best_params_["C"], self.best_params_.get("gamma")
        if "epsilon" in self.best_params_:
            self.epsilon_ = self.best_params_["epsilon"]
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return where `fit` and `score` send their metadata."""
        return router_of(self)

    def __sklearn_is_fitted__(self) -> bool:
        return "best_estimator_" in vars(self)

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def scorer_(self) -> Any:
        return find_scorer(self.scoring, self)

    @property
    def _svm(self) -> Any:
        return self._fitted if isinstance(self._fitted, self._kind) else self._fitted[-1]

    @property
    def solutions_(self) -> list[Solution]:
        return list(self._svm.solutions_)

    @property
    def n_iter_(self) -> Any:
        return self._svm.n_iter_

    @property
    def n_features_in_(self) -> int:
        return int(self._fitted.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self._fitted.feature_names_in_)

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Return the best model's prediction for each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in the form that `fit` was given.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predictions.
        """
        return np.asarray(self._fitted.predict(X))

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """Return the best model's score by `scoring`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in the form that `fit` was given.
        y : array-like of shape (n_samples,)
            Their true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        **params : dict
            With metadata routing enabled: for the scorer.

        Returns
        -------
        score : float
            Higher is better.
        """
        _raise_for_params(params, self, "score")
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if _routing_enabled() and self.scoring is not None:
            params = process_routing(self, "score", **params).scorer.score
        return float(self.scorer_(self._fitted, X, y, **params))


def _report(runner: Runner, best_score: float, max_time: float | None) -> None:
    """Warn of the trials that failed or were not run, or raise if none gave a score."""
    trials = runner.list_trials()
    errors = [trial.error for trial in trials if trial.error]
    if math.isnan(best_score) and not runner.ran_out_of_time:
        cause = errors[0] if errors else "The scorer returned NaN. Try fewer or other folds."
        raise ValueError(f"No point of the grid could be scored. {cause}")
    if errors:
        commonest = Counter(errors).most_common(1)[0][0]
        warnings.warn(
            f"{len(errors)} of {len(trials)} fits failed, and their points have the status "
            f"'failed' in cv_results_. The commonest cause: {commonest}",
            FitFailedWarning,
            stacklevel=4,
        )
    if runner.ran_out_of_time:
        choice = "the middle of the grid" if math.isnan(best_score) else "the best point so far"
        warnings.warn(
            f"The search stopped early (max_time={max_time}) and chose {choice}. Raise "
            "max_time, or use a smaller grid or fewer folds.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _refit(inputs: Inputs, model: Any, deadline: float) -> Any:
    X, y, preprocessor = inputs.given_X, inputs.y, None
    if inputs.preprocessor is not None:
        preprocessor = clone(inputs.preprocessor)
        X = preprocessor.fit_transform(X, y, **inputs.for_preprocessor)
    model.set_params(max_time=seconds_left(deadline))
    model.fit(X, y, inputs.weights).set_params(max_time=inputs.model.max_time)
    return with_preprocessor(preprocessor, model)
