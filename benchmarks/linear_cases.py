"""The linear problems that are timed, and their objective in plain float64 NumPy."""

from dataclasses import dataclass

import cases
import numpy as np

EPSILON = 0.1
LOSSES = {
    "hinge": lambda y, f: np.maximum(1 - y * f, 0),
    "squared_hinge": lambda y, f: np.maximum(1 - y * f, 0) ** 2,
    "log_loss": lambda y, f: np.logaddexp(0, -y * f),
    "epsilon_insensitive": lambda y, f: np.maximum(np.abs(y - f) - EPSILON, 0),
    "squared_epsilon_insensitive": lambda y, f: np.maximum(np.abs(y - f) - EPSILON, 0) ** 2,
}
# These played no part in tuning the solvers.
HELD_OUT = ("electricity", "eeg_eye", "phishing", "htru2", "usps", "diamonds", "bike")


@dataclass(frozen=True)
class LinearCase:
    data: str
    loss: str
    penalty: str = "l2"
    raw: bool = False
    many_classes: bool = False
    rows: int | None = None
    C: float = 1.0

    @property
    def is_regression(self):
        return "epsilon" in self.loss

    @property
    def name(self):
        notes = ["raw"] * self.raw + ["all classes"] * self.many_classes
        notes += [self.loss] + ["L1"] * (self.penalty == "l1") + [f"C={self.C:g}"] * (self.C != 1)
        return f"{self.data}, {', '.join(notes)}" + " †" * (self.data in HELD_OUT)

    def load(self, folder):
        estimator = "SVR" if self.is_regression else "SVC"
        case = cases.Case(self.data, estimator, {}, self.rows, self.many_classes)
        return cases.load(case, folder, raw=self.raw)[:2]

    def objective(self, coef, intercept, X, y):
        """The objective with a penalised intercept, summed over the classes."""
        weights = np.column_stack([np.atleast_2d(coef), np.ravel(intercept)]).astype(float)
        scores, targets = X @ weights[:, :-1].T + weights[:, -1], y[:, np.newaxis]
        if not self.is_regression:
            targets = np.where(targets == np.unique(y)[-len(weights) :], 1, -1)
        penalty = np.abs(weights).sum() if self.penalty == "l1" else (weights**2).sum() / 2
        return penalty + self.C * LOSSES[self.loss](targets, scores).sum()


def _both_hinges(*names, **options):
    return [LinearCase(name, loss, **options) for name in names for loss in list(LOSSES)[:2]]


SUITES = {
    "dense": [
        *_both_hinges("a9a", "w8a", "bank", "cod_rna", "ijcnn1", "credit_default"),
        *_both_hinges("bank", "credit_default", "covtype", raw=True),
        *_both_hinges("letter", many_classes=True, rows=8000),
        *_both_hinges("electricity", "phishing", "htru2", "usps"),
        *_both_hinges("eeg_eye", "htru2", raw=True),
    ],
    "text": [*_both_hinges("news20", "sms_spam"), *_both_hinges("news20", many_classes=True)],
    "others": [
        *(
            LinearCase(name, loss, penalty)
            for name in ("ijcnn1", "news20", "sms_spam", "phishing")
            for loss, penalty in (("squared_hinge", "l1"), ("log_loss", "l1"), ("log_loss", "l2"))
        ),
        *(
            LinearCase(name, loss)
            for name in ("california", "kin8nm", "diamonds", "bike")
            for loss in list(LOSSES)[3:]
        ),
    ],
    "quick": [
        *_both_hinges("clusters", rows=30_000),
        LinearCase("clusters", "log_loss", "l1", rows=30_000),
        LinearCase("friedman", "epsilon_insensitive", rows=30_000),
    ],
}
