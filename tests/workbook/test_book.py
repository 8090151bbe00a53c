"""The workbook's formulas, as LibreOffice recalculates them, against the library's own descent."""

import re
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import refusal, run
from sample_tables import messages, passengers
from sklearn import svm

from widemargin import LinearClassifier, datasets
from widemargin.workbook import write_workbook

STEPS = 30
FIRST_ROW = 9  # of the data
NAMES = ["=1+1", "<r>&</r>", "Data!A1"]
LABELS = np.array(["=SUM(A1)", "https://example.com"])


def sample():
    X, y = datasets.overlapping_plane(30)
    X = np.column_stack([X * [100, 1] + [500, 0], np.random.default_rng(0).normal(size=30)])
    X[4, 1] = np.nan
    return X, y


def standardised(X):
    return np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))


def cells(path, *, values=True):
    book = openpyxl.load_workbook(path, data_only=values, read_only=True)
    found = {sheet.title: pd.DataFrame(sheet.values) for sheet in book}
    book.close()
    return found


def overview(book):
    return book["Overview"].dropna(subset=0).set_index(0)


def assert_descends_as_the_library(book, X, y, **settings):
    n_weights = X.shape[1] + 1
    for sheet, loss in ("SVM steps", "hinge"), ("Logistic steps", "log_loss"):
        model = LinearClassifier(loss, solver="subgradient", max_iter=STEPS, **settings)
        history, steps = model.fit(X, y).history_, book[sheet].iloc[6:]
        weights = steps.iloc[:, 7 : 7 + n_weights].to_numpy(float)
        assert weights[:, :-1] == pytest.approx(history.coef, abs=1e-9)
        assert weights[:, -1] == pytest.approx(history.intercept, abs=1e-9)
        assert steps[4].tolist() == pytest.approx(history.objective, abs=1e-9)
        assert steps[5][1:].tolist() == pytest.approx(history.margin[1:], abs=1e-9)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Workbooks of three, two and one features."""
    folder, (X, y) = tmp_path_factory.mktemp("workbooks"), sample()
    options = {"C": 2, "learning_rate": 0.01, "steps": STEPS}
    table = pd.DataFrame(X, columns=NAMES)
    write_workbook(table, LABELS[(y > 0) * 1], path=folder / "three.xlsx", **options)
    write_workbook(X[:, :2], y, path=folder / "two.xlsx", **options)
    line = datasets.separable_line()
    write_workbook(*line, path=folder / "one.xlsx", standardise=False, steps=STEPS)
    return folder


@pytest.fixture(scope="module")
def recalculated(folder):
    """Saving with openpyxl drops every stored result, so LibreOffice has to compute them."""
    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    edits = {
        "three": ("three", {}),
        "two": ("two", {}),
        "one": ("one", {}),
        "settings": ("three", {"B6": 0.7, "B7": 0.03, "B8": 0.1, "B10": 5, "E23": 2, "E26": -1}),
        "data": ("three", {f"B{FIRST_ROW}": LABELS[1], f"C{FIRST_ROW + 1}": 250, "D12": None}),
        "far": ("one", {f"C{FIRST_ROW}": -3}),
    }
    (drafts := folder / "drafts").mkdir()
    for name, (source, changes) in edits.items():
        book = openpyxl.load_workbook(folder / f"{source}.xlsx")
        for cell, value in changes.items():
            sheet = book["Overview" if name == "settings" else "Data"]
            sheet[cell] = value
            if isinstance(value, str):
                sheet[cell].data_type = "s"
        book.save(drafts / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([*command, *drafts.iterdir()], check=True, capture_output=True, timeout=300)
    return {name: cells(folder / "done" / f"{name}.xlsx") for name in edits}


def test_the_formulas_give_the_history_and_the_stored_results(folder, recalculated):
    X, y = sample()
    usual = {"C": 2, "learning_rate": 0.01, "decay": 0.02}
    assert_descends_as_the_library(recalculated["three"], standardised(X), y, **usual)
    assert_descends_as_the_library(recalculated["two"], standardised(X[:, :2]), y, **usual)
    for name in "three", "two", "one":
        for title, stored in cells(folder / f"{name}.xlsx").items():
            found = recalculated[name][title].stack().dropna().to_dict()
            assert found == pytest.approx(stored.stack().dropna().to_dict(), abs=1e-9)

    book = recalculated["settings"]
    start = {"initial_coef": [2, 0, 0], "initial_intercept": -1}
    changed = {"C": 0.7, "learning_rate": 0.03, "decay": 0.1, **start}
    assert_descends_as_the_library(book, standardised(X), y, **changed)
    model = LinearClassifier(solver="subgradient", max_iter=5, **changed).fit(standardised(X), y)
    assert overview(book)[1][NAMES].tolist() == pytest.approx(model.coef_[0], abs=1e-9)

    assert y[0] == -1
    y[0], X[1, 0], X[3, 1] = 1, 250, np.nan
    assert_descends_as_the_library(recalculated["data"], standardised(X), y, **usual)

    # The exact solution outlives only a change to a row that is no support vector.
    verdicts = {name: overview(book).index[-2][:2] for name, book in recalculated.items()}
    assert verdicts == dict.fromkeys(recalculated, "Ye") | {"settings": "No", "data": "No"}


def test_the_exact_solution(folder):
    X, y = sample()
    book = cells(folder / "three.xlsx")
    peer = svm.SVC(kernel="linear", C=2, tol=1e-8).fit(standardised(X), y)
    assert overview(book)[3][NAMES].tolist() == pytest.approx(peer.coef_[0], abs=1e-5)
    alphas = book["Data"].iloc[FIRST_ROW - 1 :, -5].to_numpy(float)
    assert alphas[peer.support_] == pytest.approx(abs(peer.dual_coef_[0]), abs=1e-4)
    line = overview(cells(folder / "one.xlsx"))
    assert line[3][["Column 1", "Intercept", "Margin width"]].tolist() == pytest.approx(
        [0.5, -4, 4]
    )


def test_the_charts_boundary_is_where_the_score_is_zero(folder):
    book = cells(folder / "two.xlsx")
    weights, points = overview(book)[1][["Column 1", "Column 2", "Intercept"]], book["Chart points"]
    for title, level in ("SVM boundary", 0), ("Margin at -1", -1), ("Margin at 1", 1):
        at = points.iloc[3].tolist().index(title)
        ends = points.iloc[5:7, at : at + 2].assign(one=1).to_numpy(float)
        assert ends @ weights.to_numpy(float) == pytest.approx([level, level])
        assert np.linalg.norm(ends[0] - ends[1]) > 1


def test_names_and_labels_stay_text(folder):
    book = openpyxl.load_workbook(folder / "three.xlsx")
    found = [
        cell for sheet in book for row in sheet for cell in row if cell.value in {*NAMES, *LABELS}
    ]
    assert {cell.value for cell in found} == {*NAMES, *LABELS}
    assert {(cell.data_type, cell.hyperlink) for cell in found} == {("s", None)}
    with zipfile.ZipFile(folder / "three.xlsx") as archive:
        charts = [archive.read(n).decode() for n in archive.namelist() if "charts/chart" in n]
    assert len(charts) == 4
    for formula in re.findall("<c:f>(.*?)</c:f>", "".join(charts)):
        assert re.fullmatch(r"[\w' ]+!(:?\$[A-Z]+\$\d+)+", formula)


def test_a_table_as_people_keep_it(tmp_path):
    table = passengers(60).assign(Note=messages(60)["message"])
    table.loc[1, "Survived"] = None
    table.to_csv(data := tmp_path / "data.csv", index=False, sep=";", decimal=",")
    output = tmp_path / "svm.xlsx"
    said = run("workbook", data, "-t", "survived", "-o", output, "--drop", "port", "--steps", 60)
    assert "PassengerId (an id)" in said.stderr
    assert "Note (free text)" in said.stderr
    book = cells(output)
    rows = book["Data"].iloc[FIRST_ROW - 2 :, :6].to_numpy().tolist()
    assert rows[0] == ["Row", "Survived", "Sex = male", "Age", "Fare", "Booked"]
    third = table.iloc[2]
    assert rows[2] == [3, third.Survived, third.Sex == "male", *third[["Age", "Fare", "Booked"]]]
    descent, _, exact = overview(book).loc["Objective"][:3]
    assert exact < descent < 1.05 * exact  # so the rate was well chosen


def test_limits_come_with_advice_that_works(tmp_path):
    X, y = datasets.three_classes(2001)
    table = pd.DataFrame(X, columns=["u", "v"]).assign(kind=y)
    table.to_csv(data := tmp_path / "long.csv", index=False)
    command = ["workbook", data, "-o", output := tmp_path / "svm.xlsx", "--steps", 2, "-t"]
    assert re.search("at most 2,000 rows.* --sample 500", refusal(*command, "kind"))
    command = [*command[:-1], "--sample", 40, "-t"]
    assert re.search("has 3: 'a', 'b', 'c'.* --positive a", refusal(*command, "kind"))
    assert "no class 'z'" in refusal(*command, "kind", "--positive", "z")
    assert "is a quantity" in refusal(*command, "u")
    command += ["kind", "--positive", "b"]
    assert "must be a positive number" in refusal(*command, "-C", 0)
    assert "1 to 1,000 steps" in refusal(*command, "--steps", 5000)
    assert "diverges" in refusal(*command, "--learning-rate", 1e200)
    assert "ends in .xlsx" in refusal(*command, "-o", tmp_path / "svm.csv")
    assert "replace an input" in refusal(*command, "-o", data)
    with pytest.raises(
        ValueError, match=r"at most 20 features, and the columns make 21.*keep='1,2'"
    ):
        write_workbook(np.random.default_rng(0).normal(size=(9, 21)), y[:9] == "a", path=output)
    assert list(tmp_path.iterdir()) == [data]
    run(*command, "--keep", "V")
    rows = cells(output)["Data"].iloc[FIRST_ROW - 1 :]
    assert rows[2].tolist() == pytest.approx(X[rows[0].to_numpy(int) - 1, 1])
    assert rows[1].tolist() == np.where(y[rows[0].to_numpy(int) - 1] == "b", "b", "not b").tolist()
