"""Any fitted SVM as a list of binary problems. Only this file knows how each kind is stored."""

import copy
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, gen_batches
from sklearn.utils.validation import _num_samples, check_is_fitted

from widemargin.arrays import Array, Indices, Matrix, Samples, Vector
from widemargin.estimators import kernel_choice
from widemargin.estimators.base import KernelMachine
from widemargin.estimators.linear.base import LinearMachine
from widemargin.training.multiclass import REST, OneAgainstRest, Scheme, choose_scheme

_SCORES_AT_ONCE = 2**22


class Vectors(NamedTuple):
    """The points whose kernel values a score sums."""

    name: str
    ids: Indices  # their positions in the training data
    points: Samples | None  # None if only the user's kernel knows them
    labels: Indices | None
    coefficients: sparse.csr_array  # a row for each, and a column for each problem


class Problems:
    """The scores of an SVM's problems, and the part that each class has in them."""

    scheme: Scheme
    widths: Vector  # 2 / |w|
    tolerance: float  # how near to its margin a row must be to count as on it
    vectors: Vectors | None = None

    def __init__(self, svm: Any) -> None:
        self.svm, self.classes = svm, getattr(svm, "classes_", None)
        self.task: Literal["classification", "regression", "outliers"] = "outliers"
        if is_classifier(svm) or is_regressor(svm):
            self.task = "classification" if is_classifier(svm) else "regression"
        self.loss: str = getattr(svm, "loss", "hinge")
        self.epsilon = float(getattr(svm, "epsilon", 0.0))
        self.intercepts = np.atleast_1d(svm.intercept_)

    def scores(self, features: Samples) -> Matrix:
        """Return a column for each problem."""
        raise NotImplementedError

    @property
    def weights(self) -> Any:
        """A row of weights for each problem, or None if the model is not linear."""
        return None

    def similarities(self, features: Samples) -> Vector:
        """Return the kernel value of one row with each of `vectors`."""
        raise NotImplementedError

    def unit(self, targets: Vector) -> float:
        """Return what a regressor's tolerance is a share of."""
        return float(targets.std()) or 1.0

    def in_batches(self, features: Samples) -> Iterator[tuple[slice, Matrix]]:
        """Yield the scores of few enough rows at a time to bound memory with many classes."""
        n_rows, size = _num_samples(features), 1 + _SCORES_AT_ONCE // len(self.widths)
        if n_rows <= size:
            yield slice(None), self.scores(features)
            return
        for rows in gen_batches(n_rows, size):
            yield rows, self.scores(_safe_indexing(features, rows))

    @cached_property
    def names(self) -> list[str]:
        """Each problem's name. Its score is positive for the class that is named first."""
        if self.classes is None:
            return [self.task]
        labels = [*map(str, self.classes.tolist()), "the rest"]
        return [f"{labels[one]} vs {labels[other]}" for one, other in self.scheme.splits]

    @cached_property
    def signs(self) -> sparse.csr_array:
        """For each class and problem: 1 or -1, or nothing if the class is not in it."""
        positive, negative = np.array(self.scheme.splits).T
        shape, problems = (self.scheme.n_classes, len(positive)), np.arange(len(positive))
        if negative[0] == REST:
            return sparse.csr_array(2 * np.eye(len(positive)) - 1)
        places = np.append(positive, negative), np.tile(problems, 2)
        return sparse.csr_array((np.repeat([1.0, -1.0], len(positive)), places), shape)

    def tightest(self, scores: Matrix, labels: Indices) -> tuple[Indices, Vector]:
        """Return the problem in which each row's margin is least, and that margin."""
        problems, signs = (
            each.reshape(self.scheme.n_classes, -1)[labels]
            for each in (self.signs.indices, self.signs.data)
        )
        margins = signs * np.take_along_axis(scores, problems, axis=1)
        least = np.arange(len(labels)), margins.argmin(axis=1)
        return problems[least].astype(np.intp), margins[least]

    def standings(self, scores: Matrix) -> tuple[Indices, Matrix]:
        """Return each row's predicted class, and a score for each class."""
        standings = self.scheme.standings(scores)
        deciding = standings.scores if getattr(self.svm, "break_ties", True) else standings.votes
        return deciding.argmax(axis=1), standings.scores

    def find(self, problem: int | str) -> int:
        """Return the position of a problem that is given by its name or position."""
        if problem in self.names:
            return self.names.index(str(problem))
        if problem not in range(len(self.names)):
            some = ", ".join(map(repr, self.names[:6])) + ", ..." * (len(self.names) > 6)
            raise ValueError(f"There is no problem {problem!r}. Give a position, or one of {some}.")
        return int(problem)


class _Expansions(Problems):
    """Each score is a weighted sum of kernel values."""

    vectors: Vectors

    def __init__(self, svm: Any) -> None:
        super().__init__(svm)
        self.scheme, self.widths, self.tolerance = svm._scheme, svm.margin_, max(svm.tol, 1e-9)

    def scores(self, features: Samples) -> Matrix:
        return np.asarray(self.svm._in_batches(features, self.svm._scores))

    @property
    def weights(self) -> Any:
        return getattr(self.svm, "coef_", None)

    def similarities(self, features: Samples) -> Vector:
        each_alone = sparse.eye_array(len(self.vectors.ids), format="csr")
        expansion = kernel_choice.expansion(self.svm, each_alone)
        return np.asarray(self.svm._in_batches(features, expansion.evaluate)[0])


