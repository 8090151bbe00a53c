"""The page says what the model does, stays small, and shows the user's text as text."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import samples
from commands import refusal, run
from sample_tables import QUICK, passengers
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from widemargin import SVC, SVCCV, SVR, LinearSVC, OneClassSVM, TableSVM, datasets, load, save
from widemargin.explain.problems import KernelProblems
from widemargin.report import page, write_report


class Page(HTMLParser):
    """Each section's text, and the rows of its table."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self._tag, self._section = set(), {}, None, ""
        self.words, self.rows = {"": ""}, {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self._tag = tag
        self.tags |= {tag, *(name for name, _ in attributes)}
        if tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        if tag == "img":
            svg = dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,")
            self.pictures[self._section] = ElementTree.fromstring(base64.b64decode(svg))

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        if self._tag == "h2":
            self._section, self.words[data] = data, ""
        elif self._tag in ("td", "th"):
            self.rows[self._section][-1].append(data)
        else:
            self.words[self._section] += f"{data} "


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def _undrawn(monkeypatch):
    monkeypatch.setattr(page, "draw_figures", lambda *_: {})


def test_a_tuned_classifier(path):
    model = SVCCV([0.1, 10], [0.1, 1], cv=2).fit(*datasets.imbalanced(100))
    X, y = datasets.imbalanced(200, random_state=1)
    write_report(model, X, y, path=path)
    found, predicted, scores = Page(path), model.predict(X), model.decision_function(X)
    assert list(found.pictures) == ["Boundary", "Margins", "Search"]
    assert found.rows["Scores"][1:] == [
        ["Accuracy", f"{metrics.accuracy_score(y, predicted):.1%}", "90.0%"],
        ["Mean recall", f"{metrics.balanced_accuracy_score(y, predicted):.1%}", "50.0%"],
        ["AUC", f"{metrics.roc_auc_score(y, scores):.3f}", "0.500"],
    ]
    counts = [list(map(int, row[1:3])) for row in found.rows["Confusion matrix"][2:]]
    assert counts == metrics.confusion_matrix(y, predicted).tolist()
    hardest = [int(row[0]) for row in found.rows["Hardest rows"][1:]]
    assert hardest == np.argsort(y * scores)[:10].tolist()
    [solution] = model.best_estimator_.solutions_
    [*_, dual, primal, _] = found.rows["Optimality certificate"][1]
    bounds = solution.dual_objective, solution.primal_objective
    assert (float(dual), float(primal)) == pytest.approx(bounds)
    assert "was trained on" not in found.words[""]


def test_a_regression(path):
    X, y = datasets.wave()
    model = SVR().fit(X, y)
    write_report(model, X, y, path=path)
    found = Page(path)
    assert list(found.pictures) == ["Residuals", "Fit", "Margins"]
    assert found.rows["Scores"][1] == ["R²", f"{model.score(X, y):.3f}", "0.000"]
    assert int(found.rows["Hardest rows"][1][0]) == abs(y - model.predict(X)).argmax()
    assert "was trained on" in found.words[""]


@pytest.mark.usefixtures("_undrawn")
def test_other_models(path):
    X, y = samples.classes(120)
    write_report(OneClassSVM().fit(X), X, path=path)
    assert "Scores" not in Page(path).words

    texts, kinds = ["win cash", "cash now", "lunch now", "at noon"] * 5, list("sshh") * 5
    write_report(
        make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts, kinds), texts, kinds, path=path
    )
    assert re.search(r"towards “s”\.\s+cash\s+\+", Page(path).words["Feature importance"])
    assert Page(path).rows["Hardest rows"][1][-1] in texts

    write_report(SVC(kernel="precomputed").fit(X @ X.T, y), X @ X.T, y, path=path)
    assert "Feature importance" not in Page(path).words

    many = np.arange(120) % 15
    with pytest.warns(match="max_iter"):
        model = SVC(max_iter=2).fit(X, many)
    write_report(model, X, many, path=path)
    true, said, n, _ = Page(path).rows["Confusion between classes"][1]
    mistakes = metrics.confusion_matrix(many, model.predict(X)) * (1 - np.eye(15))
    assert int(n) == mistakes[int(true), int(said)] == mistakes.max()
    assert "stopped early" in Page(path).words["Optimality certificate"]


def test_a_long_table_is_scored_a_few_times_and_makes_a_small_page(path, monkeypatch):
    X, y = samples.classes(100_200)
    model, n_scored = SVC().fit(X[:200], y[:200]), []
    scores, predict = KernelProblems.scores, SVC.predict
    monkeypatch.setattr(
        KernelProblems, "scores", lambda s, X: n_scored.append(len(X)) or scores(s, X)
    )
    monkeypatch.setattr(SVC, "predict", lambda s, X: n_scored.append(len(X)) or predict(s, X))
    write_report(model, X[200:], y[200:], path=path)
    assert 100_000 < sum(n_scored) < 300_000
    assert path.stat().st_size < 1_000_000


def test_names_and_labels_stay_text(path):
    X, y = datasets.moons(40)
    names, labels = ["<script>x()</script>", "$a^$ 猫"], ["</td><b onclick=x()>", "{{ 7 * 7 }}"]
    table = pd.DataFrame(X, columns=names).assign(**{"</title><i>": np.array(labels)[(y > 0) * 1]})
    write_report(TableSVM("</title><i>", **QUICK).fit(table), table, path=path)
    found = Page(path)
    assert not found.tags & {"script", "b", "i", "onclick", "href", "link"}
    assert "Predicting </title><i>" in found.words[""]
    assert set(found.rows["Hardest rows"][0][-2:]) == set(names)
    assert found.rows["Confusion matrix"][1][1:3] == labels
    assert {*names, *labels} <= set(found.pictures["Boundary"].itertext())


@pytest.mark.usefixtures("_undrawn")
def test_the_command(path, tmp_path):
    save(TableSVM("Survived", **QUICK).fit(passengers()), model := tmp_path / "model.wm")
    new, data = passengers(40, seed=1), tmp_path / "new.csv"
    new.loc[0, "Survived"] = None
    new.iloc[:, ::-1].rename(columns=str.upper).to_csv(data, index=False, sep=";", decimal=",")
    run("report", model, data, "-o", path)
    found, loaded = Page(path), load(model)
    assert "39 rows of new.csv" in found.words[""]
    assert found.rows["Scores"][1][1] == f"{loaded.score(new):.1%}"
    headings, *rows = found.rows["Hardest rows"]
    assert headings[4:6] == ["PassengerId", "Sex"]
    assert [row[5] for row in rows] == [new["Sex"][int(row[0]) - 1] for row in rows]

    # On its training rows, the scores that lead are those that were held out.
    passengers().to_csv(data, index=False)
    run("report", model, data, "-o", path)
    scores = Page(path).rows["Scores"]
    assert (scores[0][0], scores[1][1]) == ("Held out", f"{loaded.scores_['accuracy']:.1%}")

    before = path.read_bytes()
    new.assign(Survived="other").to_csv(data, index=False)
    assert "Spell them alike" in refusal("report", model, data, "-o", path)
    new.drop(columns="Survived").to_csv(data, index=False)
    assert "no column 'Survived'" in refusal("report", model, data, "-o", path)
    assert "replace an input" in refusal("report", model, data, "-o", model)
    assert "Name it report.html" in refusal("report", model, data, "-o", tmp_path / "old.csv")
    assert path.read_bytes() == before


def test_the_demo_writes_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("demo")
    assert list(Page(tmp_path / "widemargin-demo.html").pictures) == [
        "Boundary",
        "Margins",
        "Search",
    ]
