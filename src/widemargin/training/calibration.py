"""Probabilities from scores, in agreement with the predicted class.

A small softmax regression is fitted to out-of-fold standings: a weight for each kind of
standing and a bias for each class. With two classes that is Platt's sigmoid. Where it
would put another class on top, the nearest distribution that does not is used.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from widemargin.arrays import Array, Indices, Mask, Matrix, Vector
from widemargin.compute.blas import serial_blas
from widemargin.training.multiclass import Standings

# This much of the plain scores' softmax is mixed in, so that the map stays strictly
# increasing where the predicted class holds it at a tie.
_TIE_BREAKER = 1e-6
_RIDGE = 1e-2  # on standardised parameters; matters only for a handful of rows
_ABSENT = -50.0  # the logit of a class that has no weight


def _features(standings: Standings) -> Array:
    return np.stack([standings.scores, standings.leads])


@dataclass(frozen=True)
class Calibration:
    """logits = weights . (score, lead) + the class's bias."""

    weights: Vector
    biases: Vector

    @classmethod
    def fit(
        cls, standings: Standings, labels: Indices, counts: Vector, weights: Vector, present: Mask
    ) -> "Calibration":
        """Fit to held-out rows, each `counts` observations of total weight `weights`.

        `present` marks the classes that have weight.
        """
        biases = np.where(present, 0.0, _ABSENT)
        if not len(labels):
            return cls(np.array([1.0, 0.0]), biases)
        n_classes, labels = np.count_nonzero(present), (np.cumsum(present) - 1)[labels]
        weights = weights * (counts.sum() / weights.sum())
        features = _features(standings)[:, :, present]
        centres = features.mean(axis=1)
        features = features - centres[:, np.newaxis]
        spreads = features.std(axis=(1, 2)) + 1e-9
        features = np.ascontiguousarray((features / spreads[:, None, None]).transpose(0, 2, 1))

        # Platt's softened targets keep the fit finite when the held-out rows are all right.
        doubt = 1 / (np.bincount(labels, counts, n_classes)[labels] + 2)
        is_label = np.arange(n_classes)[:, np.newaxis] == labels
        targets = weights * np.where(is_label, 1 - doubt, doubt / (n_classes - 1))

        def loss(parameters: Vector) -> tuple[float, Vector]:
            logits = np.einsum("f,fcn->cn", parameters[:2], features) + parameters[2:, np.newaxis]
            logs = log_softmax(logits, axis=0)
            errors = weights * np.exp(logs) - targets
            slope = np.concatenate([np.einsum("fcn,cn->f", features, errors), errors.sum(axis=1)])
            value = _RIDGE * np.square(parameters).sum() / 2 - (targets * logs).sum()
            return value / counts.sum(), (slope + _RIDGE * parameters) / counts.sum()

        start = np.concatenate([[1.0, 1.0], np.zeros(n_classes)])
        bounds = [(0, None)] * 2 + [(None, None)] * n_classes
        with serial_blas():  # waking its threads for each tiny product takes most of the time
            found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
        slopes = found[:2] / spreads
        biases[present] = found[2:] - slopes @ centres
        biases[~present] += biases[present].min()
        return cls(slopes, biases)

    def probabilities(self, standings: Standings, predicted: Indices) -> Matrix:
        """Return one distribution for each row, highest at its predicted class."""
        logits = np.einsum("f,fnc->nc", self.weights, _features(standings)) + self.biases
        result = _level_with(softmax(logits, axis=1), predicted)
        result += _TIE_BREAKER * (softmax(standings.scores, axis=1) - result)
        result = _level_with(result, predicted)  # plain voting may not follow the scores
        tied = np.flatnonzero(result.argmax(axis=1) != predicted)
        result[tied, predicted[tied]] = np.nextafter(result[tied].max(axis=1), 1)
        return result


def _level_with(probabilities: Matrix, predicted: Indices) -> Matrix:
    """Average the predicted class with those above it, until none is."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
    part, own = probabilities[rows], (np.arange(len(rows)), predicted[rows])
    mine = part[own]
    part[own] = 0.0
    descending = -np.sort(-part, axis=1)
    means = (mine[:, np.newaxis] + descending.cumsum(axis=1)) / np.arange(2, part.shape[1] + 2)
    level = means.max(axis=1)
    part = np.minimum(part, level[:, np.newaxis])
    part[own] = level
    probabilities[rows] = part
    return probabilities
