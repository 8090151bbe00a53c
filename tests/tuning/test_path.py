"""However a path is solved, its held-out scores are those of LIBSVM's cold fits."""

from functools import partial

import numpy as np
import pytest
from samples import classes, curve
from sklearn import svm

from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.dual import formulations
from widemargin.dual.settings import Settings
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.tiled import TiledKernel
from widemargin.training.multiclass import OneAgainstOne, find_sides
from widemargin.tuning import pair_groups, path
from widemargin.tuning.path import Path, Storage
from widemargin.tuning.problems import Problem, Problems

TOL, N_TRAINING = 1e-4, 700
STORAGES = {
    "solver": None,
    "float64": Storage(np.float64, TOL),
    "float32": Storage(np.float32, TOL),  # too coarse at the largest C, so the solver takes over
    "groups": Storage(np.float32, TOL, is_whole=False),
}


def walk(X, problems, Cs, storage):
    kernel = TiledKernel(KernelFunction("rbf", 0.1), as_rows(X), np.arange(len(X)))
    walked = Path(kernel, problems, Settings(TOL), storage)
    for at, C in enumerate(Cs):
        status, n_steps = walked.advance(Cs[at : at + 3], Workers(2))
        assert status == "optimal"
        yield C, np.vstack(list(walked.held_out_scores(Workers(2)))), n_steps, walked.is_settled


def margin(positive, C):
    if np.isinf(C):
        return formulations.hard_margin(positive)
    return formulations.soft_margin(positive, np.full(len(positive), C))


def pairs(labels):
    sides = find_sides(OneAgainstOne(labels.max() + 1), labels, np.arange(len(labels)))
    return Problems([Problem(each.rows, partial(margin, each.positive)) for each in sides], labels)


@pytest.mark.parametrize("storage", STORAGES)
def test_class_pairs(monkeypatch, storage):
    monkeypatch.setattr(pair_groups, "BLOCK_ROWS", 300)
    monkeypatch.setattr(path, "_SCORES_AT_ONCE", 400)
    X, y = classes(800, 5)
    problems = pairs(y[:N_TRAINING])
    for C, scores, *_ in walk(X, problems, [0.01, 0.07, 1, 10, 1e3, np.inf], STORAGES[storage]):
        cold = svm.SVC(C=min(C, 1e9), gamma=0.1, tol=1e-5, decision_function_shape="ovo")
        cold.fit(X[:N_TRAINING], y[:N_TRAINING])
        np.testing.assert_allclose(scores, cold.decision_function(X[N_TRAINING:]), atol=5e-3)


@pytest.mark.parametrize("storage", ["solver", "float64", "float32"])
def test_regression(storage):
    X, y = curve(800)

    def tube(C):
        return formulations.epsilon_regression(y[:N_TRAINING], np.full(N_TRAINING, C), 0.1)

    problems = Problems([Problem(np.arange(N_TRAINING), tube)], np.zeros(N_TRAINING, int))
    for C, scores, *_ in walk(X, problems, [0.01, 0.03, 1, 30], STORAGES[storage]):
        cold = svm.SVR(C=C, gamma=0.1, tol=1e-5).fit(X[:N_TRAINING], y[:N_TRAINING])
        np.testing.assert_allclose(scores[:, 0], cold.predict(X[N_TRAINING:]), atol=2e-3)


@pytest.mark.parametrize("storage", STORAGES)
def test_once_no_bound_is_touched_a_larger_C_takes_no_steps(storage):
    X, y = classes(300, 3, class_sep=4, flip_y=0)
    walked = list(walk(X, pairs(y[:250]), [0.1, 100, 1000], STORAGES[storage]))
    assert [(n_steps > 0, is_settled) for *_, n_steps, is_settled in walked] == [
        (True, False),
        (True, True),
        (False, True),
    ]
