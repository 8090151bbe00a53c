"""What is drawn is where the model says that it is."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import samples
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from widemargin import (
    SVC,
    SVR,
    LinearClassifier,
    LinearSVC,
    LinearSVR,
    OneClassSVM,
    TableSVM,
    datasets,
    plot,
)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn(ax, gid):
    """Return the points of the lines or dots that have this name."""
    parts = [each for each in ax.collections if each.get_gid() == gid]
    assert parts, f"no {gid} were drawn"
    if hasattr(parts[0], "get_segments"):
        return np.concatenate([line for each in parts for line in each.get_segments()])
    return np.concatenate([each.get_offsets().data for each in parts])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    "model", [SVC(C=3), LinearSVC(), make_pipeline(PolynomialFeatures(3), StandardScaler(), SVC())]
)
def test_lines_are_at_their_scores(model, ax):
    X, y = datasets.moons(60)
    assert plot.boundary(model.fit(X, y), X, y, ax=ax) is ax
    assert abs(model.decision_function(drawn(ax, "boundary"))).max() < 0.01
    assert abs(model.decision_function(drawn(ax, "margin"))) == pytest.approx(1, abs=0.01)
    assert abs(model.decision_function(drawn(ax, "slack")[1::2])) == pytest.approx(1, abs=0.01)


def test_rings_and_slack(ax):
    X, y = datasets.overlapping_plane()
    model = SVC(kernel="linear").fit(X, y)
    plot.boundary(model, X, y, ax=ax)
    assert np.array_equal(drawn(ax, "support vectors"), X[np.sort(model.support_)])
    slack = 1 - y * model.decision_function(X)
    lengths = np.linalg.norm(drawn(ax, "slack")[::2] - drawn(ax, "slack")[1::2], axis=1)
    assert lengths == pytest.approx(slack[slack > 1e-3] / np.linalg.norm(model.coef_))


def test_one_dimension_with_lines_chosen_by_hand(ax):
    X, y = datasets.separable_line()
    by_hand = {"steep": ([2], -14), "model": LinearClassifier.from_coefficients([1], -9)}
    plot.boundary(SVC(kernel="linear").fit(X, y), X, y, lines=by_hand, ax=ax)
    for gid, places in {
        "boundary": [8],
        "margin": [6, 10],
        "line": [7, 9],
        "line margin": [6.5, 7.5, 8, 10],
    }.items():
        assert np.unique(drawn(ax, gid)[:, 0].round(6)).tolist() == places
    assert legend(ax)[-2:] == ["steep: margin 1", "model: margin 2"]


@pytest.mark.parametrize("model", [SVC(), SVC(multi_class="ovr"), LinearSVC()])
def test_regions_are_the_predictions(model, ax):
    X, y = datasets.three_classes()
    [image] = plot.boundary(model.fit(X, y), X, y, ax=ax).images
    pixels, (left, right, bottom, top) = image.get_array(), image.get_extent()
    grid = np.meshgrid(np.linspace(left, right, len(pixels)), np.linspace(bottom, top, len(pixels)))
    predicted = model.predict(np.column_stack([each.ravel() for each in grid]))
    assert len(set(zip(pixels.sum(axis=2).ravel().tolist(), predicted, strict=True))) == 3


def test_the_tube_and_one_class(ax):
    X, y = datasets.wave()
    model = SVR(epsilon=0.25).fit(X, y)
    edges = drawn(plot.boundary(model, X, y, ax=ax), "tube")
    assert abs(edges[:, 1] - model.predict(edges[:, :1])) == pytest.approx(0.25)
    for X in datasets.moons()[0], datasets.wave()[0]:
        model = OneClassSVM(nu=0.2).fit(X)
        edge = drawn(plot.boundary(model, X, ax=Figure().add_subplot()), "boundary")
        assert abs(model.decision_function(edge[:, : X.shape[1]])).max() < 0.01


def test_a_slice_holds_the_other_columns(ax):
    X, y = datasets.moons(61)
    table = pd.DataFrame(X, columns=["u", "v"]).assign(w=X[:, 0] ** 2, shop=list("aab" * 21)[:61])
    model = TableSVM(C=1, gamma=0.5).fit(table, y)
    plot.boundary(model, table, y, features=["V", "u"], at={"shop": "b"}, ax=ax)
    edge = pd.DataFrame(drawn(ax, "boundary"), columns=["v", "u"])
    assert abs(model.decision_function(edge.assign(w=table["w"].median(), shop="b"))).max() < 0.01
    assert ax.get_title() == "A slice at shop = b, typical values of 1 other feature"
    with pytest.raises(ValueError, match="'shop' does not hold numbers"):
        plot.boundary(model, table, y, features=["u", "shop"])


def test_a_linear_models_projection_is_exact(ax):
    X, y = samples.words(80, 500)
    model = LinearSVC(C=30).fit(X, y)
    plot.boundary(model, X, y, ax=ax)
    assert np.sort(drawn(ax, "rows")[:, 0]) == pytest.approx(np.sort(model.decision_function(X)))
    assert abs(drawn(ax, "margin")[:, 0]) == pytest.approx(1)
    assert ax.get_title() == "An exact projection of 500 features"


def test_a_class_without_weight_leaves_a_second_direction(ax):
    X, y = samples.classes(60, n_classes=3)
    plot.boundary(SVC(class_weight={0: 0}).fit(X, y), X, y, ax=ax)
    assert np.ptp(drawn(ax, "rows"), axis=0).min() > 0.1


def test_a_kernels_projection_marks_the_true_errors(ax):
    X, y = samples.classes(150, n_classes=3)
    model = SVC().fit(X, y)
    plot.boundary(model, X, y, ax=ax)
    assert len(drawn(ax, "misclassified")) == (model.predict(X) != y).sum()
    assert "approximate" in ax.get_title()


@pytest.mark.parametrize(
    ("model", "X", "x_name"),
    [
        (make_pipeline(PCA(2), SVC()), samples.classes(20)[0], "pca0"),
        (make_pipeline(TfidfVectorizer(), SVC()), ["aa bb", "cc dd", "aa cc", "ee"] * 5, "linear"),
        (LinearSVR(), samples.classes(20)[0].tolist(), "prediction"),
        (SVR(), samples.classes(20)[0][:, :2], "x0"),
        (SVC(), np.ones((20, 4)), "linear"),
    ],
)
def test_other_input(model, X, x_name, ax):
    y = np.arange(20) % 2
    plot.boundary(model.fit(X, y), X, y, ax=ax)
    assert ax.get_xlabel().startswith(x_name)
    assert len(drawn(ax, "rows")) == 20


def test_names_stay_text(ax):
    X, y = datasets.moons(30)
    X, y = pd.DataFrame(X, columns=[r"$\nosuch{$", "a\0b"]), np.where(y > 0, "_hidden", "$5^$")
    plot.boundary(SVC().fit(X, y), X, y, ax=ax).figure.savefig(io.BytesIO(), format="svg")
    assert legend(ax)[:2] == ["$5^$", "_hidden"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\nosuch{$", "a b")


def test_kernels_side_by_side():
    X, y = datasets.rings(40)
    axes = plot.kernels(X, y, ["poly", "rbf"], ax=Figure().subplots(1, 2))
    for ax, kernel in zip(axes, ["poly", "rbf"], strict=True):
        model = SVC(kernel=kernel, coef0=1).fit(X, y)
        assert abs(model.decision_function(drawn(ax, "boundary"))).max() < 0.01
    with pytest.raises(ValueError, match="3 panel"):
        plot.kernels(X, y, ax=axes)
    with pytest.raises(ValueError, match="precomputed"):
        plot.boundary(SVC(kernel="precomputed").fit(X @ X.T, y), X @ X.T, y)


def test_only_pictures_load_matplotlib():
    code = (
        "import sys, widemargin.cli.app; from widemargin import SVC, explain; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "widemargin.explain" in loaded
    assert not loaded & {"matplotlib", "jinja2", "xlsxwriter"}
