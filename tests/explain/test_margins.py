"""explain.margins against the models' own outputs and the optimality conditions."""

import numpy as np
import pandas as pd
import pytest
import samples
from scipy import sparse
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import hinge_loss, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    SVC,
    SVCCV,
    SVR,
    LinearClassifier,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    TableSVM,
    datasets,
    explain,
    load,
    save,
)


def test_the_line_has_its_textbook_values():
    X, y = datasets.separable_line()
    table = explain.margins(SVC(kernel="linear").fit(X, y), X, y)
    x = X.ravel()
    assert table["score"].tolist() == pytest.approx(x / 2 - 4)
    assert table["sigmoid"].tolist() == pytest.approx(1 / (1 + np.exp(4 - x / 2)))
    assert table["distance"].tolist() == pytest.approx(abs(x - 8))
    assert table["alpha"].tolist() == pytest.approx(np.isin(x, [6, 10]) / 8)
    assert x[table["role"] == "on margin"].tolist() == [6, 10]


@pytest.mark.parametrize("n_samples", [80, 3000])
@pytest.mark.parametrize(
    "model", [SVC(C=2), SVC(C=2, kernel="linear"), LinearSVC(C=2, loss="hinge")]
)
def test_roles_agree_with_alphas(model, n_samples):
    X, y = samples.classes(n_samples)
    table = explain.margins(model.fit(X, y), X, y)
    alphas = table.groupby("role")["alpha"]
    assert alphas.get_group("outside margin").max() == 0
    assert table["alpha"][table["margin"] < 0.999].tolist() == pytest.approx(
        [2] * (table["margin"] < 0.999).sum()
    )
    assert set(table["role"][table["alpha"].between(1e-6, 2 - 1e-6)]) == {"on margin"}
    assert (table["role"] == "misclassified").tolist() == (model.predict(X) != y).tolist()
    primal = 2 * table["loss"].sum() + 2 / model.margin_[0] ** 2
    assert primal == pytest.approx(model.solutions_[0].primal_objective, rel=1e-4)


@pytest.mark.parametrize(
    "loss", ["hinge", "squared_hinge", "modified_huber", "log_loss", "squared_error"]
)
def test_a_linear_models_losses_give_its_objective_and_its_alphas_its_weights(loss):
    X, y = samples.classes(120)
    weights = np.arange(120) % 3
    model = LinearClassifier(loss, C=0.5).fit(X, y, weights)
    before = model.coef_.copy()
    table = explain.margins(model, X, y, sample_weight=weights)
    objective = 0.5 * weights @ table["loss"] + np.square(model.coef_).sum() / 2
    assert objective == pytest.approx(model.solutions_[0].primal_objective)
    signs = 2 * y - 1 if loss != "squared_error" else (2 * y - 1) * np.sign(1 - table["margin"])
    assert (table["alpha"] * signs).to_numpy() @ X == pytest.approx(model.coef_[0], abs=1e-6)
    assert np.array_equal(before, model.coef_)


def test_a_linear_model_has_no_alphas_for_other_rows():
    X, y = samples.classes(200)
    model = LinearSVC().fit(X[:100], y[:100])
    for rows in slice(100, None), slice(50), slice(1):
        assert explain.margins(model, X[rows], y[rows])["alpha"].isna().all()
    by_hand = LinearClassifier.from_coefficients([1], -8, classes=[-1, 1])
    table = explain.margins(by_hand, *datasets.separable_line())
    assert table["alpha"].isna().all()
    assert table["loss"].sum() == 0


@pytest.mark.parametrize("steps", [[], [PCA(5)]])
def test_support_vectors_are_known_by_content(steps):
    X, y = samples.classes(200)
    X[:20], y[:10] = X[20:40], y[20:30]  # copies, some with the other label
    model = make_pipeline(*steps, SVC()).fit(X[:100], y[:100])
    expected = np.zeros(200)
    expected[model[-1].support_] = abs(model[-1].dual_coef_[0])
    for rows in np.arange(100), np.arange(200), np.arange(100, 200), np.r_[199:99:-3, :70]:
        assert explain.margins(model, X[rows], y[rows])["alpha"].tolist() == expected[rows].tolist()


def test_a_precomputed_kernel_has_alphas_only_for_its_training_rows():
    X, y = samples.classes(120)
    gram = X @ X[:60].T
    model = SVC(kernel="precomputed").fit(gram[:60], y[:60])
    table = explain.margins(model, gram[:60], y[:60])
    assert np.flatnonzero(table["support"]).tolist() == sorted(model.support_)
    assert explain.margins(model, gram[60:], y[60:])["alpha"].isna().all()


def test_each_pair_of_classes_is_its_own_binary_model():
    X, y = datasets.three_classes()
    model = SVC(gamma=1, tol=1e-8).fit(X, y)
    pairs = {}
    for first, second in "ab", "ac", "bc":
        rows = np.isin(y, [first, second])
        alone = svm.SVC(gamma=1, tol=1e-8).fit(X[rows], y[rows])
        table = explain.margins(model, X, y, problem=f"{first} vs {second}")
        assert table.index.tolist() == np.flatnonzero(rows).tolist()
        assert table["score"].tolist() == pytest.approx(-alone.decision_function(X[rows]), abs=1e-5)
        assert table["alpha"].sum() == pytest.approx(abs(alone.dual_coef_).sum(), rel=1e-5)
        pairs[first + second] = table["margin"]
    table = explain.margins(model, X, y)
    assert table["margin"].tolist() == pd.DataFrame(pairs).min(axis=1).sort_index().tolist()
    assert np.flatnonzero(table["support"]).tolist() == sorted(model.support_)
    with pytest.raises(ValueError, match="one of 'a vs b'"):
        explain.margins(model, X, y, problem="a vs z")


