"""explain, plot and the report on models that keep landmarks, and not support vectors."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, LandmarkSVC, LandmarkSVR, TableSVM, compress, datasets, explain, plot
from widemargin.report import write_report

X, y = datasets.moons(80)


def test_losses_give_the_objective_and_parts_the_score():
    for model, data in (LandmarkSVC(8), (X, y)), (LandmarkSVR(8), datasets.wave()):
        table = explain.margins(model.set_params(gamma=1).fit(*data), *data)
        objective = table["loss"].sum() + 2 / model.margin_[0] ** 2
        assert objective == pytest.approx(model.solutions_[0].primal_objective, rel=1e-3)
        assert table["alpha"].isna().all()
        parts = explain.prediction(model, data[0][0])
        assert parts["contribution"].sum() == pytest.approx(table["score"][0])
        landmarks = model.landmarks_[parts.index[:-1].to_numpy(int)]
        expected = rbf_kernel(landmarks, data[0][:1], gamma=1)[:, 0]
        assert parts["similarity"][:-1].tolist() == pytest.approx(expected)


def test_landmarks_are_drawn_in_the_rows_own_units():
    model = make_pipeline(StandardScaler(), LandmarkSVC(6, selection="random")).fit(50 * X, y)
    ax = plot.boundary(model, 50 * X, y, ax=Figure().add_subplot())
    [stars] = [line.get_xydata() for line in ax.lines if line.get_gid() == "landmarks"]
    assert len(stars) == 6
    assert all(np.isclose(50 * X, star).all(axis=1).any() for star in stars)


def test_reports(tmp_path):
    path, table = tmp_path / "report.html", pd.DataFrame(X, columns=["u", "v"]).assign(kind=y)
    write_report(TableSVM("kind", C=1, gamma=1, landmarks=8).fit(table), table, path=path)
    for words in "8 landmarks", "on these landmarks", "was trained on":
        assert words in path.read_text("utf-8")
    write_report(compress(SVC().fit(X, y), X, n_vectors=5), X, y, path=path)
    assert "compressed from another" in path.read_text("utf-8")
