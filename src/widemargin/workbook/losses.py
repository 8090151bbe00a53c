"""The two losses as formulas of the margin y f(x): of one row, or of all the rows at once."""

from collections.abc import Callable
from typing import NamedTuple

from widemargin.workbook.formulas import Formula, call


class Loss(NamedTuple):
    name: str  # LinearClassifier's
    model: str
    cost: Callable[[Formula], Formula]
    pull: Callable[[Formula], Formula]  # minus the cost's slope
    pull_title: str
    rule: str


def sigmoid(score: Formula) -> Formula:
    """Unlike 1 / (1 + EXP(-score)), this cannot overflow."""
    return (1 + call("TANH", score / 2)) / 2


def _log_loss(margin: Formula) -> Formula:
    size = call("ABS", margin)
    return call("LN", 1 + call("EXP", -size)) + (size - margin) / 2


HINGE = Loss(
    "hinge",
    "SVM",
    lambda margin: (margin < 1) * (1 - margin),
    lambda margin: margin < 1,
    "Rows with y f(x) < 1",
    "A row costs max(0, 1 - y f(x)). Only rows with y f(x) < 1 pull: "
    "the subgradient is w - C * (the sum of y x over those rows).",
)
LOG_LOSS = Loss(
    "log_loss",
    "Logistic",
    _log_loss,
    lambda margin: sigmoid(-margin),
    "Sum of the pulls",
    "A row costs log(1 + exp(-y f(x))). Every row pulls, by sigmoid(-y f(x)): "
    "the gradient is w - C * (the sum of pull * y x).",
)
LOSSES = HINGE, LOG_LOSS
