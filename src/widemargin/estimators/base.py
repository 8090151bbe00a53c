"""What every kernel estimator does: set up a fit, keep its result, and score new samples."""

import math
import operator
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import _num_samples, check_is_fitted

from widemargin.arrays import Array, Indices, Matrix, Samples, Vector
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers, count_threads, split
from widemargin.dual.settings import Settings, most_updates
from widemargin.estimators import kernel_choice
from widemargin.estimators.fitting import Machine
from widemargin.estimators.kernel_validation import check_samples
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.seam import Expansion, Kernel
from widemargin.kernels.stored import take
from widemargin.solution import CONSTANT, Solution
from widemargin.training.batch import Solved, Task, solve_all
from widemargin.training.distinct import DistinctRows
from widemargin.training.memory import Memory
from widemargin.training.multiclass import OneAgainstRest, Scheme
from widemargin.training.progress import progress_bar

_SCORES_AT_ONCE = 2**22


class _Prepared(NamedTuple):
    sources: tuple[Any, ...]  # the very objects that the expansion was made from
    expansion: Expansion


# Packed support vectors suit one CPU only, so they stay out of the model and its pickles.
_PREPARED: "weakref.WeakKeyDictionary[KernelMachine, _Prepared]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Job:
    """The parts of one fit that all its problems share."""

    X: Samples
    distinct: DistinctRows
    kernel: Kernel
    settings: Settings
    workers: Workers


class Outcome(NamedTuple):
    """One binary problem's part of the model, in terms of the samples as given."""

    samples: Indices
    coefficients: Vector
    intercept: float
    margin: float
    solution: Solution

    @classmethod
    def of(cls, job: Job, solved: Solved, costs: Vector) -> "Outcome":
        """`costs` is each distinct row's bound for a unit of weight."""
        rows, optimum = solved
        samples, coefficients = job.distinct.spread(
            rows, optimum.coefficients, costs, optimum.scale
        )
        return cls(samples, coefficients, optimum.intercept, optimum.margin, optimum.solution)

    @classmethod
    def constant(cls, score: float) -> "Outcome":
        return cls(np.empty(0, np.intp), np.empty(0), score, math.inf, CONSTANT)


