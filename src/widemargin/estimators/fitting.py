"""What surrounds every fit: the clock, the threads, and a warning if it stopped early."""

import inspect
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.validation import check_is_fitted

from widemargin.compute.threads import Workers, count_threads

_ADVICE = {
    "max_iter": (
        "Solver terminated early (max_iter={max_iter}).  Consider pre-processing your data "
        "with StandardScaler or MinMaxScaler. Or raise max_iter; warm_start=True resumes."
    ),
    "max_time": (
        "Solver terminated early (max_time={max_time}) with the best model so far. Raise "
        "max_time, or fit again with warm_start=True to resume. Scaling the data may help."
    ),
    "stalled": (
        "Solver stalled before reaching tol={tol}: the problem is too ill-conditioned for "
        "float64. Try scaling the data with StandardScaler, a larger tol, or a smaller "
        "C (or gamma or degree, with a kernel)."
    ),
}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    parameters = inspect.signature(kind.__init__).parameters
    return {name: parameters[name].default for name in kind._get_param_names()}


class Machine(BaseEstimator):
    """Base of the estimators that take `max_time` and `n_jobs`, and fill in `solutions_`."""

    def _set_parameters(self, parameters: dict[str, Any]) -> None:
        for name, value in parameters.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def _validate_params(self) -> None:
        """Check only what differs from its default: all of them would double a small fit."""
        kind: type = type(self)
        defaults = _defaults(kind).items()
        given = {
            name: value for name, usual in defaults if (value := getattr(self, name)) is not usual
        }
        validate_parameter_constraints(self._parameter_constraints, given, kind.__name__)

    def _check_fitted(self) -> None:
        if "intercept_" not in vars(self):  # scikit-learn's own look takes as long as a row
            check_is_fitted(self)

    @contextmanager
    def _fitting(self) -> Iterator[Workers]:
        """Start the clock. If the fit fails or is interrupted, the earlier model is kept."""
        self._validate_params()
        before = dict(self.__dict__)
        limit = math.inf if self.max_time is None else self.max_time
        try:
            yield Workers(count_threads(self.n_jobs), time.monotonic() + limit)
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
        statuses = {solution.status for solution in self.solutions_}
        for status, advice in self._advice().items():
            if status in statuses:
                level = 4 + hasattr(self.fit, "__wrapped__")
                warnings.warn(advice.format_map(vars(self)), ConvergenceWarning, stacklevel=level)

    def _advice(self) -> dict[str, str]:
        """Return the warning for each status that deserves one."""
        return dict(_ADVICE)
