import io
import json
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import samples
from commands import refusal, run
from python_calamine import CalamineWorkbook
from sample_tables import messages, passengers
from sklearn.datasets import dump_svmlight_file

from widemargin import __version__, load, read_table
from widemargin.tables import delimited

QUICK = "-C", 10, "--gamma", 0.1
NEW = passengers(30, seed=1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    passengers().to_csv(data := folder / "train.csv", index=False)
    result = run("train", data, "--target", "survived", "-o", folder / "model.wm", *QUICK)
    return folder / "model.wm", data, result


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(*words):
    return pd.read_csv(io.StringIO(run("predict", *words).stdout), dtype=str, na_filter=False)


def test_the_demo():
    printed = run("demo").stdout
    assert "178 rows" in printed
    assert float(re.search(r"Accuracy +([\d.]+)%", printed)[1]) > 95


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "widemargin", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert "demo" in result.stdout
    assert "typer" in result.stderr
    assert not re.search("numba|numpy|sklearn", result.stderr)


def test_an_estimator_loads_no_command_line():
    code = "from widemargin import SVC; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "widemargin.estimators" in loaded
    assert not re.search(
        r" typer |clevercsv|python_calamine|widemargin\.(cli|tables|archive)", loaded
    )


def test_train_says_what_it_did(trained):
    *_, result = trained
    for pattern in (
        "classification of 'Survived'",
        r"PassengerId +left out: an id",
        r"Age +number, scaled; \d+ missing",
        r"Baseline \(always '(yes|no)'\)",
        r"AUC +0\.\d+ +0\.500",
        r"yes +\d+ +[\d.]+%",
    ):
        assert re.search(pattern, result.stdout), pattern
    assert "model.wm" in result.stderr


def test_a_messy_copy_gives_the_same_bytes(trained, tmp_path):
    text = passengers().to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="NA"
    )
    (tmp_path / "messy.csv").write_text("Passengers\n\n" + text, "utf-16")
    printed = run(
        "train", "messy.csv", "--target", "survived", "-o", "m.wm", "--json", *QUICK
    ).stdout
    assert (tmp_path / "m.wm").read_bytes() == trained[0].read_bytes()
    assert json.loads(printed)["accuracy"] == load("m.wm").scores_["accuracy"]


def test_free_text_with_stray_quotes(tmp_path):
    table = messages(300)
    table.loc[[5, 250], "message"] = '"' + table["message"]
    (tmp_path / "sms.tsv").write_text("\n".join(table["kind"] + "\t" + table["message"]))
    summary = json.loads(run("train", "sms.tsv", "-t", 1, "-C", 3, "--json").stdout)
    assert (summary["rows"], summary["kernel"]) == (300, "linear")
    assert summary["accuracy"] > 0.95 > summary["baseline"]["accuracy"]


