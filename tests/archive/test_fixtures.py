"""Files that earlier code saved must open, and answer as they did. See make_fixtures.py."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone

import widemargin
from widemargin import load, save

FILES = sorted(Path(__file__).with_name("fixtures").glob("*.wm"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_old_file_gives_its_old_answers(path, tmp_path):
    stored, model = json.loads(path.with_suffix(".json").read_text()), load(path)
    X = pd.DataFrame(stored["X"]) if isinstance(stored["X"], dict) else np.array(stored["X"])
    save(model, tmp_path / "again.wm")
    for each in model, load(tmp_path / "again.wm"):
        for method, answers in stored["answers"].items():
            if isinstance(answers[0], str):
                assert each.predict(X).tolist() == answers
            else:
                assert getattr(each, method)(X) == pytest.approx(np.array(answers), rel=1e-9)
    assert repr(clone(model)) == repr(model)


def test_every_public_estimator_has_a_fixture():
    public = [getattr(widemargin, name) for name in widemargin.__all__]
    kinds = {each for each in public if isinstance(each, type) and issubclass(each, BaseEstimator)}
    assert len(kinds) > 10
    assert kinds - {type(load(path)) for path in FILES} == set()


def test_a_file_holds_only_json_and_plain_arrays():
    for path in FILES:
        with zipfile.ZipFile(path) as archive:
            manifest, *arrays = archive.namelist()
            assert json.loads(archive.read(manifest))["format"] == "widemargin model"
            assert all(np.load(archive.open(name)).dtype.kind in "biufU" for name in arrays)
