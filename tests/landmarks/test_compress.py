import numpy as np
import pandas as pd
import pytest
import samples
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVR, LinearSVC, OneClassSVM, TableSVM, compress, load, save


def test_the_report_holds_on_new_rows():
    X, y = make_moons(12_000, noise=0.3, random_state=0)
    model = SVC(gamma=2, probability=True).fit(X[:4000], y[:4000])
    before, new = model.decision_function(X[4000:]), X[4000:]
    small = compress(model, X[:4000], n_vectors=15)
    report, errors = small.compression_, small.decision_function(new) - before
    assert small.landmarks_.shape == (report.n_vectors, 2) == (15, 2)
    assert report.n_vectors_before == len(model.support_) > 800
    assert report.score_error == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.3)
    assert report.agreement == pytest.approx(np.mean(small.predict(new) == (before > 0)), abs=0.006)
    assert report.agreement > 0.99
    assert np.abs(small.predict_proba(new) - model.predict_proba(new)).mean() < 0.02
    np.testing.assert_array_equal(model.decision_function(new), before)


@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(kernel="sigmoid", gamma=0.01), SVC(kernel="poly", degree=2), SVR(), OneClassSVM()],
    ids=str,
)
def test_every_kind_keeps_its_answers(model, tmp_path):
    X, y = samples.curve(1200)
    y = np.digitize(y, [-0.5, 0.5]) if isinstance(model, SVC) else y
    model.fit(X[:800], y[:800])
    save(compress(model, X[:800], 40), tmp_path / "small.wm")
    small = load(tmp_path / "small.wm")
    assert small.compression_.n_vectors <= 40
    if isinstance(model, SVR):
        assert small.score(X[800:], model.predict(X[800:])) > 0.99
    else:
        assert np.mean(small.predict(X[800:]) == model.predict(X[800:])) > 0.96


@pytest.mark.parametrize(("kernel", "n_vectors"), [("rbf", 500), ("linear", 1)])
def test_enough_vectors_lose_nothing(kernel, n_vectors):
    X, y = samples.words(200)
    model = SVC(kernel=kernel).fit(X, y)
    small = compress(model, X[:1], n_vectors)
    np.testing.assert_allclose(small.decision_function(X), model.decision_function(X), atol=1e-12)


def test_sparse_vectors_stay_sparse():
    X, y = samples.words(400, 300)
    small = compress(SVC().fit(X, y), X, 150)
    assert small.landmarks_.nnz < X.nnz / 2
    assert small.compression_.agreement > 0.85


def test_a_model_without_support_vectors():
    X = samples.curve(50)[0]
    assert compress(SVR().fit(X, np.full(50, 7.0)), X).predict(X[:2]) == pytest.approx(7)


@pytest.mark.parametrize("model", [make_pipeline(StandardScaler(), SVC()), TableSVM(C=1, gamma=1)])
def test_preprocessing_is_kept(model):
    X, y = make_moons(600, noise=0.3, random_state=0)
    X = pd.DataFrame(X * [1000, 1], columns=["a", "b"])
    small = compress(model.fit(X, y), X, 12)
    assert small.compression_.n_vectors == 12
    assert np.mean(small.predict(X) == model.predict(X)) > 0.98


def test_refusals():
    X, y = samples.LINE
    with pytest.raises(TypeError, match="not LinearSVC"):
        compress(LinearSVC().fit(X, y), X)
    with pytest.raises(ValueError, match="named kernel"):
        compress(SVC(kernel="precomputed").fit(X @ X.T, y), X @ X.T)
    with pytest.raises(ValueError, match="n_vectors"):
        compress(SVC().fit(X, y), X, 0)
