"""What every linear estimator does: pose its problems, keep the result, and score new samples."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model._base import SparseCoefMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Matrix, Samples, Vector
from widemargin.compute.products import linear_scores
from widemargin.compute.threads import Workers, count_threads
from widemargin.estimators.fitting import Machine
from widemargin.estimators.validation import CONSTRAINTS, check_matrix
from widemargin.exceptions import ScoreOverflowError
from widemargin.linear.design import Design
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result, solve
from widemargin.linear.starts import Start
from widemargin.training.linear import Batch, compact_rows
from widemargin.training.multiclass import HOPELESS
from widemargin.training.progress import progress_bar

POSITIVE = Interval(Real, 0, None, closed="neither")
SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    **{name: CONSTRAINTS[name] for name in ("tol", "verbose", "max_time", "n_jobs", "warm_start")},
    "C": [POSITIVE],
    "fit_intercept": ["boolean"],
    "intercept_scaling": [None, POSITIVE],
    "max_iter": [Interval(Integral, 0, None, closed="left")],
}
UNUSED_CONSTRAINTS = {"dual": ["boolean", StrOptions({"auto"})], "random_state": ["random_state"]}

# The duality gap is held to this share of `tol`, so that the default is at least as accurate
# as scikit-learn's, whose `tol` bounds a gradient.
_GAP_SHARE = 0.1

_NO_MINIMUM = (
    "The problem has no minimum: some samples can be separated from the other class, so with "
    "no penalty the log loss falls for ever as the weights grow. The model has weights of an "
    'arbitrary size. Use a penalty, such as penalty="l2".'
)


class LinearMachine(SparseCoefMixin, Machine):
    """Base of the estimators whose model is one weight for each feature."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _advice(self) -> dict[str, str]:
        advice = super()._advice()
        return advice if self._has_minimum else {**advice, "stalled": _NO_MINIMUM}

    @property
    def _gap(self) -> float:
        """The relative duality gap to reach."""
        return _GAP_SHARE * float(self.tol)

    @property
    def _bias(self) -> float:
        """The value in the constant column."""
        return float(self.intercept_scaling or 1.0) if self.fit_intercept else 0.0

    @property
    def _spares_intercept(self) -> bool:
        return bool(self.fit_intercept) and self.intercept_scaling is None

    @contextmanager
    def _batch(self, X: Samples, weights: Vector, workers: Workers) -> Iterator[Batch]:
        """Prepare to solve on X, which may not yet be known to be finite."""
        if not weights.all() or not self.max_iter:  # the solver will not read every row
            self._check_finite(X)
        design = Design(
            compact_rows(X, workers.share(workers.n_threads, math.inf)), self._bias, workers
        )
        try:
            with progress_bar(type(self).__name__, self._gap, shown=bool(self.verbose)) as progress:
                yield Batch(design, self.max_iter, workers, progress)
        except ScoreOverflowError:
            self._check_finite(X)
            raise

    def _check_finite(self, X: Samples) -> None:
        try:
            assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        except ValueError as error:
            raise error from None

    def _earlier(self, n_problems: int, n_features: int) -> list[Start | None]:
        """Return each problem's start: the last fit's, if a warm start is wanted and possible."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return [None] * n_problems
        return self._as_starts(n_problems, n_features)

    def _as_starts(self, n_problems: int, n_features: int) -> list[Start | None]:
        coef = self._dense_coef()
        if coef.shape != (n_problems, n_features):
            return [None] * n_problems
        intercepts = np.broadcast_to(self.intercept_, n_problems) / (self._bias or math.inf)
        duals = getattr(self, "_memory", None) or [None] * n_problems
        weights = np.column_stack([coef, intercepts])
        return [
            Start(*each) if abs(each[0][-1] * self._bias) < -HOPELESS / 2 else None
            for each in zip(weights, duals, strict=True)
        ]

    def _solve(
        self, problem: LinearProblem, run: Run, start: Start | None, *, keep_duals: bool = False
    ) -> Result:
        """Solve on the rows that have a cost."""
        result = solve(problem.counted(), self._gap, run, start)
        return result if keep_duals or self.warm_start else result._replace(duals=np.empty(0))

    def _keep(self, results: Sequence[Result], weights: Matrix | None = None) -> None:
        """Set the fitted attributes. `weights` has a row for each score, if results do not."""
        weights = np.array([result.weights for result in results]) if weights is None else weights
        self._set_coefficients(weights[:, :-1], weights[:, -1] * (self._bias or 1.0))
        self.solutions_ = [result.solution for result in results]
        self.n_iter_ = max(solution.n_iter for solution in self.solutions_)
        self._has_minimum = all(result.has_minimum for result in results)
        self._memory = (
            [result.duals for result in results]
            if self.warm_start and len(results) == len(weights)
            else None
        )

    def _set_coefficients(self, coef: Matrix, intercept: Vector) -> None:
        self.coef_: Any = np.ascontiguousarray(coef) + 0.0  # no negative zeros
        self.intercept_: Any = intercept + 0.0

    def _dense_coef(self) -> Matrix:
        coef = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return np.atleast_2d(np.asarray(coef, np.float64))

    @property
    def margin_(self) -> Vector:
        """The width 2 / |w| of each problem's margin."""
        check_is_fitted(self)
        with np.errstate(divide="ignore"):
            return np.asarray(2 / np.linalg.norm(self._dense_coef(), axis=1))

    def _scores(self, X: Any) -> Matrix:
        """Return each problem's score, computed in float64."""
        self._check_fitted()
        X = check_matrix(self, X, reset=False, finite=False, by_rows=False)
        coef = self._dense_coef()
        if coef.shape[1] != X.shape[1]:  # compiled code trusts the sizes
            raise ValueError(f"coef_ has {coef.shape[1]} features, but X has {X.shape[1]}.")
        with np.errstate(over="ignore", invalid="ignore"):
            scores = linear_scores(X, coef, Workers(count_threads(self.n_jobs)))
            scores += self.intercept_
        if not np.isfinite(scores).all():
            self._check_finite(X)
            raise ValueError("The scores overflow on X. Scale it as the training data was.")
        return scores
