"""What LandmarkSVC and LandmarkSVR share: a fit in the landmarks' span, and its scores."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Matrix
from widemargin.compute.blas import serial_blas
from widemargin.compute.threads import Workers
from widemargin.estimators.base import KernelMachine
from widemargin.estimators.landmark.parameters import (
    check_landmarks,
    find_landmarks,
    fitted_function,
    resolve_gamma,
)
from widemargin.exceptions import KernelOverflowError
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.seam import Expansion
from widemargin.landmarks.lesson import Lesson
from widemargin.landmarks.similarities import kernel_matrix
from widemargin.landmarks.span import Span
from widemargin.landmarks.training import Fitted, Options, Training
from widemargin.training.multiclass import HOPELESS
from widemargin.training.partitions import Dataset

# A fit holds up to a dozen square matrices of this order, which is then 10 GB.
MOST_LANDMARKS = 10_000


class LandmarkMachine(KernelMachine):
    """Scores new samples as any kernel model does, with landmarks for support vectors."""

    landmarks_: Any
    landmark_coef_: Matrix
    n_iter_: Any

    def _fit_lesson(self, rows: Dataset, lesson: Lesson, workers: Workers) -> None:
        self._check_request(rows)
        untimed, earlier = workers.until(math.inf), None
        if self.warm_start and hasattr(self, "landmarks_"):
            earlier = self.landmarks_, self.landmark_coef_, self.intercept_
        self.__dict__.pop("compression_", None)
        max_iter = math.inf if self.max_iter == -1 else self.max_iter
        cache_bytes, name = self.cache_size * 2**20, type(self).__name__
        options = Options(name, float(self.tol), max_iter, cache_bytes, bool(self.verbose))
        with serial_blas():
            self.gamma_ = resolve_gamma(self, rows, untimed)
            self.landmarks_ = find_landmarks(self, rows, workers, lesson)
            span = Span(fitted_function(self), self.landmarks_, untimed)
            training = Training(rows, span, lesson, options, workers)
            fitted = training.solve(earlier and self._project(span, *earlier))
            self._keep_fitted(training, fitted)

    def _check_request(self, rows: Dataset) -> None:
        if self.kernel == "poly" and self.coef0 < 0:
            raise ValueError(
                f'With coef0={self.coef0}, kernel="poly" is not positive semidefinite, so its '
                "landmarks span no feature space. Use coef0 >= 0, or SVC."
            )
        shape = np.shape(self.landmarks)
        if (count := shape[0] if shape else min(self.landmarks, rows.n_rows)) > MOST_LANDMARKS:
            raise ValueError(
                f"{count:,} landmarks are more than the limit of {MOST_LANDMARKS:,}: memory grows "
                "as their square, and time as their cube. Use fewer, or the exact model."
            )

    def _project(self, span: Span, landmarks: Any, coef: Matrix, intercepts: Any) -> Matrix | None:
        """Return the weights of the nearest model, in the new span, to an earlier one."""
        shapes = (len(coef), landmarks.shape[1]), (len(self._scheme.splits), self.n_features_in_)
        if shapes[0] != shapes[1] or intercepts.min() < HOPELESS / 2:
            return None
        own = span.similarities
        scores = kernel_matrix(own.function, own.landmarks, landmarks) @ coef.T
        return np.column_stack([span.solve(scores).T, intercepts])

    def _keep_fitted(self, training: Training, fitted: Fitted) -> None:
        span, weights = training.span, fitted.weights[:, :-1]
        # A landmark that the others span keeps a coefficient of zero.
        coef = np.zeros((len(weights), self.landmarks_.shape[0]))
        coef[:, span.kept] = span.solve(weights.T, transposed=True).T
        self.landmark_coef_, self.intercept_ = coef, fitted.weights[:, -1] + 0.0
        if not (np.isfinite(coef).all() and np.isfinite(self.intercept_).all()):
            raise KernelOverflowError
        with np.errstate(divide="ignore"):
            self.margin_ = 2 / np.linalg.norm(weights, axis=1)
        self.solutions_ = fitted.solutions
        self.n_iter_ = max(solution.n_iter for solution in self.solutions_)

    @property
    def _gamma(self) -> float:  # type: ignore[override]
        return self.gamma_

    @property
    def support_vectors_(self) -> Any:
        """The landmarks, under the name that tools for kernel models look for."""
        return self.landmarks_

    def _weights(self) -> sparse.csr_array:
        return sparse.csr_array(self.landmark_coef_.T)

    def _expansion_sources(self) -> tuple[Any, ...]:
        return self.landmarks_, self.landmark_coef_, self.gamma_

    def _new_expansion(self) -> Expansion:
        check_landmarks(self)
        if self.landmark_coef_.shape != (len(self.intercept_), self.landmarks_.shape[0]):
            raise ValueError(f"The internal representation of {type(self).__name__} was altered")
        used = np.flatnonzero(self.landmark_coef_.any(axis=0))
        used = used if len(used) else np.arange(1)
        return TiledExpansion(fitted_function(self), self.landmarks_[used], self._weights()[used])
