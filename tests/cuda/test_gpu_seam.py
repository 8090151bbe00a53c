"""The GPU's kernel values and SMO, against plain NumPy."""

import math

import numpy as np
import pytest
from oracles import KERNELS, kernel_matrix
from samples import classes, curve, words
from scipy import sparse

from widemargin.compute.rows import as_rows
from widemargin.compute.threads import OutOfTimeError, Workers
from widemargin.dual import formulations
from widemargin.dual.selection import Variables, find_extremes
from widemargin.dual.start import cold_start
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.seam import ERROR_ALLOWANCE

pytestmark = pytest.mark.usefixtures("cupy")
each_precision = pytest.mark.parametrize("precision", [np.float32, np.float64])

RNG = np.random.default_rng(0)
N_ROWS = 1101  # several tiles, and a ragged edge
DATA = {
    "one feature": RNG.standard_normal((N_ROWS, 1)),
    "narrow": RNG.standard_normal((N_ROWS, 7)).astype(np.float32) + 2,
    "one panel": RNG.standard_normal((N_ROWS, 24)) / 2,
    "wide": RNG.integers(0, 2, (N_ROWS, 53), np.uint8),
    "text": words(N_ROWS, 500)[0],
}


def make(name, X, degree=3):
    from widemargin.cuda.kernel import CudaKernel

    function = KernelFunction(name, 0.1, degree, 0.5)
    kernel = CudaKernel(function, as_rows(X), np.arange(X.shape[0]), Workers(2))
    return kernel, kernel_matrix(name, X, X, 0.1, degree, 0.5)


@pytest.fixture
def small_launches(monkeypatch):
    """Cut even small jobs into several uploads and launches, of several tiles for each block."""
    from widemargin.cuda import expansion, matrix

    monkeypatch.setattr(matrix, "_VALUES_AT_ONCE", 3000)
    monkeypatch.setattr(matrix, "_LAUNCH_WORK", {np.float32: 5e6, np.float64: 5e6})
    monkeypatch.setattr(matrix, "_WANTED_BLOCKS", 5)
    monkeypatch.setattr(expansion, "_VALUES_AT_ONCE", 30_000)


@each_precision
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("is_cut", [False, True])
def test_both_operations_are_right_within_their_noise(name, data, precision, is_cut, request):
    if is_cut:
        request.getfixturevalue("small_launches")
    kernel, expected = make(name, DATA[data])
    rng = np.random.default_rng(1)
    order = rng.permutation(N_ROWS)
    kernel, expected = kernel.subset(order), expected[np.ix_(order, order)]
    rows, weights = rng.permutation(N_ROWS)[:733], rng.standard_normal(N_ROWS)
    noise = kernel.noise(precision)
    assert noise.max() < 1000 * np.finfo(precision).eps * np.abs(expected).max()

    block = kernel.block(rows, precision, Workers())
    assert np.all(np.abs(block - expected[np.ix_(rows, rows)]) < 20 * noise.max())
    bound = kernel.bind(rows, precision, Workers())
    for columns in np.arange(N_ROWS), np.arange(5), np.arange(0):
        sums = bound.accumulate(columns, weights[columns])
        error = sums - expected[rows][:, columns] @ weights[columns]
        allowed = ERROR_ALLOWANCE / 4 * np.linalg.norm(noise[columns] * weights[columns])
        assert np.abs(error).max() <= allowed


@pytest.mark.parametrize("degree", [0, 1, 2, 6])
def test_every_degree(degree):
    kernel, expected = make("poly", DATA["narrow"][:50], degree)
    block = kernel.block(np.arange(50), np.float64, Workers())
    np.testing.assert_allclose(block, expected, rtol=1e-12)


@pytest.mark.usefixtures("small_launches")
def test_a_long_product_watches_the_clock():
    rows = np.arange(N_ROWS)
    bound = make("rbf", DATA["wide"])[0].bind(rows, np.float32, Workers(1, -math.inf))
    with pytest.raises(OutOfTimeError):
        bound.accumulate(rows, np.ones(N_ROWS))


@pytest.mark.usefixtures("small_launches")
@pytest.mark.parametrize("data", ["wide", "text"])
@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize("n_outputs", [1, 7])
def test_expansions(name, data, n_outputs, monkeypatch):
    from widemargin.cuda.expansion import CudaExpansion

    monkeypatch.setattr("widemargin.kernels.expansion._LEAST_ESTIMATED_WORK", 0)
    X = DATA[data]
    weights = sparse.random_array((900, n_outputs), density=0.5, format="csr", rng=0)
    expansion = CudaExpansion(KernelFunction(name, 0.1), X[:900], weights, Workers())
    expected = kernel_matrix(name, X, X[:900], 0.1) @ weights
    np.testing.assert_allclose(expansion.evaluate(X, Workers(2)), expected, rtol=1e-11, atol=1e-11)
    estimate, errors = expansion.estimate(X, Workers(2))
    assert np.all(np.abs(estimate - expected).max(axis=1) < errors)
    assert errors.max() < 1e-2 * np.abs(expected).max()


def pose(formulation, n_variables):
    n_rows = n_variables // 2 if "regression" in formulation else n_variables
    X, labels = classes(n_rows)
    targets, weights = curve(n_rows)[1], np.linspace(0.5, 2, n_rows)
    return X, {
        "soft": lambda: formulations.soft_margin(labels > 0, weights),
        "nu": lambda: formulations.nu_margin(labels > 0, weights, 0.6),
        "regression": lambda: formulations.epsilon_regression(targets, weights, 0.1),
        "nu regression": lambda: formulations.nu_regression(targets, weights, 0.3),
        "one class": lambda: formulations.one_class(weights, 0.4),
    }[formulation]()


@each_precision
@pytest.mark.parametrize("n_variables", [10, 514, 2048])
@pytest.mark.parametrize("formulation", ["soft", "nu", "regression", "nu regression", "one class"])
def test_smo_closes_the_gap_and_keeps_the_scores_true(formulation, n_variables, precision):
    X, problem = pose(formulation, n_variables)
    kernel, K = make("rbf", X)
    K, b = K[np.ix_(problem.rows, problem.rows)], cold_start(problem).coefficients
    variables = Variables(b, problem.linear - K @ b, problem.lower, problem.upper, problem.edges)
    block = kernel.remote_block(problem.rows, precision)
    extremes = np.empty((len(problem.totals), 2))

    assert block.run_smo(variables, extremes, find_extremes(variables, extremes), 0.0, 2) == 2
    gap = find_extremes(variables, extremes)
    assert 0 < block.run_smo(variables, extremes, gap, gap / 1e4, 10**6) < 20 * n_variables
    assert find_extremes(variables, extremes) < 1.1 * gap / 1e4
    assert np.all((problem.lower <= b) & (b <= problem.upper))
    np.testing.assert_allclose(
        [b[each].sum() for each in problem.groups], problem.totals, atol=1e-9
    )
    allowed = 1000 * np.finfo(precision).eps * max(gap, 1)
    np.testing.assert_allclose(variables.scores, problem.linear - K @ b, atol=allowed, rtol=0)
