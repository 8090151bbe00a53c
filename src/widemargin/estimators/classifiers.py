"""SVC and NuSVC."""

import math
from typing import Any

import numpy as np

from widemargin.arrays import Mask, Vector
from widemargin.dual import formulations
from widemargin.dual.problem import DualProblem
from widemargin.estimators.classifier_base import PARAMETERS, KernelClassifier
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.kernel_validation import constraints
from widemargin.kernels.stored import KernelCallable
from widemargin.training.multiclass import REST, largest_nu


@with_shared_docs
class SVC(KernelClassifier):
    """Support vector classifier, in place of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit by which a sample misses the margin. `np.inf` asks for the
        hard margin, and raises NotSeparableError if there is none.
    {kernel_parameters}
    {classifier_parameters}
    {solver_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC(kernel="linear").fit([[1], [6], [10], [14]], ["no", "no", "yes", "yes"])
    >>> model.predict([[7], [9]]).tolist()
    ['no', 'yes']
    >>> model.support_vectors_.ravel(), model.margin_, model.solutions_[0].status
    (array([ 6., 10.]), array([4.]), 'optimal')
    """

    _parameter_constraints = constraints("C", *PARAMETERS)

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = None,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _cost(self) -> float:
        return float(self.C)

    def _formulate(self, positive: Mask, costs: Vector) -> DualProblem:
        if math.isinf(self.C):
            return formulations.hard_margin(positive)
        return formulations.soft_margin(positive, costs)

    def _explain_no_margin(self) -> str:
        return (
            "The classes cannot be separated with this kernel: no margin exceeds numerical "
            "precision, so C=inf has no solution. Use a finite C, such as C=1."
        )


@with_shared_docs
class NuSVC(KernelClassifier):
    """Support vector classifier with a chosen share of errors, in place of `sklearn.svm.NuSVC`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the samples misses the margin, and at least this share are
        support vectors. It cannot exceed twice the smaller class's share of any pair.
        Where only `class_weight` puts it past that, the lighter class gives way instead.
    {kernel_parameters}
    {classifier_parameters}
    {solver_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> from widemargin import NuSVC
    >>> NuSVC(nu=0.5).fit([[1], [6], [10], [14]], [0, 0, 1, 1]).predict([[2], [12]])
    array([0, 1])
    """

    _parameter_constraints = constraints("nu", *PARAMETERS)

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: str | KernelCallable = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = None,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _cost(self) -> float:
        return 1.0

    def _formulate(self, positive: Mask, costs: Vector) -> DualProblem:
        return formulations.nu_margin(positive, costs, self.nu)

    def _check_feasible(self, totals: Vector) -> None:
        weighted = totals * self.class_weight_
        if np.count_nonzero(weighted) < 2:
            raise ValueError(
                "The specified nu is infeasible, as is any other: all samples with positive "
                "weights belong to the same class. Give weight to at least two classes."
            )
        # Class weights can make a nu feasible. Where they make it infeasible, the problem
        # copes, because scikit-learn fits such a model too.
        limit, split = max(largest_nu(self._scheme, each) for each in (totals, weighted))
        if self.nu > limit * (1 + 1e-12):
            names = self.classes_.tolist()
            other = "the rest" if split.negative == REST else repr(names[split.negative])
            digits = 10.0 ** (3 - math.floor(math.log10(limit)))
            usable = math.floor(limit * (1 + 1e-12) * digits) / digits  # never rounded up
            raise ValueError(
                f"The specified nu is infeasible: nu={self.nu}, but the sizes of class "
                f"{names[split.positive]!r} and {other} allow at most nu={usable:g}. Lower nu, "
                'or pass class_weight="balanced".'
            )

    def _explain_no_margin(self) -> str:
        return (
            f"The margin is zero at nu={self.nu}: more than that share of the samples overlap "
            "the other class, so the model would be noise. Use a larger nu, or SVC."
        )
