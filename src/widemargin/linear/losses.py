"""What a score costs, given its target. Classes are the targets -1 and 1.

A row's *pull* is minus the slope of its loss: how hard it draws its score upward. Times the
row's cost, that is its dual variable, y * alpha. Each loss is a maximum over the pulls u:

    loss(score) = max(conjugate(u) - u * score)

The methods take scalars, and run in compiled code.
"""

import math
from typing import NamedTuple, TypeAlias

from widemargin.compute.elementary import exp_of_minus, log1p_of_share
from widemargin.compute.jit import inlined, method

_TINY = 1e-300


@inlined
def clip(value: float, lowest: float, highest: float) -> float:
    raised = value if value > lowest else lowest
    return raised if raised < highest else highest


class Piecewise(NamedTuple):
    """A loss that is zero, then quadratic, then linear, as the score leaves its target."""

    epsilon: float = 0.0  # how far it stays zero
    softness: float = 0.0  # one over the curvature; zero leaves a kink
    steepest: float = 1.0  # the slope of the linear part
    is_one_sided: bool = True  # a score beyond its target, away from zero, costs nothing

    @property
    def has_kink(self) -> bool:
        return self.softness == 0

    @property
    def cost(self) -> float:
        """The work of one evaluation, in multiply-adds."""
        return 2.0

    def smoothed(self, width: float) -> "Piecewise":
        """Round off the kink, half on either side of it."""
        epsilon = self.epsilon - width / 2
        if not self.is_one_sided and epsilon < 0:  # the two kinks share one parabola
            return self._replace(epsilon=0.0, softness=width / 2 + self.epsilon)
        return self._replace(epsilon=epsilon, softness=width)

    def softened(self, width: float) -> "Piecewise":
        return Piecewise(self.epsilon, self.softness + width, self.steepest, self.is_one_sided)

    def conjugate(self, target: float, pull: float) -> float:
        return pull * (target - self.softness * pull / 2) - self.epsilon * abs(pull)

    def evaluate(self, target: float, score: float) -> tuple[float, float, float]:
        """Return the loss, the pull and the curvature."""
        lowest = 0.0 if self.is_one_sided & (target > 0) else -self.steepest
        highest = 0.0 if self.is_one_sided & (target < 0) else self.steepest
        residual, stiffness = target - score, 1 / (self.softness + _TINY)
        up = clip((residual - self.epsilon) * stiffness, 0.0, highest)
        pull = up + clip((residual + self.epsilon) * stiffness, lowest, 0.0)
        is_curved = (lowest < pull) & (pull < highest) & (abs(residual) >= self.epsilon)
        is_curved &= (pull != 0) | (self.epsilon == 0)
        return conjugate(self, residual, pull), pull, stiffness if is_curved else 0.0

    def best_pull(self, target: float, score: float, pull: float, give: float) -> float:
        """Return the optimal pull, if each unit added to `pull` adds `give` to the score."""
        return evaluate(softened(self, give), target, score - give * pull)[1]  # type: ignore[no-any-return]


class Logistic(NamedTuple):
    """log(1 + exp(-target * score))."""

    epsilon: float = 0.0
    softness: float = 4.0  # one over its greatest curvature
    steepest: float = 1.0
    is_one_sided: bool = True

    @property
    def has_kink(self) -> bool:
        return False

    @property
    def cost(self) -> float:
        return 50.0

    def softened(self, width: float) -> "Logistic":
        return self  # it has no kink to round

    def conjugate(self, target: float, pull: float) -> float:
        share = clip(abs(pull), _TINY, 1 - 1e-16)
        return -share * math.log(share) - (1 - share) * math.log1p(-share)

    def evaluate(self, target: float, score: float) -> tuple[float, float, float]:
        margin = target * score
        odds = exp_of_minus(abs(margin))
        likelier = 1 / (1 + odds)
        pull = target * likelier * (odds if margin > 0 else 1.0)
        return log1p_of_share(odds) - margin * (margin < 0), pull, odds * likelier**2

    def best_pull(self, target: float, score: float, pull: float, give: float) -> float:
        """Solve margin = unpulled + give * sigmoid(-margin) by Newton's method.

        Mirrored so that the root is positive, where the steps approach it from below.
        """
        unpulled = target * (score - give * pull)
        is_mirrored = unpulled + give / 2 < 0
        margin = max(-target * score if is_mirrored else target * score, 0.0)
        unpulled = -unpulled - give if is_mirrored else unpulled
        share = 0.5
        for _ in range(50):
            share = 1 / (1 + math.exp(margin))
            slope = share * (1 - share)
            step = max((unpulled + give * share - margin) / (1 + give * slope), -margin)
            margin, share = margin + step, share - slope * step
            if abs(step) < 1e-2:
                break
        return target * (1 - share if is_mirrored else share)


Loss: TypeAlias = Piecewise | Logistic
conjugate = method("conjugate")
evaluate = method("evaluate")
best_pull = method("best_pull")
softened = method("softened")

CLASSIFICATION_LOSSES: dict[str, Loss] = {
    "hinge": Piecewise(),
    "squared_hinge": Piecewise(softness=0.5, steepest=math.inf),
    "modified_huber": Piecewise(softness=0.5, steepest=4.0),
    "squared_error": Piecewise(softness=1.0, steepest=math.inf, is_one_sided=False),
    "log_loss": Logistic(),
}
REGRESSION_LOSSES = {
    "epsilon_insensitive": Piecewise(is_one_sided=False),
    "squared_epsilon_insensitive": Piecewise(softness=0.5, steepest=math.inf, is_one_sided=False),
}