def test_a_target_that_could_be_either_task():
    table = passengers()[["Age", "Fare"]].assign(quality=passengers()["Fare"] // 1000 + 4)
    table.to_csv("wine.csv", index=False, header=False)
    printed = run("train", "wine.csv", "--target", "3", *QUICK).stdout
    assert re.search("120 rows .no header.*classification .* --task regression", printed, re.DOTALL)
    summary = json.loads(
        run("train", "wine.csv", "-t", "3", "--task", "regression", "--json", *QUICK).stdout
    )
    assert summary["r2"] > 0.9
    assert summary["mae"] < summary["baseline"]["mae"] / 2


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("dropped", [[], ["Survived"]])
def test_predict_gives_each_row_its_id(trained, header, dropped):
    table = NEW.drop(columns=dropped).assign(PassengerId=[f"{n:03}" for n in range(30)])
    (table.iloc[:, ::-1].rename(columns=str.upper) if header else table).to_csv(
        "new.csv", index=False, header=header
    )
    found, model = predictions(trained[0], "new.csv", "--proba"), load(trained[0])
    assert found.iloc[:, 0].tolist() == table["PassengerId"].tolist()
    assert found["prediction"].tolist() == model.predict(NEW).tolist()
    assert found["probability_yes"].astype(float).tolist() == pytest.approx(
        model.predict_proba(NEW)[:, 1]
    )


def test_large_files_stream(trained, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 50_000)
    peaks = []
    for n_copies in 60, 360:
        pd.concat([NEW] * n_copies).to_csv("big.csv", index=False)
        tracemalloc.start()
        run("predict", trained[0], "big.csv", "-o", "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    model = load(trained[0])
    assert peaks[1] < 1.5 * peaks[0]
    assert pd.read_csv("out.csv")["prediction"].tolist() == model.predict(NEW).tolist() * 360
    scores, expected = (
        json.loads(run("evaluate", trained[0], "big.csv", "--json").stdout),
        model.evaluate(NEW),
    )
    assert (scores["accuracy"], scores["auc"]) == pytest.approx(
        (expected["accuracy"], expected["auc"])
    )


def test_gamma_may_be_a_word():
    passengers().to_csv("data.csv", index=False)
    result = run("train", "data.csv", "-t", "Survived", "-o", "m.wm", "-C", 10, "--gamma", "scale")
    assert "C = 10, gamma = scale" in result.stdout


def test_evaluate_on_one_class(trained):
    NEW[NEW["Survived"] == "yes"].to_excel("new.xlsx", index=False, engine="xlsxwriter")
    assert re.search(r"AUC +- +-", run("evaluate", trained[0], "new.xlsx").stdout)


def test_evaluate_refuses_labels_that_are_all_unknown(trained):
    NEW.assign(Survived=(NEW["Survived"] == "yes") * 1).to_csv("new.csv", index=False)
    assert "but the model's are 'no', 'yes'" in refusal("evaluate", trained[0], "new.csv")


def test_labels_stay_as_spelt_and_stay_text():
    labels = ["=1+1", "+1", "-2", "[red]@a"]
    x = np.arange(40) % 4 * 10 + np.arange(40) / 40
    pd.DataFrame({"x": x, "y": labels * 10}).to_csv("data.csv", index=False)
    assert (
        "[red]@a"
        in run(
            "train",
            "data.csv",
            "-t",
            "y",
            "-o",
            "m.wm",
            "-C",
            10,
            "--gamma",
            1,
            "--class-weight",
            "1=2",
        ).stdout
    )
    assert predictions("m.wm", "data.csv").to_numpy()[:4].tolist() == [
        [str(row), label] for row, label in enumerate(["'=1+1", *labels[1:]], 1)
    ]
    for name in "out.xlsx", "out.parquet":
        run("predict", "m.wm", "data.csv", "-o", name)
    sheet = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert [row[1] for row in sheet.to_python()[1:]] == labels * 10
    assert pd.read_parquet("out.parquet")["prediction"].tolist() == labels * 10


def test_a_missing_extra_names_its_install_command(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    message = refusal("predict", *trained[:2], "-o", "out.parquet")
    assert re.search(r"pip install pyarrow.*pip install \"\.\[parquet]\"", message)
    assert not list(tmp_path.iterdir())


def test_the_model_remembers_how_blanks_are_spelt():
    passengers().fillna({"Age": -999}).to_csv("data.csv", index=False)
    run("train", "data.csv", "-t", "Survived", "--missing", "-999", "-o", "m.wm", *QUICK)
    found = predictions("m.wm", "data.csv", "--proba")["probability_no"].astype(float)
    assert found.tolist() == pytest.approx(load("m.wm").predict_proba(passengers())[:, 0])


def test_libsvm_text_whose_test_file_has_other_features(tmp_path):
    (tmp_path / "train").write_text(
        "".join(f"{n % 2} 1:{n % 2 * 9 + n / 9} 5:{n % 3}\n" for n in range(20))
    )
    (tmp_path / "test").write_text("1 1:10 7:1\n1 1:11\n")
    run("train", "train", "-o", "m.wm", *QUICK)
    assert json.loads(run("evaluate", "m.wm", "test", "--json").stdout)["accuracy"] == 1


def test_wide_libsvm_text_streams_as_it_reads_whole():
    X, y = samples.words(80, 400)
    dump_svmlight_file(X.toarray(), y, "wide", zero_based=False)
    run("train", "wide", "-o", "m.wm", "-C", 10)
    model, table = load("m.wm"), read_table("wide")
    assert (model.kernel_, model.columns_[0].kind) == ("linear", "sparse")
    found = predictions("m.wm", "wide", "--proba")["probability_1"].astype(float)
    assert found.tolist() == pytest.approx(model.predict_proba(table)[:, 1])
    assert json.loads(run("evaluate", "m.wm", "wide", "--json").stdout)["accuracy"] == model.score(
        table
    )


def test_bad_input_to_train(trained, tmp_path):
    _, data, _ = trained
    (tmp_path / "days.csv").write_text("day,y\n01/02/2024,a\n")
    for words, cause in [
        ((data, "-t", "survivd"), r"train.csv: .*Did you mean 'Survived'\?"),
        ((data,), "--target.*'PassengerId'"),
        (("absent.csv", "-t", "y"), "absent.csv: No such file"),
        (("days.csv", "-t", "y"), "days.csv, line 2: .* --day-first or --month-first"),
        ((data, "-t", "Sex", "-C", "-1"), "-C must be a positive number"),
        ((data, "-t", "Sex", "--class-weight", "heavy"), "--class-weight is balanced"),
        ((data, "-t", "Sex", "--task", "regresion"), "--task.*'regression'"),
        ((data, "-t", "Sex", "--drop", "Agee"), "Did you mean 'Age'"),
        ((data, "-t", "Sex", "--gamma", "wide"), "--gamma must be a positive number"),
        ((data, "--taget", "Sex"), "No such option: --taget.*--target"),
    ]:
        assert re.search(cause, refusal("train", *words, "-o", "m.wm"))
    assert "replace an input" in refusal("train", data, "-t", "Sex", "-o", data)
    assert "not a table" in refusal("train", data, "-t", "Sex", "-o", "days.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["days.csv"]


def test_the_usual_ways_to_ask():
    assert run("--version").stdout == f"widemargin {__version__}\n"
    assert run().stdout == run("-h").stdout == run("--help").stdout
    assert "grid" in run("libsvm").stdout
    assert "Did you mean 'train'?" in refusal("trian")
    assert "No such option" in refusal("--target")


def test_bad_input_to_predict_leaves_the_output(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1000)
    model, data, _ = trained
    (tmp_path / "out.csv").write_text("earlier")
    passengers(300).astype({"Fare": object}).assign(Fare=[1] * 299 + ["free"]).to_csv(
        "late.csv", index=False
    )
    NEW.drop(columns=["Age", "Survived"]).to_csv("few.csv", index=False)
    NEW.drop(columns=["Survived"]).to_csv("unlabelled.csv", index=False)
    assert "line 301: 'free' in column 'Fare'" in refusal(
        "predict", model, "late.csv", "-o", "out.csv"
    )
    message = refusal("predict", model, "few.csv", "-o", "out.csv")
    assert re.search("few.csv: the model needs 'Age'.* columns are .*'Fare'", message)
    assert "not a widemargin model" in refusal("predict", data, model, "-o", "out.csv")
    assert "no column 'Survived'" in refusal("evaluate", model, "unlabelled.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 4
