"""Each loss as a function of a margin y f(x), or of the distance beyond a tube."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit

from widemargin.arrays import Vector


def hinge(margins: Vector) -> Vector:
    return np.maximum(1 - margins, 0.0)


OF_MARGIN: dict[str, Callable[[Vector], Vector]] = {
    "hinge": hinge,
    "squared_hinge": lambda margins: hinge(margins) ** 2,
    "modified_huber": lambda margins: np.where(margins < -1, -4 * margins, hinge(margins) ** 2),
    "log_loss": lambda margins: -log_expit(margins),
    "squared_error": lambda margins: (1 - margins) ** 2 / 2,
    "zero_one": lambda margins: np.heaviside(-margins, 1.0),
}
NEVER_FLAT = "log_loss", "squared_error"  # so that every row has a say


def of_slack(name: str, slack: Vector) -> Vector:
    return slack**2 if name.startswith("squared") else slack
