"""What SVCCV and SVRCV share: a search, a refit, and predictions from the refitted model."""

import math
import time
import warnings
from collections import Counter
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils._metadata_requests import _raise_for_params, _routing_enabled
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Array, Vector
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.fitting import Machine
from widemargin.estimators.kernel_validation import check_samples, constraints
from widemargin.estimators.tuned_folds import Inputs
from widemargin.estimators.tuned_scoring import find_scorer, takes_weights
from widemargin.estimators.tuned_splits import make_splits, splitter_for_groups
from widemargin.estimators.tuned_study import FoldStudy
from widemargin.estimators.tuned_walkers import seconds_left, with_preprocessor
from widemargin.estimators.validation import check_targets, check_weights
from widemargin.solution import Solution
from widemargin.training.progress import share_bar
from widemargin.tuning.chains import Runner
from widemargin.tuning.results import tabulate
from widemargin.tuning.search import search

_REFIT_SHARE = 0.2  # of max_time, at the least
_SEARCH_PROGRESS = 0.95  # of the bar; the rest is the refit


def search_constraints(model: Any, *axes: str) -> dict[str, list[Any]]:
    """Return the constraints on a search's own parameters, and on those of its model."""
    searched = ("C", "gamma", "epsilon", "warm_start")
    shared = constraints("random_state") | model._parameter_constraints
    return {
        **{name: rule for name, rule in shared.items() if name not in searched},
        **{name: ["array-like", range, Real, str] for name in axes},
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
        "preprocessor": [HasMethods(["fit_transform", "transform"]), None],
    }


