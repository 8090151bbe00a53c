"""Losses, the histogram, the search map and the animation."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVCCV, SVR, SVRCV, LinearClassifier, LinearSVC, datasets, plot


def named(artists, gid):
    return [each for each in artists if each.get_gid() == gid]


def test_losses():
    lines = plot.losses().lines
    at_minus_one = {"hinge": 2, "squared_hinge": 4, "log_loss": np.log(1 + np.e), "zero_one": 1}
    for name, cost in at_minus_one.items():
        assert np.interp(-1, *named(lines, name)[0].get_data()) == pytest.approx(cost)
    curves = named(plot.losses("hinge", against="score").lines, "hinge")
    assert [np.interp(2, *each.get_data()) for each in curves] == pytest.approx([0, 3])
    with pytest.raises(ValueError, match="no loss 'hing'"):
        plot.losses("hing")


def test_the_histogram_holds_every_row():
    X, y = datasets.overlapping_plane(400)
    model = LinearSVC().fit(X, y)
    X[0] *= 1e6
    bars = plot.margins(model, X, y).patches
    assert sum(bar.get_height() for bar in bars) == 400
    wrong = [bar for bar in named(bars, "misclassified") if bar.get_height()]
    assert sum(bar.get_height() for bar in wrong) == (model.predict(X) != y).sum()
    assert max(bar.get_x() for bar in wrong) < 0
    outlines = plot.margins([model, SVC().fit(X, y)], X, y).patches
    assert [each.get_data().values.sum() for each in outlines] == [400, 400]
    X, y = datasets.wave()
    tube = named(plot.margins(SVR(epsilon=0.3).fit(X, y), X, y).lines, "margin")
    assert [line.get_xdata()[0] for line in tube] == [-0.3, 0.3]


def test_the_map_has_grid_searchs_scores():
    X, y = datasets.moons(60)
    Cs, gammas = [0.01, 1, 100], [0.01, 1]
    grid = {"svc__C": Cs, "svc__gamma": gammas}
    theirs = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=KFold(2)).fit(X, y)
    ours = SVCCV(Cs, gammas, cv=KFold(2), preprocessor=StandardScaler()).fit(X, y)
    expected = theirs.cv_results_["mean_test_score"].reshape(3, 2)
    for search in theirs, ours:
        ax = plot.search(search)
        assert pytest.approx(expected) == named(ax.collections, "scores")[0].get_array().data.T
        [[column, row]] = named(ax.lines, "best")[0].get_xydata()
        assert [Cs[int(column)], gammas[int(row)]] == list(search.best_params_.values())
    with pytest.raises(ValueError, match="was not tuned"):
        plot.search(SVC().fit(X, y))


def test_a_search_shows_its_estimates_and_the_best_of_other_parameters():
    search = SVRCV(kernel="linear", cv=2).fit(*datasets.wave())
    [curve] = named(plot.search(search, parameters="C").lines, "scores")
    results = search.cv_results_
    is_tried = ~np.isnan(results["estimated_test_score"])
    Cs, scores = results["param_C"].data[is_tried], results["estimated_test_score"][is_tried]
    assert curve.get_ydata().tolist() == [scores[Cs == C].max() for C in np.unique(Cs)]


def test_a_descent_is_its_history_and_saves_as_a_gif(tmp_path):
    X, y = datasets.separable_plane(12)
    model = LinearClassifier(solver="subgradient", max_iter=50).fit(X, y)
    animation = plot.descent(model, X, y, max_frames=3)
    stage, trace = animation.figure.axes
    assert (
        named(trace.lines, "objective")[0].get_ydata().tolist() == model.history_.objective.tolist()
    )
    assert stage.get_title() == f"Step 50, margin {model.margin_[0]:.3g}"
    animation.save(tmp_path / "descent.gif", dpi=30)
    with Image.open(tmp_path / "descent.gif") as gif:
        assert gif.n_frames == 3
    small = plot.descent(model, X, y, max_frames=1, ax=Figure((2, 2), 30).add_subplot())
    assert "data:image/png" in small._repr_html_()


def test_each_smo_step_moves_two_alphas_until_they_are_the_models():
    X, y = datasets.moons(14)
    model = SVC(C=5, gamma=1).fit(X, y)
    lines = [each for each in plot.descent(model, X, y).figure.axes[1].lines if each.get_gid()]
    alphas = np.zeros((model.n_iter_[0] + 1, 14))
    for line in lines:
        alphas[line.get_xdata(), int(line.get_gid().split()[1])] = line.get_ydata()
    assert (abs(np.diff(alphas, axis=0)) > 1e-12).sum(axis=1)[:20].tolist() == [2] * 20
    duals = alphas.sum(axis=1) - (alphas * y @ rbf_kernel(X, gamma=1) * alphas * y).sum(axis=1) / 2
    # The last steps polish digits that the objective cannot show.
    assert np.diff(duals)[duals[:-1] < duals[-1] - 1e-12].min() > 0
    assert alphas[-1, model.support_].tolist() == abs(model.dual_coef_[0]).tolist()
    with pytest.raises(ValueError, match="at most 1,000 rows"):
        plot.descent(model, *datasets.moons(1001))
