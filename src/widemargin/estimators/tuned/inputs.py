"""Checks what a search is given, and routes its metadata."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.utils import indexable
from sklearn.utils._metadata_requests import _routing_enabled
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from widemargin.arrays import Array, Samples, Vector
from widemargin.estimators.kernel_validation import check_samples
from widemargin.estimators.tuned.scoring import takes_weights
from widemargin.estimators.validation import check_targets, check_weights

Metadata = dict[str, Any]


@dataclass(frozen=True)
class Inputs:
    """What a search was given."""

    model: Any  # an unfitted SVC or SVR with all the parameters that are not searched
    preprocessor: Any
    scorer: Any
    given_X: Any
    X: Samples  # validated, unless the preprocessor reads it
    y: Array
    targets: Array  # y as numbers: positions among the classes, if there are any
    classes: Array | None
    weights: Vector
    for_splitter: Metadata
    for_scorer: Metadata
    for_preprocessor: Metadata


def check_axis(search: Any, name: str) -> int | list[Any] | None:
    """Return the count or the list of values for a parameter, or None if the model lacks it."""
    if name not in search._kind._parameter_constraints:
        return None
    given = getattr(search, f"{name}s")
    if isinstance(given, Integral) and int(given) > 0:
        return int(given)
    values = np.atleast_1d(np.asarray(given, object))
    if isinstance(given, Integral) or not values.size:
        raise ValueError(
            f"{name}s={given!r} leaves the grid empty. Pass a list with at least one value, such "
            f"as {name}s=[0.1, 1], or a count above zero."
        )
    for value in values:
        try:
            search._kind(**{name: value})._validate_params()
        except ValueError as error:
            raise ValueError(f"Remove {value!r} from {name}s. {error}") from None
    return [str(value) if isinstance(value, str) else float(value) for value in values]


def read_inputs(
    search: Any, X: Any, y: Any, sample_weight: Any, groups: Any, params: Metadata
) -> Inputs:
    """Validate the arguments of `fit`."""
    scorer, preprocessor = search.scorer_, search.preprocessor
    if preprocessor is not None and search.kernel == "precomputed":
        raise ValueError("A precomputed kernel takes no preprocessor. Apply it beforehand.")
    samples = check_samples(search._model(), X, reset=True) if preprocessor is None else None
    [X] = indexable(X)
    samples = X if samples is None else samples
    weights, y = check_weights(sample_weight, samples), check_targets(search, y, samples)
    targets, classes = search._encode(y, weights)
    if groups is not None:
        params = params | {"groups": groups}
    if sample_weight is not None:
        params = params | {"sample_weight": weights}
    return Inputs(
        *(search._model(), preprocessor, scorer, X, samples, y, targets, classes, weights),
        *_route(search, scorer, params),
    )


def _route(search: Any, scorer: Any, params: Metadata) -> tuple[Metadata, Metadata, Metadata]:
    """Return the metadata for the splitter, the scorer and the preprocessor."""
    weights = {name: value for name, value in params.items() if name == "sample_weight"}
    if _routing_enabled():
        routed = process_routing(search, "fit", **params)
        return (
            routed.splitter.split,
            weights if search.scoring is None else routed.scorer.score,
            {} if search.preprocessor is None else routed.preprocessor.fit_transform,
        )
    is_weighted = search.preprocessor is not None and has_fit_parameter(
        search.preprocessor, "sample_weight"
    )
    for_preprocessor = weights if is_weighted else {}
    if weights and not takes_weights(scorer):
        message = f"The scoring {scorer} takes no sample_weight, so only the fits are weighted."
        warnings.warn(message, stacklevel=5)
        weights = {}
    return {"groups": params.get("groups")}, weights, for_preprocessor


def splitter_for_groups(cv: Any, random_state: Any, *, has_classes: bool) -> Any:
    """Return the splitter that `groups` go to."""
    if cv is not None and not isinstance(cv, Integral):
        return cv
    kind = StratifiedGroupKFold if has_classes else GroupKFold
    return kind(cv or 5, shuffle=True, random_state=random_state)


def router_of(search: Any) -> MetadataRouter:
    """The search uses `sample_weight` itself: for its fits, and for its default score."""

    def calls(**callees: str) -> MethodMapping:
        mapping = MethodMapping()
        for caller, callee in callees.items():
            mapping.add(caller=caller, callee=callee)
        return mapping

    router = MetadataRouter(owner=search).add_self_request(search)
    splitter = splitter_for_groups(search.cv, None, has_classes=is_classifier(search))
    router.add(splitter=splitter, method_mapping=calls(fit="split"))
    if search.scoring is not None:
        router.add(scorer=search.scorer_, method_mapping=calls(fit="score", score="score"))
    if search.preprocessor is not None:
        router.add(preprocessor=search.preprocessor, method_mapping=calls(fit="fit_transform"))
    return router
