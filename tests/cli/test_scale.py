import json

import numpy as np
import pandas as pd
import pytest
from commands import refusal, run

from widemargin import LandmarkSVR, load
from widemargin.tables import large

FIXED = "-t", "y", "-C", 1, "--gamma", 1


@pytest.fixture
def folder(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 2)), columns=["a", "b"])
    table["y"] = np.sin(2 * table.a) + table.b
    table[:700].to_csv(tmp_path / "1.csv", index=False)
    table[700:].to_csv(tmp_path / "2.csv", index=False, sep=";")
    return tmp_path


def test_landmarks_on_a_pattern_of_files(folder):
    result = run("train", folder / "*.csv", *FIXED, "--landmarks", 30, "-o", folder / "m.wm")
    assert "1,200 rows (2 files" in result.stdout
    assert "; 30 landmarks" in result.stdout
    model = load(folder / "m.wm")
    assert isinstance(model.estimator_, LandmarkSVR)
    assert model.scores_["r2"] > 0.9


def test_it_turns_to_landmarks_when_exact_is_too_slow(folder, monkeypatch):
    monkeypatch.setattr(large, "_LEAST_ROWS", 100)
    monkeypatch.setattr(large, "_PILOT_ROWS", 200)
    words = "train", folder / "1.csv", *FIXED
    assert json.loads(run(*words, "--json").stdout)["landmarks"] is None
    monkeypatch.setattr(large, "_MOST_EXACT_WORK", 1e5)
    monkeypatch.setattr("widemargin.tables.search.USUAL_LANDMARKS", 30)
    assert "landmarks because an exact fit would be too slow on 700 rows" in run(*words).stdout
    assert "support vectors" in run(*words, "--landmarks", 0).stdout


def test_refusals(folder):
    assert "no file matches" in refusal("train", folder / "*.tsv", *FIXED)
    (folder / "3.csv").write_text("a,c,y\n1,2,3\n4,5,6\n")
    assert "3.csv: its columns differ" in refusal("train", folder / "*.csv", *FIXED)
