import numpy as np
import pytest
from scipy import sparse

from widemargin.compute import rows
from widemargin.compute.fingerprints import are_equal, fingerprint
from widemargin.compute.threads import Workers

X = np.random.default_rng(0).integers(-1, 2, (300, 4)).astype(float)
ALL = np.arange(len(X))
FORMS = [rows.as_rows(X), rows.as_rows(X.astype(np.float32)), rows.as_rows(sparse.csr_array(X))]


@pytest.mark.parametrize("form", FORMS)
def test_products_and_variance(form):
    chosen, weights = ALL[::3].copy(), np.arange(1.0, 101)
    total, products = np.zeros(4), np.empty(100)
    rows.add_rows(form, chosen, weights, total)
    rows.dot_rows(form, chosen, total, products)
    np.testing.assert_array_equal(products, X[chosen] @ (weights @ X[chosen]))
    repeated = X[chosen].repeat(weights.astype(int), axis=0)
    assert rows.variance(form, chosen, weights) == pytest.approx(repeated.var(), rel=1e-13)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint16])
@pytest.mark.parametrize("width", [1, 7, 8, 9, 64, 65, 150])
def test_dense_rows_of_any_width(width, dtype):
    table = np.random.default_rng(0).integers(-2, 3, (300, width)).astype(dtype)
    form, total, products = rows.as_rows(table), np.zeros(width), np.empty(300)
    compressed = rows.to_sparse(form, ALL[::-1].copy())[:3]
    np.testing.assert_array_equal(sparse.csr_array(compressed, table.shape).toarray(), table[::-1])
    rows.add_rows(form, ALL, np.full(300, 0.5), total)
    rows.dot_rows(form, ALL, total, products)
    np.testing.assert_array_equal(products, table @ (table.sum(axis=0) / 2))


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_known_by_content_alone(form):
    keys = fingerprint(form, ALL, Workers())
    np.testing.assert_array_equal(keys, fingerprint(rows.as_rows(-(0 - X)), ALL, Workers()))
    same = (X[:, np.newaxis] == X).all(axis=2)
    np.testing.assert_array_equal(keys[:, np.newaxis] == keys, same)
    np.testing.assert_array_equal(are_equal(form, ALL.repeat(300), np.tile(ALL, 300)), same.ravel())