class LandmarkProblems(_Expansions):
    """Its vectors need not be rows, and it keeps no row's alpha."""

    def __init__(self, svm: Any) -> None:
        super().__init__(svm)
        ids = np.arange(svm.landmarks_.shape[0])
        self.vectors = Vectors("landmark", ids, svm.landmarks_, None, svm._weights())


class KernelProblems(_Expansions):
    def __init__(self, svm: Any) -> None:
        super().__init__(svm)
        labels = np.repeat(np.arange(len(svm.n_support_)), svm.n_support_)
        points = svm.support_vectors_ if kernel_choice.is_named(svm.kernel) else None
        own = None if self.classes is None else labels
        self.vectors = Vectors("support vector", svm.support_, points, own, svm._weights())
        if self.task == "outliers":  # whose intercept is moved by up to the tolerance
            self.tolerance *= 2 * min(1.0, float(self.vectors.coefficients.sum()))
        elif self.task == "regression" and hasattr(svm, "nu") and hasattr(svm, "_memory"):
            above, below = svm._memory.checkpoints[0].levels
            self.epsilon = max(float(above - below) / 2, 0.0)

    def find_tube(self, features: Samples, targets: Vector) -> None:
        """A NuSVR's file lacks its tube. It is the one with a share nu of the rows outside."""
        if hasattr(self.svm, "nu") and not hasattr(self.svm, "_memory"):
            errors = np.abs(targets - self.scores(features)[:, 0])
            self.epsilon = float(np.quantile(errors, 1 - self.svm.nu, method="inverted_cdf"))

    def unit(self, targets: Vector) -> float:
        return min(1.0, float(np.ptp(targets))) or 1.0


class LinearProblems(Problems):
    def __init__(self, svm: Any) -> None:
        super().__init__(svm)
        n_classes = 1 if self.classes is None else len(self.classes)
        self.scheme = choose_scheme("ovr", 2) if n_classes == 2 else OneAgainstRest(n_classes)
        self.tolerance = max(10 * svm.tol, 1e-6) if svm.solutions_ else 1e-9
        self._pairs = None
        if getattr(svm, "multi_class", None) == "crammer_singer":
            self.loss = "hinge"
            if n_classes > 2:  # its loss is the hinge of the difference between two scores
                self.scheme = choose_scheme("ovo", n_classes)
                self._pairs = np.triu_indices(n_classes, 1)
        self.intercepts = self._by_problem(self.intercepts)
        with np.errstate(divide="ignore"):
            self.widths = 2 / np.linalg.norm(self.weights, axis=1)

    def _by_problem(self, by_score: Array) -> Array:
        if self._pairs is None:
            return by_score
        return np.asarray(by_score[self._pairs[0]] - by_score[self._pairs[1]])

    def scores(self, features: Samples) -> Matrix:
        return self._by_problem(self.svm._scores(features).T).T

    @cached_property
    def weights(self) -> Any:
        return self._by_problem(self.svm._dense_coef())

    def recover_alphas(self, features: Samples, y: Array, sample_weight: Any) -> Matrix | None:
        """Return each row's alpha in each problem, or None if the model is not their optimum.

        A linear model keeps no rows, so a copy of it resumes its fit, and is read.
        """
        solutions = self.svm.solutions_
        if len(solutions) != len(self.widths) or any(s.status != "optimal" for s in solutions):
            return None
        twin = copy.deepcopy(self.svm).set_params(warm_start=True, verbose=False, max_time=None)
        vars(twin).pop("_memory", None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            # Taking no step measures the objective, which tells other rows from the training rows.
            probe = copy.deepcopy(twin).set_params(max_iter=0).fit(features, y, sample_weight)
            found, known = ([s.primal_objective for s in e.solutions_] for e in (probe, self.svm))
            if not np.allclose(found, known, rtol=self.svm.tol, atol=0):
                return None
            twin.set_params(tol=min(twin.tol, 1e-8)).fit(features, y, sample_weight)
        is_counted = np.broadcast_to(1 if sample_weight is None else sample_weight, len(y)) > 0
        if any(len(duals) != is_counted.sum() for duals in twin._memory):
            return None
        alphas = np.zeros((len(y), len(solutions)))
        alphas[is_counted] = np.abs(np.column_stack(twin._memory))
        return alphas


def read_problems(svm: Any) -> Problems:
    """Return the view that suits a fitted SVM."""
    for kind, view in (KernelMachine, KernelProblems), (LinearMachine, LinearProblems):
        if isinstance(svm, kind):
            check_is_fitted(svm)
            return LandmarkProblems(svm) if hasattr(svm, "landmarks_") else view(svm)
    raise TypeError(
        "Expected one of widemargin's models, or a Pipeline or search that ends in one; got "
        f"{type(svm).__module__}.{type(svm).__name__}. For another library's linear model, pass "
        "LinearClassifier.from_coefficients(model.coef_, model.intercept_, model.classes_)."
    )