class KernelMachine(Machine):
    """Base of the estimators whose model is a weighted sum of kernel values."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _prepare(self, X: Samples, targets: Vector, weights: Vector, workers: Workers) -> Job:
        content = as_rows(X) if kernel_choice.is_named(self.kernel) else None
        distinct = DistinctRows(content, targets, weights, workers)
        self._gamma = kernel_choice.resolve_gamma(self, X, distinct, workers)
        kernel = kernel_choice.training_kernel(self, X, distinct.samples, workers)
        settings = Settings(
            tol=float(self.tol),
            max_iter=most_updates(self.max_iter),
            shrinking=bool(self.shrinking),
            cache_bytes=self.cache_size * 2**20,
        )
        if callable(self.kernel):  # which may not be safe to call from two threads
            workers = workers.share(1, workers.deadline)
        return Job(X, distinct, kernel, settings, workers)

    def _solve(self, job: Job, tasks: Sequence[Task]) -> list[Solved]:
        function, keys = kernel_choice.kernel_function(self), job.distinct.keys
        if self.warm_start and hasattr(self, "_memory"):
            tasks = self._memory.recall(function, keys, tasks)
        with progress_bar(type(self).__name__, self.tol, shown=bool(self.verbose)) as progress:
            results = solve_all(
                tasks, job.kernel, job.settings, job.workers, progress, every_row=self.warm_start
            )
        self._memory: Memory = Memory.of(function, keys, results)
        return results

    def _keep(self, X: Samples, outcomes: Sequence[Outcome], labels: Indices) -> None:
        """Set the fitted attributes. Support vectors are grouped by label, as in LIBSVM."""
        samples = np.concatenate([outcome.samples for outcome in outcomes])
        support = np.bincount(samples).nonzero()[0]
        support = support[labels[support].argsort(kind="stable")]
        positions = np.empty(len(labels), np.intp)
        positions[support] = np.arange(len(support))
        problems = np.arange(len(outcomes)).repeat([len(each.samples) for each in outcomes])
        values = np.concatenate([outcome.coefficients for outcome in outcomes])
        dual_coef = self._scheme.to_dual_coef(values, positions[samples], problems, labels[support])
        self.intercept_ = np.array([outcome.intercept for outcome in outcomes])
        if not (np.isfinite(values).all() and np.isfinite(self.intercept_).all()):
            raise KernelOverflowError

        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(labels[support], minlength=self._scheme.n_classes).astype(
            np.int32
        )
        self.support_vectors_: Samples = np.empty((0, 0))
        self.dual_coef_: Any = dual_coef
        if kernel_choice.is_named(self.kernel):
            self.support_vectors_ = X[support].astype(np.float64, copy=False)
            self.dual_coef_ = type(X)(dual_coef) if sparse.issparse(X) else dual_coef
        is_callable = callable(self.kernel)
        self._references = kernel_choice.reference_samples(X, support) if is_callable else None
        self.shape_fit_ = getattr(X, "shape", (len(labels),))
        self.margin_ = np.array([outcome.margin for outcome in outcomes])
        self.solutions_ = [outcome.solution for outcome in outcomes]
        finished = all(each.status in ("optimal", "stationary") for each in self.solutions_)
        self.fit_status_ = 0 if finished else 1

    @property
    def _scheme(self) -> Scheme:
        """The model's problems and their layout. Unless it has classes, there is one."""
        return OneAgainstRest(1)

    def _weights(self) -> sparse.csr_array:
        labels = np.repeat(np.arange(len(self.n_support_)), self.n_support_)
        return self._scheme.from_dual_coef(self._dense_dual_coef(), labels)

    def _dense_dual_coef(self) -> Matrix:
        dual_coef = self.dual_coef_
        return np.asarray(dual_coef.toarray() if sparse.issparse(dual_coef) else dual_coef)

    def _expansion(self) -> Expansion:
        known = _PREPARED.get(self)
        sources = *self._expansion_sources(), self.kernel, self.degree, self.coef0
        if known and all(map(operator.is_, known.sources, sources)):
            return known.expansion
        expansion = self._new_expansion()
        if not callable(self.kernel):  # which might refer to this model, and keep it alive
            _PREPARED[self] = _Prepared(sources, expansion)
        return expansion

    def _expansion_sources(self) -> tuple[Any, ...]:
        return self.dual_coef_, self.support_vectors_

    def _new_expansion(self) -> Expansion:
        # Compiled code trusts these sizes.
        sizes = {self.dual_coef_.shape[1], len(self.support_), int(self.n_support_.sum())}
        shape = len(self.support_), getattr(self, "n_features_in_", 0)
        is_named = kernel_choice.is_named(self.kernel)
        if len(sizes) > 1 or (is_named and self.support_vectors_.shape != shape):
            raise ValueError(f"The internal representation of {type(self).__name__} was altered")
        return kernel_choice.expansion(self, self._weights())

    def _in_batches(self, X: Any, compute: Callable[[Samples, Workers], Array]) -> Array:
        """Validate X, and apply `compute` to few enough samples at a time to bound memory."""
        self._check_fitted()
        X = check_samples(self, X, reset=False)
        workers = Workers(count_threads(self.n_jobs))
        at_most = 1 + _SCORES_AT_ONCE // len(self.intercept_)
        batches = split(_num_samples(X), 1, at_most=at_most)
        if len(batches) <= 1:
            return compute(X, workers)
        return np.concatenate([compute(take(X, batch), workers) for batch in batches])

    def _scores(self, X: Samples, workers: Workers) -> Matrix:
        """Return each problem's score, computed in float64."""
        scores = self._expansion().evaluate(X, workers) + self.intercept_
        if not np.isfinite(scores).all():
            raise ValueError("Kernel values overflow on X. Scale it as the training data was.")
        return np.asarray(scores)

    def _decide(
        self, X: Samples, workers: Workers, choose: Callable[[Matrix], tuple[Indices, Vector]]
    ) -> Indices:
        """Return the choices that float64 scores would give, using float32 where it is safe.

        `choose` gives each row's choice, and how far its scores could move without changing it.
        """
        sums, errors = self._expansion().estimate(X, workers)
        choices, clearances = choose(sums + self.intercept_)
        doubtful = (~((errors <= clearances) & np.isfinite(clearances))).nonzero()[0]
        if len(doubtful):
            choices[doubtful] = choose(self._scores(take(X, doubtful), workers))[0]
        return choices

    @property
    def coef_(self) -> Any:
        """The weight of each feature in each problem. Only for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        coef = self._weights().T @ self.support_vectors_
        if sparse.issparse(coef):
            coef = type(self.support_vectors_)(coef)
            coef.sort_indices()
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef
