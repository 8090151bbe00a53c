"""Saves a small model of each kind that has no fixture yet, with its inputs and its answers.

    python tests/archive/make_fixtures.py

The fixtures prove that old files still open. Once a release has shipped, add to them, but never
delete or rewrite one. Until then, deleting one and running this makes it anew.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

import widemargin as wm
from widemargin.archive.container import VERSION

FOLDER = Path(__file__).with_name("fixtures")
METHODS = "predict", "decision_function", "predict_proba", "transform"


def models():
    """Yield each fixture's name, its unfitted model, X and y."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((24, 3)).round(2)
    two, three = (
        (X[:, 0] > 0).astype(int),
        np.array(["low", "mid", "top"])[X[:, 1].argsort().argsort() // 8],
    )
    amount = X[:, 0] - X[:, 1] ** 2
    yield "SVC", wm.SVC(probability=True, class_weight={"top": 2.0}), X, three
    yield "SVC-sparse-ovr", wm.SVC(kernel="poly", multi_class="ovr"), sparse.csr_array(X), three
    yield "SVC-precomputed", wm.SVC(kernel="precomputed"), (X @ X.T).round(4), two
    yield "NuSVC", wm.NuSVC(kernel="laplacian"), X, two
    yield "SVR", wm.SVR(kernel="linear"), X, amount
    yield "NuSVR", wm.NuSVR(), X, amount
    yield "OneClassSVM", wm.OneClassSVM(nu=0.3), X, None
    yield "LinearSVC", wm.LinearSVC(), X, three
    yield "LinearSVR", wm.LinearSVR(), X, amount
    yield "LinearClassifier", wm.LinearClassifier(loss="log_loss"), X, three
    yield "LinearClassifier-history", wm.LinearClassifier(solver="subgradient", max_iter=3), X, two
    yield "LandmarkFeatures", wm.LandmarkFeatures(4, sigma=2), X, None
    yield "LandmarkSVC", wm.LandmarkSVC(8, probability=True), X, three
    yield "LandmarkSVR", wm.LandmarkSVR(X[:5], kernel="poly"), X, amount
    yield "SVCCV", wm.SVCCV([1, 4], ["scale"], cv=2, preprocessor=StandardScaler()), X, two
    yield "SVRCV", wm.SVRCV([1, 4], [0.1], [0.1], cv=KFold(2)), X, amount
    scalers = RobustScaler(), MinMaxScaler(), MaxAbsScaler(), Normalizer()
    yield "Pipeline", make_pipeline(*scalers, wm.SVC()), X, two
    table = pd.DataFrame(
        {
            "id": range(24),
            "size": np.where(X[:, 2] > 1, np.nan, X[:, 0]),
            "colour": rng.choice(["red", "Red", "gr\u00fcn", None], 24),
            "seen": [f"{2020 + n % 3}-{n % 12 + 1:02}-{n + 1:02} {n:02}:30" for n in range(24)],
            "note": [" ".join(rng.choice(["Fast", "slow", "don't", "\u597d!"], 3)) for _ in X],
        }
    )
    yield "TableSVM-classes", wm.TableSVM(text="note", C=1, gamma=0.1), table, three
    yield "TableSVM-regression", wm.TableSVM(drop="note", kernel="linear", C=1), table, amount


def as_input(stored):
    return pd.DataFrame(stored) if isinstance(stored, dict) else np.array(stored)


def answers(model, X):
    return {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, model, X, y in models():
        if (path := FOLDER / f"v{VERSION}-{name}.wm").exists():
            continue
        wm.save(model.fit(X, y), path)
        if isinstance(X, pd.DataFrame):
            stored = X[:6].astype(object).where(X[:6].notna(), None).to_dict("list")
        else:
            stored = sparse.csr_array(X)[:6].toarray().tolist()
        found = {name: each.tolist() for name, each in answers(model, as_input(stored)).items()}
        path.with_suffix(".json").write_text(json.dumps({"X": stored, "answers": found}) + "\n")


if __name__ == "__main__":
    main()
