import numpy as np
import pytest
from oracles import KERNELS, assert_optimal
from samples import classes
from sklearn.datasets import make_circles

from widemargin import SVC, NotSeparableError


def test_the_textbook_line():
    model = SVC(kernel="linear", C=np.inf).fit([[1], [6], [10], [14]], [-1, -1, 1, 1])
    assert model.coef_[0] == pytest.approx([0.5])
    assert model.intercept_ == pytest.approx([-4])
    assert model.support_vectors_.ravel().tolist() == [6, 10]
    assert model.margin_ == pytest.approx([4])
    [solution] = model.solutions_
    assert solution.primal_objective == pytest.approx(0.5**2 / 2)
    assert solution.dual_objective == pytest.approx(0.5**2 / 2)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "laplacian"])
@pytest.mark.parametrize("n_samples", [100, 9000])
def test_it_is_the_limit_of_large_C(kernel, n_samples):
    X, y = make_circles(n_samples, noise=0.04, factor=0.5, random_state=0)
    hard, soft = (SVC(kernel=kernel, degree=2, C=C).fit(X, y) for C in (np.inf, 1e5))
    assert_optimal(hard, X, y)
    assert hard.margin_ == pytest.approx(soft.margin_, rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_many_rows_far_from_the_origin(seed):
    X = np.random.default_rng(seed).standard_normal((20_000, 2))
    y = X[:, 0] > 0
    X[:, 0] += np.where(y, 0.05, -0.05)
    assert SVC(kernel="linear", C=np.inf).fit(X + 100, y).margin_ == pytest.approx([0.1], rel=0.02)


def test_a_thin_margin_is_still_found():
    X = np.array([[0, 0], [0, 1], [1e-4, 0.5], [1, 0.5]])
    model = SVC(kernel="linear", C=np.inf).fit(X, [0, 0, 1, 1])
    assert model.margin_ == pytest.approx([1e-4], rel=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_samples", [400, 20_000])
def test_overlapping_classes_are_refused(kernel, n_samples):
    X, y = classes(n_samples, n_features=2, flip_y=0.2)
    with pytest.raises(NotSeparableError, match="finite C"):
        SVC(kernel=kernel, C=np.inf).fit(X, y)


@pytest.mark.parametrize("kernel", KERNELS)
def test_one_row_with_both_labels_is_refused(kernel):
    X, y = classes(500)
    with pytest.raises(NotSeparableError):
        SVC(kernel=kernel, C=np.inf).fit(np.vstack([X, X[0]]), np.append(y, 1 - y[0]))
