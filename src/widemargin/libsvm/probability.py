"""LIBSVM's probabilities, which its model files hold. They differ from our estimators'."""

import numpy as np

from widemargin.arrays import Matrix, Vector
from widemargin.libsvm.model import Model

N_MARKS = 10
_LEAST_PROBABILITY = 1e-7


def predict_with_probabilities(model: Model, scores: Matrix) -> tuple[Vector, Matrix]:
    """Return each row's label, and a column for each of `label` (or for 1 and -1)."""
    if model.label is None:
        assert model.prob_density_marks is not None
        shares = model.prob_density_marks.searchsorted(scores[:, 0], "right") / N_MARKS
        inlier = np.clip(shares, 0.001, 0.999)
        return np.where(scores[:, 0] > 0, 1.0, -1.0), np.column_stack([inlier, 1 - inlier])
    assert model.probA is not None
    assert model.probB is not None
    wins = np.exp(-np.logaddexp(0, scores * model.probA + model.probB))
    wins = np.clip(wins, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    n_classes = len(model.label)
    probabilities = np.hstack([wins, 1 - wins]) if n_classes == 2 else _couple(wins, n_classes)
    return model.label[probabilities.argmax(axis=1)], probabilities


def _couple(wins: Matrix, n_classes: int) -> Matrix:
    """Return the distribution p that best fits r[i, j], the chance that i beats j.

        minimise  p'Qp = the sum over pairs of (r[j, i] p[i] - r[i, j] p[j])^2

    This is the second method of Wu, Lin and Weng (2004). It stops where LIBSVM does, short of
    the optimum, so that one model file gives the same digits in both programs.
    """
    first, second = np.triu_indices(n_classes, 1)
    r = np.zeros((len(wins), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    Q = -r * r.transpose(0, 2, 1)
    np.einsum("nii->ni", Q)[:] = np.square(r).sum(axis=1)
    result = np.full((len(wins), n_classes), 1 / n_classes)
    rows = np.arange(len(wins))
    for _ in range(max(100, n_classes)):
        p = result[rows]
        slope = np.einsum("nij,nj->ni", Q, p)
        errors = np.abs(slope - np.vecdot(p, slope)[:, np.newaxis]).max(axis=1)
        unsettled = errors >= 0.005 / n_classes
        rows, Q, p, slope = rows[unsettled], Q[unsettled], p[unsettled], slope[unsettled]
        if not len(rows):
            break
        for label in range(n_classes):
            step = ((np.vecdot(p, slope) - slope[:, label]) / Q[:, label, label])[:, np.newaxis]
            p[:, label] += step[:, 0]
            p, slope = p / (1 + step), (slope + step * Q[:, label]) / (1 + step)
        result[rows] = p
    return result


def density_marks(scores: Vector) -> Vector | None:
    """Return the scores at which a one-class probability steps up (Que and Lin's binning).

    Half of the steps are among the outliers. Returns None if a side has too few rows.
    """
    half, ordered = N_MARKS // 2, np.sort(scores)
    n_outside = int(ordered.searchsorted(0.0))
    n_inside = len(ordered) - n_outside
    if min(n_outside, n_inside) < half:
        return None
    below = ordered[np.arange(half) * n_outside // half]
    above = ordered[n_outside - 1 + np.arange(1, half + 1) * n_inside // half]
    edges = np.concatenate([below, [0.0], above])
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def laplace_scale(residuals: Vector) -> float:
    """Return the mean absolute residual, leaving out those past five standard deviations."""
    sizes = np.abs(residuals)
    return float(sizes[sizes <= 5 * np.sqrt(2) * sizes.mean()].mean())