class Search(MetaEstimatorMixin, Machine):
    """Base of the estimators that choose their own parameters."""

    _kind: ClassVar[type[BaseEstimator]]  # of model
    __metadata_request__fit: ClassVar = {"groups": UNUSED}  # the splitter asks for them

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._model()).input_tags
        if hasattr(self.preprocessor, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.preprocessor).input_tags
        return tags

    def _model(self) -> Any:
        """Return the model to tune, with every parameter that it shares with the search."""
        shared = set(self._kind._get_param_names()) - {"verbose", "random_state"}
        return self._kind(**{name: value for name, value in vars(self).items() if name in shared})

    def _encode(self, y: Array, weights: Vector) -> tuple[Array, Array | None]:
        """Return the targets as numbers, and the classes if there are any."""
        raise NotImplementedError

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
            Weights for the fits and for the scores.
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
        axes = [self._check_axis(name) for name in ("C", "gamma", "epsilon")]
        inputs, for_splitter = self._read(X, y, sample_weight, groups, params)
        splits = make_splits(
            self, inputs.X, inputs.targets, inputs.classes, inputs.weights, for_splitter
        )
        with share_bar(type(self).__name__, shown=bool(self.verbose)) as advance:
            study = FoldStudy(inputs, splits)
            grid, first_Cs = study.derive_grid(*axes)
            runner = Runner(study, grid, workers, lambda share: advance(_SEARCH_PROGRESS * share))
            if grid.is_listed:
                runner.complete(grid.covering(set()), 1.0)
            else:
                search(runner, study.shape, first_Cs.__getitem__)
            results, best = tabulate(grid, runner.trials, len(splits), runner.ran_out_of_time)
            self._report(runner, results["estimated_test_score"][best])
            del study, runner  # the refit needs their memory

            searched = time.monotonic()
            deadline = max(began + limit, searched + _REFIT_SHARE * limit)
            self.best_estimator_ = _refit(inputs, results["params"][best], deadline)
            advance(1.0)

        self.refit_time_ = time.monotonic() - searched
        self.cv_results_, self.best_index_, self.n_splits_ = results, best, len(splits)
        self.best_params_ = dict(results["params"][best])
        self.best_score_ = float(results["estimated_test_score"][best])
        self.C_, self.gamma_ = self.best_params_["C"], self.best_params_.get("gamma")
        if "epsilon" in self.best_params_:
            self.epsilon_ = self.best_params_["epsilon"]
        return self

    def _check_axis(self, name: str) -> int | list[Any] | None:
        """Return the count or the list of values for a parameter, or None if there is none."""
        if name not in self._kind._parameter_constraints:
            return None
        given = getattr(self, f"{name}s")
        if isinstance(given, Integral) and int(given) > 0:
            return int(given)
        values = np.atleast_1d(np.asarray(given, object))
        if isinstance(given, Integral) or not values.size or values.ndim > 1:
            raise ValueError(
                f"{name}s={given!r} gives nothing to try: the grid is empty or not flat. Pass a "
                f"list with at least one value, such as {name}s=[0.1, 1], or a count above zero."
            )
        for value in values:
            try:
                self._kind(**{name: value})._validate_params()
            except ValueError as error:
                raise ValueError(f"Remove {value!r} from {name}s. {error}") from None
        return [value if isinstance(value, str) else float(value) for value in values]

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: dict[str, Any]
    ) -> tuple[Inputs, dict[str, Any]]:
        """Validate the input. Return it, and the metadata for the splitter."""
        model, scorer = self._model(), self.scorer_
        if self.preprocessor is None:
            samples = check_samples(self._model(), X, reset=True)
        elif self.kernel == "precomputed":
            raise ValueError("A precomputed kernel takes no preprocessor. Apply it beforehand.")
        else:
            [samples] = indexable(X)
        weights = check_weights(sample_weight, samples)
        targets, classes = self._encode(check_targets(self, y, samples), weights)
        given = {} if sample_weight is None else {"sample_weight": weights}
        for_splitter, for_scorer, for_preprocessor = {"groups": groups}, given, {}
        if _routing_enabled():
            params = params | given | ({} if groups is None else for_splitter)
            routed = process_routing(self, "fit", **params)
            for_splitter = routed.splitter.split
            if self.scoring is not None:
                for_scorer = routed.scorer.score
            if self.preprocessor is not None:
                for_preprocessor = routed.preprocessor.fit_transform
        elif given and not takes_weights(scorer):
            warnings.warn(
                f"The scoring {scorer} takes no sample_weight, so only the fits are weighted.",
                stacklevel=3,
            )
            for_scorer = {}
        given_X = indexable(X)[0]
        metadata = for_preprocessor, for_scorer
        return Inputs(
            model, self.preprocessor, scorer, given_X, samples, targets, classes, weights, *metadata
        ), for_splitter

    def _report(self, runner: Runner, best_score: float) -> None:
        """Warn of the trials that failed or were not run, or raise if none gave a score."""
        trials = [
            trial
            for table in runner.trials.values()
            for folds in table.values()
            for trial in folds.values()
        ]
        errors = [trial.error for trial in trials if trial.error]
        if math.isnan(best_score) and not runner.ran_out_of_time:
            cause = errors[0] if errors else "The scorer returned NaN. Try fewer or other folds."
            raise ValueError(f"No point of the grid could be scored. {cause}")
        if errors:
            commonest = Counter(map(str, errors)).most_common(1)[0][0]
            warnings.warn(
                f"{len(errors)} of {len(trials)} fits failed, and their points have the status "
                f"'failed' in cv_results_. The commonest cause: {commonest}",
                FitFailedWarning,
                stacklevel=3,
            )
        if runner.ran_out_of_time:
            choice = "the middle of the grid" if math.isnan(best_score) else "the best point so far"
            warnings.warn(
                f"The search stopped early (max_time={self.max_time}) and chose {choice}. Raise "
                "max_time, or use a smaller grid or fewer folds.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def get_metadata_routing(self) -> MetadataRouter:
        """Return where `fit` and `score` send their metadata."""

        def calls(*pairs: tuple[str, str]) -> MethodMapping:
            mapping = MethodMapping()
            for caller, callee in pairs:
                mapping.add(caller=caller, callee=callee)
            return mapping

        router = MetadataRouter(owner=self).add_self_request(self)
        splitter = splitter_for_groups(self.cv, None, has_classes=is_classifier(self))
        router.add(splitter=splitter, method_mapping=calls(("fit", "split")))
        if self.scoring is not None:
            mapping = calls(("fit", "score"), ("score", "score"))
            router.add(scorer=self.scorer_, method_mapping=mapping)
        if self.preprocessor is not None:
            mapping = calls(("fit", "fit_transform"))
            router.add(preprocessor=self.preprocessor, method_mapping=mapping)
        return router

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


def _refit(inputs: Inputs, parameters: dict[str, Any], deadline: float) -> Any:
    X, preprocessor = inputs.given_X, None
    y = inputs.targets if inputs.classes is None else inputs.classes[inputs.targets]
    if inputs.preprocessor is not None:
        preprocessor = clone(inputs.preprocessor)
        X = preprocessor.fit_transform(X, y, **inputs.preprocessor_metadata)
    model = clone(inputs.model).set_params(**parameters, max_time=seconds_left(deadline))
    model.fit(X, y, inputs.weights).set_params(max_time=inputs.model.max_time)
    return with_preprocessor(preprocessor, model)
