import numpy as np
import pytest
from scipy.special import softmax
from sklearn.utils.multiclass import _ovr_decision_function

from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.training import distinct as distinct_module
from widemargin.training.calibration import Calibration
from widemargin.training.distinct import DistinctRows
from widemargin.training.folds import deal
from widemargin.training.multiclass import OneAgainstOne, OneAgainstRest

X = np.array([[1.0], [2], [1], [1], [3], [1], [1]])
TARGETS = np.array([0.0, 0, 0, 1, 0, 0, 0])
WEIGHTS = np.array([1.0, 1, 2, 1, 0, 0, 4])


def test_copies_merge_and_fill_up_in_turn():
    distinct = DistinctRows(as_rows(X), TARGETS, WEIGHTS, Workers())
    assert dict(zip(distinct.samples, distinct.weights, strict=True)) == {0: 7, 1: 1, 3: 1}
    coefficients = np.where(distinct.samples == 0, -25.0, 0.0)
    samples, shares = distinct.spread(np.arange(3), coefficients, np.full(3, 10.0))
    assert samples.tolist() == [0, 2]
    assert shares == pytest.approx([-10, -15])


def test_rows_that_only_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(
        distinct_module, "fingerprint", lambda X, rows, workers: np.zeros(len(rows), np.uint64)
    )
    distinct = DistinctRows(as_rows(X[[0, 1, 3, 0]]), TARGETS[[0, 1, 3, 0]], np.ones(4), Workers())
    assert len(set(zip(distinct.targets, X[[0, 1, 3, 0], 0][distinct.samples], strict=True))) == 3


def test_pairwise_standings_are_scikit_learns():
    scores = np.random.default_rng(0).integers(-3, 4, (500, 10)) / 2  # with exact zeros
    standings = OneAgainstOne(5).standings(scores)
    np.testing.assert_allclose(standings.scores, _ovr_decision_function(scores < 0, -scores, 5))
    np.testing.assert_array_equal(
        standings.leads > 0, (standings.votes == 4) & (standings.leads != 0)
    )


def test_folds_split_repeats_but_not_class_weights_or_a_lone_row():
    labels, counts = np.array([0, 0, 0, 1, 1, 1, 2]), np.array([1, 1, 30, 5, 5, 5, 1])
    shares = np.array(list(deal(labels, counts)))
    assert shares.sum(axis=0) == pytest.approx([1, 1, 1, 1, 1, 1, 0])
    assert shares[:, 2] == pytest.approx([1 / 3] * 3)
    assert (shares[:, 3:6] == 1).sum(axis=1).tolist() == [1, 1, 1]


def test_calibration_recovers_known_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((30_000, 3))
    truth = softmax(2 * scores + [0.5, 0, -0.5], axis=1)
    labels = (rng.random((len(truth), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    standings = OneAgainstRest(3).standings(scores)
    calibration = Calibration.fit(standings, labels, *np.ones((2, len(labels))), np.ones(3, bool))
    assert np.abs(calibration.probabilities(standings, truth.argmax(axis=1)) - truth).max() < 0.05
    forced = calibration.probabilities(standings, np.full(len(labels), 2))
    assert np.all(forced.argmax(axis=1) == 2)
    np.testing.assert_allclose(forced.sum(axis=1), 1)
