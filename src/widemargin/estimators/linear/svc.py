"""LinearSVC."""

from typing import Any

import numpy as np
from sklearn.utils._param_validation import StrOptions

from widemargin.estimators.linear.base import SHARED_CONSTRAINTS, UNUSED_CONSTRAINTS
from widemargin.estimators.linear.classifier_base import Classes, LinearClassifierBase, Objective
from widemargin.estimators.linear.docstrings import with_linear_docs
from widemargin.estimators.linear.partitions import refuse_dask
from widemargin.estimators.validation import CONSTRAINTS
from widemargin.linear.design import Design
from widemargin.linear.losses import CLASSIFICATION_LOSSES
from widemargin.linear.penalty import Penalty
from widemargin.linear.problem import LinearProblem
from widemargin.linear.run import Run
from widemargin.linear.solver import Result, solve_jointly
from widemargin.linear.starts import Start
from widemargin.training.linear import Batch
from widemargin.training.multiclass import HOPELESS


@with_linear_docs
class LinearSVC(LinearClassifierBase):
    """Linear support vector classifier, in place of `sklearn.svm.LinearSVC`.

    It minimises C * sum(loss) + penalty, however the features are scaled.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        |w|^2 / 2, or |w|_1, which makes some weights exactly zero.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The hinge is the loss of `SVC`. Either loss works with either penalty.
    C : float, default=1.0
        The cost of each unit of loss.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        Whether to train each class against the rest, or all of them in one problem. That
        has its own hinge loss and the L2 penalty, so it ignores `loss` and `penalty`.
    {intercept_parameters}
    {class_weight}
    {solver_parameters}
    {unused_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> from widemargin import LinearSVC
    >>> model = LinearSVC(loss="hinge").fit([[1], [6], [10], [14]], ["no", "no", "yes", "yes"])
    >>> model.coef_, model.intercept_, model.solutions_[0].status
    (array([[0.5]]), array([-4.]), 'optimal')
    """

    _parameter_constraints = {  # noqa: RUF012
        **SHARED_CONSTRAINTS,
        **UNUSED_CONSTRAINTS,
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "class_weight": CONSTRAINTS["class_weight"],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        max_time: float | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _objective(self, total_weight: float) -> Objective:
        n_spared = int(self._spares_intercept)
        if self.multi_class == "crammer_singer":
            # Two classes get opposite weights, each half of the one score's.
            l2 = 0.5 if len(self.classes_) == 2 else 1.0
            return Objective(self.C, CLASSIFICATION_LOSSES["hinge"], Penalty(0.0, l2, n_spared))
        penalty = Penalty(float(self.penalty == "l1"), float(self.penalty == "l2"), n_spared)
        return Objective(self.C, CLASSIFICATION_LOSSES[self.loss], penalty)

    def _prepare_for_sums(self) -> None:
        if self.multi_class == "crammer_singer" and len(self.classes_) > 2:
            raise refuse_dask('multi_class="crammer_singer"', '"ovr"')

    def _fit_classes(self, batch: Batch, classes: Classes, objective: Objective) -> None:
        if self.multi_class == "ovr" or classes.n_problems == 1:
            return super()._fit_classes(batch, classes, objective)
        costs = objective.cost * classes.weights * classes.class_weights[classes.labels]
        rows = np.flatnonzero(costs)
        present, labels = np.unique(classes.labels[rows], return_inverse=True)
        penalty = Penalty(0.0, 1.0, len(present) * self._spares_intercept)
        weights = np.zeros((classes.n_problems, batch.design.n_weights))
        for each, start in zip(
            weights, self._earlier(len(weights), self.n_features_in_), strict=True
        ):
            each[:] = start.weights if start else 0.0

        def solve(_: int, design: Design, run: Run) -> Result:
            problem = LinearProblem(
                design.subset(rows), labels.astype(np.float64), costs[rows], objective.loss, penalty
            )
            return solve_jointly(problem, self._gap, run, Start(weights[present].T.ravel()))

        [result] = batch.run(1, solve)
        found = result.weights.reshape(-1, len(present)).T
        weights[:] = np.append(np.zeros(self.n_features_in_), HOPELESS / (self._bias or 1.0))
        weights[present] = found
        if self._spares_intercept:  # only their differences matter
            weights[present, -1] -= found[:, -1].mean()
        return self._keep([result], weights)
