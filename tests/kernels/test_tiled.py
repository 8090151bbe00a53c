import numpy as np
import pytest
from oracles import KERNELS, dense, kernel_matrix
from samples import words
from scipy import sparse

from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers
from widemargin.kernels.cache import CachedKernel
from widemargin.kernels.expansion import TiledExpansion
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import RARE, choose_layout
from widemargin.kernels.seam import ERROR_ALLOWANCE
from widemargin.kernels.tiled import TiledKernel

RNG = np.random.default_rng(0)
N_ROWS = 1801  # several strips and chunks, and a ragged edge on each
DATA = {
    "dense": RNG.standard_normal((N_ROWS, 7)) + 2,
    "one-hot": np.hstack([RNG.standard_normal((N_ROWS, 3)), RNG.random((N_ROWS, 90)) < 0.05]),
    "text": words(N_ROWS)[0],
}


def make(name, X):
    kernel = TiledKernel(KernelFunction(name, 0.1, 3, 0.5), as_rows(X), np.arange(X.shape[0]))
    return kernel, kernel_matrix(name, X, X, 0.1, 3, 0.5)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("name", KERNELS)
def test_both_operations_are_right_within_their_stated_noise(name, data, precision):
    kernel, expected = make(name, DATA[data])
    rng = np.random.default_rng(1)
    rows, weights = rng.permutation(N_ROWS)[:333], rng.standard_normal(N_ROWS)
    noise = kernel.noise(precision)
    assert noise.max() < 1000 * np.finfo(precision).eps * np.abs(expected).max()

    block = kernel.block(rows, precision, Workers(2))[:333, :333]
    assert np.all(np.abs(block - expected[np.ix_(rows, rows)]) < 20 * noise.max())
    bound = kernel.bind(rows, precision, Workers(2), keep_bytes=1e9)
    for columns in np.arange(N_ROWS), np.arange(5):
        error = (
            bound.accumulate(columns, weights[columns])
            - expected[rows][:, columns] @ weights[columns]
        )
        allowed = ERROR_ALLOWANCE / 4 * np.linalg.norm(noise[columns] * weights[columns])
        assert np.abs(error).max() < allowed


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize("n_outputs", [1, 7])
def test_expansions(name, data, n_outputs):
    X = DATA[data]
    weights = sparse.random_array((1700, n_outputs), density=0.5, format="csr", rng=0)
    expansion = TiledExpansion(KernelFunction(name, 0.1), X[:1700], weights)
    expected = kernel_matrix(name, X, X[:1700], 0.1) @ weights
    np.testing.assert_allclose(expansion.evaluate(X, Workers(2)), expected, rtol=1e-11, atol=1e-11)
    estimate, errors = expansion.estimate(X, Workers(2))
    assert np.all(np.abs(estimate - expected).max(axis=1) < errors)
    assert errors.max() < 1e-2 * np.abs(expected).max()
    for n_few in 1, 6:  # which take the place of the tile's columns
        few = expansion.evaluate(X[:n_few], Workers(2))
        np.testing.assert_allclose(few, expected[:n_few], rtol=1e-11, atol=1e-11)


def test_features_are_laid_out_by_density():
    X = DATA["text"]
    layouts = [
        choose_layout(as_rows(form), np.arange(N_ROWS), KernelFunction("rbf"))
        for form in (X, dense(X))
    ]
    np.testing.assert_array_equal(layouts[0].places, layouts[1].places)
    assert layouts[0].places[0] == 0
    assert layouts[0].places[100] < RARE
    assert np.mean(layouts[0].places[2000:] == RARE) > 0.9
    assert layouts[0].entry_cost < X.shape[1] / 10


def test_float32_is_refused_far_from_the_median():
    X = DATA["dense"] + 1e6
    assert np.isfinite(make("rbf", X)[0].noise(np.float32)).all()
    X[0, 0] = 0
    assert np.isinf(make("rbf", X)[0].noise(np.float32)).all()


@pytest.mark.parametrize("n_columns", [0, 100, N_ROWS])
def test_the_cache_gives_the_same_values_at_any_size(n_columns):
    kernel, expected = make("rbf", DATA["text"])
    cached = CachedKernel(kernel, np.float32, 4 * N_ROWS * n_columns)
    rows, columns = np.arange(3, N_ROWS, 7), np.arange(0, N_ROWS, 5).repeat(2)
    for _ in range(2):
        sums = cached.bind(rows, np.float32, Workers(2)).accumulate(columns, np.ones(len(columns)))
        np.testing.assert_allclose(sums, expected[rows][:, columns].sum(axis=1), rtol=1e-6)
        block = cached.block(rows, np.float32, Workers(2))[: len(rows), : len(rows)]
        np.testing.assert_allclose(block, expected[np.ix_(rows, rows)], rtol=1e-6)