@pytest.mark.parametrize(
    "model",
    [SVC(break_ties=False), SVC(multi_class="ovr"), NuSVC(), LinearSVC(), LinearClassifier()],
)
def test_misclassified_means_that_predict_is_wrong(model):
    X, y = samples.classes(200, n_classes=4)
    X, y = sparse.csr_array(X), np.array(list("wxyz"))[y]
    table = explain.margins(model.fit(X, y), X, y)
    assert table["predicted"].tolist() == model.predict(X).tolist()
    is_wrong = table["role"] == "misclassified"
    assert is_wrong.tolist() == (model.predict(X) != y).tolist()
    assert table["margin"][is_wrong].max() <= 0
    assert table["alpha"][is_wrong].min() > 0


def test_crammer_and_singers_loss():
    X, y = samples.classes(100, n_classes=3)
    model = LinearSVC(multi_class="crammer_singer").fit(X, y)
    expected = hinge_loss(y, model.decision_function(X))
    assert explain.margins(model, X, y)["loss"].mean() == pytest.approx(expected)


@pytest.mark.parametrize("model", [SVR(epsilon=0.2), NuSVR(), LinearSVR(epsilon=0.2)])
def test_the_tube(model):
    X, y = samples.curve(150)
    table = explain.margins(model.fit(X, y), X, y)
    assert table["residual"].tolist() == pytest.approx(y - model.predict(X))
    alphas = table.groupby("role")["alpha"]
    assert alphas.get_group("inside tube").max() == 0
    assert alphas.get_group("outside tube").min() == pytest.approx(1)
    assert set(table["role"][table["alpha"].between(1e-6, 1 - 1e-6)]) == {"on tube"}
    backwards = explain.margins(model, X[::-1], y[::-1])
    assert backwards["alpha"].tolist() == pytest.approx(table["alpha"][::-1].tolist(), abs=1e-6)


def test_a_saved_models_tube_is_found_again(tmp_path):
    X, y = samples.curve(150)
    save(model := NuSVR(nu=0.3).fit(X, y), tmp_path / "model.wm")
    found, expected = (explain.margins(each, X, y) for each in (load(tmp_path / "model.wm"), model))
    assert found["slack"].tolist() == pytest.approx(expected["slack"].tolist(), abs=1e-3)
    assert found["alpha"].tolist() == expected["alpha"].tolist()


def test_one_class():
    X, _ = samples.curve(150)
    model = OneClassSVM(nu=0.2).fit(X)
    table = explain.margins(model, X)
    assert (table["role"] == "outlier").tolist() == (model.predict(X) == -1).tolist()
    assert table["alpha"].sum() == pytest.approx(0.2 * 150)
    assert table["alpha"][table["role"] == "inlier"].max() == 0


def test_models_side_by_side():
    X, y = datasets.overlapping_line()
    models = [LinearClassifier(loss).fit(X, y) for loss in ("hinge", "log_loss")]
    table = explain.margins(models, X, y)
    assert table["hinge", "loss"].mean() == pytest.approx(
        hinge_loss(y, models[0].decision_function(X))
    )
    assert table["log_loss", "loss"].mean() == pytest.approx(
        log_loss(y, models[1].predict_proba(X))
    )
    assert list(explain.margins({"mine": models[0]}, X, y).columns.levels[0]) == ["mine"]


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), "passthrough", SVC()),
        SVCCV(Cs=[1], gammas=[0.1], cv=2, preprocessor=StandardScaler()),
        GridSearchCV(make_pipeline(StandardScaler(), LinearSVC()), {"linearsvc__C": [1]}, cv=2),
        TableSVM(C=1, gamma=0.1),
    ],
)
def test_wrapped_models_keep_the_frames_index(model):
    X, y = samples.classes(60)
    X = pd.DataFrame(X, [f"row {at % 50}" for at in range(60)], list("abcdefgh"))
    y = np.where(y, "yes", "no")
    table = explain.margins(model.fit(X, y), X, y)
    assert table.index.equals(X.index)
    assert table["score"].tolist() == pytest.approx(model.decision_function(X))
    assert table["alpha"][(table["margin"] < 0.9).to_numpy()].min() > 0


def test_a_table_may_have_blank_and_new_labels():
    X, y = datasets.overlapping_plane()
    table = pd.DataFrame(X, columns=["u", "v"]).assign(kind=np.where(y > 0, "Up", "Down"))
    model = TableSVM("kind", C=1, gamma=1).fit(table)
    table.loc[:2, "kind"] = [None, "sideways", " up"]
    found = explain.margins(model, table)
    assert found.index.tolist() == list(range(1, 60))
    assert found["label"].tolist()[:2] == ["sideways", "Up"]
    assert found["role"][1] == "misclassified"
    assert np.isnan(found["margin"][1])


def test_refusals():
    X, y = datasets.separable_line()
    model = SVC().fit(X, y)
    with pytest.raises(ValueError, match=r"label 0, but the model's classes are \[-1, 1\]"):
        explain.margins(model, X, (y + 1) // 2)
    with pytest.raises(ValueError, match="y is needed"):
        explain.margins(model, X)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        explain.margins(model, X, y[1:])
    with pytest.raises(TypeError, match="one of widemargin's models"):
        explain.margins(svm.SVC().fit(X, y), X, y)
    for unfitted in SVC(), SVCCV(), TableSVM(), make_pipeline(StandardScaler(), LinearSVC()):
        with pytest.raises(NotFittedError):
            explain.margins(unfitted, X, y)
